"""Programs that mean the same in C, with `-fwrapv`. `<TYPE>` stands for the name of a type.

The expressions avoid what C leaves undefined: a shift by the width or more, a division by 0 or -1,
and a float that does not fit its integer. No product of floats is added, as that may be fused.
"""

import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from ...printing import lines_printed_by

INTEGERS = [f"{sign}int {bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
C_TYPES = {
    **{name: name.replace(" ", "") + "_t" for name in INTEGERS},
    "bool": "_Bool",
    "float 32": "float",
    "float 64": "double",
}
INTEGRAL = [*INTEGERS, "bool"]
LITERALS = "0 1 7 200 -3 0x80 40000 2147483647 0x80000000 4294967295 3u -1l 0xfedcba9876543210 'z'"
REALS = ["0.1", "0.1f", "2.5f", "-7.75", "16777217.0"]
TASKS = 12


class Expressions:
    """Operators and conversions, on numbers of every type."""

    def __init__(self, random):
        self.pick, self.stores = random.choice, count()

    def variable(self, types):
        return C_TYPES[self.pick(types)].strip("_") + self.pick(["_a", "_b"])

    def integer(self, depth):
        if depth == 0:
            return self.pick([self.variable(INTEGRAL)] * 2 + [self.pick(LITERALS.split())])
        x, y, z = (self.integer(depth - 1) for _ in range(3))
        real, relation = self.real(depth - 1), self.pick(["<", "<=", ">", ">=", "==", "!="])
        return self.pick(
            [
                f"({x} {self.pick('+-*&|^')} {y} {self.pick('+-*&|^')} {z})",
                f"({x} {self.pick('/%')} ({y} & -2 | 4))",
                f"({x} {self.pick(['<<', '>>'])} ({y} & 31))",
                f"({x} {relation} {self.pick([y, real])})",
                f"({x} {self.pick(['&&', '||'])} {self.pick([y, real])})",
                f"{self.pick('-+~!')}({x})",
                f"(<{self.pick(INTEGRAL)}>) {x}",
                f"(<{self.pick(INTEGRAL)}>) fmin(fabs({real}), 127)",
                f"({x} & 1 ? {y} : {z} & 2 ? {x} : {z})",
            ]
        )

    def real(self, depth):
        if depth == 0:
            return self.pick([self.variable(["float 32", "float 64"]), self.pick(REALS)])
        x, y = self.real(depth - 1), self.integer(depth - 1)
        cast = f"(<{self.pick(['float 32', 'float 64'])}>) {self.pick([x, y])}"
        return self.pick([f"({x} + {y})", f"({y} - {x})", f"({y} * {x} / 3)", cast])

    def statement(self):
        type_ = self.pick(list(C_TYPES))
        if type_ in INTEGRAL:
            changes = [f"t {self.pick('+-*&|^')}= {self.integer(1)}", "t++", "--t"]
            changes += [f"t {self.pick(['<<', '>>'])}= 5", f"t {self.pick('/%')}= 7u", "t /= -3"]
            value, shown = self.integer(2), "whole"
        else:
            changes = [f"t {self.pick('+-')}= {self.real(1)}", "t *= 0.1", "t /= 3.0", "t++"]
            value, shown = self.real(2), "real"
        steps = [value, "t", f"({self.pick(changes)})", "t"]
        stores = [f"{shown}[{next(self.stores)} * {TASKS} + i] = {step};" for step in steps]
        return f"{{ <{type_}> t = {value}; {' '.join(stores)} }}"

    def program(self, statements):
        body = "\n".join(self.statement() for _ in range(statements))
        variables = [
            f"<{name}> {variable} = (1 + 37 * i) * {self.pick(LITERALS.split())};"
            for name, c_name in C_TYPES.items()
            for variable in (c_name.strip("_") + suffix for suffix in ("_a", "_b"))
            if variable in body
        ]
        return Program("", "\n".join([*variables, body]), next(self.stores))


class Statements:
    """Loops, switches and jumps. Each test changes `x`, so the result shows the path taken."""

    def __init__(self, random):
        self.pick, self.numbers = random.choice, count(1)

    def test(self):
        return f"(x = x * 1103515245 + {next(self.numbers)}) >> 16 & {self.pick([1, 1, 3])}"

    def block(self, depth, jumps):
        name = f"v{next(self.numbers)}"
        length = self.pick([0, 1, 2] if depth < 2 else [1, 2, 3])
        items = [self.statement(depth, jumps) for _ in range(length)]
        items.insert(self.pick(range(length + 1)), f"<uint 32> {name} = x / 7;")
        return f"{{ {' '.join(items)} x += {name}; {self.pick(['', '', '', *jumps])} }}"

    def statement(self, depth, jumps):
        if depth == 0:
            guard = f"if (!({self.test()})) {self.pick(jumps)}"
            return self.pick([guard, guard, f"if ({self.test()}) x++; else {self.pick(jumps)}"])
        k = f"k{next(self.numbers)}"

        def block(*more):
            return self.block(depth - 1, [*jumps, *more])

        def turn():
            return block("break;", "continue;")

        def sections():
            labels = ["case 0:", "case 1: case 5:", "case 2:", self.pick(["default:", "case 7:"])]
            first = self.pick(range(4))
            return " ".join(f"{x} {block('break;')}" for x in labels[first:] + labels[:first])

        return self.pick(
            [
                lambda: self.statement(0, jumps),
                lambda: self.statement(0, jumps),
                lambda: f"if ({self.test()}) {block()}",
                lambda: f"if ({self.test()}) {block()} else if ({self.test()}) {block()}",
                lambda: f"if ({self.test()}) {block()} else {block()}",
                lambda: f"for (<int 32> {k} = 0; {k} < 3; {k}++, x ^= 5) {turn()}",
                lambda: f"FOR({k}, 3) {turn()}",
                lambda: f"while ({self.test()}) {turn()}",
                lambda: f"do {turn()} while ({self.test()});",
                lambda: f"switch (x >> 9 & 7) {{ {sections()} }}",
            ]
        )()

    def program(self, depth):
        body = self.block(depth, ["return x;", "return ~x;"])
        function = f"<uint 32> F(<uint 32> x) {{ {body} return x + 1; }}"
        return Program(function, "FOR(j, 4) whole[4 * i + j] = F((4 * i + j) * 40503u);", 4)


@dataclass
class Program:
    """Each task `i` of one nest stores to its own elements of `whole` and `real`."""

    functions: str
    task: str
    stores: int

    @property
    def text(self):
        length = self.stores * TASKS
        text = f"""{self.functions}
            void Run(<int 32> tasks) {{
                <int 64> [] whole = <int 64> [{length}]; <float 64> [] real = <float 64> [{length}];
                sync FOR(i, tasks) spawn {{ {self.task} }}
                FOR(i, {length}) print(whole[i]{", real[i]" * ("real[" in self.task)});
            }}"""
        return _spelt(text, str, r"for (int 32 \1 to \2)")

    @cached_property
    def expected(self):
        length = self.stores * TASKS
        shown = r'"%lld %.17g\n"' if "real[" in self.task else r'"%lld\n"'
        text = f"""#include <stdint.h>
            int printf(const char *, ...); double fmin(double, double), fabs(double);
            {self.functions}
            long long whole[{length}]; double real[{length}];
            int main(void) {{
                FOR(i, {TASKS}) {{ {self.task} }}
                FOR(i, {length}) printf({shown}, whole[i], real[i]);
            }}"""
        return _numbers(
            _printed_by_c(_spelt(text, C_TYPES.get, r"for (int \1 = 0; \1 < \2; \1++)"))
        )

    def check(self, compiled):
        assert _numbers(lines_printed_by(compiled["Run"], TASKS)) == self.expected


def _spelt(text, names, loop):
    for name in C_TYPES:
        text = text.replace(f"<{name}>", names(name))
    return re.sub(r"FOR\((\w+), (\w+)\)", loop, text)


def _printed_by_c(text):
    with TemporaryDirectory() as folder:
        program = Path(folder, "program")
        options = "-w", "-fwrapv", "-ffp-contract=off", "-xc", "-", "-lm", "-o", program
        subprocess.run(["cc", *options], input=text, text=True, check=True)
        return subprocess.check_output(program, text=True).splitlines()


def _numbers(lines):
    return [(int(whole), *map(float, real)) for whole, *real in map(str.split, lines)]


def expressions(random, size):
    return Expressions(random).program(2 * size * size)


def statements(random, size):
    return Statements(random).program(min(size, 2))
