"""Loads, stores, updates and checks in lockstep. The mask is never empty at any of them."""

from functools import cached_property

from xdsl.dialects import arith, llvm, memref
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import check, par, place
from gpuopt.dialects.types import byte_width, i1, i8, i32, i64, index
from gpuopt.passes.analysis.accesses import ACCESSES, is_store, origin, place_of, stored_by
from gpuopt.passes.analysis.bundles import Bundle
from gpuopt.passes.analysis.lanes import is_narrow
from gpuopt.passes.llvm.emitter import PTR, stored_type
from gpuopt.passes.llvm.lane_moves import VECTOR_ALIGNMENT, Move, each_lane, mostly, spilled
from gpuopt.passes.llvm.lane_values import LaneValues, Values
from gpuopt.passes.llvm.memory import scratch_shape

_MOST_STEPPED = 8
"""LLVM's time grows with the cube of the number of addresses in a loop."""


class LaneMemory(LaneValues):
    def private_array(self, op: memref.AllocaOp) -> Values:
        """The lanes' copies of each element lie side by side."""
        element, count = scratch_shape(self.f, op)
        return [self.f.alloca(element, count * self.v.width, VECTOR_ALIGNMENT)]

    def access(self, mask: SSAValue, op: Operation) -> Values:
        with self.f.touching(self.f.lowering.kinds.get(op)):
            bundle = self.lanes.bundles.get(op)
            return self._bundled(mask, op, bundle) if bundle else self._alone(mask, op)

    def _bundled(self, mask: SSAValue, op: Operation, bundle: Bundle) -> Values:
        if op is bundle.leader:
            members = sorted(bundle.offsets, key=bundle.field_of)
            stored = [self.vector(stored_by(member)) for member in members if bundle.stores]
            move = Move(self.v, mask, self._element(op), bundle.length, stored)
            loaded = self._run(move, op, bundle.field_of(op))
            self.f.known.update((r, loaded[bundle.field_of(m)]) for m in members for r in m.results)
        return [self.f[result] for result in op.results]

    def _alone(self, mask: SSAValue, op: Operation) -> Values:
        """A truth value takes a byte."""
        f, v, element = self.f, self.v, self._element(op)
        stored = [self.vector(stored_by(op))] if is_store(op) else []
        if element == i1:
            stored = [f.op(llvm.ZExtOp, v.type(i8), vector) for vector in stored]
        loaded = self._run(Move(v, mask, stored_type(element), stored=stored), op)
        return [f.compare("ne", x, v.zeros(x.type)) if element == i1 else x for x in loaded]

    def _element(self, access: Operation) -> Attribute:
        return self.f.lowering.type((access.results or [stored_by(access)])[0].type, access)

    def _run(self, move: Move, op: Operation, field: int = 0) -> Values:
        """The op's position is that of this field of the move."""
        f, (memory, position) = self.f, place_of(op)
        base = f.op(llvm.IntToPtrOp, PTR, f[memory]) if memory.type == index else f[memory]
        if memory in self.lanes.private:
            return self._private(move, base, position)
        base = f.address(base, move.element, -field)
        if self.lanes.scatters(op):
            return self._scattered(move, op, base)
        run = self.run_of(move.mask, position)

        def regular() -> Values:
            start = f.address(base, move.element, run.first)
            if run.stride == 0:
                return [self.v.splat(f.load(start, move.element))]
            on_heap = isinstance(origin(memory).owner, place.AcquireOp)
            return move.strided(start, run.stride, on_heap=on_heap)

        def irregular() -> Values:
            is_rare = not self.strides.is_guess(position) or self.f.lowering.has_masks
            return move.scattered(*self._offsets(op, base, move.element), is_rare=is_rare)

        return mostly(self.v, run.conditions, regular, irregular)

    def _scattered(self, move: Move, op: Operation, base: SSAValue) -> Values:
        """To step from one address to the next is faster than to take each out of a vector."""
        f, addresses = self.f, []
        is_wanted = move.is_full and not move.is_instruction and self._has_few_scattered
        if not (is_wanted and (line := self.line(place_of(op)[1]))):
            return move.scattered(*self._offsets(op, base, move.element))
        for distance in (line[0], *[line[1]] * (self.v.width - 1)):
            addresses.append(base := f.address(base, move.element, distance))
        return move.at(addresses)

    @cached_property
    def _has_few_scattered(self) -> bool:
        lanes = self.lanes
        scattered = (op for op in lanes.ops if type(op) in ACCESSES and lanes.scatters(op))
        return len({lanes.bundles.get(op, op) for op in scattered}) <= _MOST_STEPPED

    def _offsets(
        self, op: Operation, base: SSAValue, element: Attribute
    ) -> tuple[SSAValue, SSAValue]:
        """An address, and each lane's distance from it. Twice as many fit if they have 32 bits."""
        _, position = place_of(op)
        if (stride := self.strides.exact.get(position)) is not None:
            return self.f.address(base, element, self.f[position]), self.v.numbers(i32, stride)
        if is_narrow(op):
            return base, self.narrow(position)
        while isinstance(sum_ := position.owner, arith.AddiOp):
            shift, rest = sorted(sum_.operands, key=self.lanes.varies)
            if self.lanes.varies(shift):
                break
            base, position = self.f.address(base, element, self.f[shift]), rest
        return base, self.vector(position)

    def _private(self, move: Move, base: SSAValue, position: SSAValue) -> Values:
        """Whole rows are moved with no mask, so that LLVM can keep small arrays in registers."""
        f, v, element = self.f, self.v, move.element
        if self.lanes.varies(position):
            rows = f.binary(llvm.MulOp, self.narrow(position), v.splat(f.constant(v.width, i32)))
            return move.scattered(base, f.binary(llvm.AddOp, rows, v.numbers(i32)))
        row = f.address(base, element, f.binary(llvm.MulOp, f[position], v.width))
        alignment = min(byte_width(element) * v.width, VECTOR_ALIGNMENT)
        old = f.load(row, v.type(element), alignment)
        if not move.stored:
            return [old]
        f.store(v.select(move.mask, move.stored[0], old), row, alignment)
        return []

    def check(self, mask: SSAValue, op: check.ThatOp) -> Values:
        """A run of positions is within bounds if its ends are."""
        f, v = self.f, self.v

        def in_each_lane() -> Values:
            failed = v.unless(mask, self.vector(op.condition))
            with f.unless(v.none(failed)):
                f.fault(op, [v.first(failed, self.vector(detail)) for detail in op.details])
            return []

        if not self.is_bounds_test(op.condition):
            return in_each_lane()
        assert isinstance(op.condition.owner, Operation)
        position, length = op.condition.owner.operands
        run = self.run_of(mask, position)
        span = f.constant(abs(run.stride) * (v.width - 1), run.first.type)
        room = f.intrinsic("usub.sat", span.type, f[length], span)
        fits = f.compare("ult", self.ends(run)[0], room)
        return mostly(v, [*run.conditions, fits], list, in_each_lane)

    def update(self, mask: SSAValue, op: par.UpdateOp) -> Values:
        """One lane after another, through memory."""
        f, v, (type_,) = self.f, self.v, self.f.types(op)
        positions, values = (spilled(v, self.vector(given)) for given in (op.index, op.value))
        with each_lane(v, mask) as lane:
            position, value = f.address(positions, i64, lane), f.address(values, type_, lane)
            operands = [f[op.memory], f.load(position, i64), f.load(value, type_)]
            (old,) = self.for_one_lane(op, operands)
            if op.old.uses:
                f.store(old, value)
        return [f.load(values, v.type(type_), byte_width(type_))]
