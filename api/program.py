"""A loaded program, whose entry points are compiled, or fetched from the cache, one at a time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from gpuopt import cache
from gpuopt.files import read_program
from gpuopt.options import Options, Passes, in_effect, insertions
from gpuopt.preprocessing import Defines, Folders, definitions, folders
from gpuopt.request import Compiled, Request, no_default_entry, no_such_entry
from gpuopt.runtime.devices import Device, chosen_name, open_device, peers_of
from gpuopt.runtime.function import Function
from gpuopt.runtime.launches.launcher import Launcher
from gpuopt.stack import on_large_stack
from gpuopt.support.launches import Variant, range_of
from gpuopt.support.remarks import Remark
from gpuopt.support.signature import Signature

if TYPE_CHECKING:
    from gpuopt.explore.stages import Embedding
    from gpuopt.miscompiles import PassChecker

TEXT = "<string>"
"""Stands for the file of a program that was given as text."""


class Program:
    """Call it to run its entry point; index it by name for another of its functions.

    A library has several functions and no entry point, so it can only be indexed.
    """

    def __init__(self, request: Request, device: Device, peers: Sequence[Device] = ()) -> None:
        function, compiled, imports = _load(request, device, peers)
        self.device = device
        self._peers = peers
        self.signatures: Mapping[str, Signature] = {s.name: s for s in compiled.signatures}
        """Of every function that can be called."""
        self.imports = tuple(imports)
        """The paths of the files that it has imported, or sought."""
        self._request = request._replace(imports=tuple(imports.items()))
        self._remarks = compiled.remarks
        self._functions: dict[str, Function | Launcher] = {}
        if function:
            self._functions[function.signature.name] = function
        self._entry = None if compiled.entry is None else self[compiled.entry]

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What the compiler did with the entry point, by source line."""
        return self._entry.remarks if isinstance(self._entry, Launcher) else self._remarks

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

    def __getitem__(self, name: str) -> Function | Launcher:
        if name not in self._functions:
            if name not in self.signatures:
                raise no_such_entry(name, self.signatures)
            signature = self.signatures[name]
            build = partial(_build, self._request._replace(entry=name), self.device, self._peers)
            is_kernel = range_of(signature) is not None
            made = Launcher(signature, self.device, build) if is_kernel else build(None)[0]
            self._functions[name] = made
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

    def explore(self, path: str | os.PathLike[str]) -> None:
        """Write a web page that shows every pass, on the way to the code for this device."""
        write_page(self, path)


@on_large_stack
def write_page(
    program: Program, path: str | os.PathLike[str], embedding: "Embedding | None" = None
) -> None:
    from gpuopt import compiler

    compiler.explore(program._request, os.fspath(path), embedding)


def load(
    path: str | os.PathLike[str],
    *,
    language: str | None = None,
    device: str | None = None,
    entry: str | None = None,
    checks: bool = True,
    fast_math: bool = False,
    defines: Defines = (),
    include_dirs: Folders = (),
    passes: Passes = (),
    check_passes: bool = False,
    check_races: bool = False,
    autotune: bool = False,
) -> Program:
    """Compile a file, whose extension gives its language unless `language` does."""
    file = os.fspath(path)
    options = Options(
        device, checks, fast_math, insertions(passes), check_passes, check_races, autotune
    )
    return open_program(file, read_program(file), language, options, entry, defines, include_dirs)


def compile(
    text: str | bytes,
    language: str,
    *,
    device: str | None = None,
    entry: str | None = None,
    checks: bool = True,
    fast_math: bool = False,
    defines: Defines = (),
    include_dirs: Folders = (),
    passes: Passes = (),
    check_passes: bool = False,
    check_races: bool = False,
    autotune: bool = False,
) -> Program:
    """Compile source text, which messages call `<string>`."""
    source = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    options = Options(
        device, checks, fast_math, insertions(passes), check_passes, check_races, autotune
    )
    return open_program(TEXT, source, language, options, entry, defines, include_dirs)


def open_program(
    file: str,
    source: bytes,
    language: str | None,
    options: Options,
    entry: str | None = None,
    defines: Defines = (),
    include_dirs: Folders = (),
) -> Program:
    options = in_effect(options)
    name = "interp" if options.check_races else options.device
    device = open_device(name)
    peers, capabilities = peers_of(device, name), device.capabilities
    request = Request(
        file,
        source,
        language,
        entry,
        arch=device.arch,
        capabilities=capabilities and capabilities._replace(devices=1 + len(peers)),
        checks=options.checks,
        fast_math=options.fast_math,
        by_cost=device.kind != "cpu" and chosen_name(name) == "auto",
        defines=definitions(defines),
        include_dirs=folders(include_dirs),
        passes=options.passes,
        check_passes=options.check_passes,
        check_races=options.check_races,
        autotune=options.autotune,
    )
    return Program(request, device, peers)


def _build(
    request: Request, device: Device, peers: Sequence[Device], variant: Variant | None
) -> tuple[Function, tuple[Remark, ...]]:
    function, compiled, _ = _load(request._replace(variant=variant), device, peers)
    assert function is not None
    return function, compiled.remarks


class _Loaded(NamedTuple):
    function: Function | None
    compiled: Compiled
    imports: dict[str, bytes]


def _load(request: Request, device: Device, peers: Sequence[Device]) -> _Loaded:
    if request.autotune and device.kind != "interp":
        return _load_tuned(request._replace(autotune=False), device, peers)
    # First, so that a pass which breaks the IR is named before LLVM sees its work.
    checker = _checker(request) if request.check_passes else None
    if device.kind == "interp":
        loaded = _interpret(request, device)
    else:
        compiled, imports = cache.fetch(request) or _compile_and_keep(request)
        executable = compiled.executable
        function = Function.load(executable, device, peers) if executable else None
        loaded = _Loaded(function, compiled, imports)
    if loaded.function and checker:
        loaded = loaded._replace(function=checker.guarding(loaded.function))
    if loaded.function:
        loaded.function.sources = {**loaded.imports, request.file: request.source}
    return loaded


def _load_tuned(request: Request, device: Device, peers: Sequence[Device]) -> _Loaded:
    from gpuopt.autotuning import Tuner

    function, compiled, imports = _load(request, device, peers)
    if function is not None:
        request = request._replace(imports=request.imports or tuple(imports.items()))
        load = partial(_build, device=device, peers=peers, variant=request.variant)
        tuner = Tuner(request, compiled, imports, [device, *peers], lambda r: load(r)[0])
        function = tuner.tuning(function)
    return _Loaded(function, compiled, imports)


@on_large_stack
def _checker(request: Request) -> "PassChecker | None":
    from gpuopt.miscompiles import checker_for

    return checker_for(request)


@on_large_stack
def _interpret(request: Request, device: Device) -> _Loaded:
    from gpuopt import compiler

    entry, described, imports = compiler.interpret(request)
    return _Loaded(Function(entry.signature, device, entry) if entry else None, described, imports)


@on_large_stack
def _compile_and_keep(request: Request) -> tuple[Compiled, dict[str, bytes]]:
    # The compiler, and with it xDSL, is imported only when the cache cannot answer.
    from gpuopt import compiler

    compiled, dependencies = compiler.build(request)
    cache.store(request, compiled, dependencies)
    return compiled, dependencies.imports
