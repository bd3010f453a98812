"""By how much an integer grows from each lane to the next, where iterations run in lockstep."""

from collections.abc import Iterable, Sequence, Set

from xdsl.dialects import arith, scf
from xdsl.ir import Operation, Region, SSAValue

from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.regions import direct_ops
from gpuopt.dialects.types import bit_width, is_integer
from gpuopt.passes.analysis.arithmetic import CASTS, widens
from gpuopt.passes.analysis.channels import channels, value_in
from gpuopt.passes.analysis.influence import steering

_LONGEST_STRIDE = 1 << 16
_LONGEST_CHAIN = 8
_SHORTEST_PERIOD = 16
"""Of a remainder or a quotient that may be regular throughout a batch."""

_CHOICES = (
    *(arith.MinSIOp, arith.MaxSIOp, arith.MinUIOp, arith.MaxUIOp, arith.SelectOp),
    *(arith.AddiOp, arith.SubiOp, *CASTS),
)


class Strides:
    """A stride is modulo the width of its value's type. That of a uniform value is 0.

    An *exact* one holds in all lanes, even those that are off. A *likely* one must be tested as the
    program runs: it fails where a 32-bit position wraps, or a stencil clamps one at an edge.
    """

    def __init__(
        self, body: Region, counter: SSAValue, varying: Set[SSAValue], saved: Iterable[SSAValue]
    ):
        """`saved` are loaded values that are likely to be consecutive."""
        self._varying, self._saved = varying, set(saved)
        self._refuted: set[SSAValue] = set()
        refuted = -1
        while refuted < (refuted := len(self._refuted)):
            self.exact: dict[SSAValue, int] = {counter: 1}
            self.likely: dict[SSAValue, int] = {}
            self.derived: dict[SSAValue, int] = {}
            """Those whose likely stride holds if their operands' do, and no cast meets a wrap.

            Each has the length of its chain of such values.
            """
            self._visit(body)

    def of(self, value: SSAValue) -> int | None:
        """Exact or likely."""
        return self.exact.get(value, self.likely.get(value)) if value in self._varying else 0

    def is_guess(self, value: SSAValue) -> bool:
        """Whether its likely stride rests on more than that nothing wraps."""
        if value in self.derived and isinstance(value.owner, Operation):
            return any(map(self.is_guess, value.owner.operands))
        return value in self.likely

    def _exact(self, value: SSAValue) -> int | None:
        return self.exact.get(value) if value in self._varying else 0

    def _matters(self, value: SSAValue) -> bool:
        return value in self._varying and is_integer(value.type) and bit_width(value.type) >= 32

    def _visit(self, region: Region) -> None:
        for op in direct_ops(region):
            if op.regions:
                self._control(op)
            elif len(op.results) == 1 and self._matters(op.results[0]):
                self._compute(op, op.results[0])

    def _compute(self, op: Operation, result: SSAValue) -> None:
        stride = self._linear(op)
        chain = 1 + max((self.derived.get(operand, 0) for operand in op.operands), default=0)
        if stride is not None and abs(stride) <= _LONGEST_STRIDE and chain <= _LONGEST_CHAIN:
            if widens(op) or None in map(self._exact, op.operands):
                self.likely[result], self.derived[result] = stride, chain
            else:
                self.exact[result] = stride
        elif (guess := 1 if result in self._saved else self._guess(op)) is not None:
            self.likely[result] = guess

    def _linear(self, op: Operation) -> int | None:
        strides = [stride for v in op.operands if (stride := self.of(v)) is not None]
        if op.dialect_name() != "arith" or len(strides) < len(op.operands):
            return None
        numbers = [n if isinstance(n := constant_of(v), int) else None for v in op.operands]
        match op:
            case arith.AddiOp() | arith.SubiOp() if self._is_doubtful(op.operands):
                return None
            case arith.AddiOp():
                return strides[0] + strides[1]
            case arith.SubiOp():
                return strides[0] - strides[1]
            case arith.SelectOp() if op.cond not in self._varying and strides[1] == strides[2]:
                return strides[1]
            case arith.MuliOp() if not any(strides):
                return 0
            case arith.MuliOp() if (factor := numbers[0] or numbers[1]) is not None:
                return sum(strides) * factor
            case arith.ShLIOp() if numbers[1] is not None and 0 <= numbers[1] < 32:
                return strides[0] << numbers[1]
        return strides[0] if isinstance(op, CASTS) else None

    def _is_doubtful(self, terms: Sequence[SSAValue]) -> bool:
        """Of a row and a column that are both only likely to grow, one probably does not."""
        return all(self.likely.get(term) for term in terms)

    def _guess(self, op: Operation) -> int | None:
        if isinstance(op, _CHOICES) and not any(map(self._is_steep, op.operands)):
            return self._flattest(op.operands)
        if len(op.operands) != 2 or self.of(op.operands[0]) != 1 or op.operands[1] in self._varying:
            return None
        number = constant_of(op.operands[1])
        match op:
            case arith.RemSIOp() | arith.RemUIOp() | arith.DivSIOp() | arith.DivUIOp():
                period = number
            case arith.AndIOp():
                period = number and ~int(number) & (int(number) + 1)
            case arith.XOrIOp():
                period = number and int(number) & -int(number)
            case arith.ShRSIOp() | arith.ShRUIOp():
                period = number and 1 << (int(number) & 63)
            case _:
                return None
        if period is not None and period < _SHORTEST_PERIOD:
            return None
        return int(isinstance(op, (arith.RemSIOp, arith.RemUIOp, arith.AndIOp, arith.XOrIOp)))

    def _is_steep(self, value: SSAValue, room: int = _LONGEST_CHAIN) -> bool:
        """Whether it has a term that grows by an unknown amount, as the start of a row may."""
        op = value.owner
        if isinstance(op, arith.MuliOp):
            return self.of(value) is None and any(map(self.of, op.operands))
        if not (room and isinstance(op, (arith.AddiOp, *CASTS))):
            return False
        return any(self._is_steep(term, room - 1) for term in op.operands)

    def _flattest(self, options: Iterable[SSAValue]) -> int | None:
        """The stride of a value that is mostly one of these."""
        return min(filter(None, map(self.of, options)), key=abs, default=None)

    def _control(self, op: Operation) -> None:
        """What a loop carries is first taken to keep its stride, which may then be refuted."""
        passing = [([value_in(slot) for slot in c.sources], c.targets) for c in channels(op)]
        if isinstance(op, scf.ForOp):
            is_steady = op.step not in self._varying
            self._receive(op.body.block.args[0], [op.lb], is_steady=is_steady)
        for region in op.regions:
            for sources, targets in passing:
                for target in targets:
                    if target.owner in region.blocks:
                        self._receive(target, sources[:1], is_steady=True)
            self._visit(region)
        together = self._varying.isdisjoint(steering(op))
        for sources, targets in passing:
            for target in targets:
                if target.owner is op:
                    self._receive(target, sources, is_steady=together)
                elif target in self.exact and set(map(self._exact, sources)) != {
                    self.exact[target]
                }:
                    self._refuted.add(target)

    def _receive(self, target: SSAValue, sources: Sequence[SSAValue], *, is_steady: bool) -> None:
        if not self._matters(target):
            return
        stride, *others = set(map(self._exact, sources))
        if is_steady and stride is not None and not others and target not in self._refuted:
            self.exact[target] = stride
        elif (guess := self._flattest(sources)) is not None:
            self.likely[target] = guess
