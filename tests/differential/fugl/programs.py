"""Functions, and whole programs."""

import io
import re
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import gpuopt

from ..sizes import draw_size
from .devices import Devices
from .expressions import constant
from .model import (
    INT,
    INTS,
    RECORDS,
    Cell,
    Code,
    Frame,
    Run,
    Scope,
    Unfit,
    Variable,
    let,
    sequence,
    strict,
)
from .statements import VOID, show

_PRELUDE = """\
func wrap(Int n, Int64 count -> Int64) { (n & 255) % count }
func lookUp([Int] xs, Int k, Int x -> Int) { toInt(length(xs)) * x + k }
func noTrees(-> [Tree]) { [] }
func tryAll([(Int -> Int)] fs -> [Int]) { map(fs, func ((Int -> Int) f -> Int) { f(1) }) }
gpu func each((Int64 -> A) f -> A) { f(gpu.threadID) }
gpu func renew(mutable [A] xs, (Int64, A -> A) f -> Void) {
  set(xs, gpu.threadID, f(gpu.threadID, get(xs, gpu.threadID)))
}"""
_TEXT_PER_SIZE = 1200


class Program(NamedTuple):
    text: str
    output: str
    faults: set[tuple[int, int, int]]
    """The line, the index and the length of each that may end it."""

    def check(self, compiled, is_transformed=False):
        fault = None
        with redirect_stdout(io.StringIO()) as output:
            try:
                compiled()
            except gpuopt.RunError as error:
                fault = error.position.line, *map(int, re.findall(r"-?\d+", error.message))
        assert fault in (self.faults or {None})
        assert output.getvalue() == self.output


@dataclass
class Function:
    """Its first parameter counts down to the end of a recursion."""

    name: str
    parameters: list[Variable]
    result: str
    for_kernels: bool
    body: Code | None = None

    def __str__(self):
        parameters = ", ".join(map(str, self.parameters))
        return f"func {self.name}({parameters} -> {self.result}) {self.body}"


class _Generator(Devices):
    def __init__(self, random):
        super().__init__(random)
        self.functions = []

    def call(self, scope, result):
        callable_ = [f for f in self.functions if f.for_kernels or not scope.in_kernel]
        function = self.pick([f for f in callable_ if f.result == result])
        rounds = self.random.randrange(4)
        return function and self.call_of(scope, function, constant(rounds, rounds))

    def call_of(self, scope, function, rounds):
        """Nothing keeps one variable from being passed twice."""
        arguments = [rounds]
        for parameter in function.parameters[1:]:
            if not parameter.mutable:
                arguments.append(strict("{}", Cell, self.value(scope.inner(), parameter.type)))
            elif variable := self.target(scope, parameter.type.__eq__):
                arguments.append(Code(variable.name, lambda f, v=variable: f.cells[v.name]))
            else:
                return None

        def meaning(frame):
            cells = [Cell(rounds(frame)), *(argument(frame) for argument in arguments[1:])]
            names = (parameter.name for parameter in function.parameters)
            return function.body(Frame(frame.run, dict(zip(names, cells, strict=True))))

        return Code(f"{function.name}({', '.join(map(str, arguments))})", meaning)

    def define(self):
        for_kernels = self.chance(0.25)
        choices = [INT, INTS] if for_kernels else self.types
        types = self.random.choices(choices, k=self.random.randint(1, 3))
        own = [self.fresh(t, self.chance(0.7))._replace(is_parameter=True) for t in types]
        result = VOID if self.chance(0.6) else self.pick(choices)
        parameters = [rounds := self.fresh(INT), *own]
        function = Function(f"f{len(self.functions)}", parameters, result, for_kernels)
        scope = Scope(tuple(parameters), depth=2, in_kernel=for_kernels)

        def ending(most):
            last = [] if result == VOID else [self.value(scope, result)]
            return [*self.statements(scope, most), *last]

        if self.chance(0.35):
            function.body = sequence(*ending(3))
        else:
            again = self.call_of(scope, function, strict("{} - 1", lambda n: n - 1, rounds.read))
            after = ending(1) if self.chance(0.5) and not for_kernels else []
            base, step = sequence(*ending(0)), sequence(*self.statements(scope, 2), again, *after)
            text = f"if {rounds.name} <= 0 {base} else {step}"
            function.body = sequence(Code(text, lambda f: (step if rounds.read(f) else base)(f)))
        self.functions.append(function)

    def program(self, size):
        for _ in range(self.pick([0, 1, size - 1])):
            self.define()
        types = dict.fromkeys(self.types)
        variables = [self.fresh(t, mutable=True) for t in (*types, self.pick(self.types))]
        shows = [show(variable.read, variable.type) for variable in variables]
        statements = [self.statement(Scope(tuple(variables), 3, eager=True)) for _ in range(size)]
        body = sequence(*statements, *shows)
        for number, variable in reversed(list(enumerate(variables))):
            make = self.literal if self.chance(0.6) else self.value
            value = make(Scope(tuple(variables[:number]), 1), variable.type)
            body = sequence(let(variable, value, body))
        records = [
            f"type {name} {{ {', '.join(f'{type_} {field}' for field, type_ in fields.items())} }}"
            for name, fields in RECORDS.items()
        ]
        text = "\n".join(map(str, [*self.functions, f"func main(-> Void) {body}\n"]))
        if len(text) > size * _TEXT_PER_SIZE:
            raise Unfit
        body(Frame(run := Run()))
        text = "\n".join([*records, _PRELUDE, text])
        faults = {
            (number, fault.index, fault.length)
            for fault in run.faults
            for number, line in enumerate(text.splitlines(), 1)
            if fault.text in line
        }
        return Program(text, "\n".join([*run.lines, ""]), faults)


def generate(seed):
    random = Random(seed)
    size = draw_size(random)
    while True:
        with suppress(Unfit, RecursionError):
            return _Generator(random).program(size)
