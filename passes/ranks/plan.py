"""Which traversals the ranks share, and which arrays are split where control flow joins.

Any plan gives the right result, since a split array can be gathered and a whole one sliced. This
one keeps arrays split from the arguments onwards, and shares work that is worth a collective.
"""

from collections.abc import Callable

from xdsl.dialects import func, scf
from xdsl.ir import Block, Operation, SSAValue, Use

from gpuopt.dialects import fa, place
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1, is_scalar
from gpuopt.passes.analysis.channels import Channel, sources_in, value_in
from gpuopt.passes.analysis.loops import is_heavy
from gpuopt.passes.arrays.fuse_producers import is_cheap
from gpuopt.passes.ranks.reach import Loop, Reads, hoist_scalars, index_of
from gpuopt.passes.ranks.steps import ARRAY_LOOPS, Steps
from gpuopt.passes.rewriting import contains, terminator

_LONGEST_SHORT = 1024
"""So many light iterations take less time than a collective."""


class Plan:
    def __init__(self, steps: Steps, arguments: list[SSAValue]):
        """The `arguments` come in blocks."""
        self._steps = steps
        loops = [op for op in steps.ops if isinstance(op, ARRAY_LOOPS) and not obstacle(op)]
        for loop in loops:
            hoist_scalars(loop)
        self._reads: dict[Operation, Reads] = {loop: Reads(loop) for loop in loops}
        self._understood = {op for reads in self._reads.values() for op in reads.forms}
        channels = [c for c in steps.channels() if place.can_split(c.targets[0].type)]
        self._open = self._without_changes(channels)
        self._slots = {slot for channel in self._open for slot in channel.sources}
        self._split = set(arguments)
        self.shared: dict[Operation, Reads] = {}
        _repeat(self._spread)
        self.channels = [channel for channel in self._open if channel.targets[0] in self._split]

    def _without_changes(self, channels: list[Channel]) -> list[Channel]:
        """What a loop changes or reads bit by bit is gathered before it, not in each turn."""
        changes = (fa.Change, fa.ForAllOp)
        changers = (op for op in self._steps.ops if isinstance(op, changes))
        whole: set[SSAValue] = {v for op in changers if op not in self._reads for v in op.results}
        whole.update(v for c in channels if self._is_idle(c.targets[-1]) for v in c.targets)

        def spread() -> int:
            for channel in channels:
                if any(value_in(slot) in whole for slot in channel.sources):
                    whole.update(channel.targets)
            return len(whole)

        _repeat(spread)
        return [channel for channel in channels if channel.targets[0] not in whole]

    def _is_idle(self, target: SSAValue) -> bool:
        """Whether it is carried by a loop in which the ranks would have nothing to share."""
        loop = target.owner.parent_op() if isinstance(target.owner, Block) else None
        return isinstance(loop, (scf.ForOp, scf.WhileOp)) and not any(
            (op in self._reads and not _is_short(op)) or self._steps.is_shared_call(op)
            for op in nested_ops(loop)
        )

    def _spread(self) -> int:
        for op in self._steps.ops:
            if isinstance(op, fa.SliceOp) and op.array in self._split:
                self._split.add(op.result)
            elif op in self._reads and op not in self.shared and self._is_worth_it(self._reads[op]):
                self.shared[op] = self._reads[op]
                if not isinstance(op, (fa.GenerateReduceOp, fa.GenerateHistogramOp)):
                    self._split.update(op.results)
        for channel in self._open:
            if any(value_in(slot) in self._split for slot in channel.sources):
                self._split.update(channel.targets)
        return len(self._split) + len(self.shared)

    def _is_worth_it(self, reads: Reads) -> bool:
        loop = reads.loop
        arrays = [*loop.operands, *(op.array for op in reads.forms)]
        if not self._split.isdisjoint(arrays):
            return True
        if _is_short(loop) or (isinstance(loop, fa.FoldTraversal) and not loop.associative):
            return False
        if isinstance(loop, fa.GenerateOp) and is_cheap(loop):
            return not reads.following() and all(
                self._takes_blocks(use) for result in loop.results for use in result.uses
            )
        return _is_heavy(loop) or not reads.following()

    def _takes_blocks(self, use: Use) -> bool:
        op = use.operation
        if isinstance(op, fa.ExtractOp):
            return op in self._understood
        passes_on = (op, use.index) in self._slots or isinstance(op, (fa.SliceOp, func.ReturnOp))
        return passes_on or isinstance(op, fa.LengthOp) or op in self._reads


def _repeat(step: Callable[[], int]) -> None:
    """Until the count that it gives stays the same."""
    before = None
    while before != (count := step()):
        before = count


def _is_heavy(loop: Operation) -> bool:
    return is_heavy(*loop.regions) or contains(loop, *ARRAY_LOOPS)


def _is_short(loop: Operation) -> bool:
    length = constant_of(loop.operands[0])
    return length is not None and length <= _LONGEST_SHORT and not _is_heavy(loop)


def obstacle(loop: Loop) -> str | None:
    """Why the ranks cannot share it."""
    if isinstance(loop, fa.FoldTraversal):
        return None if all(map(is_scalar, loop.init.types)) else "accumulates more than scalars"
    if isinstance(loop, fa.GenerateHistogramOp):
        return "counts in single bits" if loop.result.type.element == i1 else None
    if not all(map(place.can_split, loop.result_types)):
        return "makes values that cannot leave a rank"
    if isinstance(loop, fa.ForAllOp) and own_accesses(loop) is None:
        return "changes an array other than at its own index"
    return None


def own_accesses(loop: fa.ForAllOp) -> list[list[Operation]] | None:
    """For each carried array, the ops that use it, if all keep to the iteration's own element."""
    sources, end = sources_in(loop), terminator(loop.body)
    targets: dict[tuple[Operation, int], list[SSAValue]] = {}
    for target, slots in sources.items():
        for slot in slots:
            targets.setdefault(slot, []).append(target)
    found = []
    for number, array in enumerate(loop.body.block.args[1:], len(loop.generated)):
        versions, accesses = list[SSAValue]([array]), list[Operation]()
        for use in (use for version in versions for use in version.uses):
            op, slot = use.operation, (use.operation, use.index)
            new = [op.result] if isinstance(op, fa.UpdateOp) else targets.get(slot, [])
            versions += [version for version in new if version not in versions]
            is_access = isinstance(op, (fa.ExtractOp, fa.UpdateOp)) and use.index == 0
            if isinstance(op, fa.LengthOp) or (is_access and op.operands[1] is index_of(loop)):
                accesses.append(op)
            elif slot not in targets and slot != (end, number):
                return None
        arriving = (value_in(slot) for version in versions for slot in sources.get(version, ()))
        if not {yielded(loop.body)[number], *arriving} <= set(versions):
            return None
        found.append(accesses)
    return found
