from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i1, i32
from gpuopt.passes.functions.slots import lay_out, undefined
from gpuopt.passes.rewriting import take_region
from gpuopt.passes.utils.symbols import Functions
from gpuopt.support.graphs import is_cycle, strong_components


@dataclass(frozen=True)
class TailCallsToLoops(ModulePass):
    """Turn each cycle of tail calls into one loop, which needs no stack on any device.

    The loop carries the number of the function to run next, and the parameters of them all.

        func.func @gcd(%a, %b) { scf.if %done { scf.yield %a } else { func.call @gcd(%b, %r) } }

    becomes

        func.func @gcd(%a, %b) { func.call @gcd_loop(%zero, %a, %b) }
        func.func private @gcd_loop(...) { scf.while (...) { ... } }
    """

    name = "tail-calls-to-loops"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = Functions(op)
        graph = {name: list(_tail_callees(f.body)) for name, f in functions.items()}
        for cycle in strong_components(graph):
            if is_cycle(cycle, graph):
                _Loop([functions[name] for name in cycle]).build(functions)


def _tail_op(region: Region) -> Operation | None:
    """The op that ends the region's work and whose results are the region's, if there is one."""
    end = region.block.last_op if len(region.blocks) == 1 else None
    if end is None or end.prev_op is None:
        return None
    return end.prev_op if tuple(end.prev_op.results) == tuple(end.operands) else None


def _tail_callees(region: Region) -> Iterator[str]:
    match _tail_op(region):
        case func.CallOp(callee=callee):
            yield callee.root_reference.data
        case scf.IfOp(regions=branches):
            for branch in branches:
                yield from _tail_callees(branch)


class _Loop:
    def __init__(self, members: Sequence[func.FuncOp]):
        self.members = members
        self.numbers = {member.sym_name.data: n for n, member in enumerate(members)}
        self.results = members[0].function_type.outputs.data
        self.layout = lay_out([member.function_type.inputs.data for member in members])
        self.state: list[Attribute] = [i32, *self.layout.types]

    def build(self, functions: Functions) -> None:
        first = self.members[0]
        name = functions.fresh_name(f"{first.sym_name.data}_loop")
        block = Block(arg_types=self.state)
        b = Builder(InsertPoint.at_end(block), first.location)
        final = b.repeat(b.values(block.args), partial(self._step, b))
        b.return_(*final[len(self.state) :])
        functions.add(name, Region(block), self.results, first)
        for number, member in enumerate(self.members):
            take_region(member, member.body).erase()
            member.body.add_block(block := Block(arg_types=member.function_type.inputs))
            b = Builder(InsertPoint.at_end(block), member.location)
            b.return_(*b.call(name, self._entering(b, number, b.values(block.args)), self.results))

    def _entering(self, b: Builder, number: int, arguments: Sequence[Value]) -> list[Value]:
        return [b.constant(number, i32), *self.layout.pack(b, number, arguments)]

    def _step(self, b: Builder, number: Value, *slots: Value) -> list[Value]:
        """Run one function up to its end: whether to go on, the next state, and the results."""
        branches = [
            partial(self._run, b, f.body, {arg: slots[own[arg.index]].ssa for arg in f.args})
            for f, own in zip(self.members, self.layout.slots, strict=True)
        ]
        return b.switch(number, branches)

    def _run(self, b: Builder, region: Region, mapping: dict[SSAValue, SSAValue]) -> list[Value]:
        *ops, end = region.block.ops if region.blocks else [scf.YieldOp()]
        loops = not self.numbers.keys().isdisjoint(_tail_callees(region))
        last = ops.pop() if loops else end
        for op in ops:
            b.copy(op, mapping)
        operands = b.values(mapping[operand] for operand in last.operands)
        with b.located(last):
            if isinstance(last, scf.IfOp):
                then, otherwise = (partial(self._run, b, r, mapping) for r in last.regions)
                return b.if_else(operands[0], then, otherwise)
            if isinstance(last, func.CallOp):
                state = self._entering(b, self.numbers[last.callee.root_reference.data], operands)
                return [b.constant(1, i1), *state, *undefined(b, self.results)]
            return [b.constant(0, i1), *undefined(b, self.state), *operands]
