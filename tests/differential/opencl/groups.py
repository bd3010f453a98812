"""Kernels whose items share local memory, wait at barriers, and part ways in between."""

import numpy as np

from .kernels import Kernel

VARIABLES = ["a", "b", "c"]
SHAPES = [(16,), (24,), (64,), (5,), (8, 3), (16, 2), (1, 18), (4, 2, 2)]
LENGTH = 10_000


class Writer:
    """`same` is equal in all items. An exchange through `tile` has a barrier on either side."""

    def __init__(self, random, size):
        self.random, self.size, self.loops = random, size, 0
        self.may_leave = random.random() < 0.25
        self.pick = self.random.choice
        self.shape = self.pick(SHAPES)
        self.items = int(np.prod(self.shape))
        self.lengths = {name: self.pick([2, 3, 4, 6]) for name in ("words", "shorts")}
        self.owner = self.pick(["gid", "200 - gid", "gid * 3 % 193"])

    def position(self, names):
        i, small = self.pick(["gid", "lid", "x", "ugid", "wide"]), self.random.randint(0, 5)
        return self.pick(
            [
                f"{i} + {small}",
                f"{self.pick([2, 3, 4, 7])} * {i} + (same & 3)",
                f"1000 - {self.pick([1, 2])} * {i}",
                f"min(max((int){i} - {small}, 0), 40)",
                f"{i} > {small} ? {i} - {small} : 0",
                f"({i} + {small}) % (n + 20)",
                f"{i} / {self.pick([16, 32, '(n + 20)'])} + {small}",
                f"({i} + {small}) & 31",
                f"{i} ^ {self.pick([16, 'n', '(n << 4)'])}",
                f"n > 1 ? {i} / (n + 20) : {small}",
                f"{i} == {small} ? {i} : {i} + 1",
                f"60 + ((int){i} - 30) {self.pick(['%', '/'])} (n + 17)",
                f"min((uint){i} - {small}, 45u)",
                f"{self.pick(names)} & 1023",
                "walker & 1023",
                "walker",
            ]
        )

    def number(self, names, depth=2):
        if not depth or self.random.random() < 0.15:
            return self.pick([*names, "lid", "same", str(self.random.randint(1, 9))])
        x, y = (self.number(names, depth - 1) for _ in range(2))
        loads = [f"xs[{self.position(names)}]"] * 4
        loads += [f"bytes[{self.position(names)}]", self.fields(self.position(names))]
        divided = f"({x} {self.pick('/%')} (({y} & 1023) + 1))"
        chosen = f"({self.test(names)} ? {x} : {y})"
        own = f"own[{self.pick([1, 'same & 3', f'{x} & 3'])}]"
        return self.pick([*(f"({x} {sign} {y})" for sign in "+-*^"), *loads, divided, chosen, own])

    def fields(self, position):
        array, length = self.pick(["xs", "bytes"]), self.pick([2, 3, 4, 8])
        ks = self.random.sample(range(length), 2)
        x, y = (f"{array}[{length}L * ({position}) + {k}]" for k in ks)
        return f"({x} - 3 * {y})"

    def record(self, names):
        """Each item has its own in both arrays, whose fields it reads and writes in any order."""
        array, length = self.pick(list(self.lengths.items()))
        ks = self.random.sample(range(length), self.pick([length, length - 1]))
        at = f"{array}[{length}L * ({self.owner}) + {{}}]".format
        return " ".join(f"{at(k)} = {at(self.pick(ks))} + {self.number(names, 0)};" for k in ks)

    def bound(self):
        """The numbers that are compared often wrap within a group."""
        shift = self.pick([0, 3, -9, 2**31 - 12])
        cast, relation = self.pick(["int", "uint", "long"]), self.pick(["<", "<=", ">", ">=", "=="])
        number = f"({cast})({self.pick(['int', 'uint'])})({self.pick(['x', 'ugid'])} + {shift}u)"
        return f"{number} {relation} ({cast})(n + {self.pick([5, 30, shift + 4])}u)"

    def test(self, names):
        return self.pick(
            [
                self.bound(),
                f"({self.number(names, 0)} & 7) < ({self.number(names, 0)} & 7)",
                f"{self.pick(['x', '(uint)x'])} {self.pick(['<', '<=', '==', '>'])} (same & 7) - 1",
                "(same & 3) > 0",
            ]
        )

    def block(self, names, depth, together):
        count = self.random.randint(1, max(self.size, 2))
        return "{ " + " ".join(self.statement(names, depth, together) for _ in range(count)) + " }"

    def statement(self, names, depth, together):
        kinds = [self.assign] * 3 + [self.store] + [self.exchange] * 2 * together
        kinds += [self.branch, self.loop] * 2 * (depth > 0)
        return self.pick(kinds)(names, depth - 1, together)

    def assign(self, names, *_):
        target = self.pick([*VARIABLES, f"own[{self.number(names, 0)} & 3]", "own[2]"])
        return f"{target} += {self.number(names)};"

    def store(self, names, *_):
        value = self.number(names, 1)
        return self.pick(
            [
                f"out[4 * gid + {self.random.randint(0, 3)}] += {value};",
                f"if ({self.test(names)}) out[4 * gid] = {value}; else out[4 * gid] -= 1;",
                *[f"{{ {self.record(names)} }}"] * 2,
                f"if (gid > 0) back[ugid - 1] ^= {value};",
                f"atomic_add(&totals[{self.number(names, 0)} & 3], {value});",
                f"atomic_xor(&tally[{self.number(names, 0)} & 3], {value});",
                *[f"if ({self.test(names)} && gid % 5 == 1) return;"] * self.may_leave,
            ]
        )

    def exchange(self, names, *_):
        other = self.pick(["lid + 1", "lid ^ 1", "same & 63", f"{2 * self.items - 1} - lid"])
        write = self.pick(["", f"if ({self.test(names)})"])
        guarded = f"if ({self.bound()} {self.pick(['&&', '||'])} {self.test(names)})"
        return f"""{write} tile[lid] = {self.number(names, 1)}; barrier(CLK_LOCAL_MEM_FENCE);
            {guarded} {{ {self.record(names)} }} barrier(CLK_LOCAL_MEM_FENCE);
            {self.pick(VARIABLES)} += tile[({other}) % {self.items}]; same = same * 3 + 1;
            barrier(CLK_LOCAL_MEM_FENCE);"""

    def branch(self, names, depth, together):
        together = together and self.random.random() < 0.5
        test = "same & 2" if together else self.test(names)
        count = self.random.randint(1, 2)
        return f"if ({test}) " + " else ".join(
            self.block(names, depth, together) for _ in range(count)
        )

    def loop(self, names, depth, together):
        self.loops += 1
        k, together = f"k{self.loops}", together and self.random.random() < 0.7
        heads = [f"int {k} = 0; {k} < n; {k}++", f"int {k} = 1; {k} <= n; {k} *= 2"]
        if not together:
            heads += [f"uint {k} = lid; {k} < 30; {k} += n + 8", f"int {k} = x; {k} < 3; {k}++"]
        body = self.block([*names, k], depth, together)
        swap = self.pick(["", "int t = a; a = b; b = t;", "walker += n;"])
        return f"for ({self.pick(heads)}) {{ {body} {swap} }}"

    def program(self):
        types = self.random.choices(["int", "uint", "long", "uchar", "short"], k=3)
        return f"""
        kernel void k(global const int *xs, global const uchar *bytes, global int *out,
                      global int *back, global int *totals, global int *words,
                      global short *shorts, int n) {{
            local int tile[{self.items}], tally[4];
            int x = get_local_id(0), same = n, own[4] = {{1, 2, 3, x}};
            int lid = get_local_id(2) * get_local_size(1) + get_local_id(1);
            lid = lid * get_local_size(0) + x;
            int gid = get_group_id(0) * {self.items} + lid, walker = gid;
            uint ugid = gid; size_t wide = gid;
            {types[0]} a = xs[gid]; {types[1]} b = gid; {types[2]} c = 1;
            tile[lid] = lid;
            if (lid < 4) tally[lid] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            {self.block(VARIABLES, min(self.size, 2), True)} {self.block(VARIABLES, 0, True)}
            barrier(CLK_LOCAL_MEM_FENCE);
            out[4 * gid] += a + 3 * b + 5 * c + 7 * same + own[lid & 3] + tally[lid & 3];
        }}"""


def generate(random, size):
    writer = Writer(random, size)
    text, shape = writer.program(), writer.shape
    xs = np.random.default_rng(random.getrandbits(32)).integers(-999, 999, LENGTH, np.int32)
    written = [np.zeros(LENGTH, np.int32) for _ in range(4)] + [xs.astype(np.int16)]
    arguments = [xs, xs.astype(np.uint8), *written, np.int32(2)]
    # Only our manual defines a return before a barrier. And in a group one item wide, PoCL 3 runs
    # the first item twice through a conditional that holds a barrier.
    suits_pocl = "return" not in text and shape[0] > 1
    return Kernel(text, arguments, (2 * shape[0], *shape[1:]), shape, suits_pocl)
