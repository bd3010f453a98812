"""Parsing programs, declarations and expressions.

program     = {pragma} "let" block "in" expression | expression
block       = declaration {("," | ";" | new line) declaration} | "{" block "}"
declaration = pragma | name {"," name} "::" scheme | name {simple} right | pattern right
right       = ("=" expression | {"|" expression {"," expression} "=" expression}) ["where" block]
expression  = operand {operator operand} ["::" scheme]
operand     = "-" operand | lambda | "if" ... | {pragma} "let" ... | atom {atom}
"""

from collections.abc import Sequence
from contextlib import nullcontext
from itertools import count

from gpuopt.frontends.hywar import syntax
from gpuopt.frontends.hywar.pattern_parser import LITERALS, STARTS_PATTERN, PatternParser
from gpuopt.frontends.hywar.syntax import Binding, Clause, Declarations, Expression, Lambda, Name
from gpuopt.frontends.hywar.tokens import DEFAULT_FIXITY, FIXITIES, LEXER
from gpuopt.frontends.kit import END, Associativity, Operator, Token, did_you_mean, parse_infix
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

_NEGATION = FIXITIES["-"].precedence
_HASKELL_SPELLINGS = {"!=": "/=", "%": "`mod`", "!": "not", "//": "`div`", "&": "&&"}


def parse(text: str, file: str) -> syntax.Program:
    return _Parser(LEXER.tokenize(text, file)).program()


class _Parser(PatternParser):
    def __init__(self, tokens: Sequence[Token]) -> None:
        super().__init__(tokens)
        self._column = 0
        """Where the declarations of the innermost block line up."""

    def program(self) -> syntax.Program:
        declarations = self._let_block() if self.at("let", "{-#") else Declarations()
        body = self._expression()
        self.expect(END, "the end of the program")
        return syntax.Program(declarations, body)

    def _let_block(self) -> Declarations:
        declarations = Declarations()
        while self.at("{-#"):
            declarations.associative += self._pragma()
        self.expect("let")
        self._block(declarations, ends_at_dedent=False)
        if self.at("=", "::"):
            raise self.expected("',' before this binding, or for it to line up with the others")
        self.expect("in", "',' or 'in'")
        return declarations

    def _block(self, declarations: Declarations, *, ends_at_dedent: bool) -> None:
        braced = self.accept("{")
        outer, self._column = self._column, self.peek().position.column
        while not self.at("in", "}"):
            if self.peek().starts_line:
                self._column = self.peek().position.column
            self._declaration(declarations)
            separated = self.at(",", ";")
            following = self.peek(separated)
            on_new_line = following.starts_line or self.peek().starts_line
            dedented = on_new_line and following.position.column < self._column
            if dedented and ends_at_dedent and not braced:
                break
            if not self.accept(",", ";") and not (on_new_line and self.at("{-#", *STARTS_PATTERN)):
                break
        self._column = outer
        if braced:
            self.expect("}", "',' or '}'")

    def _at_next_declaration(self) -> bool:
        """Whether a line starts here that declares something, rather than holding arguments."""
        if not self.peek().starts_line or self.peek().position.column > self._column:
            return False
        depth, several_names = 0, False
        for token in map(self.peek, count()):
            if token.kind in ("=", "|", "::") and depth == 0:
                return token.kind == "::" or not several_names
            several_names |= token.kind == "," and depth == 0
            in_patterns = token.kind in (*STARTS_PATTERN, ")", "]", ",") or token.text in (":", "-")
            if not in_patterns or (token.starts_line and token is not self.peek()):
                break
            depth += (token.kind in ("(", "[")) - (token.kind in (")", "]"))
        return False

    def _declaration(self, declarations: Declarations) -> None:
        if self.at("{-#"):
            declarations.associative += self._pragma()
        elif self.at("name") and self.peek(1).kind in (",", "::"):
            variables = self.separated(self.variable)
            self.expect("::")
            scheme = self.scheme()
            declarations.signatures += [syntax.Signature(v, scheme) for v in variables]
        elif self.at(*STARTS_PATTERN):
            _add_equation(declarations.bindings, self._equation())
        else:
            raise self.expected("a binding")

    def _pragma(self) -> list[Name]:
        self.advance()
        word = self.expect("name", "ASSOCIATIVE")
        if word.text.upper() != "ASSOCIATIVE":
            raise CompileError("the only pragma is ASSOCIATIVE", word.position)
        names = self.separated(lambda: self.expect("name", "the name of a function"))
        self.expect("#-}")
        return [Name(name.position, name.text) for name in names]

    def _equation(self) -> Binding:
        if self.at("(") and self.peek(2).kind == ")":
            _reject_operator_definition(self.peek(1))
        pattern = self.pattern()
        _reject_operator_definition(self.peek())
        parameters = self.simple_patterns() if isinstance(pattern, syntax.Variable) else []
        value = self._right_side(pattern.position)
        if parameters:
            value = Lambda(pattern.position, [Clause(parameters, value)])
        if isinstance(pattern, syntax.Variable) and isinstance(value, Lambda):
            pattern.arity = value.arity
        return Binding(pattern, value)

    def _right_side(self, position: Position) -> Expression:
        body: Expression
        if self.at("|"):
            body = self._guards(position)
        else:
            self.expect("=")
            body = self._expression()
        if not self.at("where"):
            return body
        declarations = Declarations()
        with self.nested():
            self.advance()
            self._block(declarations, ends_at_dedent=True)
        return syntax.Let(body.position, declarations, body)

    def _guards(self, position: Position) -> Expression:
        arms = []
        while self.accept("|"):
            condition = _conjunction(self.separated(self._expression))
            self.expect("=")
            arms.append((condition, self._expression()))
        return syntax.Conditional(position, arms, None)

    def _expression(self) -> Expression:
        return self._annotated(self._infix()[0])

    def _annotated(self, expression: Expression) -> Expression:
        if not self.accept("::"):
            return expression
        return syntax.Annotated(expression.position, expression, self.scheme())

    def _infix(self, above: int = -1) -> tuple[Expression, list[Operator]]:
        """An expression whose operators have a precedence `above` this, and those operators."""
        operators: list[Operator] = []

        def operand() -> Expression:
            if self.peek().text != "-":
                return self._operand()
            if (operators[-1].fixity.precedence if operators else above) >= _NEGATION:
                raise CompileError("a negation here needs parentheses", self.peek().position)
            operators.append(Operator(self.advance(), FIXITIES["-"]))
            return _negation(operators[-1].token.position, self._infix(_NEGATION)[0])

        def operator() -> Operator | None:
            found, length = self._peek_operator()
            if not found or found.fixity.precedence <= above or self.peek(length).kind == ")":
                return None
            operators.append(self._operator())
            return found

        def combine(operands: list[Expression], run: list[Operator]) -> Expression:
            crowded = len(run) > 1 or not bare.isdisjoint(operands)
            names = [Name(o.token.position, o.token.text, needs_fixity=crowded) for o in run]
            chain = syntax.Chain(operands[0].position, operands, names, run[0].fixity.associativity)
            bare.add(chain)
            return chain

        bare: set[Expression] = set()
        return parse_infix(operand, operator, combine), operators

    def _peek_operator(self) -> tuple[Operator | None, int]:
        """The operator that comes next, if any, and how many tokens it takes."""
        token, name = self.peek(), self.peek(1)
        if token.kind == "`":
            if name.kind != "name" or self.peek(2).kind != "`":
                raise CompileError("expected a name between backticks", token.position)
            return Operator(name, FIXITIES.get(name.text, DEFAULT_FIXITY)), 3
        if token.kind != "operator":
            return None, 0
        if token.text not in FIXITIES:
            known = _HASKELL_SPELLINGS.get(token.text)
            hint = f"; did you mean '{known}'?" if known else did_you_mean(token.text, FIXITIES)
            raise CompileError(f"there is no operator '{token.text}'{hint}", token.position)
        return Operator(token, FIXITIES[token.text]), 1

    def _operator(self) -> Operator:
        operator, length = self._peek_operator()
        assert operator is not None
        for _ in range(length):
            self.advance()
        return operator

    def _operand(self) -> Expression:
        if not self.at("\\", "if", "let", "{-#"):
            return self._application()
        # Together with the parentheses around it, `(\x -> ...)` is one level of nesting.
        with nullcontext() if self.peek(-1).kind == "(" else self.nested():
            if self.at("\\"):
                return self._lambda()
            if self.at("if"):
                return self._conditional()
            return syntax.Let(self.peek().position, self._let_block(), self._expression())

    def _lambda(self) -> Expression:
        position = self.advance().position
        patterns = [self.simple_pattern(), *self.simple_patterns()]
        self.expect("->")
        return Lambda(position, [Clause(patterns, self._expression())])

    def _conditional(self) -> Expression:
        position = self.peek().position
        arms = []
        while self.accept("if"):
            condition = self._expression()
            self.expect("then")
            arms.append((condition, self._expression()))
            self.expect("else")
        return syntax.Conditional(position, arms, self._expression())

    def _application(self) -> Expression:
        function = self._atom()
        arguments = []
        while self.at("name", "(", "[", *LITERALS) and not self._at_next_declaration():
            arguments.append(self._atom())
        if self.at("\\", "if"):
            raise CompileError("this argument needs parentheses", self.peek().position)
        return syntax.Apply(function.position, function, arguments) if arguments else function

    def _atom(self) -> Expression:
        if self.at(*LITERALS):
            return self.literal()
        if self.at("(", "["):
            with self.nested():
                opening = self.advance()
                inside = self._in_parentheses if opening.kind == "(" else self._in_brackets
                closing = ")" if opening.kind == "(" else "]"
                expression = inside(opening.position)
                _, line, column = opening.position
                self.expect(
                    closing, f"'{closing}' to close the '{opening.text}' at {line}:{column}"
                )
            return expression
        name = self.expect("name", "an expression")
        return Name(name.position, name.text)

    def _in_parentheses(self, position: Position) -> Expression:
        if self.at(")"):
            return syntax.Tuple(position, [])
        if self.at(",") and self.peek(1).kind == ")":
            return Name(self.advance().position, ",")
        if self.at("operator", "`") and (self.peek().text != "-" or self.peek(1).kind == ")"):
            return self._right_section()
        first, inner = self._infix()
        if self.at("operator", "`"):
            operator = self._operator()
            name = _section_name(operator, inner, Associativity.LEFT)
            return syntax.Apply(position, name, [first])
        items = [self._annotated(first)]
        if self.accept(","):
            items += self.separated(self._expression)
        return items[0] if len(items) == 1 else syntax.Tuple(position, items)

    def _right_section(self) -> Expression:
        operator = self._operator()
        if self.at(")"):
            return Name(operator.token.position, operator.token.text)
        operand, inner = self._infix()
        name = _section_name(operator, inner, Associativity.RIGHT)
        return _prelude_call("flip", name.position, name, operand)

    def _in_brackets(self, position: Position) -> Expression:
        items = [] if self.at("]") else self.separated(self._expression)
        if len(items) in (1, 2) and self.accept(".."):
            if self.at("]"):
                raise self.expected("the end of the range, since lists are finite")
            function = "enumFromTo" if len(items) == 1 else "enumFromThenTo"
            return _prelude_call(function, position, *items, self._expression())
        if len(items) == 1 and self.accept("|"):
            return self._comprehension(position, items[0])
        return syntax.List(position, items)

    def _comprehension(self, position: Position, element: Expression) -> Expression:
        pattern = self.pattern()
        if syntax.can_fail(pattern):
            raise CompileError("this pattern must match every element", pattern.position)
        self.expect("<-")
        source = self._expression()
        if self.accept(","):
            keep = _conjunction(self.separated(self._expression))
            predicate = Lambda(keep.position, [Clause([pattern], keep)])
            source = _prelude_call("filter", position, predicate, source)
        if self.at("<-"):
            raise CompileError("a comprehension has only one generator", self.peek().position)
        return _prelude_call(
            "map", position, Lambda(position, [Clause([pattern], element)]), source
        )


def _reject_operator_definition(token: Token) -> None:
    if token.kind in ("operator", "`") and token.text != "==":
        raise CompileError("a program cannot define operators; write 'f x y ='", token.position)


def _add_equation(bindings: list[Binding], new: Binding) -> None:
    """Add a binding, or else one more equation of the function that was defined last."""
    match bindings[-1:], new:
        case (
            [Binding(syntax.Variable(text=previous), Lambda() as function)],
            Binding(syntax.Variable(text=name), Lambda() as equation),
        ) if name == previous and equation.position == new.pattern.position:
            if equation.arity != function.arity:
                message = f"the equations of '{name}' have different numbers of parameters"
                raise CompileError(message, equation.position)
            function.clauses += equation.clauses
        case _:
            bindings.append(new)


def _section_name(operator: Operator, inner: list[Operator], side: Associativity) -> Name:
    """The operator of a section, which must take all of the operand on that side."""
    token, fixity = operator
    for other in inner:
        associates = other.fixity == fixity and fixity.associativity is side
        if other.fixity.precedence <= fixity.precedence and not associates:
            message = f"the operand of this section of '{token.text}' needs parentheses"
            raise CompileError(message, token.position)
    return Name(token.position, token.text, needs_fixity=bool(inner))


def _prelude_call(function: str, position: Position, *arguments: Expression) -> Expression:
    return syntax.Apply(position, Name(position, function, from_prelude=True), list(arguments))


def _negation(position: Position, operand: Expression) -> Expression:
    # The least Int is a literal whose magnitude is no Int. Zero may turn out to be a float's -0.0.
    match operand:
        case syntax.Literal(value=value) if value > 0 and value is not True:
            return syntax.Literal(position, -value)
    return _prelude_call("negate", position, operand)


def _conjunction(conditions: list[Expression]) -> Expression:
    first, *rest = conditions
    operators = [Name(condition.position, "&&") for condition in rest]
    return (
        syntax.Chain(first.position, conditions, operators, Associativity.RIGHT) if rest else first
    )
