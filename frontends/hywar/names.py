"""Finding what each name refers to, and the order in which to make the bindings of a `let`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gpuopt.frontends.hywar import syntax
from gpuopt.frontends.hywar.prelude import PRELUDE
from gpuopt.frontends.hywar.syntax import Binding, Declarations, Expression, Name, Variable
from gpuopt.frontends.hywar.tokens import FIXITIES
from gpuopt.frontends.kit import Diagnostics, did_you_mean, strong_components

_LEFT_OUT = {
    *("Just", "Nothing", "break", "compare", "concat", "concatMap", "cycle", "dropWhile", "error"),
    *("foldr1", "fromInteger", "iterate", "lookup", "print", "repeat", "scanr", "scanr1", "seq"),
    *("show", "sort", "span", "takeWhile", "toInteger", "undefined", "until"),
}
"""Haskell's names that would otherwise be taken for misspellings of ours."""


def resolve(program: syntax.Program) -> None:
    """Fill in the program's inputs, each name's variable, and each `let`'s groups."""
    declarations = program.declarations
    defined = {variable.text for variable in _defined_by(declarations)}
    declared = {s.variable.text: s.variable for s in declarations.signatures}
    program.inputs = [variable for text, variable in declared.items() if text not in defined]
    with Diagnostics() as diagnostics:
        _Resolver(diagnostics).let(declarations, program.body, program.inputs)


def _defined_by(declarations: Declarations) -> list[Variable]:
    return syntax.variables_of(*(binding.pattern for binding in declarations.bindings))


class _Resolver:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self._error = diagnostics.error
        self._visible: defaultdict[str, list[Variable]] = defaultdict(list)
        """The variables in scope that have each name, innermost last."""
        self._out_of_scope: dict[str, Variable] = {}
        self._mentions: dict[Variable, list[Variable]] = {}
        """For the variables of a `let`, one list of those that its current binding has used."""

    def let(
        self, declarations: Declarations, body: Expression, inputs: Sequence[Variable] = ()
    ) -> None:
        variables = [*inputs, *_defined_by(declarations)]
        mentioned: list[Variable] = []
        self._mentions.update(dict.fromkeys(variables, mentioned))
        with self._scope(variables) as own:
            self._attach(declarations, own)
            for binding in declarations.bindings:
                self._expression(binding.value)
                binding.uses = list(dict.fromkeys(mentioned))
                mentioned.clear()
            self._expression(body)
        self._out_of_scope.update(own)
        declarations.groups = _groups(declarations.bindings)

    def _attach(self, declarations: Declarations, own: dict[str, Variable]) -> None:
        """Point signatures and pragmas at the variables that they are about."""
        signed = set()
        for signature in declarations.signatures:
            text, position = signature.variable.text, signature.variable.position
            if text not in own:
                hint = did_you_mean(text, own) or "; only the outermost 'let' declares inputs"
                self._error(f"'{text}' has a signature but no definition{hint}", position)
            elif text in signed:
                self._error(f"'{text}' has more than one signature", position)
            signed.add(text)
            signature.variable = own.get(text, signature.variable)
        for name in declarations.associative:
            name.variable = own.get(name.text)
            if name.variable is None:
                hint = did_you_mean(name.text, own)
                self._error(f"this 'let' defines no function '{name.text}'{hint}", name.position)

    @contextmanager
    def _scope(self, variables: Sequence[Variable]) -> Iterator[dict[str, Variable]]:
        own: dict[str, Variable] = {}
        for variable in variables:
            first = own.setdefault(variable.text, variable)
            if first is variable:
                self._visible[variable.text].append(variable)
            else:
                message = f"'{variable.text}' is already defined, at {_place(first)}"
                self._error(message, variable.position)
        yield own
        for text in own:
            self._visible[text].pop()

    def _expression(self, expression: Expression) -> None:
        inner: Sequence[Expression] = ()
        match expression:
            case Name():
                self._name(expression)
            case syntax.Let():
                self.let(expression.declarations, expression.body)
            case syntax.Lambda():
                for clause in expression.clauses:
                    with self._scope(syntax.variables_of(*clause.patterns)):
                        self._expression(clause.body)
            case syntax.Apply():
                inner = [expression.function, *expression.arguments]
            case syntax.Chain():
                inner = [*expression.operands, *expression.operators]
            case syntax.Tuple() | syntax.List():
                inner = expression.items
            case syntax.Conditional(arms=arms, otherwise=otherwise):
                inner = [part for arm in arms for part in arm] + ([otherwise] if otherwise else [])
            case syntax.Annotated():
                inner = [expression.expression]
        for part in inner:
            self._expression(part)

    def _name(self, name: Name) -> None:
        if name.from_prelude or not self._visible[name.text]:
            if name.text not in PRELUDE:
                self._error(f"'{name.text}' is not defined{self._hint(name.text)}", name.position)
            return
        name.variable = self._visible[name.text][-1]
        if name.variable in self._mentions:
            self._mentions[name.variable].append(name.variable)
        if name.needs_fixity and name.text in FIXITIES:
            message = f"this '{name.text}' does not have the prelude's precedence; add parentheses"
            self._error(message, name.position)

    def _hint(self, text: str) -> str:
        if text in self._out_of_scope:
            return f"; the one at {_place(self._out_of_scope[text])} is local to a 'where' or 'let'"
        if text in _LEFT_OUT:
            return "; it is Haskell's, but not in Hywar's prelude"
        own = [known for known, variables in self._visible.items() if variables]
        return did_you_mean(text, [*own, *PRELUDE, "True", "False"])


def _groups(bindings: Sequence[Binding]) -> list[syntax.Group]:
    owners = {v: binding for binding in bindings for v in syntax.variables_of(binding.pattern)}
    needs = {binding: [owners[v] for v in binding.uses if v in owners] for binding in bindings}
    return [
        syntax.Group(members, recursive=len(members) > 1 or members[0] in needs[members[0]])
        for members in strong_components(needs)
    ]


def _place(variable: Variable) -> str:
    return f"{variable.position.line}:{variable.position.column}"
