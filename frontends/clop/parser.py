"""From tokens to the syntax tree. This also finds the fragment's free names."""

from collections.abc import Sequence

from gpuopt.dialects.par import Waves
from gpuopt.dialects.par.groups import MOST_DIMENSIONS
from gpuopt.frontends.clop.syntax import OPERANDS, Fragment, Kernel, Range, Reduce, Tiling
from gpuopt.frontends.clop.tokens import preprocess
from gpuopt.frontends.kit import END, Token, did_you_mean
from gpuopt.frontends.opencl import syntax, type_names
from gpuopt.frontends.opencl.parser import OpenCLParser
from gpuopt.frontends.opencl.syntax import Node
from gpuopt.frontends.opencl.types import BY_NAME
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_PATTERNS = {"Antidiagonal": Waves.ANTIDIAGONAL, "Horizontal": Waves.HORIZONTAL}


def parse(text: str, file: str, defines: Sequence[str], include_dirs: Sequence[str]) -> Fragment:
    return _Parser(preprocess(text, file, defines, include_dirs)).fragment()


class _Parser(OpenCLParser):
    def __init__(self, tokens: Sequence[Token]) -> None:
        super().__init__(tokens)
        self._free: list[syntax.Name] = []

    def fragment(self) -> Fragment:
        items: list[syntax.Declaration | syntax.Function | Kernel] = []
        has_kernel = False
        while not self.at(END):
            if self._at_kernel():
                if has_kernel:
                    raise CompileError("a fragment has only one NDRange", self.peek().position)
                items.append(self._kernel())
                has_kernel = True
            elif not self.accept(";"):
                items.append(self.external())
        if not has_kernel:
            raise self.expected("an NDRange")
        free: dict[str, Position] = {}
        for name in self._free:
            if self.is_declared(name.text):
                raise CompileError(f"'{name.text}' is used before it is declared", name.position)
            free.setdefault(name.text, name.position)
        return Fragment(items, free)

    def _at_kernel(self) -> bool:
        """Or at one that is misspelt: no declaration starts like these."""
        first, second = self.peek(), self.peek(1)
        if first.kind != "name" or self.at_type():
            return False
        return first.text in _PATTERNS or second.kind == "(" or second.text == "NDRange"

    def _kernel(self) -> Kernel:
        position, pattern = self.peek().position, None
        if self.peek(1).kind != "(":
            pattern = _PATTERNS[self._word(*_PATTERNS)]
        self._word("NDRange")
        ranges = self._ranges()
        if pattern and len(ranges) != 2:
            message = f"a pattern takes two ranges, the rows and the columns, not {len(ranges)}"
            raise CompileError(message, position)
        with self.scope():
            for range_ in ranges:
                self.declare(range_.index)
            body = self.block()
        has_tiling = self.peek().text == "apply"
        return Kernel(position, pattern, ranges, body, self._tiling() if has_tiling else None)

    def _word(self, *choices: str) -> str:
        word = self.peek().text
        if word not in choices:
            error = self.expected(" or ".join(f"'{choice}'" for choice in choices))
            raise CompileError(error.message + did_you_mean(word, choices), error.position)
        return self.advance().text

    def _ranges(self) -> list[Range]:
        self.expect("(")
        ranges = self.separated(self._range)
        self.expect(")", "',', '$' or ')'")
        if len(ranges) > MOST_DIMENSIONS:
            message = f"an NDRange has at most {MOST_DIMENSIONS} dimensions"
            raise CompileError(message, ranges[MOST_DIMENSIONS].position)
        indices = {range_.index for range_ in ranges}
        for name in self._free:
            if name.text in indices and name.position >= ranges[0].position:
                message = f"a range cannot depend on the index '{name.text}'"
                raise CompileError(message, name.position)
        return ranges

    def _range(self) -> Range:
        index = self.expect("name", "the name of an index")
        self.expect(":")
        start, _, stop = self.conditional(), self.expect(".."), self.conditional()
        size = self.conditional() if self.accept("$") else None
        return Range(index.position, index.text, start, stop, size)

    def _tiling(self) -> Tiling:
        position = self.advance().position
        self.expect("(")
        self._word("rectangular_tiling")
        sides = self.enclosed("(", self.conditional, ")")
        if len(sides) != 2:
            raise CompileError("a tile has a height and a width", position)
        self.expect(")")
        return Tiling(position, sides)

    def at_type(self, ahead: int = 0) -> bool:
        """A word that OpenCL C only reserves, such as `half`, may name a host variable."""
        word, is_declaring = self.peek(ahead).text, self.peek(ahead + 1).kind == "name"
        is_spare = word in type_names.ALL and word not in BY_NAME and not self.is_declared(word)
        return super().at_type(ahead) and (is_declaring or not is_spare)

    def primary(self) -> Node:
        if self.peek().text == "reduce" and self.peek(1).kind == "!":
            return self._reduce()
        is_name, node = self.at("name"), super().primary()
        if is_name and isinstance(node, syntax.Name) and not self.is_declared(node.text):
            self._free.append(node)
        return node

    def _reduce(self) -> Reduce:
        position, _ = self.advance().position, self.advance()
        if name := self.accept("name"):
            operands = [syntax.Name(name.position, operand) for operand in OPERANDS]
            operator: Node = syntax.Call(name.position, name.text, operands)
        else:
            with self.nested(), self.scope():
                for operand in OPERANDS:
                    self.declare(operand)
                self.expect("(", 'an operator such as "a + b"')
                operator = self.expression()
                self.expect(")", "the end of the operator")
        arguments = self.enclosed("(", self.assignment, ")")
        if len(arguments) != 2:
            raise CompileError("reduce! takes a value to start from and a local array", position)
        return Reduce(position, operator, *arguments)
