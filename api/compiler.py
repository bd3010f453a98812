"""Compiles one entry point of a program: to native code, to IR, or to the text of a target."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.targets.mlir import MLIRTarget
from xdsl.utils.target import Target

from gpuopt import driver, registry
from gpuopt.dialects.entries import default_entry, signatures
from gpuopt.passes.functions.select_entry import SelectEntry
from gpuopt.passes.pipelines import LowerToCPU, LowerToCUDA, Pipeline
from gpuopt.passes.scalar.drop_checks import DropChecks
from gpuopt.passes.scalar.fast_math import FastMath
from gpuopt.request import Compiled, Dependencies, Request, no_such_entry
from gpuopt.support.errors import CompileError
from gpuopt.support.imports import record_imports
from gpuopt.support.remarks import collect_remarks
from gpuopt.support.text import decode_leniently
from gpuopt.targets.executable import build_executable


def build(request: Request) -> tuple[Compiled, Dependencies]:
    with _quoting_source(request), collect_remarks() as remarks, record_imports() as imports:
        unit = _Unit(request)
        callable_functions = tuple(signatures(unit.module).values())
        plugins = unit.plugins()
        unit.apply([*unit.preparation(), _lowering(request)])
        executable = build_executable(unit.module)
    return Compiled(executable, tuple(remarks), callable_functions), Dependencies(imports, plugins)


def print_ir(request: Request, after: str | None) -> str:
    with _quoting_source(request):
        unit = _Unit(request)
        if after is not None:
            unit.apply(_up_to(after, [*unit.preparation(), _lowering(request)]))
        return unit.render(MLIRTarget())


def emit(request: Request, spec: str) -> str:
    target = registry.find_target(spec)
    if spec == "ptx" and request.device_kind == "cuda":
        target = registry.find_target(f"ptx{{arch={request.arch}}}")
    with _quoting_source(request):
        unit = _Unit(request)
        unit.apply([*unit.preparation(), *driver.passes_for(target)])
        return unit.render(target)


class _Unit:
    """A program's module, on its way from the front end through the passes."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.ctx = registry.new_context()
        language = request.language or registry.language_of(request.file)
        self.frontend = registry.find_frontend(language)
        self.module: ModuleOp = driver.parse(self.ctx, self.frontend, request.source, request.file)

    def preparation(self) -> list[ModulePass]:
        """The passes that carry out the request's options, whatever the device."""
        passes: list[ModulePass] = [SelectEntry(entry=self._entry())]
        if not self.request.checks:
            passes.append(DropChecks())
        if self.request.fast_math:
            passes.append(FastMath())
        return passes

    def apply(self, passes: Sequence[ModulePass]) -> None:
        for pass_ in driver.expand(passes):
            driver.apply_pass(self.ctx, pass_, self.module)

    def render(self, target: Target) -> str:
        return driver.render(self.ctx, target, self.module).decode()

    def plugins(self) -> set[str]:
        """The other packages that define the front end, or any op or attribute that it used."""
        classes = {*type(self.frontend).__mro__, *map(type, self.module.walk())}
        classes.update(self.ctx.loaded_attrs, self.ctx.loaded_types)
        packages = {cls.__module__.partition(".")[0] for cls in classes}
        return packages - {"gpuopt", "xdsl", *sys.stdlib_module_names}

    def _entry(self) -> str:
        name = self.request.entry
        if name is None:
            return default_entry(self.module)
        if name not in (known := signatures(self.module)):
            raise no_such_entry(name, known)
        return name


def _lowering(request: Request) -> Pipeline:
    if request.device_kind == "cpu":
        return LowerToCPU()
    assert request.arch is not None
    return LowerToCUDA(arch=request.arch)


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
def _quoting_source(request: Request) -> Iterator[None]:
    try:
        yield
    except CompileError as error:
        error.quoting(request.file, decode_leniently(request.source))
        raise
