"""Functions and their control flow. Only a fault leaves a block early, and that by `goto`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.dialects import arith, func, gpu, scf, ub
from xdsl.dialects.builtin import IntegerAttr, MemRefType
from xdsl.ir import Operation, Region, SSAValue

from gpuopt.dialects import check, llvmx, opencl, place
from gpuopt.dialects.kernels import (
    dimension_of,
    has_dynamic_memory,
    may_not_end,
    name_of,
    promises_of,
    shape_of,
)
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.types import i1
from gpuopt.support.errors import CompileError
from gpuopt.targets.errors import blaming
from gpuopt.targets.opencl_c.arithmetic import expression
from gpuopt.targets.opencl_c.memory import DYNAMIC_MEMORY, MemoryPrinter
from gpuopt.targets.opencl_c.scope import declaration
from gpuopt.targets.opencl_c.syntax import (
    Expression,
    as_signed,
    bare,
    binary,
    call,
    comment,
    prefix,
    stored_name,
)


@dataclass
class _Exit:
    """Where control goes after a fault."""

    statement: str
    quiet: bool = False
    used: bool = False


class FunctionPrinter(MemoryPrinter):
    """A function other than a kernel stores its results, and returns false after a fault."""

    def __init__(self, function: func.FuncOp | gpu.FuncOp, taken: set[str]):
        super().__init__(taken)
        self.function = function
        self.exits = [_Exit("return;" if isinstance(function, gpu.FuncOp) else "return false;")]

    def text(self) -> str:
        function, parameters = self.function, ["global fault_record *fault"]
        with blaming(function):
            if isinstance(function, gpu.FuncOp):
                head = f"kernel void {name_of(function)}"
                if shape := shape_of(function):
                    head = f"__attribute__(({call('reqd_work_group_size', *shape)}))\n{head}"
                distinct = promises_of(function, llvmx.DISTINCT)
                parameters += (self._receive(v, v in distinct) for v in function.body.block.args)
                parameters += [f"local ulong4 *{DYNAMIC_MEMORY}"] * has_dynamic_memory(function)
                self._run(function.body)
            else:
                head = f"bool {name_of(function)}"
                parameters += self._define_inner(function)
        position = position_of(function)
        origin = [comment(f"From {position}")] if position else []
        listed = ",\n    ".join(parameters)
        arrays = [f"    {array}" for array in self.local_arrays]
        return "\n".join([*origin, f"{head}(\n    {listed}) {{", *arrays, *self.lines, "}\n"])

    def _receive(self, value: SSAValue, is_distinct: bool) -> str:
        name = self.name(value, "array" if isinstance(value.type, MemRefType) else "argument")
        if isinstance(value.type, MemRefType):
            pointer = f"global {stored_name(place.element_of(value))} *"
            self.statement(f"{pointer}{name} = ({pointer})({name}_buffer + {name}_offset);")
            return f"global uchar *{'restrict ' * is_distinct}{name}_buffer, ulong {name}_offset"
        if value.type == i1:
            self.statement(f"bool {name} = {name}_byte;")
            return f"uchar {name}_byte"
        return declaration(value, name)

    def _define_inner(self, function: func.FuncOp) -> list[str]:
        inputs = [declaration(value, self.name(value)) for value in function.body.block.args]
        results = self._run(function.body)
        outputs = [Expression(f"*{self.fresh_name('result')}") for _ in results]
        self._assign(outputs, results)
        self.statement("return true;")
        return [*map(declaration, results, outputs), *inputs]

    def _run(self, region: Region) -> Sequence[SSAValue]:
        """Print a region, and return the operands of its terminator."""
        if not region.blocks:
            return []
        *ops, end = region.block.ops
        for op in ops:
            self.origin = position_of(op)
            with blaming(op):
                self._print(op)
        self.origin = position_of(end)
        return end.operands

    def _print(self, op: Any) -> None:
        if type(op) in _STATEMENTS:
            _STATEMENTS[type(op)](self, op)
        elif type(op) in opencl.WORK_ITEM_FUNCTIONS:
            if op.result.uses:
                self.define(op.result, call(opencl.WORK_ITEM_FUNCTIONS[type(op)], dimension_of(op)))
        elif not self.access(op):
            value = expression(op, [self.take(operand) for operand in op.operands])
            if value is None:
                raise CompileError(f"'{op.name}' cannot be printed as OpenCL C")
            is_literal = isinstance(op, (arith.ConstantOp, ub.PoisonOp))
            self.define(op.results[0], value, repeatable=is_literal)

    def _assign(self, targets: Sequence[Expression], values: Sequence[SSAValue]) -> None:
        """The values must not read the targets."""
        for target, value in list(zip(targets, map(self.take, values), strict=True)):
            self.statement(f"{target} = {bare(value)};")

    def _variables(
        self, values: Sequence[SSAValue], initial: Sequence[SSAValue]
    ) -> list[Expression]:
        pairs = list(zip(values, map(self.take, initial), strict=True))
        return [self.variable(*pair) for pair in pairs]

    def _if(self, op: scf.IfOp) -> None:
        condition = self.take(op.cond)
        results = [self.variable(result) for result in op.results]
        with self.block(f"if ({condition})"):
            self._assign(results, self._run(op.true_region))
        if op.false_region.blocks and (results or len(op.false_region.block.ops) > 1):
            with self.block("else"):
                self._assign(results, self._run(op.false_region))

    def _for(self, op: scf.ForOp) -> None:
        start = self.take(op.lb)
        self.settle()  # The other bounds are read in every iteration.
        stop, step = self.take(op.ub), self.take(op.step)
        counter, *carried = op.body.block.args
        variables = self._variables(carried, op.iter_args)
        self.known.update(zip(op.results, variables, strict=True))
        i, type_ = self.name(counter, "i"), counter.type
        if min(-1 if bound.number is None else bound.number for bound in (start, stop)) >= 0:
            test = binary(i, "<", stop)
        else:
            test = binary(as_signed(i, type_), "<", as_signed(stop, type_))
        advance = f"{i}++" if step.number == 1 else f"{i} += {bare(step)}"
        self._unroll(op)
        with self.block(f"for ({declaration(counter, i)} = {bare(start)}; {test}; {advance})"):
            following = self._run(op.body)
            if len(following) > 1:  # One may read a variable that is assigned before it.
                self.settle()
                for value in (value for value in carried if value in following):
                    self.variable(value, self.take(value))
            self._assign(variables, following)

    def _unroll(self, loop: Operation) -> None:
        if isinstance(mark := loop.attributes.get(llvmx.UNROLL), IntegerAttr):
            self.statement(f"#pragma unroll {min(max(mark.value.data, 1), llvmx.MOST_UNROLLED)}")
        elif mark is not None:
            self.statement("#pragma unroll")

    def _while(self, op: scf.WhileOp) -> None:
        state = self._variables(op.before_region.block.args, op.arguments)
        results = [self.variable(result) for result in op.results]
        self.known.update(zip(op.after_region.block.args, results, strict=True))
        self._unroll(op)
        with self.block("while (true)"):
            condition, *passed = self._run(op.before_region)
            goes_on = self.take(condition)
            self._assign(results, passed)
            self.statement(f"if ({prefix('!', goes_on)}) break;")
            self._assign(state, self._run(op.after_region))

    def _call(self, op: func.CallOp) -> None:
        arguments = [self.take(argument) for argument in op.arguments]
        results = [f"&{self.variable(result)}" for result in op.results]
        succeeds = call(op.callee.root_reference.data, "fault", *results, *arguments)
        self.statement(f"if (!{succeeds}) {self._leave()}")

    def _check(self, op: check.ThatOp) -> None:
        condition, *details = (self.take(operand) for operand in op.operands)
        site = op.attributes.get(llvmx.SITE)
        if not isinstance(site, IntegerAttr):
            raise CompileError("this check has no site: run legalize-for-opencl first")
        with self.block(f"if ({prefix('!', condition)})"):
            if not self.exits[-1].quiet:
                record = call("record_fault", "fault", site.value.data, *[*details, 0, 0][:2])
                self.statement(f"{record}; {comment(op.message.data)}")
            self.statement(self._leave())

    def _guard(self, op: check.GuardOp) -> None:
        results, label = self._variables(op.results, op.safe), self.fresh_name("failed")
        self.exits.append(_Exit(f"goto {label};", quiet=op.quiet is not None))
        with self.block(""):
            if may_not_end(op):
                self.statement(f"if (fault->site) {self._leave()}")
            self._assign(results, self._run(op.body))
        if self.exits.pop().used:
            self.statement(f"{label}:;")

    def _poll(self, op: Operation) -> None:
        self.statement(f"if (*(volatile global uint *)&fault->site) {self._leave()}")

    def _barrier(self, op: Operation) -> None:
        self.statement("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);")

    def _leave(self) -> str:
        self.exits[-1].used = True
        return self.exits[-1].statement


_STATEMENTS: dict[type[Operation], Any] = {
    scf.IfOp: FunctionPrinter._if,
    scf.ForOp: FunctionPrinter._for,
    scf.WhileOp: FunctionPrinter._while,
    func.CallOp: FunctionPrinter._call,
    check.ThatOp: FunctionPrinter._check,
    check.PollOp: FunctionPrinter._poll,
    check.GuardOp: FunctionPrinter._guard,
    gpu.BarrierOp: FunctionPrinter._barrier,
}
