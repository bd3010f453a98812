"""From types as they are written to what they mean: structs, enums, arrays and qualifiers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gpuopt.frontends.kit import Diagnostics
from gpuopt.frontends.kit.diagnostics import Reported
from gpuopt.frontends.kit.scopes import Scopes
from gpuopt.frontends.opencl import core, syntax, types
from gpuopt.frontends.opencl.checker.conversions import is_integer
from gpuopt.frontends.opencl.checker.meanings import Declared, Meaning
from gpuopt.frontends.opencl.lowering.constants import folded
from gpuopt.frontends.opencl.types import INT, UINT, Array, Field, Record, Space, Type
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_NESTING
from gpuopt.support.source import Position

_LARGEST_OBJECT = 2**40
_LARGEST_ALIGNMENT = 128
"""That of `long16`, and what `aligned` means when it is given no number."""
_MEANINGFUL = {"endian", "ext_vector_type", "vector_size", "mode", "overloadable", "address_space"}
"""Attributes that are not implemented, and that it would be wrong to ignore."""


class TypeChecker(ABC):
    def __init__(self, diagnostics: Diagnostics):
        self.recovering = diagnostics.recovering
        self.scopes: Scopes[Meaning] = Scopes()
        self.tags: Scopes[Type] = Scopes()
        self._defined: dict[syntax.Type, Type] = {}
        self._depths: dict[Type, int] = {}

    @abstractmethod
    def value(self, node: syntax.Node) -> core.Expression: ...

    @contextmanager
    def scope(self) -> Iterator[None]:
        with self.scopes.nested(), self.tags.nested():
            yield

    def names_of(self, *kinds: type) -> list[str]:
        return [name for name, meaning in self.scopes.items() if isinstance(meaning, kinds)]

    def declare(self, name: str, meaning: Meaning, position: Position) -> None:
        earlier = self.scopes.innermost.get(name)
        if earlier is not None and not (isinstance(earlier, Declared) and earlier == meaning):
            raise CompileError(f"'{name}' is already declared", position)
        self.scopes[name] = meaning

    def integer_constant(self, node: syntax.Node, what: str) -> int:
        value = self.value(node)
        number = folded(value) if is_integer(value.type) else None
        if not isinstance(number, core.Constant):
            raise CompileError(f"{what} must be an integer constant", node.position)
        return int(number.value)

    def declared(self, node: syntax.Type) -> Declared:
        match node:
            case syntax.Builtin(name=name) if name in types.BY_NAME:
                return Declared(types.BY_NAME[name])
            case syntax.Builtin(name=name):
                raise CompileError(_unsupported(name), node.position)
            case syntax.Named(name=name):
                meaning = self.scopes.get(name)
                if not isinstance(meaning, Declared):
                    raise Reported
                return meaning
            case syntax.Qualified():
                return _qualified(self.declared(node.base), node)
            case syntax.Pointer():
                target = self.declared(node.target)
                pointer = target.qualifiers.pointer_to(target.type)
                return Declared(self._built_on([target.type], pointer, node))
            case syntax.Array():
                element = self.declared(node.element)
                require_complete(element.type, "an array's element", node.position)
                array = Array(element.type, self.array_length(node))
                return replace(element, type=self._built_on([element.type], array, node))
            case syntax.Record() | syntax.Enum():
                if node not in self._defined:
                    self._defined[node] = (
                        self._enum(node) if isinstance(node, syntax.Enum) else self._record(node)
                    )
                return Declared(self._defined[node])
        raise CompileError("OpenCL C has no pointers to functions", node.position)

    def array_length(self, node: syntax.Array) -> int | None:
        if node.length is None:
            return None
        length = self.integer_constant(node.length, "the length of an array")
        if length <= 0:
            raise CompileError(f"an array cannot have {length} elements", node.length.position)
        return length

    def _built_on(self, parts: Sequence[Type], type_: Type, node: syntax.Node) -> Type:
        """A chain of `typedef`s nests a type without any nesting in the text."""
        self._depths[type_] = 1 + max(self._depths.get(part, 0) for part in parts)
        if self._depths[type_] > MAX_NESTING:
            raise CompileError(f"this type has more than {MAX_NESTING} levels", node.position)
        if type_.size > _LARGEST_OBJECT:
            raise CompileError("this type is larger than the limit of 1 TiB", node.position)
        return type_

    def alignment(self, attributes: Sequence[syntax.Attribute]) -> int:
        """What the attributes ask for. Those that are only hints are ignored."""
        found = 1
        for attribute in attributes:
            at, arguments = attribute.position, attribute.arguments
            if attribute.name in _MEANINGFUL:
                raise CompileError(f"the attribute '{attribute.name}' is not supported", at)
            if attribute.name == "aligned":
                asked = _LARGEST_ALIGNMENT
                if arguments:
                    asked = self.integer_constant(arguments[0], "an alignment")
                if asked <= 0 or asked & (asked - 1):
                    raise CompileError("an alignment must be a power of two", at)
                found = max(found, asked)
        return found

    def _enum(self, node: syntax.Enum) -> Type:
        if node.items is None:
            if not isinstance(known := self.tags.get(node.tag or ""), types.Scalar):
                raise CompileError(f"'enum {node.tag}' is not defined", node.position)
            return known
        number, least, most = -1, 0, 0
        for item in node.items:
            number += 1
            if item.value is not None:
                number = self.integer_constant(item.value, f"the value of '{item.name}'")
            if not -(2**31) <= number < 2**32:
                raise CompileError(f"the value of '{item.name}' exceeds 32 bits", item.position)
            least, most = min(least, number), max(most, number)
            constant = core.Constant(item.position, INT if number < 2**31 else UINT, number)
            self.declare(item.name, constant, item.position)
        narrowest = 8 if _is_packed(node.attributes) else INT.bits
        choices = (t for t in types.INTEGERS if t.bits >= narrowest and t.is_signed == (least < 0))
        type_ = next(t for t in choices if t.limits[0] <= least and most <= t.limits[1])
        if node.tag:
            self.tags[node.tag] = type_
        return type_

    def _record(self, node: syntax.Record) -> Type:
        name = f"{node.keyword} {node.tag or '{...}'}"
        record = (self.tags if node.fields is None else self.tags.innermost).get(node.tag or "")
        if record is None:
            record = Record(name, node.keyword == "union")
            if node.tag:
                self.tags[node.tag] = record
        if not isinstance(record, Record) or record.is_union != (node.keyword == "union"):
            raise CompileError(f"'{node.tag}' is not the tag of a {node.keyword}", node.position)
        if node.fields is not None:
            if record.fields:
                raise CompileError(f"'{name}' is already defined", node.position)
            self._lay_out(record, node)
            self._built_on([member.type for member in record.fields], record, node)
        return record

    def _lay_out(self, record: Record, node: syntax.Record) -> None:
        fields: list[Field] = []
        names: set[str] = set()
        end, strictest = 0, self.alignment(node.attributes)
        for item in _members(node):
            member = self.declared(item.type)
            require_complete(member.type, f"the field '{item.name}'", item.position)
            if member.space is not None:
                raise CompileError("a field cannot have an address space", item.position)
            inner = member.type.paths if isinstance(member.type, Record) else {}
            for name in [item.name] if item.name else inner:
                if name in names:
                    raise CompileError(f"there is already a field '{name}'", item.position)
                names.add(name)
            packed = _is_packed([*node.attributes, *item.attributes])
            natural = 1 if packed else max(member.type.alignment, member.alignment)
            alignment = max(natural, self.alignment(item.attributes))
            offset = 0 if record.is_union else types.round_up(end, alignment)
            fields.append(Field(item.name, member.type, offset, member.const, member.volatile))
            end, strictest = max(end, offset + member.type.size), max(strictest, alignment)
        if not fields:
            raise CompileError(f"a {node.keyword} needs at least one field", node.position)
        record.lay_out(fields, end, strictest)


def _is_packed(attributes: Sequence[syntax.Attribute]) -> bool:
    return any(attribute.name == "packed" for attribute in attributes)


def _members(node: syntax.Record) -> Iterator[syntax.Declarator]:
    for declaration in node.fields or ():
        base = declaration.base
        if not declaration.items and isinstance(base, syntax.Record) and base.tag is None:
            yield syntax.Declarator(base.position, "", base)
        yield from declaration.items


def _qualified(base: Declared, node: syntax.Qualified) -> Declared:
    space = next((s for s in Space if s.value in node.qualifiers), base.space)
    if base.space not in (None, space):
        raise CompileError(f"this type is both {base.space} and {space}", node.position)
    const, volatile = ("const" in node.qualifiers, "volatile" in node.qualifiers)
    return replace(base, space=space, const=base.const or const, volatile=base.volatile or volatile)


def _unsupported(name: str) -> str:
    if name.startswith(("image", "sampler")):
        return f"images and samplers are not supported, so '{name}' cannot be used"
    if half := re.fullmatch(r"half(\d*)", name):
        return f"the type '{name}' is not supported; did you mean 'float{half[1]}'?"
    return f"the type '{name}' is not supported"


def require_complete(type_: Type, what: str, position: Position) -> None:
    if not type_.size:
        raise CompileError(f"{what} has the incomplete type '{type_}'", position)
