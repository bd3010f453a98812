"""Functions that a front end writes for itself, such as one to print each type."""

from collections import deque
from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.builder import Builder, Value


class GeneratedFunctions:
    """Makes each when it is first called, one after another, so a long chain takes no stack."""

    def __init__(self, b: Builder, module: ModuleOp):
        self.b, self.module = b, module
        self._symbols: set[str] = set()
        self._waiting: deque[Callable[[], None]] = deque()

    def call(
        self,
        symbol: str,
        arguments: Sequence[Value],
        results: Sequence[Attribute],
        body: Callable[..., Sequence[Value] | None],
        *,
        inline: bool = True,
    ) -> list[Value]:
        """`body` maps the parameters to the results. Only the first call of a symbol uses it."""
        b = self.b

        def define() -> None:
            parameters = [("x", argument.type) for argument in arguments]
            with (
                b.at(InsertPoint.at_end(self.module.body.block)),
                b.function(symbol, parameters, public=False, inline=inline) as values,
            ):
                b.return_(*body(*values) or ())

        if symbol not in self._symbols:
            self._symbols.add(symbol)
            self._waiting.append(define)
            is_outermost = len(self._waiting) == 1
            while is_outermost and self._waiting:
                self._waiting[0]()
                self._waiting.popleft()
        return b.call(symbol, arguments, results)
