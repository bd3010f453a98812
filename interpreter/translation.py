"""Turns a block into a function of Python's, which saves finding each op and its operands anew.

    %c = arith.addf %a, %b : f32                 def run(machine, values, args):
    %d = scf.if %p -> (f32) {                        v0, v1, = args
      %e = memref.load %m[%i] : memref<?xf32>        v2 = values[g0]  ...
      scf.yield %e : f32                             v5 = v0 + v1
    } else {                                         if v2:
      scf.yield %c : f32                                 v6, = g3(machine, (v3, v4, ))
    }                                                    v7, = v6,  ...

Values are its locals, and `scf` becomes Python's own control flow. Any other op is a call of its
meaning. What the regions of such an op use, or another block does, is also put in `values`.

The text is made of numbered names and integers: nothing of the program's own text gets into it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

from xdsl.dialects import scf
from xdsl.interpreter import PythonValues, Successor
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from gpuopt.dialects import check, par, place
from gpuopt.dialects.types import bit_width
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.formulas import Constant, Formula, Short
from gpuopt.interpreter.plain_variables import PlainVariable
from gpuopt.support.stack import Abandoned

Meaning: TypeAlias = Callable[[Any, PythonValues], Any]
"""Of one op. It takes a machine and the operands, and gives the results or a `Successor`."""
Translated: TypeAlias = Callable[[Any, dict[int, Any], Sequence[Any]], PythonValues | Successor]
"""It takes a machine, its values and the block's arguments, and gives what the terminator does."""

_MOST_NESTED = 16
"""Python compiles no more than 20 loops in each other. Deeper ops run by their meanings."""


class Semantics(Protocol):
    def formula_of(self, op: Operation) -> Formula | None: ...

    def meaning_of(self, op: Operation) -> Meaning: ...

    def only_yields(self, op: Operation) -> bool: ...

    def variable_of(self, op: Operation) -> PlainVariable | None: ...


def counter_values(op: scf.ForOp, start: int, stop: int, step: int) -> Iterable[int]:
    if step <= 0 and start < stop:
        raise undefined(op, f"has the step {step}")
    values = range(start, stop, max(step, 1))
    wraps = step > 1 and values and values[-1] + step >= 1 << bit_width(op.step.type) - 1
    return _until_it_wraps(op, values) if wraps else values


def _until_it_wraps(op: scf.ForOp, values: range) -> Iterator[int]:
    yield from values
    raise undefined(op, f"steps its counter from {values[-1]} past the largest {op.step.type}")


def translate(block: Block, semantics: Semantics) -> Translated:
    return _Translator(block, semantics).function()


def _is_inlined(op: Operation, depth: int) -> bool:
    is_structured = isinstance(op, (scf.IfOp, scf.ForOp, scf.WhileOp)) and depth < _MOST_NESTED
    if par.DECLARED_PARALLEL in op.attributes:  # The check for races watches each iteration.
        return False
    return is_structured and all(len(region.blocks) <= 1 for region in op.regions)


def _own_ops(block: Block, depth: int = 0) -> Iterator[Operation]:
    for op in block.ops:
        yield op
        for region in op.regions if _is_inlined(op, depth) else ():
            for inner in region.blocks:
                yield from _own_ops(inner, depth + 1)


class _Translator:
    def __init__(self, block: Block, semantics: Semantics):
        self._block, self._semantics, self._own = block, semantics, set(_own_ops(block))
        self._names: dict[SSAValue, str] = {}
        self._globals: dict[str, Any] = {"Abandoned": Abandoned}
        self._fetches: list[str] = []
        self._lines: list[str] = []
        self._depth = 0

    def function(self) -> Translated:
        self._define(self._block.args, "args")
        self._line(f"return {self._ops(self._block)}")
        head = ["def run(machine, values, args):", *self._fetches]
        exec(compile("\n".join(head + self._lines), "<block>", "exec"), self._globals)
        translated: Translated = self._globals.pop("run")
        return translated

    # ---- Names ----

    def _global(self, value: Any) -> str:
        self._globals[name := f"g{len(self._globals)}"] = value
        return name

    def _local(self, value: SSAValue) -> str:
        return self._names.setdefault(value, f"v{len(self._names)}")

    def _use(self, value: SSAValue) -> str:
        if value not in self._names:
            self._fetches.append(f" {self._local(value)} = values[{id(value)}]")
        return self._names[value]

    def _tuple(self, values: Iterable[SSAValue]) -> str:
        return f"({''.join(f'{self._use(value)}, ' for value in values)})"

    # ---- Statements ----

    def _line(self, text: str) -> None:
        self._lines.append(" " * (self._depth + 1) + text)

    @contextmanager
    def _within(self, heading: str) -> Iterator[None]:
        self._line(heading)
        self._depth += 1
        yield
        self._line("pass")
        self._depth -= 1

    def _assign(self, values: Sequence[SSAValue], items: str) -> None:
        if values:
            self._line(f"{', '.join(map(self._local, values))}, = {items}")

    def _export(self, values: Iterable[SSAValue]) -> None:
        for value in values:
            if any(use.operation not in self._own for use in value.uses):
                self._line(f"values[{id(value)}] = {self._names[value]}")

    def _define(self, values: Sequence[SSAValue], items: str) -> None:
        self._assign(values, items)
        self._export(values)

    # ---- Ops ----

    def _ops(self, block: Block | None) -> str:
        """It gives the expression for what the terminator does."""
        for op in block.ops if block else ():
            if op.next_op is None and op.has_trait(IsTerminator):
                is_plain = self._semantics.only_yields(op)
                return self._tuple(op.operands) if is_plain else self._call(op)
            self._op(op)
            self._export(op.results)
        return "()"

    def _op(self, op: Operation) -> None:
        if formula := self._semantics.formula_of(op):
            self._formula(op, formula)
        elif variable := self._semantics.variable_of(op):
            self._variable(op, variable)
        elif _is_inlined(op, self._depth):
            self._control(op)
        elif isinstance(op, check.ThatOp):
            self._line(f"if not {self._use(op.operands[0])}: {self._call(op)}")
        elif op.results:
            self._assign(op.results, self._call(op))
        else:
            self._line(self._call(op))

    def _call(self, op: Operation) -> str:
        meaning = self._global(self._semantics.meaning_of(op))
        return f"{meaning}(machine, {self._tuple(op.operands)})"

    def _formula(self, op: Operation, formula: Formula) -> None:
        if isinstance(formula, Constant):
            self._names[op.results[0]] = self._global(formula.value)
            return
        short = formula if isinstance(formula, Short) else Short(formula, "{call}")
        call = self._global(short.formula) + self._tuple(op.operands)
        value = short.expression.format(*map(self._use, op.operands), call=call)
        self._line(f"{self._local(op.results[0])} = {value}")

    def _variable(self, op: Operation, variable: PlainVariable) -> None:
        if isinstance(op, place.NewOp):
            self._line(f"{self._local(op.result)} = {self._global(variable.initial)}.copy()")
            return
        field = f"{self._use(op.operands[0])}[{variable.fields[op]}]"
        if isinstance(op, place.StoreOp):
            self._line(f"{field} = {self._use(op.value)}")
        else:
            self._line(f"{self._local(op.results[0])} = {field}")

    def _control(self, op: Operation) -> None:
        if isinstance(op, scf.ForOp):
            self._for(op)
        elif isinstance(op, scf.WhileOp):
            self._while(op)
        else:
            headings = f"if {self._use(op.operands[0])}:", "else:"
            for heading, region in zip(headings, op.regions, strict=True):
                with self._within(heading):
                    self._assign(op.results, self._ops(region.first_block))

    def _for(self, op: scf.ForOp) -> None:
        counter, *carried = op.body.block.args
        bounds = ", ".join(map(self._use, (op.lb, op.ub, op.step)))
        counters = f"{self._global(counter_values)}({self._global(op)}, {bounds})"
        self._assign(carried, self._tuple(op.iter_args))
        with self._within(f"for {self._local(counter)} in {counters}:"):
            self._assign(carried, self._turn(op.body))
        self._assign(op.results, self._tuple(carried))

    def _while(self, op: scf.WhileOp) -> None:
        before, after = op.regions
        condition = before.block.last_op
        assert isinstance(condition, scf.ConditionOp)
        self._assign(before.block.args, self._tuple(op.arguments))
        with self._within("while True:"):
            self._turn(before)
            self._line(f"if not {self._use(condition.condition)}: break")
            self._define(after.block.args, self._tuple(condition.args))
            self._assign(before.block.args, self._ops(after.block))
        self._assign(op.results, self._tuple(condition.args))

    def _turn(self, body: Region) -> str:
        self._line("if machine.run.cancelled: raise Abandoned")
        self._export(body.block.args)
        return self._ops(body.block)
