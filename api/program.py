"""A loaded program, whose entry points are compiled, or fetched from the cache, one at a time."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from gpuopt import cache
from gpuopt.files import read_program
from gpuopt.request import Compiled, Request, no_such_entry
from gpuopt.runtime.devices import Device, open_device
from gpuopt.runtime.function import Function
from gpuopt.stack import on_large_stack
from gpuopt.support.remarks import Remark
from gpuopt.support.signature import Signature
from gpuopt.support.text import decode_leniently


class Program:
    """Call it to run its entry point; index it by name for another of its functions."""

    def __init__(self, request: Request, device: Device) -> None:
        self._entry, remarks, signatures = _load(request, device)
        self.device = device
        self.signature: Signature = self._entry.signature
        """Of the entry point."""
        self.signatures: Mapping[str, Signature] = {s.name: s for s in signatures}
        """Of every function that can be called."""
        self.remarks: tuple[Remark, ...] = remarks
        """What the compiler did with the entry point, by source line."""
        self._request = request
        self._functions = {self.signature.name: self._entry}

    @property
    def __call__(self) -> Function:
        # Python calls what this returns, which saves unpacking and packing the arguments again.
        return self._entry

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            if name not in self.signatures:
                raise no_such_entry(name, self.signatures)
            self._functions[name] = _load(self._request._replace(entry=name), self.device).function
        return self._functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.signatures)

    def __repr__(self) -> str:
        return f"<Program {self.signature} from {self._request.file} on {self.device.name}>"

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
    return _open("<string>", source, language, device, entry, checks, fast_math)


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
    return Program(Request(file, source, language, entry, *target, checks, fast_math), device)


class _Loaded(NamedTuple):
    function: Function
    remarks: tuple[Remark, ...]
    signatures: tuple[Signature, ...]


def _load(request: Request, device: Device) -> _Loaded:
    if device.kind == "interp":
        loaded = _interpret(request, device)
    else:
        executable, remarks, signatures = cache.fetch(request) or _compile_and_keep(request)
        loaded = _Loaded(Function.load(executable, device), remarks, signatures)
    loaded.function.source = request.file, decode_leniently(request.source)
    return loaded


@on_large_stack
def _interpret(request: Request, device: Device) -> _Loaded:
    from gpuopt import compiler

    entry, signatures = compiler.interpret(request)
    return _Loaded(Function(entry.signature, device, entry), (), signatures)


@on_large_stack
def _compile_and_keep(request: Request) -> Compiled:
    # The compiler, and with it xDSL, is imported only when the cache cannot answer.
    from gpuopt import compiler

    compiled, dependencies = compiler.build(request)
    cache.store(request, compiled, dependencies)
    return compiled
