"""Operators and conversions mean what they do in C, with `-fwrapv`.

The expressions avoid what C leaves undefined: a shift by the width or more, a division by 0 or -1,
and a float that does not fit its integer. No product of floats is added, as that may be fused.
"""

import random

import pytest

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


class Generator:
    """Writes text in which `<TYPE>` stands for the name of a type in either language."""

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

    def body(self, count):
        # Multiplying by the argument hides the values from both compilers.
        variables = [
            f"<{name}> {c_name.strip('_')}{suffix} = one * {self.pick(LITERALS.split())};"
            for name, c_name in C_TYPES.items()
            for suffix in ("_a", "_b")
        ]
        return "\n".join([*variables, *(self.statement() for _ in range(count))])


def spelt(text, names):
    for name in C_TYPES:
        text = text.replace(f"<{name}>", names(name))
    return text


@pytest.mark.parametrize(("device", "seed"), [("interp", 0), ("interp", 1), ("cpu", 2)])
def test_expressions_mean_what_they_do_in_c(device, seed, tmp_path, command):
    body = Generator(seed).body(120)
    headers = "".join(f"#include <{name}.h>\n" for name in ("math", "stdint", "stdio"))
    (tmp_path / "e.c").write_text(
        f"{headers} int main(int one, char **words) {{ {spelt(body, C_TYPES.get)} }}"
    )
    (tmp_path / "e.pc").write_text(
        f"extern int 32 printf(int 8 pointer, ...); void Run(int 32 one) {{ {spelt(body, str)} }}"
    )
    command("cc", "-w", "-fwrapv", "-ffp-contract=off", "e.c", "-lm", "-o", "e")
    expected = command(tmp_path / "e").stdout.splitlines()
    assert len(expected) == 4 * 120
    assert command("gpu-run", "e.pc", "1", "--device", device).stdout.splitlines() == expected
