"""Moving vectors to and from memory under a mask, which is never empty.

Each lane moves one element, or several neighbouring *fields*, for each of which there is a vector.
Where a processor has no instruction, LLVM would branch once for each lane. So loads are made
without their mask where that is harmless, and what is left is a loop over the lanes that are on.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from xdsl.dialects import llvm
from xdsl.dialects.builtin import IntegerType, VectorType
from xdsl.ir import Attribute, Block, SSAValue

from gpuopt.dialects.types import byte_width, i1, i32, i64
from gpuopt.dialects.upstream.llvm import ExtractElementOp, lane_addresses
from gpuopt.passes.llvm.lane_values import Values
from gpuopt.passes.llvm.vectors import Vectors

VECTOR_ALIGNMENT = 64
_PAGE = 4096


def mostly(
    v: Vectors, conditions: Values, usual: Callable[[], Values], otherwise: Callable[[], Values]
) -> Values:
    """The results of one way or the other. The first is taken if all the conditions hold."""
    if not conditions:
        return usual()
    f, ways, after = v.f, (Block(), Block()), Block()
    f.branch(f.intrinsic("expect", i1, f.all(conditions), f.constant(1, i1)), *ways)
    for block, way in zip(ways, (usual, otherwise), strict=True):
        f.start(block)
        f.jump(after, *(results := way()))
    for result in results:
        after.insert_arg(result.type, len(after.args))
    f.start(after)
    return after.args


@contextmanager
def each_lane(v: Vectors, mask: SSAValue) -> Iterator[SSAValue]:
    """Loop over the numbers of the lanes that are on."""
    f, bits = v.f, IntegerType(v.width)
    turn, after = Block(arg_types=[bits]), Block()
    f.jump(turn, f.op(llvm.BitcastOp, bits, mask))
    f.start(turn)
    (left,) = turn.args
    yield f.resize(f.intrinsic("cttz", bits, left, f.constant(1, i1)), i64)
    rest = f.binary(llvm.AndOp, left, f.binary(llvm.SubOp, left, 1))
    f.put(llvm.CondBrOp(f.compare("ne", rest, 0), turn, [rest], after, []))
    f.start(after)


def spilled(v: Vectors, vector: SSAValue) -> SSAValue:
    assert isinstance(vector.type, VectorType)
    slots = v.f.alloca(vector.type.element_type, vector.type.element_count(), VECTOR_ALIGNMENT)
    v.f.store(vector, slots, VECTOR_ALIGNMENT)
    return slots


class Move:
    """It stores the vectors that it is given, or else loads and returns them."""

    def __init__(
        self, v: Vectors, mask: SSAValue, element: Attribute, fields: int = 1, stored: Values = ()
    ):
        self.f, self.v, self.mask = v.f, v, mask
        self.element, self.fields, self.stored = element, fields, stored
        self.has_masks, self.is_word = v.f.lowering.has_masks, byte_width(element) >= 4
        self.is_full = mask is v.all_lanes()
        self.is_instruction = self.has_masks and self.is_word and fields == 1
        """Whether the processor can gather or scatter it."""
        fills_squares = byte_width(element) == 4 and fields % 4 == v.width % 4 == 0
        self.in_squares = fills_squares and not self.has_masks
        """Whether to spell out the transposition, which LLVM does in three times as many steps."""

    def strided(self, start: SSAValue, stride: int, *, on_heap: bool) -> Values:
        """The whole span is moved at once. The lanes' fields must not overlap."""
        f, v, lanes = self.f, self.v, range(self.v.width)
        if self.stored and abs(stride) > self.fields and not self.has_masks:
            return self.scattered(start, v.numbers(i32, stride))
        lowest = min(stride * lanes[-1], 0)
        places = [[lane * stride - lowest + k for lane in lanes] for k in range(self.fields)]
        span, length = f.address(start, self.element, lowest), abs(stride) * lanes[-1] + self.fields

        def whole() -> Values:
            if self.stored:
                f.store(self._woven(places, length), span, byte_width(self.element))
                return []
            type_ = VectorType(self.element, [length])
            return self._unwoven(f.load(span, type_, byte_width(self.element)), places)

        def in_part() -> Values:
            if self.has_masks or self.is_word:
                return self._masked(span, places, abs(stride) * v.width)
            return self.lane_by_lane(start, v.numbers(i32, stride))

        if self.is_full and not (self.stored and abs(stride) > self.fields):
            return whole()
        if self.has_masks or (self.is_word and stride == 1 and not self.stored):
            return in_part()
        is_harmless = v.all(self.mask)
        if on_heap and not self.stored:
            offset = f.binary(llvm.AndOp, f.address_bits(span), _PAGE - 1)
            in_one_page = f.compare("sle", offset, _PAGE - length * byte_width(self.element))
            is_harmless = f.binary(llvm.OrOp, is_harmless, in_one_page)
        return mostly(v, [is_harmless], whole, in_part)

    def _masked(self, span: SSAValue, places: Sequence[Sequence[int]], length: int) -> Values:
        v = self.v
        lane_at = {place: lane for field in places for lane, place in enumerate(field)}
        picks = [lane_at.get(place, v.width) for place in range(length)]
        gappy = v.shuffle(self.mask, v.zeros(self.mask.type), picks)
        if self.stored:
            return v.store(gappy, span, self._woven(places, length))
        return self._unwoven(v.load(gappy, span, self.element), places)

    def scattered(self, base: SSAValue, offsets: SSAValue, *, is_rare: bool = False) -> Values:
        f, v, mask = self.f, self.v, self.mask
        if not self.is_instruction and (is_rare or self.stored):
            return self.lane_by_lane(base, offsets)
        if not (self.is_instruction or self.is_full):
            offsets, mask = v.select(mask, offsets, v.splat(v.first(mask, offsets))), v.all_lanes()
        if self.fields == 1:
            addresses = f.value(lane_addresses(base, self.element, offsets))
            if self.stored:
                return v.store(mask, addresses, *self.stored)
            return [v.load(mask, addresses, self.element)]
        each = (ExtractElementOp(offsets, f.constant(lane, i32)) for lane in range(v.width))
        return self.at([f.address(base, self.element, f.value(offset)) for offset in each])

    def at(self, addresses: Values) -> Values:
        """With one instruction for each lane, whether it is on or not."""
        f, v, places = self.f, self.v, self._side_by_side()
        type_, alignment = VectorType(self.element, [self.fields]), byte_width(self.element)
        if not self.stored:
            return self._unwoven(v.join([f.load(at, type_, alignment) for at in addresses]), places)
        woven = self._woven(places, v.width * self.fields)
        for address, record in zip(addresses, zip(*places, strict=True), strict=True):
            f.store(v.shuffle(woven, woven, record), address, alignment)
        return []

    def lane_by_lane(self, base: SSAValue, offsets: SSAValue) -> Values:
        f, v, element, places = self.f, self.v, self.element, self._side_by_side()
        assert isinstance(offsets.type, VectorType)
        type_, offset_type = VectorType(element, [v.width * self.fields]), offsets.type.element_type
        if self.stored:
            slots = spilled(v, self._woven(places, type_.element_count()))
        else:
            slots = f.alloca(element, type_.element_count(), VECTOR_ALIGNMENT)
        positions = spilled(v, offsets)
        with each_lane(v, self.mask) as lane:
            offset = f.load(f.address(positions, offset_type, lane), offset_type)
            here = f.address(slots, element, f.binary(llvm.MulOp, lane, self.fields))
            there = f.address(base, element, offset)
            source, target = (here, there) if self.stored else (there, here)
            record = f.load(source, VectorType(element, [self.fields]), byte_width(element))
            f.store(record, target, byte_width(element))
        return [] if self.stored else self._unwoven(f.load(slots, type_, VECTOR_ALIGNMENT), places)

    def _side_by_side(self) -> list[range]:
        return [range(k, self.v.width * self.fields, self.fields) for k in range(self.fields)]

    def _woven(self, places: Sequence[Sequence[int]], length: int) -> SSAValue:
        """One vector, which has the lanes of each stored field at their places."""
        vectors = self.stored
        if self.in_squares:
            vectors, places = self.v.transposed(vectors), _transposed(places)
        source = {place: n for n, place in enumerate(p for field in places for p in field)}
        joined = self.v.join(vectors)
        return self.v.shuffle(joined, joined, [source.get(place, 0) for place in range(length)])

    def _unwoven(self, span: SSAValue, places: Sequence[Sequence[int]]) -> Values:
        places = _transposed(places) if self.in_squares else places
        vectors = [self.v.shuffle(span, span, field) for field in places]
        return self.v.transposed(vectors) if self.in_squares else vectors


def _transposed(rows: Sequence[Sequence[int]]) -> list[list[int]]:
    """As `Vectors.transposed` does."""
    return [
        [rows[i - i % 4 + j % 4][j - j % 4 + i % 4] for j in range(len(row))]
        for i, row in enumerate(rows)
    ]
