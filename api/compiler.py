"""Compiles one entry point of a program: to native code, to IR, or to the text of a target."""

from typing import TYPE_CHECKING

from gpuopt import driver, registry, schedule
from gpuopt.files import writing
from gpuopt.request import Compiled, Dependencies, Request
from gpuopt.support.choices import collect_choices
from gpuopt.support.remarks import collect_remarks
from gpuopt.targets.executable import build_executable
from gpuopt.targets.mlir import MLIRTarget
from gpuopt.targets.target import LLVMIR, PTX, SPIRV, OpenCLC
from gpuopt.unit import Unit, device_code, lowering, quoting_sources

if TYPE_CHECKING:
    from gpuopt.explore.stages import Embedding
    from gpuopt.interpreter.entry import InterpretedEntry
    from gpuopt.runtime.ranks.communicator import Ranks


def build(request: Request) -> tuple[Compiled, Dependencies]:
    with (
        quoting_sources(request) as imports,
        collect_remarks() as remarks,
        collect_choices() as choices,
    ):
        unit = Unit(request)
        plugins = unit.plugins()
        described, executable = unit.describe(), None
        is_tunable = request.autotune and unit.is_repeatable()
        if unit.has_code():
            unit.run(unit.steps(lowering(request)))
            with unit.emitting(device_code(request) or LLVMIR()):
                executable = build_executable(unit.module, device_code(request), request.optimize)
        plugins |= unit.plugins()
    compiled = described._replace(
        executable=executable,
        remarks=tuple(remarks),
        choices=tuple(choices) if is_tunable else None,
    )
    return compiled, Dependencies(imports, plugins)


def interpret(
    request: Request, ranks: "Ranks | None" = None
) -> tuple["InterpretedEntry | None", Compiled, dict[str, bytes]]:
    """The entry point with no pass but those of the options, what it is, and the imports.

    If the user has put passes into the CPU's pipeline, that runs as far as the last of them. For
    `ranks`, it runs at least as far as `distribute`.
    """
    from gpuopt.interpreter.entry import InterpretedEntry

    with quoting_sources(request) as imports, collect_remarks() as remarks:
        unit = Unit(request)
        described, entry = unit.describe(), None
        if unit.has_code():
            steps = unit.steps(lowering(request)) if request.passes or ranks else unit.steps()
            needed = (step.inserted or step.pass_.name == "distribute" for step in steps)
            last = max((n for n, is_needed in enumerate(needed, 1) if is_needed), default=None)
            unit.run(steps[:last])
            entry = InterpretedEntry(unit.module, races=request.check_races, ranks=ranks)
    return entry, described._replace(remarks=tuple(remarks)), imports


def print_ir(request: Request, after: str | None) -> str:
    with quoting_sources(request):
        unit = Unit(request)
        if after is not None and any(after in step.ends for step in unit.first):
            unit.run(schedule.through(after, unit.first))
        elif after is not None:
            unit.describe()
            unit.run(schedule.through(after, unit.steps(lowering(request))))
        return unit.render(MLIRTarget()).decode()


def emit(request: Request, spec: str) -> str | bytes:
    """A target that is of the request's own kind of device gives the code for that very device."""
    target = registry.find_target(spec)
    passes = driver.passes_for(target)
    if spec == "ptx" and request.arch is not None:
        target, passes = PTX(request.arch), [lowering(request)]
    elif isinstance(target, (SPIRV, OpenCLC)) and request.capabilities is not None:
        capabilities = request.capabilities._replace(spirv=isinstance(target, SPIRV))
        passes = [lowering(request._replace(capabilities=capabilities))]
    with quoting_sources(request):
        unit = Unit(request)
        unit.describe()
        unit.run(unit.steps(*passes))
        code = unit.render(target)
    return code if driver.is_binary(target) else code.decode()


def explore(request: Request, path: str, embedding: "Embedding | None") -> None:
    """The page is written even if a stage fails."""
    from gpuopt.explore.code import readable
    from gpuopt.explore.recording import Recording

    recording = Recording(request.file, request.source)
    with quoting_sources(request) as imports:
        try:
            with recording.running():
                recording.follow(unit := Unit(request))
                unit.describe()
                unit.run(unit.steps(lowering(request)))
                if target := readable(device_code(request) or LLVMIR()):
                    recording.emit(unit, target)
        finally:
            with writing(path) as file:
                file.write(recording.page(imports, embedding))
