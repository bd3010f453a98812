"""Loads, stores, updates and checks in lockstep. The mask is never empty at any of them."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from xdsl.dialects import arith, llvm, memref
from xdsl.dialects.builtin import IntegerType, VectorType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from gpuopt.dialects import check, llvmx, par
from gpuopt.dialects.types import byte_width, i1, i32, i64, index
from gpuopt.passes.lanes import is_narrow, is_store, place_of, stored_by
from gpuopt.passes.llvm.emitter import PTR, stored_type
from gpuopt.passes.llvm.lane_values import LaneValues, Values
from gpuopt.passes.llvm.memory import scratch_shape

_VECTOR_ALIGNMENT = 64


class LaneMemory(LaneValues):
    def private_array(self, op: memref.AllocaOp) -> Values:
        """The lanes' copies of each element lie side by side."""
        element, count = scratch_shape(self.f, op)
        return [self.f.alloca(element, count * self.v.width, _VECTOR_ALIGNMENT)]

    def access(self, mask: SSAValue, op: Operation) -> Values:
        f, (memory, position) = self.f, place_of(op)
        element = f.lowering.type((op.results or [stored_by(op)])[0].type, op)
        base = f.op(llvm.IntToPtrOp, PTR, f[memory]) if memory.type == index else f[memory]
        stored = self.vector(stored_by(op)) if is_store(op) else None
        if memory in self.lanes.private:
            return self._private(mask, base, position, element, stored)

        def scattered() -> Values:
            return self._move(mask, self._addresses(op, base, element), element, stored)

        if self.lanes.scatters(op):
            return scattered()
        run = self.run_of(mask, position)

        def regular() -> Values:
            address = f.address(base, element, run.first)
            if run.stride == 0:
                return [self.v.splat(f.load(address, element))]
            return self._move(mask, address, element, stored, run.stride)

        return self._mostly(run.conditions, self.types(op, op.results), regular, scattered)

    def _addresses(self, op: Operation, base: SSAValue, element: Attribute) -> SSAValue:
        """A gather takes twice as many offsets if they have 32 bits, so that is worth seeking."""
        f, (_, position) = self.f, place_of(op)
        if is_narrow(op):
            offsets = self.narrow(position)
        else:
            while isinstance(sum_ := position.owner, arith.AddiOp):
                shift, rest = sorted(sum_.operands, key=self.lanes.varies)
                if self.lanes.varies(shift):
                    break
                base, position = f.address(base, element, f[shift]), rest
            offsets = self.vector(position)
        return f.value(llvmx.AddressesOp(base, stored_type(element), offsets))

    def _move(
        self,
        mask: SSAValue,
        address: SSAValue,
        element: Attribute,
        stored: SSAValue | None,
        stride: int = 1,
    ) -> Values:
        """With a stride, it moves the whole span, under a mask that has gaps."""
        v, lanes = self.v, range(self.v.width)
        if stride == 1 and stored is None:
            return [v.load(mask, address, element)]
        if stride == 1 and stored is not None:
            return v.store(mask, address, stored)
        lowest = min(stride * lanes[-1], 0)
        places = [lane * stride - lowest for lane in lanes]
        lane_at = dict(zip(places, lanes, strict=True))
        picks = [lane_at.get(place, v.width) for place in range(v.width * abs(stride))]
        address = self.f.address(address, element, lowest)
        gappy = v.shuffle(mask, v.zeros(mask.type), picks)
        if stored is not None:
            return v.store(gappy, address, v.shuffle(stored, stored, picks))
        span = v.load(gappy, address, element)
        return [v.shuffle(span, span, places)]

    def _private(
        self,
        mask: SSAValue,
        base: SSAValue,
        position: SSAValue,
        element: Attribute,
        stored: SSAValue | None,
    ) -> Values:
        """Whole rows are moved with no mask, so that LLVM can keep small arrays in registers."""
        f, v = self.f, self.v
        if self.lanes.varies(position):
            rows = f.binary(llvm.MulOp, self.narrow(position), v.splat(f.constant(v.width, i32)))
            places = f.binary(llvm.AddOp, rows, v.numbers(i32))
            return self._move(
                mask, f.value(llvmx.AddressesOp(base, element, places)), element, stored
            )
        row = f.address(base, element, f.binary(llvm.MulOp, f[position], v.width))
        alignment = min(byte_width(element) * v.width, _VECTOR_ALIGNMENT)
        old = f.load(row, v.type(element), alignment)
        if stored is None:
            return [old]
        f.store(v.select(mask, stored, old), row, alignment)
        return []

    def _mostly(
        self,
        conditions: Values,
        types: Sequence[Attribute],
        usual: Callable[[], Values],
        otherwise: Callable[[], Values],
    ) -> Values:
        if not conditions:
            return usual()
        f, ways, after = self.f, (Block(), Block()), Block(arg_types=types)
        holds = reduce(partial(f.binary, llvm.AndOp), conditions)
        f.branch(f.intrinsic("expect", i1, holds, f.constant(1, i1)), *ways)
        for block, way in zip(ways, (usual, otherwise), strict=True):
            f.start(block)
            f.jump(after, *way())
        f.start(after)
        return after.args

    def check(self, mask: SSAValue, op: check.ThatOp) -> Values:
        """A run of positions is within bounds if its ends are."""
        f, v = self.f, self.v

        def each_lane() -> Values:
            failed = v.unless(mask, self.vector(op.condition))
            with f.unless(f.compare("eq", v.any(failed), 0)):
                f.fault(op, [v.first(failed, self.vector(detail)) for detail in op.details])
            return []

        if not self.is_bounds_test(op.condition):
            return each_lane()
        assert isinstance(op.condition.owner, Operation)
        position, length = op.condition.owner.operands
        run = self.run_of(mask, position)
        span = f.constant(abs(run.stride) * (v.width - 1), run.first.type)
        room = f.intrinsic("usub.sat", span.type, f[length], span)
        fits = f.compare("ult", self.ends(run)[0], room)
        return self._mostly([*run.conditions, fits], [], list, each_lane)

    def update(self, mask: SSAValue, op: par.UpdateOp) -> Values:
        """One lane after another, through memory."""
        f, v, (type_,) = self.f, self.v, self.f.types(op)
        positions, values = (self._spilled(self.vector(given)) for given in (op.index, op.value))
        bits = IntegerType(v.width)
        turn, after = Block(arg_types=[bits]), Block()
        f.jump(turn, f.op(llvm.BitcastOp, bits, mask))
        f.start(turn)
        (left,) = turn.args
        lane = f.resize(f.intrinsic("cttz", bits, left, f.constant(1, i1)), i64)
        position, value = f.address(positions, i64, lane), f.address(values, type_, lane)
        (old,) = self.for_one_lane(op, [f[op.memory], f.load(position, i64), f.load(value, type_)])
        if op.old.uses:
            f.store(old, value)
        rest = f.binary(llvm.AndOp, left, f.binary(llvm.SubOp, left, 1))
        f.put(llvm.CondBrOp(f.compare("ne", rest, 0), turn, [rest], after, []))
        f.start(after)
        return [f.load(values, v.type(type_), byte_width(type_))]

    def _spilled(self, vector: SSAValue) -> SSAValue:
        assert isinstance(vector.type, VectorType)
        slots = self.f.alloca(vector.type.element_type, self.v.width, _VECTOR_ALIGNMENT)
        self.f.store(vector, slots, _VECTOR_ALIGNMENT)
        return slots
