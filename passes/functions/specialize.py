from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import fn
from gpuopt.dialects.builder import Builder, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.terminators import yielded
from gpuopt.passes.rewriting import erase, replace
from gpuopt.passes.utils.symbols import Functions, callee_of

_MOST_NESTED_COPIES = 3
"""A recursion that wraps its function argument at every step would be copied for ever."""
_LARGEST_INLINED = 200
_MOST_CAPTURES = 8
"""Without these bounds, functions that each wrap the one before could grow exponentially."""


@dataclass(frozen=True)
class Specialize(ModulePass):
    """Copy each higher-order function for the closures that it is given, and call those directly.

    A small function that returns a known closure is inlined, so that currying costs nothing.

        %f = fn.closure @add(%k : i32)
        %y = func.call @twice(%f, %x)

    becomes

        %y = func.call @twice_1(%k, %x)
        func.func private @twice_1(%k: i32, %x: i32) { func.call @add(%k, %x) ... }
    """

    name = "specialize"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = Functions(op)
        _Specializer(functions).run()
        functions.remove_unused()


class _Specializer:
    def __init__(self, functions: Functions):
        self.functions = functions
        self.visited: set[str] = set()
        self.copies: dict[Hashable, str] = {}
        self.lineage: dict[str, tuple[str, ...]] = {}
        """For a copy: the originals that were copied on the way to it, its own last."""
        self.waiting = deque(functions.public())

    def run(self) -> None:
        while self.waiting:
            self.visit(self.waiting.popleft())

    def visit(self, name: str) -> None:
        if name in self.visited:
            return
        self.visited.add(name)
        for op in nested_ops(self.functions[name]):
            self.improve(op, name)
        for op in reversed(nested_ops(self.functions[name])):
            if isinstance(op, fn.ClosureOp) and not op.result.uses:
                erase(op)
            elif (callee := callee_of(op)) is not None:
                self.waiting.append(callee)

    def improve(self, op: Operation, within: str) -> None:
        if isinstance(op, fn.ApplyOp) and isinstance(closure := op.function.owner, fn.ClosureOp):
            op = _redirect(op, _callee(closure), [*closure.captures, *op.arguments])
        if isinstance(op, (func.CallOp, fn.ClosureOp)):
            op = self.specialized(op, within)
        if isinstance(op, func.CallOp) and any(map(_is_closure, op.results)):
            self.visit(_callee(op))
            self.inline_if_telling(op, within)

    def specialized(self, op: Operation, within: str) -> Operation:
        """`op` with the known closures among its operands built into its callee."""
        closures = [v.owner for v in op.operands if isinstance(v.owner, fn.ClosureOp)]
        callee = _callee(op)
        if not closures or self.functions[callee].is_declaration:
            return op
        captured = list(dict.fromkeys(value for c in closures for value in c.captures))
        key = (callee, *(_shape(value, captured) for value in op.operands))
        plain = [v for v in op.operands if not isinstance(v.owner, fn.ClosureOp)]
        if key not in self.copies:
            lineage = (*self.lineage.get(within, ()), self.lineage.get(callee, (callee,))[-1])
            if lineage.count(lineage[-1]) > _MOST_NESTED_COPIES:
                return op
            name = self.copies[key] = self.functions.fresh_name(callee)
            self.lineage[name] = lineage
            self.copy_callee(op, name, captured, plain)
        return _redirect(op, self.copies[key], [*captured, *plain])

    def copy_callee(
        self, op: Operation, name: str, captured: list[SSAValue], plain: list[SSAValue]
    ) -> None:
        original = self.functions[_callee(op)]
        later = original.args[len(op.operands) :]
        block = Block(arg_types=[value.type for value in (*captured, *plain, *later)])
        b = Builder(InsertPoint.at_end(block), original.location)
        parameters = iter(block.args)
        mapping: dict[SSAValue, SSAValue] = {value: next(parameters) for value in captured}
        arguments = [
            b.insert(v.owner.clone(mapping)).result
            if isinstance(v.owner, fn.ClosureOp)
            else next(parameters)
            for v in op.operands
        ]
        b.return_(*b.inline(original.body, *b.values([*arguments, *parameters])))
        self.functions.add(name, Region(block), original.function_type.outputs.data, original)

    def inline_if_telling(self, call: func.CallOp, within: str) -> None:
        """Inline a call if that shows which function it returns."""
        callee = self.functions[_callee(call)]
        if callee.is_declaration or _callee(call) == within:
            return
        known = [v.owner for v in yielded(callee.body) if isinstance(v.owner, fn.ClosureOp)]
        narrow = all(len(closure.captures) <= _MOST_CAPTURES for closure in known)
        if known and narrow and len(nested_ops(callee)) <= _LARGEST_INLINED:
            b = Builder.before(call)
            replace(call, unwrap(b.inline(callee.body, *b.values(call.arguments))))


def _callee(op: Operation) -> str:
    name = callee_of(op)
    assert name is not None
    return name


def _is_closure(value: SSAValue) -> bool:
    return isinstance(value.type, fn.ClosureType)


def _shape(value: SSAValue, captured: list[SSAValue]) -> Hashable:
    if not isinstance(value.owner, fn.ClosureOp):
        return None
    return _callee(value.owner), tuple(map(captured.index, value.owner.captures))


def _redirect(op: Operation, callee: str, operands: list[SSAValue]) -> Operation:
    new: Operation
    if isinstance(op, fn.ClosureOp):
        new = fn.ClosureOp(callee, operands, op.result.type)
    else:
        new = func.CallOp(callee, operands, op.result_types)
    replace(op, Builder.before(op).insert(new).results)
    return new
