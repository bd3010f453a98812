"""Whether an item may take the turns of two loops alternately, as with those over a grid's stride.

A loop that ends, and whose counter steers it alone, never has one count twice. So accesses meet
only within a turn if they move with the counter alike, and lie closer together than it moves them.
"""

from itertools import product

from xdsl.dialects import scf
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects.regions import direct_ops, nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import bit_width, is_integer
from gpuopt.passes.analysis.arithmetic import CASTS, narrows
from gpuopt.passes.analysis.effects import is_speculatable
from gpuopt.passes.analysis.numbering import Numbering
from gpuopt.passes.analysis.places import Place, Places
from gpuopt.passes.fusion.launches import ACCESSES, writes

_MOST_PAIRS = 4096


def is_counting(loop: scf.WhileOp) -> bool:
    """Whether it carries one integer, which is only tested before a turn and is not used after."""
    counters = loop.before_region.block.args
    if len(counters) != 1 or list(yielded(loop.before_region)[1:]) != list(counters):
        return False
    only_tests = all(map(is_speculatable, direct_ops(loop.before_region)[:-1]))
    return only_tests and is_integer(counters[0].type) and not loop.results[0].uses


def may_alternate(first: scf.WhileOp, second: scf.WhileOp, kernel: Operation) -> bool:
    """Both are counting."""
    numbering = Numbering()
    for one, other in zip(first.regions, second.regions, strict=True):
        numbering.equate(other.block.args[0], one.block.args[0])
    steering = [
        (loop.arguments[0], yielded(loop.before_region)[0], yielded(loop.after_region)[0])
        for loop in (first, second)
    ]
    if not all(map(numbering.are_equal, *steering)):
        return False
    earlier, later = (
        [op for op in nested_ops(x) if isinstance(op, ACCESSES)] for x in (first, second)
    )
    if len(earlier) * len(later) > _MOST_PAIRS:
        return False
    places, turn = Places(kernel, numbering), _Turn(first, numbering)
    conflicts = (pair for pair in product(earlier, later) if any(map(writes, pair)))
    return all(
        turn.confines(a, b) if a.array == b.array else not places.may_meet(a, b)
        for a, b in (map(places.of, pair) for pair in conflicts)
    )


class _Turn:
    def __init__(self, loop: scf.WhileOp, numbering: Numbering):
        self.counter = loop.after_region.block.args[0]
        own = [self.counter, *(value for op in nested_ops(loop) for value in op.results)]
        own += [
            arg for op in nested_ops(loop) for r in op.regions for b in r.blocks for arg in b.args
        ]
        self.varying = {numbering.of(value): value for value in own}

    def confines(self, one: Place, other: Place) -> bool:
        """Whether the places are the same in no two different turns."""
        (terms, start), (others, another) = one.position, other.position
        match [(self.varying[number], step) for number, step in terms if number in self.varying]:
            case [(value, step)] if terms == others and self._extends_counter(value):
                bits = bit_width(self.counter.type) + (abs(step) - 1).bit_length()
                return bits <= 64 and abs(start - another) < abs(step)
        return False

    def _extends_counter(self, value: SSAValue) -> bool:
        while isinstance(op := value.owner, CASTS) and not narrows(op):
            value = op.input
        return value is self.counter
