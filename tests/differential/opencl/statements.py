"""Random programs that are defined for every input: nested control, and values of many types."""

import numpy as np

from .kernels import Kernel

SCALARS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"]
INPUTS = [0, 0, 1, -1, -1, 1, 7, 3, 2**31 - 1, 33, -(2**31), -200, 1234566, 255, -98765, 70000]
HEADER = """\
typedef struct { int a; uint4 v; short b; } Small;
typedef struct { uchar tag; int row[4]; Small s; } Big;
"""
PLACES = ["s.a", "s.b", "s.v.x", "s.v.s3", "big.tag", "big.s.a", "big.s.v.y", "v.z", "t", "*p"]


class Generator:
    def __init__(self, random, size):
        self.random, self.size = random, size
        self.functions, self.counters, self.jumps = [], [], []

    def pick(self, *choices):
        """Those that are functions are called."""
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def program(self):
        text = HEADER
        for name in "fg"[: 1 + (self.size > 1)]:
            text += f"long {name}(int x, uint y, global int *mem) {{\n{self.body()}}}\n"
            self.functions.append(name)
        return f"""{text}kernel void k(global const int *in, global long *out, global int *mem) {{
            int me = get_global_id(0);
            out[me] = {name}(in[2 * me], in[2 * me + 1], mem + 16 * me); }}"""

    def body(self):
        self.calls = 2
        scalars = "".join(
            f"{self.pick(*SCALARS)} {name} = x * {k} ^ y; " for k, name in enumerate("abc")
        )
        start = """int t = y, row[4] = {x, 2}, *p = row; uint4 v = (uint4)(x, y, 1, 2);
            Small s = {x, v}; Big big = {y, {1, x}, s}; global int *q = mem;\n"""
        return (
            scalars
            + start
            + self.statements(1 + (self.size + 1) // 2, self.size + 1)
            + self.result()
            + "\n"
        )

    def result(self):
        everything = [
            "a",
            "b",
            "c",
            *PLACES,
            "row[1]",
            "big.row[2]",
            "v.x",
            "v.y",
            "v.w",
            "(q - mem)",
        ]
        return (
            "return " + " + ".join(f"{x} * {k * k + 3}UL" for k, x in enumerate(everything)) + ";"
        )

    def place(self):
        def indexed():
            return f"{self.pick('row', 'big.row', 'mem', 'q')}[{self.value(1)} & 3]"

        return self.pick("a", "b", "c", "a", "b", lambda: self.pick(*PLACES), indexed)

    def value(self, depth=2):
        if depth == 0:
            number = str(self.pick(0, 1, 2, 7, 255, "0x80000000", "(-3)", "5UL"))
            return self.pick("a", "b", "c", "x", "y", number, *self.counters)

        def x():
            return self.value(depth - 1)

        return self.pick(
            self.place if depth > 1 else lambda: self.pick(*PLACES),
            x,
            lambda: f"({x()} {self.pick(*'+-*&|^<>', '<<', '>>', '==', '>=', '&&', '||')} {x()})",
            lambda: f"({x()} {self.pick('/', '%')} (({x()} & 15) + 1))",
            lambda: f"({self.pick('-', '~', '!', lambda: f'({self.pick(*SCALARS)})')} {x()})",
            lambda: f"({x()} ? {x()} : {x()})",
        )

    def test(self):
        return self.pick(f"{self.value()} & 1", f"{self.value(1)} < {self.value(1)}", self.value)

    def statements(self, depth, most=2):
        return "".join(self.statement(depth) + "\n" for _ in range(self.random.randint(1, most)))

    def statement(self, depth):
        if depth == 0:
            return self.simple()

        def block():
            return f"{{\n{self.statements(depth - 1)}{self.pick('', '', self.jump)}}}"

        return self.pick(
            self.simple,
            lambda: f"if ({self.test()}) {self.jump()}",
            lambda: f"if ({self.test()}) {block()}",
            lambda: (
                f"if ({self.test()}) {block()} else if ({self.test()}) {block()} else {block()}"
            ),
            lambda: self.loop(block),
            lambda: self.loop(block),
            lambda: self.switch(depth),
        )

    def jump(self):
        return self.pick(f"return {self.value()};", *self.jumps * 2)

    def simple(self):
        def assign():
            return (
                f"{self.place()} {self.pick(*['', '', '+', '-', '^', '*', '>>'])}= {self.value()};"
            )

        def call():
            if not (self.functions and self.calls):
                return assign()
            self.calls -= 1
            return f"a += {self.pick(*self.functions[:1])}({self.value()}, {self.value(1)}, q);"

        swizzle = "".join(self.random.sample("xyzw", 2))
        return self.pick(
            *[assign] * 5,
            call,
            lambda: f"({self.place()}){self.pick('++', '--')};",
            lambda: (
                f"{self.pick('v', 's.v', 'big.s.v')}.{swizzle} += v.wx ^ (uint){self.value(1)};"
            ),
            lambda: f"p = {self.pick('&t', 'row + 2', '&big.s.a', 'a & 1 ? p : big.row')};",
            lambda: f"q = mem + ({self.value(1)} & 3);",
            lambda: self.pick("s = big.s;", "big.s = s;", "v = v > s.v ? v.yzwx : s.v;"),
        )

    def loop(self, block):
        i, n = f"i{len(self.counters)}", f"({self.pick('x', 'y')} & 3)"
        kind, stride = self.pick("int", "uint", "long", "size_t", "short"), self.pick(1, 1, 2, 3)
        self.counters.append(i)
        self.jumps += ["break;", "continue;"]
        body = block()
        del self.jumps[-2:], self.counters[-1]
        return self.pick(
            f"for ({kind} {i} = {self.pick(0, 1)}; {i} {self.pick('<', '<=')} {n}; "
            f"{i} += {stride}) {body}",
            f"for (int {i} = {n}; {i} {self.pick('>', '>=')} 0; {i} -= {stride}) {body}",
            f"{{ int {i}; for ({i} = 0; {i} < (mem[1] & 3); {i}++) {body} c += {i}; }}",
            f"for (int {i} = 0; {i} < {n};) {{ int by = a & 1; {i} += by + 1; {body} }}",
            f"{{ {kind} {i} = {n}; while ({i}--) {body} }}",
            f"{{ {kind} {i} = 0; do {body} while (++{i} < {n}); }}",
        )

    def switch(self, depth):
        self.jumps.append("break;")
        labels = self.random.sample(["case 0", "case 1", "case 2", "case 3", "default"], 3)
        sections = [
            f"{x}: {self.statements(depth - 1, 2)}{self.pick('', 'break;')}\n" for x in labels
        ]
        sections[1] = self.pick("{}", "{}", "if (b & 1) {{ {} }} else c++;").format(sections[1])
        text = f"switch ({self.value(1)} & 3) {{\n{''.join(sections)}}}"
        self.jumps.pop()
        return text


def generate(random, size):
    items = len(INPUTS) // 2
    arguments = [np.array(INPUTS, np.int32), np.full(items, 77), np.zeros(16 * items, np.int32)]
    return Kernel(Generator(random, size).program(), arguments, (items,), (4,))
