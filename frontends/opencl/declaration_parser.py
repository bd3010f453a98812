"""Declarations with their initialisers, and the expressions that name a type."""

from gpuopt.frontends.opencl import syntax, type_names
from gpuopt.frontends.opencl.syntax import Node, Type
from gpuopt.frontends.opencl.type_parser import Specifiers, TypeParser


class DeclarationParser(TypeParser):
    # ---- Declarations ----

    def declaration(self) -> syntax.Declaration:
        specifiers = self.specifiers()
        return self.rest_of_declaration(specifiers, self.first_declarator(specifiers))

    def first_declarator(self, specifiers: Specifiers) -> syntax.Declarator | None:
        if not self.at(";"):
            return self.declarator(specifiers)
        self.refuse_keyword_as_name()
        return None

    def rest_of_declaration(
        self, specifiers: Specifiers, first: syntax.Declarator | None
    ) -> syntax.Declaration:
        items = [first] if first else []
        for item in items:  # It grows as it is read.
            is_type = "typedef" in specifiers.storage
            self.declare(item.name, self._resolved(item.type) if is_type else None)
            if self.accept("="):
                item.value = self._initialiser()
            if self.accept(","):
                items.append(self.declarator(specifiers))
        self.expect(";", "',' or ';'")
        base = specifiers.base
        return syntax.Declaration(base.position, base, items, specifiers.storage)

    def _resolved(self, type_: Type) -> Type:
        """Without its qualifiers, and with its meaning in place of a `typedef`'s name."""
        type_ = type_.base if isinstance(type_, syntax.Qualified) else type_
        if isinstance(type_, syntax.Named):
            return self.meaning(type_.name, type_.position) or type_
        return type_

    def _initialiser(self) -> Node:
        return self._braces() if self.at("{") else self.assignment()

    def _braces(self) -> syntax.Braces:
        return syntax.Braces(self.peek().position, self.listed(self._designated))

    def _designated(self) -> Node:
        position = self.peek().position
        path: list[str | Node] = []
        while sign := self.accept(".", "["):
            if sign.kind == ".":
                path.append(self.expect("name", "the name of a field").text)
            else:
                path.append(self.conditional())
                self.expect("]")
        if not path:
            return self._initialiser()
        self.expect("=")
        return syntax.Designated(position, path, self._initialiser())

    # ---- Expressions ----

    def unary(self) -> Node:
        if self.at("sizeof", "vec_step", "alignof"):
            with self.nested():
                word = self.advance()
                operand = self._type_in_parentheses() if self._at_cast() else self.unary()
                if isinstance(operand, Type) and self.at("{"):
                    literal = syntax.CompoundLiteral(operand.position, operand, self._braces())
                    operand = self.postfix(literal)
                return syntax.SizeOf(word.position, word.kind, operand)
        if self.at("name") and self.at_type():
            raise self.expected("an expression")
        if not self._at_cast():
            return super().unary()
        with self.nested():
            position, type_ = self.peek().position, self._type_in_parentheses()
            if self.at("{"):
                return self.postfix(syntax.CompoundLiteral(position, type_, self._braces()))
            if self.at("(") and not self._at_cast() and self._is_vector(type_):
                items = self.enclosed("(", self.assignment, ")")
                return self.postfix(syntax.VectorLiteral(position, type_, items))
            return syntax.Cast(position, type_, self.unary())

    def _at_cast(self) -> bool:
        return self.at("(") and self.at_type(1)

    def _type_in_parentheses(self) -> Type:
        self.expect("(")
        type_ = self.type_name()
        self.expect(")")
        return type_

    def _is_vector(self, type_: Type) -> bool:
        resolved = self._resolved(type_)
        return isinstance(resolved, syntax.Builtin) and resolved.name in type_names.VECTORS
