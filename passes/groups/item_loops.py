"""One thread's code for a work-group: a loop over the items for each stretch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TypeAlias

from xdsl.dialects import memref, scf
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from gpuopt.dialects import llvmx, par, place
from gpuopt.dialects.builder import Builder, Memory, Value, unwrap
from gpuopt.dialects.regions import inputs_of
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1, is_scalar
from gpuopt.passes.analysis.channels import channels, value_in
from gpuopt.passes.groups.stretches import Stretch, Stretches
from gpuopt.passes.rewriting import error
from gpuopt.passes.utils.copies import Copies
from gpuopt.passes.utils.sequential import independent

Allocator: TypeAlias = Callable[[SSAValue | None, Attribute], Memory]
"""Gives an array that has the length of a `par.local`, or else one element for each item."""


class ItemLoops:
    """A value that differs among the items and outlives its stretch has an array as its *home*."""

    def __init__(self, b: Builder, groups: par.GroupsOp, allocate: Allocator):
        self.b, self.groups, self.allocate = b, groups, allocate
        self.stretches = Stretches(groups)
        self.shared: Copies = {}
        self.homes: dict[SSAValue, Memory] = {}
        self.flows: dict[Operation, list[tuple[SSAValue, Memory]]] = {}
        """For each end of a stretch, the items' operands and the homes that they pass into."""

    def run(self, group_ids: Sequence[Value]) -> None:
        self.shared.update(zip(self.groups.group_ids, unwrap(group_ids), strict=True))
        self._block(self.groups.body.block)

    def _block(self, block: Block) -> None:
        for stretch in self.stretches.of_block[block]:
            end = stretch.end
            for op in stretch.once:
                if isinstance(op, par.LocalOp):
                    element = place.element_of(op.result)
                    self.shared[op.result] = self.allocate(op.length, element).ssa
                else:
                    self.b.copy(op, self.shared)
            if isinstance(end, par.AnyOp):
                self._vote(stretch, end)
            else:
                self._house(end)
                self._items(stretch)
            if end.regions:
                self._control(end)

    def _house(self, op: Operation) -> None:
        """Find a home for each of the items' values that this control flow carries."""
        for sources, targets in channels(op):
            if self.stretches.varies(*targets):
                passed = value_in(sources[0])
                # A `while` mostly hands its state straight on to its body.
                is_state = isinstance(op, scf.WhileOp) and passed.owner is op.before_region.block
                is_free = is_state and len(sources) == 1 and passed in self.homes
                home = self.homes[passed] if is_free else self._new_home(targets[0], op)
                self.homes.update(dict.fromkeys(targets, home))
                for slot in sources:
                    self.flows.setdefault(slot[0], []).append((value_in(slot), home))

    def _new_home(self, value: SSAValue, op: Operation) -> Memory:
        if not is_scalar(value.type):
            raise error(op, f"a value of type {value.type} cannot be kept across a barrier")
        return self.allocate(None, value.type)

    def _home_for(self, value: SSAValue, stretch: Stretch) -> Memory:
        """If the block ends by passing it into a home that is vacant by now, it moves in now."""
        assert stretch.end.parent is not None and stretch.end.parent.last_op is not None
        for source, home in self.flows.get(stretch.end.parent.last_op, ()):
            tenants = (tenant for tenant, other in self.homes.items() if other is home)
            if source is value and not any(
                self.stretches.is_needed_after(tenant, stretch) for tenant in tenants
            ):
                return home
        return self._new_home(value, stretch.end)

    def _vote(self, stretch: Stretch, vote: par.AnyOp) -> None:
        (found,) = self.b.variables([self.b.constant(0, i1)]).fields

        def cast(item: _Item) -> None:
            with self.b.if_(item[vote.operands[0]]):
                found[0] = 1

        self._items(stretch, cast)
        self.shared[vote.results[0]] = found[0].ssa

    def _items(self, stretch: Stretch, finish: Callable[["_Item"], None] | None = None) -> None:
        results = (result for op in stretch.each for result in op.results)
        kept: list[SSAValue] = [
            value for value in results if self.stretches.outlives(value, stretch)
        ]
        for value in kept:
            self.homes[value] = self._home_for(value, stretch)
        flows = self.flows.get(stretch.end, ())
        moves = [(value, self.homes[value]) for value in kept]
        moves += [(value, home) for value, home in flows if self.homes.get(value) is not home]
        if stretch.each or moves or finish:
            with _each_item(self.b, self.b.values(self.groups.sizes)) as ids:
                item = _Item(self, ids)
                for op in stretch.each:
                    item.run(op)
                if finish:
                    finish(item)
                # All are fetched first, since one may live where another goes.
                for fetched, home in [(item[value], home) for value, home in moves]:
                    home[item.number] = fetched
        for value in (value for value in kept if not self.stretches.varies(value)):
            self.shared[value] = self.homes[value][0].ssa

    def _control(self, op: Operation) -> None:
        b, ours = self.b, self._groups_own
        new: Operation
        if isinstance(op, scf.IfOp):
            regions = [self._region(r, op.results) if r.blocks else Region() for r in op.regions]
            types = [result.type for result in ours(op.results, op.results)]
            new = scf.IfOp(self._once(op.cond), types, regions[0], regions[1])
        elif isinstance(op, scf.ForOp):
            start, stop, step = map(self._once, op.operands[:3])
            initial = list(map(self._once, ours(op.iter_args, op.results)))
            new = scf.ForOp(start, stop, step, initial, self._region(op.body, op.results))
        else:
            assert isinstance(op, scf.WhileOp)
            state = op.before_region.block.args
            initial = list(map(self._once, ours(op.operands, state)))
            regions = [
                self._region(op.before_region, op.results),
                self._region(op.after_region, state),
            ]
            types = [result.type for result in ours(op.results, op.results)]
            new = scf.WhileOp(initial, types, regions[0], regions[1])
        new.location = op.location
        self.shared.update(zip(ours(op.results, op.results), b.insert(new).results, strict=True))

    def _region(self, region: Region, targets: Sequence[SSAValue]) -> Region:
        """The group's part of a region, whose terminator passes values on to `targets`."""
        arguments = self._groups_own(region.block.args, region.block.args)
        ends_test = isinstance(region.block.last_op, scf.ConditionOp)

        def body(*given: Value) -> list[Value]:
            self.shared.update(zip(arguments, unwrap(given), strict=True))
            self._block(region.block)
            values = yielded(region)
            passed = [*values[:ends_test], *self._groups_own(values[ends_test:], targets)]
            return self.b.values(map(self._once, passed))

        types = [argument.type for argument in arguments]
        return self.b.region(types, body, scf.ConditionOp if ends_test else scf.YieldOp)

    def _groups_own(self, values: Sequence[SSAValue], like: Sequence[SSAValue]) -> list[SSAValue]:
        return [value for value, other in zip(values, like, strict=True) if other not in self.homes]

    def _once(self, value: SSAValue) -> SSAValue:
        if self.stretches.is_outside(value):
            return value
        if value not in self.shared:
            raise error(self.groups, "items may part around a barrier: run converge-barriers first")
        return self.shared[value]


class _Item:
    """The body of one loop over the items, which fetches each value when it is first needed."""

    def __init__(self, loops: ItemLoops, ids: Sequence[Value]):
        self.loops, self.b = loops, loops.b
        self.copies: Copies = dict(zip(loops.groups.item_ids, unwrap(ids), strict=True))
        self.number = linear(ids, self.b.values(loops.groups.sizes))

    def __getitem__(self, value: SSAValue) -> Value:
        loops, owner = self.loops, value.owner
        if value not in self.copies:
            if value in loops.shared:
                self.copies[value] = loops.shared[value]
            elif value in loops.homes:
                load = memref.LoadOp.get(loops.homes[value].ssa, [self.number.ssa])
                load.attributes[llvmx.SAVED] = UnitAttr()
                self.copies[value] = self.b.insert(load).res
            elif isinstance(owner, Operation) and owner in loops.stretches.repeated:
                self.run(owner)
        return self.b.value(self.copies.get(value, value))

    def run(self, op: Operation) -> None:
        for value in inputs_of(op):
            self[value]
        self.b.copy(op, self.copies)


def linear(ids: Sequence[Value], sizes: Sequence[Value]) -> Value:
    """The number of a point in a box, whose first dimension varies fastest."""
    return ids[0] if len(ids) == 1 else linear(ids[1:], sizes[1:]) * sizes[0] + ids[0]


@contextmanager
def _each_item(b: Builder, sizes: Sequence[Value]) -> Iterator[list[Value]]:
    ids = [b.index(0)] * len(sizes)
    inner, *outer = [d for d, size in enumerate(sizes) if size.constant != 1] or [0]
    with ExitStack() as loops:
        for dimension in reversed(outer):
            ids[dimension] = loops.enter_context(b.for_(0, sizes[dimension]))
        with independent(b, 0, sizes[inner]) as ids[inner]:
            yield ids
        assert b.previous is not None
        b.previous.attributes[llvmx.ITEMS] = UnitAttr()
