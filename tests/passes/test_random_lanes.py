"""Random branches and loops in lockstep, against the interpreter, which runs one at a time."""

import random

import numpy as np
import pytest

import gpuopt

VARIABLES = ["a", "b", "c", "same"]
TYPES = ["int 32", "int 32", "int 64", "uint 8", "int 16", "uint 32"]
LENGTH = 70


class Writer:
    """`same` starts equal in all iterations, so that some of the code is uniform."""

    def __init__(self, seed):
        self.random, self.loops = random.Random(seed), 0

    def number(self, names, depth=2):
        if not depth or self.random.random() < 0.2:
            return self.random.choice([*names, str(self.random.randint(1, 9))])
        x, y = (self.number(names, depth - 1) for _ in range(2))
        forms = [f"({x} {sign} {y})" for sign in ("+", "-", "*", "^", "&", ">>")]
        forms += [
            f"({self.test(names, 0)} ? {x} : {y})",
            f"xs[i + ({self.number(['same'], 0)} & 3)]",
        ]
        rare = [f"({y} > 0 ? {x} / {y} : 0)", f"xs[{x} & 63]", f"cast(int 32, ({x} & 255) * 0.5f)"]
        return self.random.choice(rare if self.random.random() < 0.08 else forms)

    def test(self, names, depth=1):
        if depth and self.random.random() < 0.4:
            return f"({self.test(names, 0)} {self.random.choice(['&&', '||'])} {self.test(names)})"
        relation, names = (
            self.random.choice(["<", ">", "!="]),
            self.random.choice([names, ["same"]]),
        )
        return f"({self.number(names, 0)} & 7) {relation} ({self.number(names, 0)} & 7)"

    def block(self, names, depth):
        return "{ " + " ".join(self.statement(names, depth) for _ in range(2)) + " }"

    def statement(self, names, depth):
        kind = self.random.choice(["set", "set", "if", "loop", "jump"] if depth else ["set"])
        if kind == "if":
            branches = [self.block(names, depth - 1) for _ in range(self.random.randint(1, 2))]
            return f"if ({self.test(names)}) " + " else ".join(branches)
        if kind == "loop":
            return self.loop(names, depth)
        if kind == "jump":
            jump = self.random.choice(["break;", "continue;", "out[i] += a;"])
            return f"if ({self.test(names)}) {jump}"
        target = self.random.choice(VARIABLES)
        return f"{target} += {self.number(['same'] if target == 'same' else names)};"

    def loop(self, names, depth):
        self.loops += 1
        k, limit = f"k{self.loops}", self.random.choice(["n", f"({self.number(names, 1)} & 3)"])
        body = self.block([*names, k], depth - 1)
        if self.random.random() < 0.5:
            return f"for (int 32 {k} to {limit}) {body}"
        return f"int 32 {k} = 0; while ({k} < n && {self.test(names)}) {{ {k} += 1; {body} }}"

    def program(self):
        types = self.random.choices(TYPES, k=3)
        return f"""
        int 64 [] F(int 32 [] xs, int 32 n) {{
            int 64 [] out = int 64 [length(xs) - 3];
            sync for (int 64 i to length(out)) spawn {{
                {types[0]} a = xs[i]; {types[1]} b = i; {types[2]} c = 1; int 32 same = n;
                for (int 32 turn to n) {{ a = a * 5 + c; {self.block(VARIABLES, 3)} }}
                {self.loop(VARIABLES, 2)}
                out[i] += a + 3 * b + 5 * c + 7 * same;
            }}
            return out;
        }}"""


@pytest.mark.thorough
@pytest.mark.parametrize("first", range(0, 24, 4))
def test_random_programs(first):
    xs, in_lockstep = np.random.default_rng(first).integers(-999, 999, LENGTH + 3, np.int32), 0
    for seed in range(first, first + 4):
        text = Writer(seed).program()
        ours, reference = (
            gpuopt.compile(text, "polycute", device=d, entry="F") for d in ("cpu", "interp")
        )
        in_lockstep += any("lockstep" in remark.message for remark in ours.remarks)
        np.testing.assert_array_equal(ours(xs, 3), reference(xs, 3), text)
    assert in_lockstep
