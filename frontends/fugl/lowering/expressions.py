"""The typed tree as IR.

A mutable variable is a cell, and a `mutable` parameter is given the caller's. A `gpu func` takes
its thread's number and the number of threads before its own parameters.
"""

from collections.abc import Sequence
from functools import partial

from xdsl.dialects.builtin import ModuleOp

from gpuopt.dialects.builder import Builder, Value
from gpuopt.dialects.types import i64
from gpuopt.frontends.fugl import core, types
from gpuopt.frontends.fugl.core import Expression, Instance, Variable
from gpuopt.frontends.fugl.lowering.equality import Equality
from gpuopt.frontends.fugl.lowering.primitives import lower_change, lower_primitive
from gpuopt.frontends.fugl.lowering.printing import Printer
from gpuopt.frontends.fugl.lowering.representation import (
    cast,
    constant,
    construct,
    ir_results,
    ir_type,
    opened,
)
from gpuopt.frontends.fugl.lowering.tables import is_table, lower_table
from gpuopt.frontends.fugl.types import NUMBERS, VOID
from gpuopt.frontends.kit import GeneratedFunctions, c_operators

BLOCK_SIZE = 256


class Lowering:
    def __init__(self, module: ModuleOp):
        self.b = Builder.for_module(module)
        generated = GeneratedFunctions(self.b, module)
        self.equality, self.printer = Equality(generated), Printer(generated)
        self.values: dict[Variable, Value] = {}
        self.thread: Sequence[Value] = ()

    def function(self, instance: Instance, symbol: str) -> None:
        assert instance.body is not None
        hidden = [("thread", i64), ("threads", i64)] * instance.is_gpu
        own = [(p.name, ir_type(p.declared)) for p in instance.parameters]
        with self.b.function(symbol, [*hidden, *own], public=False) as values:
            self.thread = values[: len(hidden)]
            self.b.return_(*self.body(instance.parameters, instance.body, *values[len(hidden) :]))

    def body(self, parameters: Sequence[Variable], body: Expression, *given: Value) -> list[Value]:
        for parameter, value in zip(parameters, given, strict=True):
            self.values[parameter] = value.named(parameter.name)
        return self.results(body)

    def value(self, node: Expression) -> Value:
        return (self.results(node) or [self.b.record()])[0]

    def all(self, nodes: Sequence[Expression]) -> list[Value]:
        return [self.value(node) for node in nodes]

    def results(self, node: Expression) -> list[Value]:
        """Its value, or nothing if it is Void."""
        with self.b.located(node.position):
            result = self._lower(node)
        return [] if node.type is VOID else [result] if isinstance(result, Value) else list(result)

    def _lower(self, node: Expression) -> Value | Sequence[Value]:
        b = self.b
        match node:
            case core.Constant(value=str() as text):
                return b.string(text)
            case core.Constant(value=int() | float() as number):
                return constant(b, number, node.type)
            case core.Local(variable=Variable(mutable=True)):
                return b.load(self.values[node.variable], ir_type(node.type))
            case core.Local() | core.Reference():
                return self.values[node.variable]
            case core.Assign(operands=[value]):
                b.store(self.values[node.variable], self.value(value))
                return []
            case core.Let():
                for variable in node.variables:
                    self.bind(variable)
                return self.results(node.body)
            case core.Block() | core.DeviceOnly():
                return [[], *map(self.results, node.operands)][-1]
            case core.If():
                *branches, otherwise = (partial(self.results, x) for x in node.branches)
                conditions = (partial(self.value, x) for x in node.conditions)
                return b.cases(list(zip(conditions, branches, strict=True)), otherwise)
            case core.Logic(operands=[first, *rest]):
                join, truth = b.and_then if node.operator == "and" else b.or_else, self.value(first)
                for operand in rest:
                    truth = join(truth, partial(self.value, operand))
                return truth
            case core.Arithmetic():
                return self.arithmetic(node)
            case core.Convert(operands=[operand]):
                return self.convert(operand, node.type)
            case core.ArrayLiteral(type=types.Array(element)) if is_table(node):
                return lower_table(b, node.operands, element)
            case core.Lambda():
                taken = [ir_type(parameter.declared) for parameter in node.parameters]
                return b.lambda_(taken, partial(self.body, node.parameters, node.body))
            case core.Launch():
                return self.launch(node)
            case core.Thread():
                return self.position(node.name)
            case core.Primitive(operands=[core.Reference(variable=variable, path=path), *rest]):
                lower_change(b, node, self.values[variable], self.all(path), self.all(rest))
                return []
        assert isinstance(node, core.Compound)
        return self._strict(node, self.all(node.operands))

    def _strict(self, node: core.Compound, operands: list[Value]) -> Value | Sequence[Value]:
        b = self.b
        match node:
            case core.ArrayLiteral(type=types.Array(element)):
                return b.array(operands, ir_type(element))
            case core.Concatenate():
                joined = b.concat(*operands)
                return b.on_device(joined) if types.is_on_device(node.type) else joined
            case core.Construct():
                return construct(b, node.type, operands)
            case core.Field(operands=[record]):
                return b.field(opened(b, operands[0], record.type), node.number)
            case core.Compare(operator="==" | "!=", operands=[left, _]):
                same = self.equality.equal(operands[0], operands[1], left.type)
                return same if node.operator == "==" else ~same
            case core.Compare():
                return c_operators.apply(b, node.operator, *operands)
            case core.Apply():
                return b.apply_all(*operands)
            case core.Call(callee=callee):
                # With no thread in sight, the kernels' check has made sure that none is asked for.
                hidden = (self.thread or [b.undefined(i64)] * 2) if callee.is_gpu else []
                return b.call(symbol_of(callee), [*hidden, *operands], ir_results(node.type))
        assert isinstance(node, core.Primitive)
        return lower_primitive(self.printer, node, operands)

    def bind(self, variable: Variable) -> None:
        assert variable.value is not None
        value = self.value(variable.value)
        held = self.b.cell(value) if variable.mutable else value
        self.values[variable] = held.named(variable.name)

    def arithmetic(self, node: core.Arithmetic) -> Value:
        b, total = self.b, self.value(node.operands[0])
        for (name, position), operand in zip(node.operators, node.operands[1:], strict=True):
            right = self.value(operand)
            with b.located(position):
                total = c_operators.apply(b, name, total, right)
        return total

    def convert(self, operand: Expression, target: types.Type) -> Value | Sequence[Value]:
        results = self.results(operand)
        if operand.type in NUMBERS and target in NUMBERS:
            return cast(self.b, results[0], operand.type, target)
        if target is VOID or results[0].type == ir_type(target):
            return results
        # It was an empty array, or an element of one.
        if isinstance(target, types.Array):
            return self.b.array([], ir_type(target.element))
        return self.b.undefined(ir_type(target))

    def launch(self, node: core.Launch) -> list[Value]:
        count, outer = self.value(node.count), self.thread

        def thread(number: Value) -> list[Value]:
            self.thread = [number.to(i64), count]
            return self.results(node.body)

        results, self.thread = self.b.forall(count, thread), outer
        return results

    def position(self, name: str) -> Value:
        number, count = self.thread
        match name:
            case "blockSize":
                return self.b.constant(BLOCK_SIZE, i64)
            case "blockID":
                return number // BLOCK_SIZE
            case "localID":
                return number % BLOCK_SIZE
        return number if name == "threadID" else count


def symbol_of(instance: Instance) -> str:
    """The plain name is left for the entry point."""
    return instance.symbol if instance.types else f"{instance.symbol}()"
