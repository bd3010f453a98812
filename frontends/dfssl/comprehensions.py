"""Comprehensions: loops where a reduction consumes them, and otherwise unrolled into a list."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from gpuopt.frontends.dfssl import closures, loans, sequences
from gpuopt.frontends.dfssl.flow import Way
from gpuopt.frontends.dfssl.loops import Loop
from gpuopt.frontends.dfssl.names import assigned
from gpuopt.frontends.dfssl.paths import Code
from gpuopt.frontends.dfssl.stager import Stager
from gpuopt.frontends.dfssl.values import Items, Staged, constant


class Comprehension:
    def __init__(self, s: Stager, node: ast.ListComp | ast.GeneratorExp):
        self.s, self._node = s, node
        self._own = assigned(*(clause.target for clause in node.generators))
        for name in sorted(name for name in self._own if s.definition.key(name) != name):
            raise s.error(f"this comprehension hides the nonlocal '{name}'; use another name")
        self._outermost = s.evaluate(node.generators[0].iter)
        """Python works this out at once, and in the scope around."""
        if closures.needed(self._outermost, s.variables) & self._own:
            loans.lend(s, self._outermost)
            self._outermost = closures.close(self._outermost, s.variables)

    def generator(self) -> sequences.Generator:
        return sequences.Generator(self._run, self.unrolled, isinstance(self._node, ast.ListComp))

    def _run(self, body: sequences.Body) -> None:
        s, clauses = self.s, self._node.generators
        with self._scope() as restore:
            flow = s.contain(lambda: self._loop(clauses, lambda: body(s.evaluate(self._node.elt))))

            def leave() -> None:
                restore()
                s.jump(Way.FOUND)

            s.dispatch(flow, {Way.FOUND: leave})

    def unrolled(self) -> list[Staged]:
        with self._scope():
            items = list(self._items(self._node.generators))
        for function in closures.open_functions(Items(tuple(items))):
            for name in sorted(function.definition.free & self._own):
                advice = f"give it the default {name}={name}"
                raise self.s.error(f"this function would see only the last '{name}'; {advice}")
        return items

    @contextmanager
    def _scope(self) -> Iterator[Code]:
        """Its variables hide the function's, though not from the functions that capture those."""
        s = self.s
        hidden = {
            name: value
            for name, value in s.variables.items()
            if name in self._own or closures.needed(value, s.variables) & self._own
        }

        def restore() -> None:
            s.forget(self._own)
            s.variables |= hidden
            for name in sorted(assigned(self._node)):
                loans.recall(s, name)

        loans.lend(s, Items(tuple(hidden.values())))
        s.variables |= {name: closures.close(x, s.variables) for name, x in hidden.items()}
        yield restore
        restore()

    def _loop(self, clauses: Sequence[ast.comprehension], body: Code) -> None:
        s, (clause, *rest) = self.s, clauses
        inner = partial(self._loop, rest, body) if rest else body
        iterable = self._iterable(clause)

        def if_all(tests: Sequence[ast.expr]) -> None:
            if tests:
                s.fork(s.condition(tests[0]), partial(if_all, tests[1:]))
            else:
                inner()

        def turn(item: Staged) -> None:
            s.assign(clause.target, item)
            if_all(clause.ifs)

        with s.within(clause):
            sequences.for_each(s, iterable, turn, Loop(s, dead=assigned(clause.target)))

    def _items(self, clauses: Sequence[ast.comprehension]) -> Iterator[Staged]:
        s, (clause, *rest) = self.s, clauses
        count, element = sequences.known_series(s, self._iterable(clause))
        for number in range(count):
            with s.within(clause), s.within(number), s.unrolling(count):
                s.assign(clause.target, element(constant(number)))
                if all(map(self._is_known_to_hold, clause.ifs)):
                    yield from self._items(rest) if rest else [s.evaluate(self._node.elt)]

    def _iterable(self, clause: ast.comprehension) -> Staged:
        is_outermost = clause is self._node.generators[0]
        iterable = self._outermost if is_outermost else self.s.evaluate(clause.iter)
        sequences.require_no_generator(self.s, iterable)
        return iterable

    def _is_known_to_hold(self, test: ast.expr) -> bool:
        if (holds := self.s.condition(test).constant) is None:
            raise self.s.error("the length of a list must be known when the program is compiled")
        return bool(holds)
