"""The instructions that code in lockstep is made of, on vectors of one width."""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import DenseArrayBase, DenseIntOrFPElementsAttr, IntegerType, VectorType
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects.folding import DIVISIONS, constant_of
from gpuopt.dialects.types import bit_width, f64, i1, i32
from gpuopt.dialects.upstream.llvm import (
    ExtractElementOp,
    FPToSIOp,
    FPToUIOp,
    UIToFPOp,
    compare_floats,
)
from gpuopt.passes.analysis.lanes import MOST_BITS_DIVIDED
from gpuopt.passes.llvm.lowering import Function
from gpuopt.passes.llvm.scalars import instruction, library_function

_REGISTER_LANES = 16


@cache
def _picks(lanes: tuple[int, ...]) -> DenseArrayBase:
    return DenseArrayBase.from_list(i32, lanes)


def _length(vector: SSAValue) -> int:
    assert isinstance(vector.type, VectorType)
    return vector.type.element_count()


class Vectors:
    """A lane that is off may hold anything, even poison, so masks are joined by `select`."""

    def __init__(self, f: Function, width: int):
        self.f, self.width = f, width

    def type(self, element: Attribute) -> VectorType:
        return VectorType(element, [self.width])

    def splat(self, scalar: SSAValue) -> SSAValue:
        f, type_ = self.f, self.type(scalar.type)
        blank = self._constant("undefined", type_, lambda: llvm.UndefOp(type_))

        def repeated(put: Callable[[Operation], SSAValue]) -> Operation:
            one = put(llvm.InsertElementOp(blank, scalar, f.constant(0, i32)))
            return llvm.ShuffleVectorOp(one, one, _picks((0,) * self.width), type_)

        if isinstance(scalar.owner, llvm.ConstantOp):
            return self._constant(repr(scalar.owner.value), type_, lambda: repeated(f.in_prologue))
        return f.value(repeated(f.value))

    def _constant(self, name: str, type_: VectorType, make: Callable[[], Operation]) -> SSAValue:
        if (name, type_) not in self.f.constants:
            self.f.constants[name, type_] = self.f.in_prologue(make())
        return self.f.constants[name, type_]

    def zeros(self, type_: Attribute) -> SSAValue:
        assert isinstance(type_, VectorType)
        return Vectors(self.f, type_.element_count()).splat(self.f.constant(0, type_.element_type))

    def all_lanes(self) -> SSAValue:
        return self.splat(self.f.constant(1, i1))

    def numbers(self, element: IntegerType, stride: int = 1) -> SSAValue:
        """Each lane's own, times the stride."""
        type_ = VectorType(element, [self.width])

        def make() -> Operation:
            numbers = [lane * stride for lane in range(self.width)]
            return llvm.ConstantOp(DenseIntOrFPElementsAttr.from_list(type_, numbers), type_)

        return self._constant(f"steps of {stride}", type_, make)

    def select(self, mask: SSAValue, chosen: SSAValue, otherwise: SSAValue) -> SSAValue:
        return self.f.value(llvm.SelectOp(mask, chosen, otherwise))

    def where(self, mask: SSAValue, condition: SSAValue) -> SSAValue:
        if mask is self.all_lanes():
            return condition
        return self.select(mask, condition, self.zeros(mask.type))

    def unless(self, mask: SSAValue, condition: SSAValue) -> SSAValue:
        opposite = self.f.binary(llvm.XOrOp, condition, self.all_lanes())
        return self.where(mask, opposite)

    def any(self, *masks: SSAValue) -> SSAValue:
        either = reduce(partial(self.f.binary, llvm.OrOp), masks)
        return self.f.intrinsic("vector.reduce.or", i1, either)

    def none(self, mask: SSAValue) -> SSAValue:
        return self.f.compare("eq", self.any(mask), 0)

    def all(self, mask: SSAValue) -> SSAValue:
        return self.f.intrinsic("vector.reduce.and", i1, mask)

    def split(self, mask: SSAValue) -> list[SSAValue]:
        """Into a mask for each register, which spares a loop parting and joining them each turn."""
        step = min(self.width, _REGISTER_LANES)
        starts = range(0, self.width, step)
        return [self.shuffle(mask, mask, range(start, start + step)) for start in starts]

    def join(self, parts: Sequence[SSAValue]) -> SSAValue:
        """Vectors of one length, end to end."""
        if len(parts) == 1:
            return parts[0]
        half = 1 << (len(parts) - 1).bit_length() - 1
        low, high = self.join(parts[:half]), self.join(parts[half:])
        lengths = _length(low), _length(high)
        padded = self.shuffle(high, high, [lane % lengths[1] for lane in range(lengths[0])])
        return self.shuffle(low, padded, range(sum(lengths)))

    def shuffle(self, low: SSAValue, high: SSAValue, picks: Sequence[int]) -> SSAValue:
        assert isinstance(low.type, VectorType)
        if list(picks) == list(range(_length(low))):
            return low
        type_ = VectorType(low.type.element_type, [len(picks)])
        return self.f.value(llvm.ShuffleVectorOp(low, high, _picks(tuple(picks)), type_))

    def transposed(self, rows: Sequence[SSAValue]) -> list[SSAValue]:
        """Each square of four vectors by four lanes is turned over, in two rounds."""

        def unpacked(low: SSAValue, high: SSAValue, *quads: Sequence[int]) -> list[SSAValue]:
            starts = range(0, self.width, 4)
            picks = ([q + n % 4 + n // 4 * self.width for q in starts for n in ns] for ns in quads)
            return [self.shuffle(low, high, each) for each in picks]

        result = []
        for a, b, c, d in zip(*[iter(rows)] * 4, strict=True):
            halves = (unpacked(*pair, (0, 4, 1, 5), (2, 6, 3, 7)) for pair in ((a, b), (c, d)))
            for low, high in zip(*halves, strict=True):
                result += unpacked(low, high, (0, 1, 4, 5), (2, 3, 6, 7))
        return result

    def first(self, mask: SSAValue, vector: SSAValue) -> SSAValue:
        """What the first lane that is on holds."""
        bits = self.f.op(llvm.BitcastOp, IntegerType(self.width), mask)
        lane = self.f.intrinsic("cttz", bits.type, bits, self.f.constant(0, i1))
        return self.f.value(ExtractElementOp(vector, lane))

    def load(self, mask: SSAValue, address: SSAValue, element: Attribute) -> SSAValue:
        """From one address for all the lanes, or from a vector of them. The 1 is an alignment."""
        name = "masked.gather" if isinstance(address.type, VectorType) else "masked.load"
        zero = self.zeros(VectorType(element, [_length(mask)]))
        return self.f.intrinsic(name, zero.type, address, self.f.constant(1, i32), mask, zero)

    def store(self, mask: SSAValue, address: SSAValue, vector: SSAValue) -> Sequence[SSAValue]:
        name = "masked.scatter" if isinstance(address.type, VectorType) else "masked.store"
        operands = [vector, address, self.f.constant(1, i32), mask]
        return self.f.put(llvm.CallIntrinsicOp(f"llvm.{name}", operands, [])).results

    def compute(self, mask: SSAValue, op: Operation, operands: Sequence[SSAValue]) -> SSAValue:
        """An op of arithmetic."""
        f, result = self.f, self.type(self.f.types(op)[0])
        if name := library_function(op):
            return self._each(lambda *xs: f.lowering.call_maths(f, name, xs), operands)
        if op.name in ("mathx.mulhisi", "mathx.mulhiui"):
            return self._each(lambda *xs: instruction(f, op, result.element_type, xs), operands)
        if type(op) in DIVISIONS and constant_of(op.operands[1]) in (None, 0, -1):
            if bit_width(op.results[0].type) <= MOST_BITS_DIVIDED:
                return self._divide(op, *operands)
            one = self.splat(f.constant(1, result.element_type))
            operands = [operands[0], self.select(mask, operands[1], one)]
        match op:
            case arith.SelectOp():
                return self.select(*operands)
            case arith.CmpiOp(predicate=number):
                return f.compare(arith.CMPI_COMPARISON_OPERATIONS[number.value.data], *operands)
            case arith.CmpfOp(predicate=number):
                predicate = arith.CMPF_COMPARISON_OPERATIONS[number.value.data]
                return f.value(compare_floats(predicate, *operands))
            case arith.UIToFPOp():
                return f.value(UIToFPOp(operands[0], result))
            case arith.FPToSIOp() | arith.FPToUIOp() if result.element_type != i1:
                return self._saturate(op, operands[0], result)
            case arith.IndexCastOp():
                growth = bit_width(op.result.type) - bit_width(op.input.type)
                cast = llvm.SExtOp if growth > 0 else llvm.TruncOp
                return f.op(cast, result, *operands) if growth else operands[0]
        return instruction(f, op, result, operands)

    def _saturate(self, op: Operation, x: SSAValue, type_: VectorType) -> SSAValue:
        """LLVM's own saturating conversion takes the lanes one at a time."""
        f, integer, signed = self.f, type_.element_type, isinstance(op, arith.FPToSIOp)
        least = -(1 << bit_width(integer) - 1) if signed else 0
        beyond = least + (1 << bit_width(integer))

        def holds(predicate: str, bound: int) -> SSAValue:
            bounds = self.splat(f.constant(bound, op.operands[0].type))
            return f.value(compare_floats(predicate, x, bounds))

        low, high = (self.splat(f.constant(number, integer)) for number in (least, beyond - 1))
        whole = f.value((FPToSIOp if signed else FPToUIOp)(x, type_))
        otherwise = self.select(holds("ole", least), low, self.zeros(type_))
        whole = self.select(holds("ogt", least), whole, otherwise)
        return self.select(holds("oge", beyond), high, whole)

    def _divide(self, op: Operation, dividend: SSAValue, divisor: SSAValue) -> SSAValue:
        """In doubles, since no instruction divides vectors of integers.

        With a half added, the quotient is further from a whole number than two roundings can move
        it. So it may be a product with the reciprocal, which is often the same in every batch.
        """
        f, doubles, signed = self.f, self.type(f64), isinstance(op, (arith.DivSIOp, arith.RemSIOp))
        x, y = (
            f.op(llvm.SIToFPOp, doubles, n) if signed else f.value(UIToFPOp(n, doubles))
            for n in (dividend, divisor)
        )
        half = f.intrinsic("copysign", doubles, self.splat(f.constant(0.5, f64)), x)
        reciprocal = f.binary(llvm.FDivOp, self.splat(f.constant(1.0, f64)), y)
        product = f.binary(llvm.FMulOp, f.binary(llvm.FAddOp, x, half), reciprocal)
        quotient = f.value((FPToSIOp if signed else FPToUIOp)(product, dividend.type))
        if isinstance(op, (arith.DivSIOp, arith.DivUIOp)):
            return quotient
        return f.binary(llvm.SubOp, dividend, f.binary(llvm.MulOp, quotient, divisor))

    def _each(self, function: Callable[..., SSAValue], operands: Sequence[SSAValue]) -> SSAValue:
        f, results = self.f, operands[0]
        for lane in (f.constant(number, i32) for number in range(self.width)):
            scalars = [f.value(ExtractElementOp(vector, lane)) for vector in operands]
            results = f.value(llvm.InsertElementOp(results, function(*scalars), lane))
        return results
