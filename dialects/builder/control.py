"""Building control flow: regions, conditionals, loops and functions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TypeAlias

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import FunctionType, ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects import entries, llvmx
from gpuopt.dialects.builder.scalars import ScalarBuilder
from gpuopt.dialects.builder.value import Operand, Value, unwrap
from gpuopt.dialects.terminators import yielded
from gpuopt.dialects.types import i1, i32, index

Branch: TypeAlias = Callable[[], Sequence[Value]]
Condition: TypeAlias = Callable[[], Value]

NO_INLINE = "no_inline"
"""Marks a function whose calls stay calls."""

_LONGEST_NESTED_CHAIN = 4


class ControlBuilder(ScalarBuilder):
    """The `with` forms run code for its effects; the forms that take functions give values."""

    def region(
        self,
        arguments: Sequence[Attribute],
        body: Callable[..., Sequence[Value]],
        terminator: Callable[..., Operation],
    ) -> Region:
        """A region for the op that comes next: `body` maps its arguments to what it yields."""
        block = Block(arg_types=arguments)
        with self.inside(block):
            self.insert(terminator(*unwrap(body(*self.values(block.args)))))
        return Region(block)

    def inline(
        self, region: Region, *arguments: Value, known: Mapping[SSAValue, SSAValue] | None = None
    ) -> list[Value]:
        """Insert a copy of a single-block region, and return the operands of its terminator.

        `known` replaces values from outside the region, or results of ops that are then left out.
        """
        mapping = dict(known or {})
        mapping.update(zip(region.block.args, unwrap(arguments), strict=True))
        *ops, end = region.block.ops
        for op in ops:
            if not (op.results and op.results[0] in mapping):
                self.copy(op, mapping)
        return self.values(mapping.get(operand, operand) for operand in end.operands)

    def copy(self, op: Operation, mapping: dict[SSAValue, SSAValue]) -> None:
        """Insert a copy of `op` with operands from `mapping`, to which its results are added."""
        copy = op.clone(mapping) if op.regions else op.clone_without_regions(mapping)
        if len(op.results) == 1:
            mapping[op.results[0]] = self.emit(copy).ssa
        else:
            self.insert(copy)

    @contextmanager
    def if_(self, condition: Value) -> Iterator[None]:
        block = Block()
        with self.inside(block):
            yield
            self.insert(scf.YieldOp())
        self.insert(scf.IfOp(condition.ssa, [], Region(block)))

    @contextmanager
    def else_(self) -> Iterator[None]:
        """The other branch of the `if_` that has just ended."""
        previous = self.previous
        if not isinstance(previous, scf.IfOp) or previous.false_region.blocks:
            raise ValueError("else_ must directly follow if_")
        previous.false_region.add_block(block := Block())
        with self.inside(block):
            yield
            self.insert(scf.YieldOp())

    def if_else(self, condition: Value, then: Branch, otherwise: Branch) -> list[Value]:
        """The values of one branch. The other does not run.

        If the condition is a constant, only its branch is left. The other is still built, so that
        a mistake in it is found whatever folds.
        """
        if condition.constant is not None:
            taken, other = (then, otherwise) if condition.constant else (otherwise, then)
            self.region([], other, scf.YieldOp).drop_all_references()
            return list(taken())
        regions = [self.region([], branch, scf.YieldOp) for branch in (then, otherwise)]
        types = [value.type for value in yielded(regions[0])]
        return self.emit_all(scf.IfOp(condition.ssa, types, regions[0], regions[1]))

    def and_then(self, first: Value, second: Condition) -> Value:
        return self.if_else(first, lambda: [second()], lambda: [self.constant(0, i1)])[0]

    def or_else(self, first: Value, second: Condition) -> Value:
        return self.if_else(first, lambda: [self.constant(1, i1)], lambda: [second()])[0]

    def cases(self, arms: Sequence[tuple[Condition, Branch]], otherwise: Branch) -> list[Value]:
        """The values of the first arm whose condition holds, as in a chain of `else if`.

        A long chain first finds the number of the arm and then switches on it, so that the IR stays
        shallow and a call that ends an arm is still a tail call.
        """
        if not arms:
            return list(otherwise())
        if len(arms) <= _LONGEST_NESTED_CHAIN:
            (condition, then), *rest = arms
            return self.if_else(condition(), then, lambda: self.cases(rest, otherwise))
        chosen = self.constant(len(arms), i32)
        for number, (condition, _) in enumerate(arms):
            chosen = self._try_arm(chosen, number, condition, none=len(arms))
        return self.switch(chosen, [*(then for _, then in arms), otherwise])

    def _try_arm(self, chosen: Value, number: int, condition: Condition, none: int) -> Value:
        def attempt() -> list[Value]:
            return [self.select(condition(), number, chosen)]

        return self.if_else(chosen.eq(none), attempt, lambda: [chosen])[0]

    def switch(self, number: Value, branches: Sequence[Branch]) -> list[Value]:
        """The values of the branch with that number, which must exist, by binary search."""

        def search(low: int, high: int) -> Sequence[Value]:
            if high - low == 1:
                return branches[low]()
            middle = (low + high) // 2
            return self.if_else(
                number < middle, lambda: search(low, middle), lambda: search(middle, high)
            )

        return list(search(0, len(branches)))

    @contextmanager
    def for_(
        self, start: Operand, stop: Operand, step: Operand = 1, *, unroll: bool = False
    ) -> Iterator[Value]:
        """A loop over an `index`, with a positive step."""
        bounds = unwrap(map(self.index, (start, stop, step)))
        block = Block(arg_types=[index])
        with self.inside(block):
            yield self.value(block.args[0])
            self.insert(scf.YieldOp())
        loop = self.insert(scf.ForOp(bounds[0], bounds[1], bounds[2], [], block))
        if unroll:
            loop.attributes[llvmx.UNROLL] = UnitAttr()

    def accumulate(
        self,
        count: Operand,
        initial: Sequence[Value],
        step: Callable[..., Sequence[Value]],
        *,
        unroll: bool = False,
    ) -> list[Value]:
        """Apply `step(i, *values)` for each `i` from 0 to `count` - 1."""
        start, stop, one = unwrap(map(self.index, (0, count, 1)))
        body = self.region([index, *(value.type for value in initial)], step, scf.YieldOp)
        loop = scf.ForOp(start, stop, one, unwrap(initial), body)
        if unroll:
            loop.attributes[llvmx.UNROLL] = UnitAttr()
        return self.emit_all(loop)

    def repeat(self, initial: Sequence[Value], step: Callable[..., Sequence[Value]]) -> list[Value]:
        """Apply `step(*values)`, which returns whether to go on and then the next values.

        It may return more values than it takes. They are only results of the last step.
        """
        return self.while_(initial, step, lambda *values: values[: len(initial)])

    def while_(
        self,
        initial: Sequence[Value],
        test: Callable[..., Sequence[Value]],
        body: Callable[..., Sequence[Value]],
    ) -> list[Value]:
        """`test(*values)` returns whether to go on, and then the results or what `body` takes."""
        before = self.region([value.type for value in initial], test, scf.ConditionOp)
        types = [value.type for value in yielded(before)[1:]]
        after = self.region(types, body, scf.YieldOp)
        return self.emit_all(scf.WhileOp(unwrap(initial), types, before, after))

    @contextmanager
    def function(
        self,
        name: str,
        parameters: Sequence[tuple[str, Attribute]],
        *,
        public: bool = True,
        inline: bool = True,
    ) -> Iterator[list[Value]]:
        """A function, whose block must end in `return_`. A public one is an entry point."""
        block = Block(arg_types=[type_ for _, type_ in parameters])
        op = func.FuncOp(name, (block.arg_types, []), Region(block), None if public else "private")
        if not inline:
            op.attributes[NO_INLINE] = UnitAttr()
        self.insert(op)
        with self.at(InsertPoint.at_end(block)):
            yield [self.value(a).named(n) for a, (n, _) in zip(block.args, parameters, strict=True)]
        results = [value.type for value in yielded(op.body)]
        op.function_type = FunctionType.from_lists(block.arg_types, results)
        if public and entries.SIGNATURE not in op.attributes:
            names = [name for name, _ in parameters]
            op.attributes[entries.SIGNATURE] = entries.signature_attribute(op, names)

    def set_signature(
        self, parameters: Sequence[tuple[str, Attribute]], results: Sequence[Attribute]
    ) -> None:
        """Directly in a `function`: what callers see of it, where that is not its own type."""
        op = self.point.block.parent_op()
        assert isinstance(op, func.FuncOp)
        names = [name for name, _ in parameters]
        outside = FunctionType.from_lists([type_ for _, type_ in parameters], results)
        op.attributes[entries.SIGNATURE] = entries.signature_attribute(op, names, outside)

    def return_(self, *values: Value) -> None:
        self.insert(func.ReturnOp(*unwrap(values)))

    def call(
        self, callee: str, arguments: Sequence[Value], results: Sequence[Attribute]
    ) -> list[Value]:
        return self.emit_all(func.CallOp(callee, unwrap(arguments), results))

    def set_default_entry(self, name: str) -> None:
        module = self.point.block.get_toplevel_object()
        assert isinstance(module, ModuleOp)
        module.attributes[entries.DEFAULT_ENTRY] = StringAttr(name)
