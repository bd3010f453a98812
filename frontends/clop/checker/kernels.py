"""Checks the NDRange and `reduce!`, on top of `arrays` and OpenCL C's checker."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpuopt.frontends.clop import syntax as clop
from gpuopt.frontends.clop.captures import CONST, Capture, read
from gpuopt.frontends.clop.checker.arrays import ArrayChecker, require_no_effect
from gpuopt.frontends.clop.core import End, Kernel, Range, Reduce, tells_groups, waits
from gpuopt.frontends.kit import Diagnostics
from gpuopt.frontends.opencl import core, syntax
from gpuopt.frontends.opencl.checker.conversions import assigned, common, converted
from gpuopt.frontends.opencl.lowering.constants import folded
from gpuopt.frontends.opencl.types import INT, LONG, VOID, Array, Numeric, Pointer, Space, Type
from gpuopt.support.errors import CompileError
from gpuopt.support.remarks import add_remark


def check(fragment: clop.Fragment, captures: Mapping[str, Capture]) -> Kernel:
    with Diagnostics() as diagnostics:
        checker = _Checker(diagnostics, captures)
        for item in fragment.items:
            with checker.recovering():
                if isinstance(item, clop.Kernel):
                    kernel = checker.kernel(item)
                else:
                    checker.external(item)
    checker.calls.require_inlinable(kernel.function)
    _require_fitting_groups(kernel)
    return kernel


class _Checker(ArrayChecker):
    def kernel(self, node: clop.Kernel) -> Kernel:
        function = core.Function(node.position, "NDRange", VOID, [], is_kernel=True)
        with self.calls.within(function):
            ranges = list(map(self._range, node.ranges))
        function.parameters = [range_.index for range_ in ranges]
        self.indices.update(function.parameters)
        self.define(function, node.body.items)
        tile = self._tile(node.tiling, node) if node.tiling else None
        return Kernel(node.position, node.pattern, ranges, tile, function, [*self.locals.values()])

    def _range(self, node: clop.Range) -> Range:
        ends = [self.on_the_host(end, "the end of a range") for end in (node.start, node.stop)]
        type_ = INT if all(_fits_int(end) for end in ends) else LONG
        size = self.on_the_host(node.size, "a group's size") if node.size else None
        index = core.Variable(node.position, node.index, type_, CONST)
        start, stop = (End(end.position, converted(end, LONG), _unwrapped(end)) for end in ends)
        return Range(node.position, index, start, stop, size and converted(size, LONG))

    def _tile(self, node: clop.Tiling, kernel: clop.Kernel) -> list[int] | None:
        sides = [folded(self.integer(side, "the side of a tile")) for side in node.sides]
        known = [int(side.value) for side in sides if isinstance(side, core.Constant)]
        if any(side < 1 for side in known):
            raise CompileError("a tile has a positive height and width", node.position)
        if kernel.pattern and len(known) == len(sides):
            return known
        reason = "its sides are not constants" if kernel.pattern else "there is no pattern"
        add_remark(node.position, f"this hint is not taken: {reason}")
        return None

    def expression(self, node: syntax.Node) -> core.Expression:
        return self._reduce(node) if isinstance(node, clop.Reduce) else super().expression(node)

    def _reduce(self, node: clop.Reduce) -> Reduce:
        at = node.position
        index = core.Variable(at, "k", LONG, CONST)
        extents, element = self._elements(node.array, read(index, at))
        start = self.beside(self.value(node.start), element.type)
        type_: Type = element.type
        if isinstance(type_, Numeric) and isinstance(start.type, Numeric):
            type_ = common(type_, start.type) or type_
        if not type_.is_split or any(isinstance(leaf.type, Pointer) for leaf in type_.leaves()):
            raise CompileError(f"reduce! cannot combine values of '{type_}'", node.array.position)
        operands = [core.Variable(at, name, type_, CONST) for name in clop.OPERANDS]
        with self.scope():
            for operand in operands:
                self.declare(operand.name, operand, at)
            operator = assigned(self.value(node.operator), type_, "the result of the operator")
        # It runs in any item, and any number of times.
        require_no_effect(operator, "the operator of a reduce!")
        start, element = assigned(start, type_, "the start"), converted(element, type_)
        return Reduce(at, type_, start, extents, index, element, operands, operator)

    def _elements(
        self, node: syntax.Node, index: core.Expression
    ) -> tuple[Sequence[core.Expression], core.Expression]:
        """The extents of a local array, and its element at a flat index."""
        array, at = self.operand(node), node.position
        is_local = isinstance(array, core.Place) and array.qualifiers.space is Space.LOCAL
        if not (is_local and isinstance(array.type, Array)):
            raise CompileError("reduce! combines a local array, such as 'local int t[64]'", at)
        require_no_effect(array, "the array of a reduce!")
        element = self.cell(node, [index], [], at)
        if shaped := self.shaped(node):
            return shaped.extents, element
        return [core.Constant(at, LONG, array.type.size // element.type.size)], element


def _fits_int(end: core.Expression) -> bool:
    if isinstance(known := folded(end), core.Constant):
        return -(2**31) <= known.value < 2**31
    return end.type == INT or end.type.size < INT.size


def _unwrapped(value: core.Expression) -> core.Expression:
    """As a `long`, and with its arithmetic on `int`s made in `long`s too."""
    if isinstance(value, core.Chain) and all(map(_is_signed_arithmetic, value.steps)):
        steps = [replace(s, left=LONG, right=_unwrapped(s.right), result=LONG) for s in value.steps]
        return core.Chain(value.position, LONG, _unwrapped(value.first), steps)
    if isinstance(value, core.Convert) and value.type == LONG and value.operand.type == INT:
        return _unwrapped(value.operand)
    return converted(value, LONG)


def _is_signed_arithmetic(step: core.Step) -> bool:
    return step.operator in ("+", "-", "*", "/", "<<") and {step.left, step.result} <= {INT, LONG}


def _require_fitting_groups(kernel: Kernel) -> None:
    for node in kernel.nodes:
        if kernel.pattern and tells_groups(node):
            message = "a pattern has no work-groups, since the compiler tiles it by itself"
            raise CompileError(message, node.position)
        if waits(node) and not kernel.has_sizes:
            what = f"'{node.name}'" if isinstance(node, core.Builtin) else "reduce!"
            example = f"{kernel.ranges[0].index.name} : 0 .. n $ 64"
            message = f"{what} needs the size of the work-groups, as in NDRange({example})"
            raise CompileError(message, node.position)
    if kernel.pattern and kernel.has_sizes:
        add_remark(
            kernel.position, "the sizes after '$' are not used: a pattern has no work-groups"
        )
