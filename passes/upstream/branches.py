"""Any graph of blocks, irreducible ones too, as conditionals and loops. No code is copied.

The graph is walked along its edges. A block is built as soon as all the edges into it have been
taken, within the innermost branch for which that holds, and a cycle is built likewise as one loop.
Where control may be on its way to several blocks, a value says which, and guards the next one. So
paths that part meet again as early as they can, which is what barriers need.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple, TypeAlias

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import i32
from gpuopt.passes.rewriting import defined_in, detach, substitute
from gpuopt.passes.upstream.graphs import Edge, Graph, Units, end_of
from gpuopt.passes.upstream.stage import ImportPass, given


@dataclass(frozen=True)
class ImportBranches(ImportPass):
    """Make conditionals and loops of the branches between blocks.

        ^head(%i: index):  %more = ...  cf.cond_br %more, ^body, ^exit
        ^body:             %next = ...  cf.br ^head(%next : index)

    becomes

        scf.while (%i = ...) { %more = ...  scf.condition(%more) %i } do { ...  scf.yield %next }
    """

    name = "import-branches"

    def convert(self, module: ModuleOp) -> None:
        for op in reversed(nested_ops(module)):
            for region in op.regions:
                if len(region.blocks) > 1 or any(map(_branches, region.blocks)):
                    _Structurer(op, region).run()


def _branches(block: Block) -> bool:
    return block.last_op is not None and bool(block.last_op.successors)


_Variable: TypeAlias = SSAValue | None
"""A value of the graph, or None for the number of the block that comes next."""


class _State(NamedTuple):
    """The edges on one of which control is, and the values that their targets need."""

    edges: tuple[Edge, ...]
    values: dict[_Variable, Value]

    @property
    def targets(self) -> list[Block]:
        return list(dict.fromkeys(edge.target for edge in self.edges))


class _Structurer:
    def __init__(self, owner: Operation, region: Region):
        self.region, self.graph, self.result = region, Graph(owner, region), Block()
        self.b = Builder(InsertPoint.at_end(self.result), owner.location)

    def run(self) -> None:
        b, given_values = self.b, dict[_Variable, Value]()
        for old in self.graph.entry.args:
            new = self.result.insert_arg(old.type, old.index)
            new.name_hint, given_values[old] = old.name_hint, b.value(new)
        units = self.graph.units(self.graph.blocks, None)
        state = self._drain(self._block(self.graph.entry, units, _State((), given_values)), units)
        end = b.insert(detach(self.graph.leaving))
        end.operands = unwrap(self._read(state, argument) for argument in self.graph.exit.args)
        for block in list(self.region.blocks):
            self.region.detach_block(block).drop_all_references()
        self.region.add_block(self.result)

    def _drain(self, state: _State, units: Units) -> _State:
        """Build every block or cycle that no other edges lead into."""
        while True:
            taken = set(state.edges)
            for block in (target for target in state.targets if target in units):
                unit = units[block] or [block]
                if all(e in taken or e.source in unit for x in unit for e in self.graph.into[x]):
                    break
            else:
                return state
            build = (
                partial(self._loop, unit) if units[block] else partial(self._block, block, units)
            )
            state = self._guarded(state, unit, build)

    def _guarded(
        self, state: _State, blocks: Collection[Block], build: Callable[[_State], _State]
    ) -> _State:
        """Apply `build` if control is on its way to one of the blocks."""
        inner = self._along([e for e in state.edges if e.target in blocks], state.values)
        others = self._along([e for e in state.edges if e.target not in blocks], state.values)
        if not others.edges:
            return build(inner)
        tests = (self._read(state, None).eq(self.graph.numbers[block]) for block in inner.targets)
        return self._choose(reduce(Value.__or__, tests), lambda: build(inner), lambda: others)

    def _along(self, edges: Iterable[Edge], values: Mapping[_Variable, Value]) -> _State:
        state = _State(tuple(edges), {})
        state.values.update((v, values[v]) for v in self._needed(state.targets) if v in values)
        return state

    def _needed(self, targets: Sequence[Block]) -> list[_Variable]:
        values = dict.fromkeys(value for block in targets for value in self.graph.needs[block])
        return [*values, *[None] * (len(targets) > 1)]

    def _read(self, state: _State, variable: _Variable) -> Value:
        if variable in state.values:
            return state.values[variable]
        if variable is None:
            return self.b.constant(
                self.graph.numbers[state.edges[0].target] if state.edges else 0, i32
            )
        return self.b.undefined(variable.type)

    def _choose(self, condition: Value, *branches: Callable[[], _State]) -> _State:
        b, blocks, states = self.b, [Block(), Block()], []
        for block, branch in zip(blocks, branches, strict=True):
            with b.inside(block):
                states.append(branch())
        merged, joined = _State(states[0].edges + states[1].edges, {}), []
        for variable in self._needed(merged.targets):
            found = [state.values[variable] for state in states if variable in state.values]
            is_fixed = len({value.ssa for value in found}) == 1 and variable is not None
            if is_fixed and not any(defined_in(found[0].ssa, block) for block in blocks):
                merged.values[variable] = found[0]
            else:
                joined.append(variable)
        for block, state in zip(blocks, states, strict=True):
            with b.inside(block):
                end = b.insert(scf.YieldOp(*unwrap(self._read(state, v) for v in joined)))
        choice = scf.IfOp(condition.ssa, end.operand_types, Region(blocks[0]), Region(blocks[1]))
        merged.values.update(zip(joined, b.emit_all(choice), strict=True))
        return merged

    def _block(self, block: Block, units: Units, state: _State) -> _State:
        values, end = self._move_ops(block, state.values), end_of(block)

        def take(number: int) -> _State:
            return self._drain(self._take(self.graph.out[block][number], values), units)

        def case(number: int) -> _State:
            cases = given(end, "case_values").get_values() if len(end.successors) > 1 else ()
            if number == len(cases):
                return take(0)
            matches = self._value(end.operands[0], values).eq(cases[number])
            return self._choose(matches, lambda: take(number + 1), lambda: case(number + 1))

        with self.b.located(end):
            if end.name == "cf.cond_br":
                condition = self._value(end.operands[0], values)
                return self._choose(condition, lambda: take(0), lambda: take(1))
            return (
                case(0) if end.name == "cf.switch" else self._take(self.graph.out[block][0], values)
            )

    def _move_ops(self, block: Block, old: Mapping[_Variable, Value]) -> dict[_Variable, Value]:
        mapping = {variable: value.ssa for variable, value in old.items() if variable is not None}
        values = dict(old)
        for argument in block.args:
            values[argument].named(argument.name_hint or "")
        for op in list(block.ops)[:-1]:
            op.operands = [mapping.get(operand, operand) for operand in op.operands]
            substitute(self.b.insert(detach(op)), mapping)
            values.update(zip(op.results, self.b.values(op.results), strict=True))
        return values

    def _value(self, operand: SSAValue, values: Mapping[_Variable, Value]) -> Value:
        return values[operand] if operand in values else self.b.value(operand)

    def _take(self, edge: Edge, values: Mapping[_Variable, Value]) -> _State:
        passed = (self._value(operand, values) for operand in edge.passed)
        return self._along([edge], {**values, **dict(zip(edge.target.args, passed, strict=True))})

    def _loop(self, blocks: Sequence[Block], state: _State) -> _State:
        header, inside = state.targets[0], set(blocks)
        units = self.graph.units(blocks, header)
        exits = [
            edge for block in blocks for edge in self.graph.out[block] if edge.target not in inside
        ]

        own: set[_Variable] = {None, *(v for block in blocks for v in self.graph.defined[block])}
        carried = [variable for variable in self._needed(state.targets) if variable in own]
        after = _State(tuple(exits), {}).targets
        own.update(argument for block in after for argument in block.args)
        kept = [variable for variable in self._needed(after) if variable in own]

        def start(current: Sequence[Value]) -> _State:
            return _State(state.edges, {**state.values, **dict(zip(carried, current, strict=True))})

        def turn(*current: Value) -> list[Value]:
            first = self._guarded(start(current), [header], partial(self._block, header, units))
            end = self._drain(first, units)
            again = self._read(end, None).eq(self.graph.numbers[header])
            return [again, *(self._read(end, variable) for variable in (*carried, *kept))]

        def test(*current: Value) -> list[Value]:
            values = self._move_ops(header, start(current).values)
            condition = self._value(end_of(header).operands[0], values)
            return [condition if exits[0].number else ~condition, *(values[v] for v in tested)]

        def leave_header(number: int, passed: Sequence[Value]) -> _State:
            values = dict(state.values)
            values.update(zip(tested, passed, strict=True))
            return self._take(self.graph.out[header][number], values)

        def body(*passed: Value) -> list[Value]:
            end = self._drain(leave_header(1 - exits[0].number, passed), units)
            return [self._read(end, variable) for variable in carried]

        initial = [self._read(state, variable) for variable in carried]
        onward = {*end_of(header).operands[1:], *self._needed(end_of(header).successors)}
        tested = [value for value in self.graph.defined[header] if value in onward]
        with self.b.located(end_of(header)):
            is_plain = set(carried) <= set(header.args) and end_of(header).name == "cf.cond_br"
            if is_plain and [edge.source for edge in exits] == [header]:
                return leave_header(exits[0].number, self.b.while_(initial, test, body))
            finals = self.b.repeat(initial, turn)[len(carried) :]
        return self._along(exits, {**state.values, **dict(zip(kept, finals, strict=True))})
