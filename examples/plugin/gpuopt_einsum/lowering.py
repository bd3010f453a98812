"""What a program means: each statement tabulates its terms, and each term is a sum."""

from collections.abc import Callable
from operator import add, mul, sub, truediv

from gpuopt.dialects import fa, types
from gpuopt.frontends.kit import Builder, Chain, ModuleOp, Names, TextFrontend, Token, Value, before
from gpuopt_einsum.syntax import LEXER, Access, Call, EinsumParser, Expression, Term

TYPES = Names("type", {"f32": types.f32, "f64": types.f64})
UNARY = dict.fromkeys(["-", "abs", "sqrt", "exp", "log", "sin", "cos", "tanh"], 1)
ARITIES = Names("function", UNARY | {"min": 2, "max": 2})
OPERATORS: dict[str, Callable[..., Value]] = {"+": add, "-": sub, "*": mul, "/": truediv, "^": pow}


class Einsum(TextFrontend):
    name = "einsum"
    passes = (before("optimize", "expand-powers"),)

    def translate(self, text: str, file: str) -> ModuleOp:
        inputs, statements, outputs = EinsumParser(LEXER.tokenize(text, file)).program()
        parameters = [(x.text, fa.array_type(TYPES[t.name], len(t.indices))) for x, t in inputs]
        b = Builder.for_module(module := ModuleOp([]))
        scope = Scope(b, single=all(t.name.text == "f32" for _, t in inputs))
        with b.located(outputs[0].position), b.function("program", parameters) as arguments:
            for (name, type_), argument in zip(inputs, arguments, strict=True):
                with b.located(name.position):
                    scope.declare(name, type_.indices, argument)
            for target, terms in statements:
                with b.located(target.name.position):
                    scope.assign(target, terms)
            b.return_(*(scope.arrays[name][0] for name in outputs))
        return module


class Scope:
    """The arrays and sizes defined so far. All arithmetic is in the widest type of any input."""

    def __init__(self, b: Builder, single: bool) -> None:
        self.b, self.type = b, types.f32 if single else types.f64
        self.arrays = Names[tuple[Value, list[str]]]("array")  # With the names of their sizes.
        self.sizes: dict[str, Value] = {}

    def declare(self, name: Token, sizes: list[Token], array: Value) -> None:
        self.arrays[name] = array, [size.text for size in sizes]
        for size, length in zip(sizes, self.b.shape(array), strict=True):
            if (known := self.sizes.setdefault(size.text, length)) is length:
                self.arrays[size] = length, []  # A size is a scalar too.
            message = f"the size {size.text} is {{0}} in '{name.text}', but {{1}} before"
            self.b.check(length.eq(known), message, length, known)

    def assign(self, target: Access, terms: Chain[Term]) -> None:
        # The size that each index runs over. Those on the left are free, and the others summed.
        ranges, free = Names[str]("right-hand index"), Names[str]("index")
        for name, indices in (read for _, reads in terms.operands for read in reads):
            if len(sizes := self.arrays[name][1]) != len(indices):
                raise name.error(f"'{name.text}' has rank {len(sizes)}, not {len(indices)}")
            for index, size in zip(indices, sizes, strict=True):
                if (known := ranges.meanings.setdefault(index.text, size)) != size:
                    raise index.error(f"'{index.text}' runs over both {known} and {size}")
        for index in target.indices:
            free[index] = ranges[index]

        def summed(term: Term, outer: tuple[Value, ...]) -> Value:
            bound = {i.text: ranges[i] for read in term[1] for i in read.indices if i not in free}
            names, shape = [*free.meanings, *bound], [self.sizes[size] for size in bound.values()]
            return self.b.sum_over(shape, lambda *at: self.evaluate(term[0], names, outer + at))

        def element(*at: Value) -> Value:
            return terms.fold(lambda term: summed(term, at), self.operate)

        sizes = list(free.meanings.values())
        self.arrays[target.name] = self.b.tabulate([self.sizes[s] for s in sizes], element), sizes

    def evaluate(self, expression: Expression, names: list[str], at: tuple[Value, ...]) -> Value:
        match expression:
            case Access(name, indices):  # The sizes have been checked, so no index needs to be.
                position = (at[names.index(index.text)] for index in indices)
                return self.b.element(self.arrays[name][0], *position, checked=False).to(self.type)
            case Chain():
                return expression.fold(lambda e: self.evaluate(e, names, at), self.operate)
            case Call(function, arguments):
                if len(arguments) != ARITIES[function]:
                    raise function.error(f"'{function.text}' takes {ARITIES[function]} argument(s)")
                values = [self.evaluate(argument, names, at) for argument in arguments]
                return -values[0] if function.kind == "-" else self.b.math(function.text, *values)
        return self.b.constant(float(expression.text), self.type)

    def operate(self, operator: Token, left: Value, right: Value) -> Value:
        with self.b.located(operator.position):
            return OPERATORS[operator.text](left, right)
