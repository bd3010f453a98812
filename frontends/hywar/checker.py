"""Type inference: Hindley-Milner, with classes, and with levels to find what can be generalised.

A signature is first taken as a type with fresh variables. The binding has that type if inference
leaves those variables unsolved, distinct and no more constrained than the signature says.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gpuopt.frontends.hywar import syntax, types
from gpuopt.frontends.hywar.prelude import PRELUDE
from gpuopt.frontends.hywar.syntax import Expression, Group, Name, Node, Variable
from gpuopt.frontends.hywar.types import BOOL, Class, Scheme, Type, TypeVariable
from gpuopt.frontends.kit import Associativity, Diagnostics
from gpuopt.support.errors import CompileError

_Choice = dict[TypeVariable, Type]
"""What each variable of a scheme stands for."""

_POLYMORPHIC_RECURSION = "; polymorphic recursion is not supported"


def check(program: syntax.Program) -> None:
    """Give every expression and pattern its type, and find what each group is generic in."""
    with Diagnostics() as diagnostics:
        checker = _Checker(diagnostics)
        signatures = {s.variable: s.scheme for s in program.declarations.signatures}
        for variable in program.inputs:
            with checker.recovering([variable]), blaming(variable):
                variable.type = _input_type(variable, signatures[variable])
        checker.declare(program.declarations)
        result = checker.infer(program.body)
        with blaming(program.body):
            if not types.is_data(result):
                message = f"a program's result cannot hold a function, but it is {_show(result)}"
                raise CompileError(message, program.body.position)


@contextmanager
def blaming(node: Node) -> Iterator[None]:
    """Report a type that grows too large as an error at `node`."""
    try:
        yield
    except types.TypeTooLarge as error:
        raise CompileError(str(error), node.position) from None


def _input_type(variable: Variable, scheme: Scheme) -> Type:
    subject = f"'{variable.text}' has no definition, so it is an input, and"
    if not types.is_data(scheme.type):
        raise CompileError(f"{subject} cannot hold a function", variable.position)
    if scheme.variables:
        message = f"{subject} cannot have the type variable '{scheme.variables[0].name}'"
        raise CompileError(message, variable.position)
    return scheme.type


class _Checker:
    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._level = 0
        self._schemes: dict[Variable, Scheme] = {}
        """Those of the variables whose groups are done. Any other has just its one type."""
        self._in_recursion = False

    @contextmanager
    def recovering(self, variables: Sequence[Variable]) -> Iterator[None]:
        """After an error, let these variables have any type, so that no others follow from it."""
        level, in_recursion = self._level, self._in_recursion
        try:
            yield
        except CompileError as error:
            self._diagnostics.error(error.message, error.position)
            for variable in variables:
                variable.type = anything = TypeVariable()
                self._schemes[variable] = Scheme([anything], anything)
        self._level, self._in_recursion = level, in_recursion

    def declare(self, declarations: syntax.Declarations) -> None:
        signatures = {s.variable: s.scheme for s in declarations.signatures}
        asserted = {name.variable: name for name in declarations.associative if name.variable}
        for group in declarations.groups:
            with self.recovering(group.variables), blaming(group.bindings[0].pattern):
                self._group(group, signatures)
                _spread_associativity(group, asserted)

    def _group(self, group: Group, signatures: dict[Variable, Scheme]) -> None:
        self._level += 1
        self._in_recursion |= group.recursive
        for binding in group.bindings:
            self._pattern(binding.pattern, self._fresh())
        choices = {v: self._choose(signatures[v]) for v in group.variables if v in signatures}
        for variable, choice in choices.items():
            self._unify(variable, _instantiate(signatures[variable], choice), variable.type)
        for binding in group.bindings:
            self._check(binding.value, binding.pattern.type)
            if group.recursive:
                _require_function(binding)
        self._level -= 1
        self._generalise(group, has_signature=bool(choices))
        for variable, choice in choices.items():
            self._require_general(variable, choice, recursive=group.recursive)

    def _generalise(self, group: Group, *, has_signature: bool) -> None:
        """Make the group generic in the variables that nothing around it mentions.

        As under Haskell's monomorphism restriction, a value that is no function keeps one numeric
        type, and so is computed once.
        """
        pattern = group.bindings[0].pattern
        unrestricted = has_signature or types.is_function(pattern.type)
        found = (v for binding in group.bindings for v in types.variables_in(binding.pattern.type))
        for unknown in dict.fromkeys(found):
            if unknown.level <= self._level:
                continue
            if isinstance(pattern, Variable) and (unrestricted or unknown.within is Class.ANY):
                group.generic_in.append(unknown)
            else:
                unknown.level = self._level
        for variable in group.variables:
            self._schemes[variable] = Scheme(group.generic_in, variable.type)

    def _require_general(self, node: Node, choice: _Choice, *, recursive: bool = False) -> None:
        """Check that inference has assumed nothing about the variables of a signature."""
        seen: dict[TypeVariable, str] = {}
        for declared, chosen in choice.items():
            actual, name = types.solved(chosen), declared.name
            hint = _POLYMORPHIC_RECURSION if recursive else ""
            if not isinstance(actual, TypeVariable):
                problem = f"'{name}' must be {_show(actual)}{hint}"
            elif actual in seen:
                problem = f"'{seen[actual]}' and '{name}' must be one type{hint}"
            elif actual.within is not declared.within:
                problem = f"it needs '{actual.within.name} {name} =>'"
            elif actual.level <= self._level:
                problem = f"'{name}' is decided outside this definition"
            else:
                seen[actual] = name
                continue
            raise CompileError(f"the declared type is too general: {problem}", node.position)

    def _pattern(self, pattern: syntax.Pattern, expected: Type) -> None:
        pattern.type = expected
        match pattern:
            case syntax.Literal():
                self._check(pattern, expected)
            case syntax.TuplePattern(items=items):
                fields = [self._fresh() for _ in items]
                self._unify(pattern, expected, types.tuple_of(fields))
                for item, field in zip(items, fields, strict=True):
                    self._pattern(item, field)
            case syntax.ListPattern(items=items, rest=rest):
                element = self._fresh()
                self._unify(pattern, expected, types.list_of(element))
                for item in items:
                    self._pattern(item, element)
                if rest:
                    self._pattern(rest, expected)

    def infer(self, expression: Expression) -> Type:
        self._check(expression, type_ := self._fresh())
        return type_

    def _check(self, expression: Expression, expected: Type) -> None:
        """What is expected flows inwards where it can, so that an error lands on its cause."""
        expression.type = expected
        match expression:
            case syntax.Literal(value=bool()):
                self._unify(expression, expected, BOOL)
            case syntax.Literal(value=value):
                within = Class.Num if isinstance(value, int) else Class.Fractional
                self._unify(expression, expected, self._fresh(within))
            case Name():
                self._unify(expression, expected, self._name(expression))
            case syntax.Apply():
                self._unify(expression, expected, self._apply(expression))
            case syntax.Chain():
                self._unify(expression, expected, self._chain(expression))
            case syntax.Tuple(items=items):
                self._unify(expression, expected, types.tuple_of([self.infer(i) for i in items]))
            case syntax.List(items=items):
                element = self._fresh()
                for item in items:
                    self._check(item, element)
                self._unify(expression, expected, types.list_of(element))
            case syntax.Conditional(arms=arms, otherwise=otherwise):
                for condition, result in arms:
                    self._check(condition, BOOL)
                    self._check(result, expected)
                if otherwise:
                    self._check(otherwise, expected)
            case syntax.Lambda():
                self._lambda(expression, expected)
            case syntax.Annotated():
                self._unify(expression, expected, self._annotated(expression))
            case syntax.Let():
                self.declare(expression.declarations)
                self._check(expression.body, expected)

    def _name(self, name: Name) -> Type:
        if name.variable is None:
            scheme = PRELUDE[name.text].scheme
        elif name.variable in self._schemes:
            scheme = self._schemes[name.variable]
        else:
            return name.variable.type
        choice = self._choose(scheme)
        name.instance = list(choice.values())
        with blaming(name):
            return _instantiate(scheme, choice)

    def _apply(self, call: syntax.Apply) -> Type:
        result = self.infer(call.function)
        for argument in call.arguments:
            parameter, result = self._as_function(call.function, result, argument)
            self._check(argument, parameter)
        return result

    def _chain(self, chain: syntax.Chain) -> Type:
        rightwards = chain.associativity is not Associativity.RIGHT
        step = 1 if rightwards else -1
        so_far, *operands = chain.operands[::step]
        result = self.infer(so_far)
        for operator, operand in zip(chain.operators[::step], operands, strict=True):
            left, rest = self._as_function(operator, self.infer(operator), so_far)
            right, following = self._as_function(operator, rest, operand)
            self._unify(so_far, left if rightwards else right, result)
            self._check(operand, right if rightwards else left)
            so_far, result = so_far if rightwards else operand, following
        return result

    def _as_function(self, function: Expression, type_: Type, argument: Node) -> tuple[Type, Type]:
        """The parameter and the result of `type_`, which is what is left of that of `function`."""
        parameter, result = self._fresh(), self._fresh()
        with blaming(function):
            try:
                types.unify(types.function_of([parameter], result), type_)
            except types.Mismatch:
                subject = (
                    f"'{function.text}'" if isinstance(function, Name) else "what is before it"
                )
                message = f"one argument too many: {subject} is {_show(function.type)}"
                raise CompileError(message, argument.position) from None
        return parameter, result

    def _lambda(self, function: syntax.Lambda, expected: Type) -> None:
        parameters, result = [self._fresh() for _ in range(function.arity)], self._fresh()
        self._unify(function, expected, types.function_of(parameters, result))
        for clause in function.clauses:
            for pattern, parameter in zip(clause.patterns, parameters, strict=True):
                self._pattern(pattern, parameter)
            self._check(clause.body, result)

    def _annotated(self, annotated: syntax.Annotated) -> Type:
        self._level += 1
        choice = self._choose(annotated.scheme)
        with blaming(annotated):
            type_ = _instantiate(annotated.scheme, choice)
            self._check(annotated.expression, type_)
            self._level -= 1
            self._require_general(annotated, choice)
        return type_

    def _fresh(self, within: Class = Class.ANY) -> Type:
        return TypeVariable(within, self._level)

    def _choose(self, scheme: Scheme) -> _Choice:
        return {variable: self._fresh(variable.within) for variable in scheme.variables}

    def _unify(self, node: Node, expected: Type, actual: Type) -> None:
        with blaming(node):
            try:
                types.unify(expected, actual)
            except types.Mismatch as mismatch:
                message = "expected {}, found {}".format(*types.describe(expected, actual))
                if isinstance(mismatch, types.InfiniteType):
                    message += ", which would make an infinite type"
                    message += _POLYMORPHIC_RECURSION if self._in_recursion else ""
                raise CompileError(message, node.position) from None


def _instantiate(scheme: Scheme, choice: _Choice) -> Type:
    return types.substitute(scheme.type, lambda v: choice.get(v, v)) if choice else scheme.type


def _show(type_: Type) -> str:
    return types.describe(type_)[0]


def _require_function(binding: syntax.Binding) -> None:
    pattern = binding.pattern
    if not (isinstance(pattern, Variable) and types.is_function(pattern.type)):
        subject = f"'{pattern.text}'" if isinstance(pattern, Variable) else "this binding"
        message = f"{subject} depends on itself, which only a function can: evaluation is strict"
        raise CompileError(message, pattern.position)


def _spread_associativity(group: Group, asserted: dict[Variable, Name]) -> None:
    """A pragma is about the last two parameters of a function, under whatever name it is used."""
    for binding in group.bindings:
        value, given = binding.value, 0
        while isinstance(value, syntax.Apply):
            given += len(value.arguments)
            value = value.function
        match binding.pattern, value:
            case Variable() as alias, Name(variable=Variable(associative_after=int(after))):
                alias.associative_after = after - given if given <= after else None
    for variable in group.variables:
        if name := asserted.get(variable):
            parameters, _ = types.split_function(variable.type)
            if len(parameters) < 2:
                message = f"'{name.text}' is not a function of two arguments"
                raise CompileError(message, name.position)
            variable.associative_after = len(parameters) - 2
