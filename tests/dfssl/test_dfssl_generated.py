"""Generated programs, full of jumps, calls, views and tasks, give what Python gives."""

import random

import numpy as np
import pytest

HEADER = """
import sys
from gpuopt.dfssl import Buffer, In, InOut, Task, i32, i64
"""
NUMBERS, BUFFERS = "abcd", "pq"


class Generator:
    """Numbers stay small, so that their types do not show. Every buffer has 4 elements or more."""

    def __init__(self, seed, functions=2):
        self.random, self.functions = random.Random(seed), functions

    def pick(self, *choices):
        return self.random.choice(choices)

    def number(self, depth=2):
        if depth == 0:
            element = f"{self.pick(*BUFFERS)}[{self.pick(*NUMBERS)} % 4]"
            return self.pick(*NUMBERS, str(self.random.randrange(9)), element)
        x, y = self.number(depth - 1), self.number(self.pick(0, depth - 1))
        return self.pick(
            x,
            f"({x} {self.pick('+', '-', '*', '^')} {y}) % 97",
            f"({x} if {self.test(depth - 1)} else {y})",
            f"({x} {self.pick('and', 'or')} {y})",
            f"{self.pick('min', 'max')}({x}, {y})",
            f"sum(a * b for a in range({x} % 3) if a != c) % 97",
        )

    def test(self, depth=1):
        x, y = self.number(depth), self.number(0)
        simple = f"{x} % 5 {self.pick('<', '==', '!=', '>=')} {y} % 5"
        both = f"({simple} {self.pick('and', 'or', 'and not')} {self.number(0)} % 2)"
        return self.pick(simple, simple, both, f"any(d == {y} for d in {self.pick(*BUFFERS)})")

    def block(self, depth, in_loop, may_leave=True):
        lines = [
            x
            for _ in range(self.pick(1, 2, 3 if depth == 3 else 2))
            for x in self.statement(depth, in_loop)
        ]
        if self.random.random() < 0.3 and depth < 3 and may_leave:
            leave = f"return {self.number(1)}, {self.pick('p', 'q', 'p[:4]')}"
            lines.append(self.pick(leave, *["break", "continue"] * 2 * in_loop))
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        v, w, p = self.pick(*NUMBERS), self.pick(*NUMBERS), self.pick(*BUFFERS)
        kind = self.pick("simple", "simple", "if", "for", "while") if depth else "simple"
        if kind == "simple":
            return self.simple(v, w, p).split("\n")
        if kind == "if":
            lines = [f"if {self.test()}:"]
        elif kind == "for":
            sequence = self.pick(f"range({w} % 4)", f"range({w} % 4, -1, -2)", "range(2)", "(3, b)")
            lines = [f"for {v} in {self.pick(sequence, f'{p}[:3]')}:"]
        else:
            lines = [
                f"k{depth} = 0",
                f"while k{depth} < 3 and {self.test()}:",
                f"    k{depth} += 1",
            ]
        lines += self.block(depth - 1, in_loop or kind != "if")
        return lines + ["else:", *self.block(depth - 1, in_loop)] * self.pick(0, 1)

    def simple(self, v, w, p):
        callee = f"f{self.random.randrange(self.functions)}"
        return self.pick(
            f"{v} = {self.number()}",
            f"{v} = {self.number()}",
            f"{v}, {w} = {w}, {self.random.randrange(9)}",
            f"{p}[{v} % 4] = {self.number()}",
            "p, q = q, p",
            f"{p} = {self.pick('Buffer.alloc(i64, 5)', f'{p} + (len({p}) > 4)', 'p', 'q')}",
            f"{p}.map(lambda x: (x + {self.number(0)}) % 97)",
            f"with Task(p, q)(InOut(6), InOut):\n    {p}[{v} % 4] = {self.number(1)}",
            f"with Task({p}[{v} % 4])(InOut):\n    {p}[{v} % 4] ^= {w}",
            f"if fuel > 0:\n    {v}, {p} = {callee}(fuel - 1, i32({w}), int(d), q, p)",
            f"if fuel > 0:\n    {v} = (a + {callee}(fuel - 1, i32(3), int({w}), p, {p})[0]) % 97",
            f"if {v} == 77:\n    sys.exit({w})",
        )

    def source(self):
        lines = []
        for number in range(self.functions):
            lines += [f"def f{number}(fuel, a, b, p, q):", "    c, d = 1, a"]
            lines += [
                *self.block(3, False),
                *self.block(0, False, may_leave=False),
                f"    return {self.number(1)}, p",
            ]
        lines += ["def main(a: i32, b: int, p: Buffer[i64], q: Buffer[i64]):"]
        return "\n".join([HEADER, *lines, "    return f0(2, a, b, p, q)\n"])


def arguments(seed):
    rng = np.random.default_rng(seed)
    return [(*rng.integers(0, 97, 2), *rng.integers(0, 97, (2, 6))) for _ in range(6)]


@pytest.mark.thorough
@pytest.mark.seeds([6, 7, 13, 16])
def test_generated_program(agrees, load_module, seed):
    agrees(load_module(Generator(seed).source()).main, *arguments(seed))
