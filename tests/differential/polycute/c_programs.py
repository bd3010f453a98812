"""Programs that mean the same in C, with `-fwrapv`. `<TYPE>` stands for the name of a type.

The expressions avoid what C leaves undefined: a shift by the width or more, a division by 0 or -1,
and a float that does not fit its integer. No product of floats is added, as that may be fused.
"""

import random
import re
from itertools import count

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


class Expressions:
    """Operators and conversions, on numbers of every type."""

    def __init__(self, seed):
        self.pick = random.Random(seed).choice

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
            value, shown = self.integer(2), '"%lld\\n", (<int 64>) '
        else:
            changes = [f"t {self.pick('+-')}= {self.real(1)}", "t *= 0.1", "t /= 3.0", "t++"]
            value, shown = self.real(2), '"%a\\n", '
        steps = [value, "t", f"({self.pick(changes)})", "t"]
        return f"{{ <{type_}> t = {value}; {' '.join(f'printf({shown}{x});' for x in steps)} }}"

    def program(self, statements):
        # Multiplying by the argument hides the values from both compilers.
        variables = [
            f"<{name}> {c_name.strip('_')}{suffix} = one * {self.pick(LITERALS.split())};"
            for name, c_name in C_TYPES.items()
            for suffix in ("_a", "_b")
        ]
        body = "\n".join([*variables, *(self.statement() for _ in range(statements))])
        return f"void Run(<int 32> one) {{ {body} }}"


class Statements:
    """Loops, switches and jumps. Each test changes `x`, so the result shows the path taken."""

    def __init__(self, seed):
        self.pick, self.numbers = random.Random(seed).choice, count(1)

    def test(self):
        return f"(x = x * 1103515245 + {next(self.numbers)}) >> 16 & {self.pick([1, 1, 3])}"

    def block(self, depth, jumps):
        name = f"v{next(self.numbers)}"
        length = self.pick([0, 1, 2, 3] if depth < 2 else [2, 3, 9])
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

    def program(self, functions):
        bodies = (self.block(2, ["return x;", "return ~x;"]) for _ in range(functions))
        form = "<uint 32> F{}(<uint 32> x) {{ {} return x + 1; }}"
        text = [form.format(n, body) for n, body in enumerate(bodies)]
        calls = " ".join(f'printf("%u\\n", F{n}(i * 40503u * one));' for n in range(functions))
        return "\n".join([*text, f"void Run(<int 32> one) {{ FOR(i, 40) {{ {calls} }} }}"])


def in_c(text):
    text = re.sub(r"FOR\((\w+), (\d+)\)", r"for (int \1 = 0; \1 < \2; \1++)", text)
    headers = "".join(f"#include <{name}.h>\n" for name in ("math", "stdint", "stdio"))
    return f"{headers}{_spelt(text, C_TYPES.get)} int main(int one, char **_) {{ Run(one); }}"


def in_polycute(text):
    text = re.sub(r"FOR\((\w+), (\d+)\)", r"for (int 32 \1 to \2)", text)
    return f"extern int 32 printf(int 8 pointer, ...); {_spelt(text, str)}"


def _spelt(text, names):
    for name in C_TYPES:
        text = text.replace(f"<{name}>", names(name))
    return text
