"""Monomorphisation: a generic binding is lowered once for each choice of types that is used."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache

from xdsl.ir import Attribute

from gpuopt.dialects import fa, fn, rec
from gpuopt.dialects.types import f32, f64, i1, i32, i64
from gpuopt.frontends.hywar import types
from gpuopt.frontends.hywar.checker import blaming
from gpuopt.frontends.hywar.syntax import Group, Name, Node
from gpuopt.frontends.hywar.types import Constructor, Type, TypeVariable
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_INSTANTIATION_DEPTH

MAX_INSTANCES = 256
"""Of one binding. Functions that each use the one before at two types double them each time."""

_SCALARS: dict[str, Attribute] = {"Int": i32, "Int64": i64, "Float": f32, "Double": f64, "Bool": i1}


@dataclass(frozen=True)
class Instance:
    group: Group
    arguments: tuple[Type, ...] = ()
    """What each variable that the group is generic in stands for."""
    depth: int = field(default=0, compare=False)
    """How often the types grew along the chain of instances that asked for this one."""

    @property
    def size(self) -> int:
        return max(map(types.size, self.arguments), default=0)


class Instantiation:
    """What the type variables stand for in the code that is being lowered."""

    def __init__(self) -> None:
        self._arguments: dict[TypeVariable, Type] = {}
        self._current: Instance | None = None
        self._counts: Counter[Group] = Counter()

    def concrete(self, type_: Type, node: Node) -> Type:
        with blaming(node):
            result = types.substitute(type_, lambda v: self._arguments.get(v) or types.default(v))
            types.size(result)
        return result

    def type_of(self, node: Node) -> Attribute:
        return _to_ir(self.concrete(node.type, node))

    def signature_of(self, node: Node, arity: int) -> tuple[list[Attribute], Attribute]:
        """The types of the first `arity` parameters, and of what they give."""
        parameters, result = types.split_function(self.concrete(node.type, node), arity)
        return [_to_ir(parameter) for parameter in parameters], _to_ir(result)

    def instance_for(self, name: Name, group: Group) -> Instance:
        instance = Instance(group, tuple(self.concrete(type_, name) for type_ in name.instance))
        outer = self._current or Instance(group)
        depth = outer.depth + (instance.size > outer.size)
        if depth > MAX_INSTANTIATION_DEPTH:
            limit = f"the limit of {MAX_INSTANTIATION_DEPTH} levels"
            raise CompileError(f"'{name.text}' is instantiated deeper than {limit}", name.position)
        return Instance(group, instance.arguments, depth)

    @contextmanager
    def within(self, instance: Instance) -> Iterator[None]:
        group = instance.group
        self._counts[group] += 1
        if self._counts[group] > MAX_INSTANCES:
            message = f"this is used at more types than the limit of {MAX_INSTANCES}"
            raise CompileError(message, group.bindings[0].pattern.position)
        self._arguments.update(zip(group.generic_in, instance.arguments, strict=True))
        outer, self._current = self._current, instance
        yield
        self._current = outer


@lru_cache(maxsize=1024)
def _to_ir(type_: Type) -> Attribute:
    assert isinstance(type_, Constructor)
    arguments = [_to_ir(argument) for argument in type_.arguments]
    match type_.name:
        case types.LIST:
            return fa.ArrayType(arguments[0])
        case types.TUPLE:
            return rec.tuple_type(arguments)
        case types.ARROW:
            return fn.ClosureType.of(arguments[:1], arguments[1:])
    return _SCALARS[type_.name]
