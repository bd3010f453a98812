"""One entry point, ready to call: from the cache, the compiler or the interpreter."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gpuopt import cache
from gpuopt.fingerprints import digest
from gpuopt.request import Compiled, Request
from gpuopt.runtime.devices import Device
from gpuopt.runtime.function import Function
from gpuopt.runtime.ranks.calls import DistributedFunction
from gpuopt.stack import on_large_stack
from gpuopt.support.launches import Variant
from gpuopt.support.remarks import Remark

if TYPE_CHECKING:
    from gpuopt.miscompiles import PassChecker
    from gpuopt.runtime.ranks.communicator import Ranks


class Loaded(NamedTuple):
    function: Function | None
    compiled: Compiled
    imports: dict[str, bytes]


def load_entry(
    request: Request, device: Device, peers: Sequence[Device], ranks: "Ranks | None" = None
) -> Loaded:
    if request.autotune and device.kind != "interp":
        return _load_tuned(request, device, peers)
    return _load(request, device, peers, ranks)


def load_variant(
    request: Request,
    device: Device,
    peers: Sequence[Device],
    variant: Variant | None,
    ranks: "Ranks | None" = None,
) -> tuple[Function, tuple[Remark, ...]]:
    function, compiled, _ = load_entry(request._replace(variant=variant), device, peers, ranks)
    assert function is not None
    return function, compiled.remarks


def _load(
    request: Request, device: Device, peers: Sequence[Device], ranks: "Ranks | None" = None
) -> Loaded:
    # First, so that a pass which breaks the IR is named before LLVM sees its work.
    checker = _checker(request) if request.check_passes else None
    if device.kind == "interp":
        loaded = _interpret(request, device, ranks)
    else:
        compiled, imports = cache.fetch(request) or _compile_and_keep(request)
        executable = compiled.executable
        function = Function.load(executable, device, peers, ranks) if executable else None
        loaded = Loaded(function, compiled, imports)
    if loaded.function and checker:
        loaded = loaded._replace(function=checker.guarding(loaded.function))
    if loaded.function:
        loaded.function.sources = {**loaded.imports, request.file: request.source}
    if loaded.function and ranks:
        identity = _identity(request, loaded)
        loaded = loaded._replace(function=DistributedFunction(loaded.function, ranks, identity))
    return loaded


def _identity(request: Request, loaded: Loaded) -> str:
    """What ranks must agree on. Their devices, and the paths of their files, may differ."""
    code = request.source, list(loaded.imports.values()), loaded.compiled.entry, request.defines
    return digest(repr((code, request.checks, request.fast_math, request.optimize)).encode())


def _load_tuned(request: Request, device: Device, peers: Sequence[Device]) -> Loaded:
    from gpuopt.autotuning import Tuner

    def load(settled: Request) -> Function:
        tuned = _load(settled, device, peers).function
        assert tuned is not None
        return tuned

    function, compiled, imports = _load(request, device, peers)
    if function is not None:
        request = request._replace(imports=request.imports or tuple(imports.items()))
        tuner = Tuner(request, compiled, imports, [device, *peers], load)
        function = tuner.tuning(function)
    return Loaded(function, compiled, imports)


@on_large_stack
def _checker(request: Request) -> "PassChecker | None":
    from gpuopt.miscompiles import checker_for

    return checker_for(request)


@on_large_stack
def _interpret(request: Request, device: Device, ranks: "Ranks | None") -> Loaded:
    from gpuopt import compiler

    entry, described, imports = compiler.interpret(request, ranks)
    return Loaded(Function(entry.signature, device, entry) if entry else None, described, imports)


@on_large_stack
def _compile_and_keep(request: Request) -> tuple[Compiled, dict[str, bytes]]:
    # The compiler, and with it xDSL, is imported only when the cache cannot answer.
    from gpuopt import compiler

    compiled, dependencies = compiler.build(request)
    cache.store(request, compiled, dependencies)
    return compiled, dependencies.imports
