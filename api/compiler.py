"""Compiles one entry point of a program: to native code, to IR, or to the text of a target."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.targets.mlir import MLIRTarget

from gpuopt import driver, registry
from gpuopt.dialects.entries import find_default_entry, signatures
from gpuopt.passes.functions.select_entry import SelectEntry
from gpuopt.passes.groups.specialize_launch import SpecializeLaunch
from gpuopt.passes.pipelines import LowerToCPU, LowerToCUDA, LowerToOpenCL, Pipeline
from gpuopt.passes.scalar.drop_checks import DropChecks
from gpuopt.passes.scalar.fast_math import FastMath
from gpuopt.request import Compiled, Dependencies, Request, no_such_entry
from gpuopt.runtime.failures import quote_sources
from gpuopt.support.errors import CompileError
from gpuopt.support.imports import record_imports
from gpuopt.support.launches import range_of
from gpuopt.support.remarks import collect_remarks
from gpuopt.targets.executable import build_executable
from gpuopt.targets.target import PTX, SPIRV, CodeTarget, OpenCLC

if TYPE_CHECKING:
    from gpuopt.interpreter.entry import InterpretedEntry


def build(request: Request) -> tuple[Compiled, Dependencies]:
    with _quoting_sources(request) as imports, collect_remarks() as remarks:
        unit = _Unit(request)
        callable_functions = tuple(signatures(unit.module).values())
        plugins = unit.plugins()
        executable = None
        entry = unit.entry()
        if unit.has_code():
            unit.apply([*unit.preparation(), _lowering(request)])
            executable = build_executable(unit.module, _device_code(request))
    compiled = Compiled(executable, tuple(remarks), callable_functions, entry)
    return compiled, Dependencies(imports, plugins)


def interpret(request: Request) -> tuple["InterpretedEntry | None", Compiled, dict[str, bytes]]:
    """The entry point with no pass but those of the options, what it is, and the imports."""
    from gpuopt.interpreter.entry import InterpretedEntry

    with _quoting_sources(request) as imports:
        unit = _Unit(request)
        described = Compiled(None, (), tuple(signatures(unit.module).values()), unit.entry())
        if not unit.has_code():
            return None, described, imports
        unit.apply(unit.preparation())
        return InterpretedEntry(unit.module), described, imports


def print_ir(request: Request, after: str | None) -> str:
    with _quoting_sources(request):
        unit = _Unit(request)
        if after is not None:
            unit.apply(_up_to(after, [*unit.preparation(), _lowering(request)]))
        return driver.render(unit.ctx, MLIRTarget(), unit.module).decode()


def emit(request: Request, spec: str) -> str | bytes:
    """A target that is of the request's own kind of device gives the code for that very device."""
    target = registry.find_target(spec)
    passes = driver.passes_for(target)
    if spec == "ptx" and request.arch is not None:
        target, passes = PTX(request.arch), [_lowering(request)]
    elif isinstance(target, (SPIRV, OpenCLC)) and request.capabilities is not None:
        capabilities = request.capabilities._replace(spirv=isinstance(target, SPIRV))
        passes = [_lowering(request._replace(capabilities=capabilities))]
    with _quoting_sources(request):
        unit = _Unit(request)
        unit.apply([*unit.preparation(), *passes])
        code = driver.render(unit.ctx, target, unit.module)
    return code if driver.is_binary(target) else code.decode()


class _Unit:
    """A program's module, on its way from the front end through the passes."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.ctx = registry.new_context()
        language = request.language or registry.language_of(request.file)
        only = request.entry if request.variant else None
        self.frontend = registry.find_frontend(
            language, request.defines, request.include_dirs, only
        )
        self.module: ModuleOp = driver.parse(self.ctx, self.frontend, request.source, request.file)

    def preparation(self) -> list[ModulePass]:
        """The passes that carry out the request's options, whatever the device."""
        entry = self.entry()
        passes: list[ModulePass] = [] if entry is None else [SelectEntry(entry=entry)]
        if self.request.variant is not None:
            passes.append(SpecializeLaunch(*self.request.variant))
        if not self.request.checks:
            passes.append(DropChecks())
        if self.request.fast_math:
            passes.append(FastMath())
        return passes

    def has_code(self) -> bool:
        if (entry := self.entry()) is None:
            return False
        return self.request.variant is not None or not range_of(signatures(self.module)[entry])

    def apply(self, passes: Sequence[ModulePass]) -> None:
        for pass_ in driver.expand(passes):
            driver.apply_pass(self.ctx, pass_, self.module)

    def plugins(self) -> set[str]:
        """The other packages that define the front end, or any op or attribute that it used."""
        classes = {*type(self.frontend).__mro__, *map(type, self.module.walk())}
        classes.update(self.ctx.loaded_attrs, self.ctx.loaded_types)
        packages = {cls.__module__.partition(".")[0] for cls in classes}
        return packages - {"gpuopt", "xdsl", *sys.stdlib_module_names}

    def entry(self) -> str | None:
        """None for a library of which no function is asked for."""
        name = self.request.entry
        if name is None:
            return find_default_entry(self.module)
        if name not in (known := signatures(self.module)):
            raise no_such_entry(name, known)
        return name


def _lowering(request: Request) -> Pipeline:
    if request.capabilities is not None:
        return LowerToOpenCL(*request.capabilities, request.by_cost)
    return LowerToCPU() if request.arch is None else LowerToCUDA(request.arch, request.by_cost)


def _device_code(request: Request) -> CodeTarget | None:
    if request.capabilities is not None:
        return SPIRV() if request.capabilities.spirv else OpenCLC()
    return None if request.arch is None else PTX(request.arch)


def _up_to(name: str, passes: Sequence[ModulePass]) -> list[ModulePass]:
    """The passes up to the end of the first pass or named pipeline that is called `name`."""
    done = []
    for pass_ in _in_order_of_finishing(passes):
        done.append(pass_)
        if pass_.name == name:
            return [p for p in done if not isinstance(p, Pipeline)]
    names = dict.fromkeys(p.name for p in done)
    raise CompileError(f"no pass '{name}' runs on this program; these do: {', '.join(names)}")


def _in_order_of_finishing(passes: Sequence[ModulePass]) -> Iterator[ModulePass]:
    for pass_ in passes:
        if isinstance(pass_, Pipeline):
            yield from _in_order_of_finishing(pass_.passes())
        yield pass_


@contextmanager
def _quoting_sources(request: Request) -> Iterator[dict[str, bytes]]:
    """Gives the files that are imported in the block, which an error may quote too."""
    with record_imports(request.imports) as imports:
        try:
            yield imports
        except CompileError as error:
            quote_sources(error, {**imports, request.file: request.source})
            raise
