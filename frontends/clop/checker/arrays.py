"""Checks the host's variables, several indices, and `local` arrays that the host sizes."""

from collections.abc import Mapping, Sequence

from gpuopt.frontends.clop.captures import Capture, read
from gpuopt.frontends.clop.checker.weak_floats import WeakFloatChecker
from gpuopt.frontends.clop.core import Cell, Shaped, waits
from gpuopt.frontends.kit import Diagnostics
from gpuopt.frontends.opencl import core, syntax, work_items
from gpuopt.frontends.opencl.checker import members
from gpuopt.frontends.opencl.checker.conversions import address_of, converted, decayed, is_integer
from gpuopt.frontends.opencl.checker.specifiers import require_complete
from gpuopt.frontends.opencl.lowering.constants import folded
from gpuopt.frontends.opencl.types import LONG, SIZE_T, Array, Space
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position


class ArrayChecker(WeakFloatChecker):
    def __init__(self, diagnostics: Diagnostics, captures: Mapping[str, Capture]):
        super().__init__(diagnostics)
        self.captures = captures
        self.locals: dict[core.Variable, Shaped] = {}
        self.indices: set[core.Variable] = set()
        """Those of the NDRange."""

    def expression(self, node: syntax.Node) -> core.Expression:
        match node:
            case syntax.Name() if capture := self._captured(node):
                value = read(capture.variable, node.position)
                if capture.is_weak or (is_integer(value.type) and value.type.is_signed):
                    self.from_python.add(value)
                return value
            case syntax.Name() if (variable := self._meaning(node)) and variable in self.indices:
                return read(variable, node.position)
            case syntax.Assign(target=target) | syntax.Increment(target=target):
                self._require_assignable(target)
            case syntax.Index():
                return self._element(node)
            case syntax.Member(base=syntax.Name(text=name), arrow=False) if self.shaped(node.base):
                message = f"'{name}' is an array; give '{name}.{node.name}' a name in Python"
                raise CompileError(message, node.position)
            case syntax.SizeOf(keyword="sizeof") if array := self.shaped(node.operand):
                return self._size_of(self.cell(node.operand, [], [], node.position), array)
        return super().expression(node)

    def shaped(self, node: syntax.Node) -> Shaped | None:
        if capture := self._captured(node):
            return capture.shaped if capture.extents else None
        variable = self._meaning(node)
        return self.locals.get(variable) if variable else None

    def _captured(self, node: syntax.Node) -> Capture | None:
        if isinstance(node, syntax.Name) and node.text not in self.scopes:
            return self.captures.get(node.text)
        return None

    def _meaning(self, node: syntax.Node) -> core.Variable | None:
        meaning = self.scopes.get(node.text) if isinstance(node, syntax.Name) else None
        return meaning if isinstance(meaning, core.Variable) else None

    def _require_assignable(self, node: syntax.Node) -> None:
        if not isinstance(node, syntax.Name):
            return
        if self.shaped(node):
            reason = "is an array, so only its elements can be assigned"
        elif self._captured(node):
            reason = "is a host scalar, so it cannot be assigned; use an array of one element"
        elif self._meaning(node) in self.indices:
            reason = "is an index of the NDRange, so it cannot be assigned"
        else:
            return
        raise CompileError(f"'{node.text}' {reason}", node.position)

    def _element(self, node: syntax.Index) -> core.Expression:
        """`A[r, c]` and `A[r][c]` are alike, so a comma there is never C's operator."""
        root, indices = _subscripts(node)
        if (array := self.shaped(root)) and len(indices) == len(array.extents) > 1:
            return self.cell(root, list(map(self.integer, indices)), array.extents, node.position)
        indices = _indices(node)
        is_flat = len(indices) == 1 and self._captured(node.base)
        if (array := self.shaped(node.base)) and len(array.extents) != len(indices) and not is_flat:
            raise _wrong_rank(node, len(array.extents))
        return super().expression(node) if len(indices) == 1 else self._element_as_in_c(node)

    def _element_as_in_c(self, node: syntax.Index) -> core.Expression:
        """`t[r, c]`, where the type of `t` gives the extents."""
        element = self.operand(node.base)
        for rank, index in enumerate(_indices(node)):
            if rank and not isinstance(element.type, Array):
                raise _wrong_rank(node, rank)
            element = members.element(element, self.value(index), node.position)
        return element

    def cell(
        self,
        array: syntax.Node,
        indices: Sequence[core.Expression],
        extents: Sequence[core.Expression],
        at: Position,
    ) -> Cell:
        first = members.dereference(self.value(array), at)
        while isinstance(first.type, Array):
            first = members.dereference(decayed(first), at)
        name, pointer = getattr(array, "text", ""), address_of(first, first.type, at)
        return Cell(at, first.type, first.qualifiers, name, pointer, indices, extents)

    def integer(self, node: syntax.Node, what: str = "an index") -> core.Expression:
        value = self.value(node)
        if not is_integer(value.type):
            raise CompileError(f"{what} must be an integer, not '{value.type}'", node.position)
        return value

    def on_the_host(self, node: syntax.Node, what: str) -> core.Expression:
        """An integer that is computed once, before the items start."""
        value = self.integer(node, what)
        known = {v for c in self.captures.values() for v in (c.variable, *c.extents)}
        for part in core.walk(value):
            if isinstance(part, core.Name) and not (part.variable in known or folded(part)):
                message = f"{what} can use constants and the host's variables, but not"
                raise CompileError(f"{message} '{part.variable.name}'", part.position)
        for part in core.walk(value, calls=True):
            if isinstance(part, core.Builtin) and not _is_for_the_host(part):
                raise CompileError(f"{what} cannot call '{part.name}'", node.position)
        require_no_effect(value, what)
        return value

    def variable(self, node: syntax.Declarator, storage: frozenset[str]) -> core.Declare:
        lengths, type_ = [], node.type
        while isinstance(type_, syntax.Array) and type_.length:
            if isinstance(type_.length, syntax.Comma):
                raise CompileError(
                    "declare each dimension by itself, as in t[2][3]", type_.position
                )
            lengths.append(type_.length)
            type_ = type_.element
        element = self.declared(type_) if lengths else None
        in_kernel = self.function is not None and self.function.is_kernel
        if not (element and element.space is Space.LOCAL and in_kernel and node.value is None):
            return super().variable(node, storage)
        extents = [self.on_the_host(length, "the length of an array") for length in lengths]
        if all(map(folded, extents)):
            return super().variable(node, storage)
        require_complete(element.type, "an array's element", node.position)
        inner = element.type
        while isinstance(inner, Array):  # From a `typedef`.
            extents.append(core.Constant(node.position, LONG, inner.length or 0))
            inner = inner.element
        variable = core.Variable(node.position, node.name, Array(inner, None), element.qualifiers)
        self.declare(node.name, variable, node.position)
        self.locals[variable] = Shaped(variable, extents)
        return core.Declare(node.position, variable, None)

    def _size_of(self, element: Cell, array: Shaped) -> core.Expression:
        size = core.Constant(at := element.position, SIZE_T, element.type.size)
        steps = [self.step("*", SIZE_T, converted(x, SIZE_T), at) for x in array.extents]
        return core.Chain(at, SIZE_T, size, steps)


def _is_for_the_host(call: core.Builtin) -> bool:
    return call.overload.is_pure and call.name not in work_items.OVERLOADS


def require_no_effect(value: core.Expression, what: str) -> None:
    own = set(core.walk(value))
    for node in core.walk(value, calls=True):
        if isinstance(node, core.Assign | core.Update):
            has_effect = node in own or node.target.qualifiers.space is not Space.PRIVATE
        else:
            is_impure = isinstance(node, core.Builtin) and not node.overload.is_pure
            has_effect = is_impure or waits(node)
        if has_effect:
            raise CompileError(f"{what} may only compute a value", node.position)


def _indices(node: syntax.Index) -> Sequence[syntax.Node]:
    return node.index.items if isinstance(node.index, syntax.Comma) else [node.index]


def _subscripts(node: syntax.Index) -> tuple[syntax.Node, Sequence[syntax.Node]]:
    """`A` and both indices of `A[r][c]`."""
    indices = list(_indices(node))
    while isinstance(inner := node.base, syntax.Index) and len(_indices(inner)) == 1:
        node, indices = inner, [inner.index, *indices]
    return node.base, indices


def _wrong_rank(node: syntax.Index, rank: int) -> CompileError:
    subject = f"'{node.base.text}'" if isinstance(node.base, syntax.Name) else "this"
    wanted = f"{rank} indices" if rank > 1 else "1 index"
    return CompileError(f"{subject} takes {wanted}, not {len(_indices(node))}", node.position)
