"""Random kernels mean the same after `prove-ranges`, down to the shortest array that they accept.

A wrong proof shows as a missing fault, as another result, or as a wrap in an op that denies it.
"""

import operator
import random
from bisect import bisect_left

import numpy as np
import pytest

import gpuopt
from gpuopt.dialects.folding import never_wraps
from gpuopt.interpreter import entry

LONGEST = 256
EXTREMES = [0, -1, -3, 2**15, 2**16 + 1, 2**30, 2**31 - 1, 2**31 - 3, -(2**31), -(2**31) + 2]
EXACTLY = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "shli": operator.lshift,
}


class Writer:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def leaf(self, names):
        return self.pick(*names, *names[-2:] * 2, "n", "m", "p", self.pick(*"12347"))

    def number(self, names, depth=2):
        if depth == 0 or self.random.random() < 0.2:
            return self.leaf(names)
        a, b = self.number(names, depth - 1), self.number(names, depth - 1)
        small = self.pick("1", "2", "3", "4", "n", "m")
        cast = self.pick("int", "uint", "long", "ulong", "char", "uchar", "short")
        return self.pick(
            *[f"({a} + {b})", f"({a} - {b})", f"({a} * {small})", f"({a} * {small} + {b})"] * 3,
            *(f"({a} {op} {small})" for op in ("/", "%", "<<", ">>")),
            *(f"({a} {op} {b})" for op in ("*", "/", "%", "&", "|", "^")),
            *(f"{f}(({t}){a}, ({t}){b})" for f in ("min", "max") for t in ("int", "uint")),
            f"({a} & {self.pick(1, 3, 6, 7, -4)})",
            *[f"({self.test(names, depth - 1)} ? {a} : {b})", f"({cast}){a}"] * 2,
            f"data[{self.leaf(names)} & 3]",
            f"({a} {self.pick('<', '>')} {b} ? {self.pick(a, b, small)} : {self.pick(a, b)})",
        )

    def test(self, names, depth=1):
        relation = self.pick("<", "<", "<=", ">", ">=", "==", "!=")
        plain = f"{self.number(names, depth)} {relation} {self.leaf(names)}"
        if depth == 0 or self.random.random() < 0.6:
            return plain
        return self.pick("({} && {})", "({} || {})", "!({} || {})", "(({}) & ({}))").format(
            plain, self.test(names, depth - 1)
        )

    def loop(self, names, name, depth):
        first, bound = self.number(names, 1), self.number(names, 1)
        step, body = self.pick("1", "2", "3", "4", "n", "m"), self.block([*names, name], depth)
        test, change = self.pick(
            (f"{name} < {bound}", f"{name}++"),
            (f"{name} {self.pick('<', '<=')} {bound}", f"{name} += {step}"),
            (f"{name} {self.pick('>', '>=')} {bound}", f"{name} -= {step}"),
            (f"{name} > 0", f"{name} {self.pick('>>= 1', '/= 2')}"),
            (f"{name} < {bound}", f"{name} {self.pick('<<= 1', '*= 2', '*= m')}"),
            (f"{name} < {bound}", f"{name} += {self.number(names, 1)}"),
        )
        # Mostly, the count of turns is watched from outside, so that the loop stays a plain one.
        watch = self.pick(*["fuel[turns++] = 0;"] * 3, "if (turns++ > 9) break;")
        type_ = self.pick("int", "int", "uint", "long", "uchar")
        if self.random.random() < 0.25:
            return f"{type_} {name} = {first}; do {{ {watch} {body} {change}; }} while ({test});"
        if self.random.random() < 0.7:
            return f"for ({type_} {name} = {first}; {test}; {change}) {{ {watch} {body} }}"
        return f"{type_} {name} = {first}; while ({test}) {{ {watch} {body} {change}; }}"

    def block(self, names, depth):
        advance = self.pick("", "", "p++;", f"p {self.pick('+=', '-=')} {self.leaf(names)};")
        return f"{self.statement(names, depth)} {advance} {self.pick('', '', 'sum += a[p];')}"

    def statement(self, names, depth):
        if depth == 0:
            at, lanes = self.number(names, self.pick(1, 2)), self.pick(1, 1, 1, 2, 4)
            steps = self.random.sample(range(lanes + 1), lanes) if lanes > 1 else [0]
            return "".join(f"sum = sum * 31 + a[{lanes} * {at} + {k}];" for k in steps)
        self.count += 1
        name, kind = f"v{self.count}", self.pick("if", "if", "else", "let", "loop", "loop", "leave")
        if kind == "loop":
            return self.loop(names, name, depth - 1)
        if kind == "let":
            start = f"{self.pick('int', 'uint', 'size_t')} {name} = {self.number(names)};"
            change = self.pick("", f"if ({self.test(names)}) {name} = {self.number(names, 1)};")
            return f"{start} {change} {self.block([*names, name], depth - 1)}"
        form = {"if": "if ({}) {{ {} }}", "else": "if ({}) sum++; else {{ {} }}"}
        form = form.get(kind, "if ({}) return; {}")
        return form.format(self.test(names), self.block(names, depth - 1))

    def kernel(self, size):
        fixed = f"__attribute__((reqd_work_group_size({size}, 1, 1)))" if size else ""
        n, m, p = (self.pick("int", "int", "int", "long") for _ in range(3))
        return f"""
        {fixed}
        kernel void k(global uint *out, constant int *a, constant int *data, {n} n, {m} m) {{
            int t = get_local_id(0), y = get_global_id(1), x = get_global_id(0);
            {p} p = {self.pick("0", "t", "x", "y * get_global_size(0) + x")};
            uint sum = 0, turns = 0, fuel[24];
            {self.block(["t", "y", "x"], self.pick(1, 2, 2, 3))}
            out[y * get_global_size(0) + get_global_id(0) - get_global_offset(0)] = sum;
        }}"""

    def scalar(self):
        return self.pick(*EXTREMES) if self.random.random() < 0.2 else self.random.randint(1, 9)


@pytest.fixture
def wraps_are_errors(monkeypatch):
    plain = entry.formula_of

    def formula_of(op):
        formula = plain(op)

        def watched(*operands):
            result = formula(*operands)
            assert result == EXACTLY[op.name.removeprefix("arith.")](*operands), op
            return result

        return watched if never_wraps(op) else formula

    monkeypatch.setattr(entry, "formula_of", formula_of)


def outcome(kernel, length, data, n, m, shape):
    out = np.zeros(16, np.uint32)
    try:
        kernel(out, np.arange(length, dtype=np.int32) * 7 + 1, data, n, m, **shape)
    except gpuopt.RunError as error:
        assert "out of range for" in error.message or "division by zero" in error.message
        return None
    return out.tolist()


@pytest.mark.thorough
@pytest.mark.usefixtures("wraps_are_errors")
@pytest.mark.seeds(range(4), thorough=range(16))
def test_a_random_kernel(seed):
    writer = Writer(seed)
    fixed = writer.pick(None, 2, 4)
    text = writer.kernel(fixed)
    reference = gpuopt.compile(text, "opencl", device="interp")["k"]
    device, last = writer.pick(("cpu", "prove-ranges"), ("opencl", "defer-checks"))
    program = gpuopt.compile(text, "opencl", device=device, entry="k")
    proved = gpuopt.compile(program.ir(after=last), "mlir", device="interp")
    for _ in range(6):
        size = fixed or writer.pick(1, 2, 4)
        shape = {"global_size": (size * writer.pick(1, 2), 2), "local_size": (size, 1)}
        shape["global_offset"] = writer.pick(0, 0, 0, 0, 3, 2**31 - 2, 2**32 + 1), 0
        rest = (
            np.int32([writer.scalar() for _ in range(4)]),
            writer.scalar(),
            writer.scalar(),
            shape,
        )
        least = LONGEST
        if outcome(reference, LONGEST, *rest) is not None:
            least = bisect_left(
                range(LONGEST), True, key=lambda n: bool(outcome(reference, n, *rest))
            )
        for length in {max(least - 1, 0), least, LONGEST}:
            expected = outcome(reference, length, *rest)
            assert outcome(proved, length, *rest) == expected, (seed, text, length, rest)
