from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from gpuopt.dialects import check, par, place
from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.regions import nested_ops
from gpuopt.passes.bounds.guards import emit_test
from gpuopt.passes.fusion.chains import Chains, Terms
from gpuopt.passes.fusion.drafts import Draft
from gpuopt.passes.fusion.gaps import Gaps
from gpuopt.passes.fusion.launches import Launch, hoist_preparations, keep_apart, launch_of
from gpuopt.passes.fusion.owners import Owners
from gpuopt.passes.fusion.runs import remark_refusal, runs_in, title
from gpuopt.passes.fusion.spellings import unify
from gpuopt.passes.rewriting import detach, erase, remark
from gpuopt.passes.scalar.simplify import simplify
from gpuopt.passes.utils.symbols import Functions

_SHARE_OF_PARAMETERS = 0.75
"""Later passes add parameters of their own."""


@dataclass(frozen=True)
class FuseKernels(ModulePass):
    """Make one kernel of neighbours over equal grids, if each item needs only its own results.

    It takes work-groups, and tasks that hold those or a parallel loop. The host tests what depends
    on values, such as that no index wraps, and else runs the kernels as they were. With several
    `devices`, kernels that could run side by side stay apart.

        par.task (read %x[...], readwrite %t[...]) { par.groups(%n) of(%c64) { %t[%i] = ... } }
        par.task (read %t[...], readwrite %y[...]) { par.groups(%n) of(%c64) { ... = %t[%i] } }

    becomes

        scf.if (%n <= 33554432) {
          par.task (read %x[...], readwrite %t[...], readwrite %y[...]) {
            par.groups(%n) of(%c64) attributes {par.fused} { %t[%i] = ...  ... = %t[%i] }
          }
        } else { the two tasks }
    """

    name = "fuse-kernels"

    parameter_bytes: int = 4096
    """The room for one kernel's parameters."""
    devices: int = 1
    """How many devices the program's tasks are spread over."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if place.COUNTED in op.attributes:
            return
        functions, most_bytes = Functions(op), int(self.parameter_bytes * _SHARE_OF_PARAMETERS)
        fuser = _Fuser(Gaps(functions), most_bytes, spreads=self.devices > 1)
        for function in functions.values():
            if len(function.body.blocks) != 1 or not (crowded := _neighbours(function)):
                continue
            for launch in (launch for launches in crowded.values() for launch in launches):
                hoist_preparations(launch)
            simplify(function)
            for block in _neighbours(function):
                fuser.fuse_in(block, bold=True)
            simplify(function)


@dataclass
class _Fuser:
    gaps: Gaps
    most_bytes: int
    spreads: bool

    def fuse_in(self, block: Block, *, bold: bool) -> None:
        """If `bold`, it also fuses on terms that the host may well find not to hold."""
        for run in list(runs_in(block, self.gaps, self.most_bytes, bold=bold)):
            self._fuse(run, bold=bold)

    def _fuse(self, run: Sequence[Launch], *, bold: bool) -> None:
        if len(run) < 2:
            return
        draft = Draft(run)
        ops, owners = draft.ops(), Owners(draft.kernel)
        chains = Chains(draft, owners, bold=bold, spreads=self.spreads).divide()
        if len(chains) == 1:
            terms = chains[0].terms
            terms.needs = unify(draft.kernel, owners, terms.needs)
            self._choose(_test(Builder.before(ops[0]), draft, terms), ops, run, terms)
            if bold:
                for launch in run[1:]:
                    remark(launch.op, f"fused with {title(run[0])}" + _proviso(terms))
            return
        for op in reversed(ops):
            erase(op)
        for earlier, chain in zip(chains, chains[1:] if bold else (), strict=False):
            remark_refusal(earlier.members[-1].launch, chain.members[0].launch, chain.refusal or "")
        for chain in chains:
            self._fuse([member.launch for member in chain.members], bold=bold)

    def _choose(
        self, test: Value, fused: list[Operation], run: Sequence[Launch], terms: Terms
    ) -> None:
        """If the test is doubtful, what fuses without doubts still does so in the other branch."""
        b = Builder.after(run[-1].op)
        with b.if_(test):
            for op in fused:
                b.insert(detach(op))
        with b.else_():
            for launch in run:
                b.insert(detach(launch.op))
        if terms.are_doubtful and (otherwise := run[0].op.parent):
            self.fuse_in(otherwise, bold=False)
        for launch in run:
            keep_apart(launch.kernel)
            # Where an index wraps, `prove-ranges` would choose the cold version anyway.
            if isinstance(launch.kernel, par.GroupsOp) and not terms.are_doubtful:
                launch.kernel.attributes.update(
                    {check.FORESEEN: UnitAttr(), check.COLD: UnitAttr()}
                )


def _neighbours(function: Operation) -> dict[Block, list[Launch]]:
    """The launches of each block that has several."""
    found: dict[Block, list[Launch]] = {}
    for op in nested_ops(function):
        if op.parent is not None and (launch := launch_of(op)):
            found.setdefault(op.parent, []).append(launch)
    return {block: launches for block, launches in found.items() if len(launches) > 1}


def _test(b: Builder, draft: Draft, terms: Terms) -> Value:
    holds = draft.grid_fits(b) & emit_test(b, terms.needs, draft.kernel)
    for pair in terms.distinct:
        holds &= ~b.emit(place.SameOp(*pair))
    return holds


def _proviso(terms: Terms) -> str:
    return ", if their ranges, strides and buffers turn out to allow it" * terms.are_doubtful
