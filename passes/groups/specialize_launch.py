from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import entries, par, place
from gpuopt.dialects.builder import Builder
from gpuopt.passes.rewriting import error, find, replace
from gpuopt.support.errors import CompileError
from gpuopt.support.launches import DIMENSIONS, Pointer, Slots, range_of
from gpuopt.support.signature import Signature, leaves


@dataclass(frozen=True)
class SpecializeLaunch(ModulePass):
    """Build into a kernel's entry point what its caller promises for one variant of it.

        func.func @k(%a: !place.buffer<f32>, ..., %b: !place.buffer<f32>, ..., %size: index, ...) {
          %x = place.acquire readwrite %a
          %y = place.acquire read %b
          par.groups(%count, %rows, %planes) of(%size, %height, %depth) { ... %x ... %y ... }

    becomes, with `rank=1 sizes=64 same=a,b`,

          %x = place.acquire readwrite %a
          par.groups(%count, %c1, %c1) of(%c64, %c1, %c1) { ... %x ... %x ... }

    The parameters stay. One that is the `same` as another is still given an array, but ignores it.
    That is refused once `place` has run, since later passes count on the arrays lying apart.
    """

    name = "specialize-launch"

    rank: int | None = None
    """The number of dimensions of the launch."""
    sizes: tuple[int, ...] = ()
    """The sizes of a work-group, if they are fixed."""
    offset: bool = True
    """Whether the launch may have a global offset."""
    ragged: bool = True
    """Whether work-groups may reach past the global size."""
    same: tuple[str, ...] = ()
    """Pairs of parameters, of which the second is given the array of the first."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        function, declared = entries.default_function(op)
        signature = entries.to_signature(declared)
        if range_of(signature) is None:
            return
        if self.same and not _is_unplaced(function):
            message = "'{}' and '{}' are given one array, but this IR was placed for two"
            raise error(function, message.format(*self.same * 2) + "; load IR from before 'place'")
        if not isinstance(function, func.FuncOp):
            return
        b = Builder(InsertPoint.at_start(function.body.block), function.location)
        for slot, value in self._promises(Slots.last_of(function.args)).items():
            slot.replace_all_uses_with(b.index(value).ssa)
        buffers = _buffers(function, signature)
        if len(self.same) % 2 or not buffers.keys() >= set(self.same):
            raise CompileError(f"'same' takes pairs of these arrays: {', '.join(buffers)}")
        for kept, merged in zip(self.same[::2], self.same[1::2], strict=True):
            for old, new in zip(buffers[merged], buffers[kept], strict=True):
                old.replace_uses_with_if(new, lambda use: use.operation.name != "func.return")
            _share_acquires(function, buffers[kept][0])

    def _promises(self, slots: Slots[SSAValue]) -> dict[SSAValue, int]:
        promised = dict(zip(slots.sizes, self.sizes, strict=False))
        if self.rank is not None:
            promised[slots.rank] = self.rank
            for d in range(self.rank, DIMENSIONS):
                promised |= dict.fromkeys((slots.counts[d], slots.sizes[d], slots.limits[d]), 1)
                promised[slots.offsets[d]] = 0
        if not self.offset:
            promised |= dict.fromkeys(slots.offsets, 0)
        # The limits may always be tested, and proofs can use a test only if it is always made.
        if self.rank is not None or not self.ragged:
            promised[slots.ragged] = int(self.ragged)
        return promised


def _is_unplaced(function: Operation) -> bool:
    """The passes after `place` count on the arguments to lie apart."""
    launches = find(function, par.GroupsOp)
    return bool(launches) and all(groups.space is None for groups in launches)


def _buffers(function: func.FuncOp, signature: Signature) -> dict[str, list[SSAValue]]:
    """The buffer and the length of each array parameter."""
    buffers: dict[str, list[SSAValue]] = {}
    start = 0
    for parameter in signature.parameters:
        count = sum(1 + leaf.rank for leaf in leaves(parameter.type))
        if isinstance(parameter.type, Pointer):
            buffers[parameter.name] = list(function.args[start : start + count])
        start += count
    return buffers


def _share_acquires(function: func.FuncOp, buffer: SSAValue) -> None:
    """One `memref` shows all later passes that the accesses may meet."""
    acquires = [op for op in find(function, place.AcquireOp) if op.buffer is buffer]
    for other in acquires[1:]:
        if other.parent is (first := acquires[0]).parent:
            first.access = place.AccessAttr(place.Access.READWRITE)
            replace(other, [first.result])
