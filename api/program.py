"""A loaded program, whose entry points are compiled, or fetched from the cache, one at a time."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

from gpuopt import cache
from gpuopt.files import read_program
from gpuopt.request import Compiled, Request, no_default_entry, no_such_entry
from gpuopt.runtime.devices import Device, chosen_name, open_device
from gpuopt.runtime.function import Function
from gpuopt.stack import on_large_stack
from gpuopt.support.remarks import Remark
from gpuopt.support.signature import Signature

TEXT = "<string>"
"""Stands for the file of a program that was given as text."""


class Program:
    """Call it to run its entry point; index it by name for another of its functions.

    A library has several functions and no entry point, so it can only be indexed.
    """

    def __init__(self, request: Request, device: Device) -> None:
        entry, remarks, signatures = _load(request, device)
        self.device = device
        self.signatures: Mapping[str, Signature] = {s.name: s for s in signatures}
        """Of every function that can be called."""
        self.remarks: tuple[Remark, ...] = remarks
        """What the compiler did with the entry point, by source line."""
        self._entry = entry
        self._request = request
        self._functions = {entry.signature.name: entry} if entry else {}

    @property
    def signature(self) -> Signature:
        """Of the entry point."""
        return self._entry.signature if self._entry else self._refuse()

    @property
    def __call__(self) -> Callable[..., Any]:
        # Python calls what this returns, which saves unpacking and packing the arguments again.
        return self._entry or self._refuse

    def _refuse(self, /, *args: object, **kwargs: object) -> NoReturn:
        raise no_default_entry(self.signatures)

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            if name not in self.signatures:
                raise no_such_entry(name, self.signatures)
            function = _load(self._request._replace(entry=name), self.device).function
            assert function is not None
            self._functions[name] = function
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.signatures)

    def __repr__(self) -> str:
        content = self.signature if self._entry else f"of {len(self.signatures)} functions"
        return f"<Program {content} from {self._request.file} on {self.device.name}>"

    @on_large_stack
    def ir(self, after: str | None = None) -> str:
        """The front end's IR, or the IR once the pass or pipeline `after` has first run."""
        from gpuopt import compiler

        return compiler.print_ir(self._request, after)

    @on_large_stack
    def emit(self, target: str) -> str | bytes:
        """The entry point's code for a target such as "ptx{arch=sm_80}": bytes for "spirv"."""
        from gpuopt import compiler

        return compiler.emit(self._request, target)


def load(
    path: str | os.PathLike[str],
    *,
    language: str | None = None,
    device: str | None = None,
    entry: str | None = None,
    checks: bool = True,
    fast_math: bool = False,
) -> Program:
    """Compile a file, whose extension gives its language unless `language` does."""
    file = os.fspath(path)
    return _open(file, read_program(file), language, device, entry, checks, fast_math)


def compile(
    text: str | bytes,
    language: str,
    *,
    device: str | None = None,
    entry: str | None = None,
    checks: bool = True,
    fast_math: bool = False,
) -> Program:
    """Compile source text, which messages call `<string>`."""
    source = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return _open(TEXT, source, language, device, entry, checks, fast_math)


def _open(
    file: str,
    source: bytes,
    language: str | None,
    device_name: str | None,
    entry: str | None,
    checks: bool,
    fast_math: bool,
) -> Program:
    device = open_device(device_name)
    target = device.arch, device.capabilities
    options = checks, fast_math, device.kind != "cpu" and chosen_name(device_name) == "auto"
    return Program(Request(file, source, language, entry, *target, *options), device)


class _Loaded(NamedTuple):
    function: Function | None
    remarks: tuple[Remark, ...]
    signatures: tuple[Signature, ...]


def _load(request: Request, device: Device) -> _Loaded:
    if device.kind == "interp":
        loaded, imports = _interpret(request, device)
    else:
        compiled, imports = cache.fetch(request) or _compile_and_keep(request)
        function = Function.load(compiled.executable, device) if compiled.executable else None
        loaded = _Loaded(function, compiled.remarks, compiled.signatures)
    if loaded.function:
        loaded.function.sources = {**imports, request.file: request.source}
    return loaded


@on_large_stack
def _interpret(request: Request, device: Device) -> tuple[_Loaded, dict[str, bytes]]:
    from gpuopt import compiler

    entry, signatures, imports = compiler.interpret(request)
    function = Function(entry.signature, device, entry) if entry else None
    return _Loaded(function, (), signatures), imports


@on_large_stack
def _compile_and_keep(request: Request) -> tuple[Compiled, dict[str, bytes]]:
    # The compiler, and with it xDSL, is imported only when the cache cannot answer.
    from gpuopt import compiler

    compiled, dependencies = compiler.build(request)
    cache.store(request, compiled, dependencies)
    return compiled, dependencies.imports
