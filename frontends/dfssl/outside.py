"""The values that a program finds outside itself, from their descriptions."""

from base64 import b64decode
from collections.abc import Mapping

from gpuopt.frontends.dfssl.definitions import Described, Function, Partial, record
from gpuopt.frontends.dfssl.stager import Stager
from gpuopt.frontends.dfssl.types import BOOL, BY_NAME
from gpuopt.frontends.dfssl.values import (
    NONE,
    Builtin,
    Cast,
    Constant,
    Items,
    Member,
    Staged,
    Table,
    Text,
    Unordered,
    Unusable,
)
from gpuopt.frontends.dfssl.views import Array
from gpuopt.support.source import Position


def revive(s: Stager, described: Described) -> Staged:
    def each(many: list[Described]) -> tuple[Staged, ...]:
        return tuple(revive(s, one) for one in many)

    def named(many: Mapping[str, Described]) -> dict[str, Staged]:
        return {name: revive(s, one) for name, one in many.items()}

    match described:
        case ["none"]:
            return NONE
        case ["number", name, digits]:
            type_ = BY_NAME[name]
            number = float.fromhex(digits) if type_.is_float else int(digits, 16)
            return Constant(type_, bool(number) if type_ == BOOL else number)
        case ["str", text]:
            return Text(text)
        case ["tuple" | "list" as kind, items]:
            return Items(each(items), kind == "list")
        case ["set", items]:
            return Unordered(each(items))
        case ["dict", keys, values]:
            return Table(each(keys), each(values))
        case ["object", title, attributes, is_tuple]:
            return record(named(attributes), title, is_tuple=is_tuple)
        case ["member", title, name, value]:
            return Member(title, ("name", "value"), (Text(name), revive(s, value)))
        case ["array", name, content]:
            return Array(BY_NAME[name], b64decode(content))
        case ["type" | "dtype" as kind, name]:
            return Cast(BY_NAME[name], kind == "dtype")
        case ["builtin", name]:
            return Builtin(name)
        case ["function", number]:
            definition = s.program.definitions[number]
            return Function(definition, record(named(definition.source.defaults)), record({}))
        case ["partial", callee, arguments, keywords]:
            return Partial(revive(s, callee), each(arguments), record(named(keywords)))
        case ["call", callee, arguments, keywords, position]:
            with s.b.located(Position(*position) if position else s.position):
                return s.call(revive(s, callee), each(arguments), named(keywords))
        case ["unusable", reason]:
            return Unusable(reason)
    raise s.error("the description of this program is damaged")
