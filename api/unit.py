"""A request, as a compilation: its front end, its passes and its target."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from xdsl.passes import ModulePass

from gpuopt import fingerprints, registry, schedule
from gpuopt.compilation import Compilation
from gpuopt.dialects.entries import find_default_entry, require_callable, signatures
from gpuopt.passes.functions.select_entry import SelectEntry
from gpuopt.passes.groups.specialize_launch import SpecializeLaunch
from gpuopt.passes.named_pipeline import Pipeline
from gpuopt.passes.optional import OPTIONAL
from gpuopt.passes.pipelines import LowerToCPU, LowerToCUDA, LowerToOpenCL
from gpuopt.passes.scalar.drop_checks import DropChecks
from gpuopt.passes.scalar.fast_math import FastMath
from gpuopt.request import Compiled, Request, no_such_entry
from gpuopt.schedule import Step
from gpuopt.support.errors import CompileError, Error
from gpuopt.support.imports import record_imports
from gpuopt.support.insertions import after
from gpuopt.support.launches import range_of
from gpuopt.support.plugins import with_siblings
from gpuopt.support.quoting import quote_sources
from gpuopt.support.source import Position
from gpuopt.targets.target import PTX, SPIRV, CodeTarget, OpenCLC


class Unit(Compilation):
    """The compilation of a request. Its passes can be listed once it has been described."""

    def __init__(self, request: Request, verify: bool | None = None) -> None:
        language = request.language or registry.language_of(request.file)
        only = request.entry if request.variant else None
        frontend = registry.find_frontend(language, request.defines, request.include_dirs, only)
        super().__init__(registry.new_context(), frontend, request.source, request.file, verify)
        self.request = request
        first, self._own = schedule.first_and_later(schedule.insertions_of(frontend))
        early, self._given = schedule.divide(request.passes, first)
        self.first = schedule.arrange(first, (), early)
        """The steps that take the front end's IR to the shared dialects."""

    def describe(self) -> Compiled:
        """Run the first steps, after which the program's functions can be read."""
        self.run(self.first)
        require_callable(self.module, entry := self.entry())
        return Compiled(None, (), tuple(signatures(self.module).values()), entry)

    def steps(self, *passes: ModulePass) -> list[Step]:
        """Those of the options, and then those of `passes`."""
        own = (
            [*self._own, after("optimize", "distribute")] if self.request.distributed else self._own
        )
        without = () if self.request.optimize else OPTIONAL
        steps = schedule.arrange([*self.options(), *passes], own, self._given, without)
        chosen = {setting.pass_name: dict(setting.options) for setting in self.request.settings}
        return [
            step._replace(pass_=replace(step.pass_, **chosen[step.pass_.name]))
            if step.pass_.name in chosen
            else step
            for step in steps
        ]

    def options(self) -> list[ModulePass]:
        """The passes that carry out the request's options, whatever the device."""
        entry = self.entry()
        options: list[ModulePass] = [] if entry is None else [SelectEntry(entry=entry)]
        if self.request.variant is not None:
            options.append(SpecializeLaunch(*self.request.variant))
        if not self.request.checks:
            options.append(DropChecks())
        if self.request.fast_math:
            options.append(FastMath())
        return options

    def has_code(self) -> bool:
        if (entry := self.entry()) is None:
            return False
        return self.request.variant is not None or not range_of(signatures(self.module)[entry])

    def is_repeatable(self) -> bool:
        """Whether a run reaches the world only through its arguments, results and output."""
        return not any(op.name.startswith(("ffi.", "text.open")) for op in self.module.walk())

    def plugins(self) -> set[str]:
        """The other packages that define the front end, a pass that has run, or some IR."""
        classes = {*type(self.frontend).__mro__, *map(type, self.module.walk())}
        classes.update(self.ctx.loaded_attrs, self.ctx.loaded_types)
        classes.update(base for step in self.done for base in type(step.pass_).__mro__)
        packages = {cls.__module__.partition(".")[0] for cls in classes}
        return with_siblings(set(filter(fingerprints.is_foreign, packages)))

    def entry(self) -> str | None:
        """None for a library of which no function is asked for."""
        name = self.request.entry
        if name is None:
            try:
                return find_default_entry(self.module)
            except CompileError as error:
                raise CompileError(error.message, Position(self.file, 1, 1)) from None
        if name not in (known := signatures(self.module)):
            raise no_such_entry(name, known)
        return name


def lowering(request: Request) -> Pipeline:
    if request.capabilities is not None:
        return LowerToOpenCL(*request.capabilities, request.by_cost)
    return LowerToCPU() if request.arch is None else LowerToCUDA(request.arch, request.by_cost)


def device_code(request: Request) -> CodeTarget | None:
    if request.capabilities is not None:
        return SPIRV() if request.capabilities.spirv else OpenCLC()
    return None if request.arch is None else PTX(request.arch)


@contextmanager
def quoting_sources(request: Request) -> Iterator[dict[str, bytes]]:
    """Gives the files that are imported in the block, which an error may quote too."""
    with record_imports(request.imports) as imports:
        try:
            yield imports
        except Error as error:
            quote_sources(error, {**imports, request.file: request.source})
            raise
