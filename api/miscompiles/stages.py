"""A copy of the IR after each pass that changes it."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from gpuopt.compilation import Observer, is_foreign
from gpuopt.interpreter.entry import InterpretedEntry
from gpuopt.passes.llvm.to_llvm import HostToLLVM
from gpuopt.passes.llvm.to_nvvm import GPUToNVVM
from gpuopt.passes.upstream.stage import ImportPass
from gpuopt.schedule import Step
from gpuopt.support.errors import CompileError
from gpuopt.support.remarks import collect_remarks
from gpuopt.unit import Unit, lowering

_LEFT_TO_THE_DEVICE = GPUToNVVM, HostToLLVM
"""The interpreter cannot run their work. Without the first, it can check the host's passes too."""


class Stage(NamedTuple):
    authors: tuple[Step, ...]
    """The passes that made it from the stage before: one, unless some could not be interpreted."""
    module: ModuleOp
    entry: InterpretedEntry


@dataclass
class Stages(Observer):
    interpreted: list[Stage] = field(default_factory=list)
    beyond: list[Step] = field(default_factory=list)
    """The passes since the last of those, which only the device can check."""
    passes: int = 0
    early: int = 0
    """How many stages come before the front end's IR is all in the shared dialects."""

    def after(self, step: Step, module: ModuleOp, seconds: float) -> None:
        self.passes += 1
        if not self.beyond and _is_same(module, self.interpreted[-1].module):
            return
        self.beyond.append(step)
        try:
            self.add(module)
        except CompileError:
            return  # It has ops with no meaning of their own, which a later pass will lower.

    def add(self, module: ModuleOp, runnable: ModuleOp | None = None) -> None:
        copy = module.clone()
        self.interpreted.append(Stage(tuple(self.beyond), copy, InterpretedEntry(runnable or copy)))
        self.beyond.clear()


def _is_same(first: ModuleOp, second: ModuleOp) -> bool:
    """xDSL's own comparison leaves out the types of results."""
    pairs = zip(first.walk(), second.walk(), strict=True)
    return first.is_structurally_equivalent(second) and all(
        a.result_types == b.result_types for a, b in pairs
    )


def record(unit: Unit) -> Stages | None:
    """The first stage is the front end's IR under the request's options, as far as it can be run.

    None if the request is for no code, as for a kernel without a variant.
    """
    unit.observers.append(early := _Early())
    unit.describe()
    unit.observers.clear()
    if not unit.has_code():
        return None
    stages, options = Stages(), unit.options()
    for step, given in early.given:
        later = (each.pass_ for each in unit.first[unit.first.index(step) :])
        with suppress(CompileError), collect_remarks():
            runnable = given.clone()
            for pass_ in (*(each for each in later if isinstance(each, ImportPass)), *options):
                pass_.apply(unit.ctx, runnable)
            stages.add(given, runnable)
        if stages.interpreted:
            stages.beyond.append(step)
            stages.passes += 1

    steps = unit.steps(lowering(unit.request))
    count = next(n for n, step in enumerate(steps) if step.inserted or step.pass_ not in options)
    unit.run(steps[:count])
    stages.early = len(stages.interpreted)
    stages.add(unit.module)
    unit.observers.append(stages)
    unit.run(step for step in steps[count:] if not isinstance(step.pass_, _LEFT_TO_THE_DEVICE))
    unseen = (step for step in steps if isinstance(step.pass_, _LEFT_TO_THE_DEVICE))
    stages.beyond = sorted([*stages.beyond, *unseen], key=steps.index)
    return stages


@dataclass
class _Early(Observer):
    """What a front end's first passes are given, from the first that is not one of ours.

    Ours give the IR its meaning, so there is nothing to compare their work with. Upstream MLIR is
    run as the rest of the import would leave it.
    """

    given: list[tuple[Step, ModuleOp]] = field(default_factory=list)

    def before(self, step: Step, module: ModuleOp) -> None:
        if is_foreign(step.pass_) or (self.given and not isinstance(step.pass_, ImportPass)):
            self.given.append((step, module.clone()))
