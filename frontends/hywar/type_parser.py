"""Parsing types.

scheme  = [constraint "=>" | "(" constraint {"," constraint} ")" "=>"] type
type    = simple {"->" simple}
simple  = Name | name | "[" type "]" | "(" [type {"," type}] ")"
"""

from functools import partial

from gpuopt.frontends.hywar import types
from gpuopt.frontends.hywar.tokens import LEXER
from gpuopt.frontends.hywar.types import Class, Scheme, Type, TypeVariable
from gpuopt.frontends.kit import Parser, Token, did_you_mean
from gpuopt.support.errors import CompileError

_SCALARS = {t.name: t for t in (types.INT, types.INT64, types.FLOAT, types.DOUBLE, types.BOOL)}

# With four numeric types, and an order on all data, several of Haskell's classes coincide.
_CLASSES = {
    **dict.fromkeys(["Eq", "Ord"], Class.Ord),
    **dict.fromkeys(["Num", "Real", "Enum"], Class.Num),
    "Integral": Class.Integral,
    **dict.fromkeys(["Fractional", "Floating", "RealFrac", "RealFloat"], Class.Fractional),
}

_Variables = dict[str, TypeVariable]


def is_capitalised(token: Token) -> bool:
    return token.kind == "name" and token.text[0].isupper()


def parse_scheme(text: str) -> Scheme:
    return SignatureParser(LEXER.tokenize(text, "prelude")).scheme()


class SignatureParser(Parser):
    def scheme(self) -> Scheme:
        variables: _Variables = {}
        constraint = partial(self._constraint, variables)
        if self.peek(2).kind == "=>" and is_capitalised(self.peek()):
            constraint()
            self.advance()
        elif self.at("(") and is_capitalised(self.peek(1)) and self.peek(2).kind == "name":
            self.enclosed("(", constraint, ")")
            self.expect("=>")
        type_ = self._type(variables)
        return Scheme(list(variables.values()), type_)

    def _constraint(self, variables: _Variables) -> None:
        name = self.expect("name", "a class")
        if name.text not in _CLASSES:
            hint = did_you_mean(name.text, _CLASSES)
            raise CompileError(f"there is no class '{name.text}'{hint}", name.position)
        if not self.at("name") or is_capitalised(self.peek()):
            raise self.expected("a type variable")
        variable = _variable(self.advance(), variables)
        variable.within &= _CLASSES[name.text]
        if not variable.within:
            raise CompileError("no type is both Integral and Fractional", name.position)

    def _type(self, variables: _Variables) -> Type:
        *parameters, result = self.separated(partial(self._simple_type, variables), "->")
        return types.function_of(parameters, result)

    def _simple_type(self, variables: _Variables) -> Type:
        if self.at("("):
            fields = self.enclosed("(", partial(self._type, variables), ")")
            return fields[0] if len(fields) == 1 else types.tuple_of(fields)
        if self.at("["):
            with self.nested():
                self.advance()
                element = self._type(variables)
                self.expect("]")
            return types.list_of(element)
        name = self.expect("name", "a type")
        if not is_capitalised(name):
            return _variable(name, variables)
        if name.text not in _SCALARS:
            hint = did_you_mean(name.text, _SCALARS) or f"; the types are {', '.join(_SCALARS)}"
            raise CompileError(f"there is no type '{name.text}'{hint}", name.position)
        return _SCALARS[name.text]


def _variable(name: Token, variables: _Variables) -> TypeVariable:
    return variables.setdefault(name.text, TypeVariable(name=name.text))
