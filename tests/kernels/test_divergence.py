"""Random kernels whose items return, or fault, among barriers. Generators are the model."""

import random
from functools import partial

import numpy as np
import pytest

import gpuopt

ITEMS, GROUPS = 40, 3
SEEDS = 1, 9
"""PoCL gets those two wrong if barriers are left in conditionals."""

KERNEL = """
kernel void k(global uint *out, global const uint *table, uint n) {{
    local uint t[{items}];
    uint me = get_local_id(0), group = get_group_id(0), v = me + 7 * group, u = 0;
    t[me] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
    {body}
    out[get_global_id(0)] = v;
}}
"""
MODEL = """
def item(me, group, t, table, n):
    t[me] = v = me + 7 * group
    u = 0
    yield
{body}
    return v
"""


class Writer:
    """Writes each statement in both languages. The items that have not returned stay together."""

    def __init__(self, seed):
        self.random, self.c, self.python, self.depth = random.Random(seed), [], [], 1

    def line(self, c, python=None):
        self.c.append(f"{c};")
        self.python.append("    " * self.depth + (python or c))

    def nest(self, c, python, fill):
        self.c.append(f"{c} {{")
        self.python.append("    " * self.depth + f"{python}:")
        self.depth += 1
        fill()
        self.depth -= 1
        self.c.append("}")

    def if_(self, condition, fill):
        self.nest(f"if ({condition})", f"if {condition}", fill)

    def barrier(self):
        self.line("barrier(CLK_LOCAL_MEM_FENCE)", "yield")

    def block(self):
        leaves = [self.exchange, self.exchange, self.gather, self.leave]
        nests = [self.choice, self.count, self.halve, self.linger] * (
            len(self.c) < 16 and self.depth < 4
        )
        for _ in range(self.random.randint(2, 3)):
            self.random.choice(leaves + nests)()

    def uniform(self):
        """A small number that all items agree on, though perhaps only at run time."""
        if self.random.random() < 0.6:
            return self.random.choice(["n", "(group + 1)", "(table[group] % 4)"])
        self.line(f"u = t[{self.random.randrange(ITEMS)}] % 4")
        self.barrier()
        return "u"

    def exchange(self):
        self.line("t[me] = v")
        self.barrier()
        self.line(f"v = (3 * v + t[(me + {self.random.randrange(ITEMS)}) % {ITEMS}]) % 1009")
        self.barrier()

    def gather(self):
        self.line("v = v + table[v % 101]")

    def end(self):
        self.line("out[get_global_id(0)] = v; return", "return v")

    def leave(self):
        self.if_(
            self.random.choice(["v % 7 == 0", "me > 12 * (group + 1)", "group == 1"]), self.end
        )

    def choice(self):
        self.if_(f"{self.uniform()} > 1", self.block)
        self.nest("else", "else", self.block)

    def count(self, stop=None):
        i, stop = f"i{self.depth}", stop or self.uniform()
        head = f"for (int {i} = 0, stop = {stop}; {i} < stop; {i}++)"
        self.nest(head, f"for {i} in range({stop})", lambda: (self.line(f"v += {i}"), self.block()))

    def halve(self):
        s, start = f"s{self.depth}", self.uniform()
        head = f"for (uint {s} = {start}; {s} > 0; {s} >>= 1)"
        self.nest(head, f"for {s} in halves({start})", self.block)

    def linger(self):
        """Some items stay for turns of their own, and then end. The rest end at once."""
        if self.depth > 1:
            self.if_("me % 5 > 0", lambda: (self.count("me % 3"), self.end()))
            self.end()


def modelled(writer, table, n):
    scope = {"halves": lambda s: [s >> k for k in range(int(s).bit_length())]}
    exec(MODEL.format(body="\n".join(writer.python)), scope)
    results = {}
    for group in range(GROUPS):
        t = [0] * ITEMS
        living = {me: scope["item"](me, group, t, table.tolist(), n) for me in range(ITEMS)}
        while living:
            for me, item in list(living.items()):
                try:
                    next(item)
                except StopIteration as end:
                    results[group, me] = end.value
                    del living[me]
    return [results[key] for key in sorted(results)]


def check(seed, build, *, checks=True):
    writer = Writer(seed)
    writer.leave(), writer.block()
    text = KERNEL.format(items=ITEMS, body="\n".join(writer.c))
    kernel = build(text, checks=checks)["k"]
    numbers = np.random.default_rng(seed).integers(0, 100, 101, np.uint32)
    for table, n in [
        (numbers, 2),
        *[(numbers[:90], 3)] * checks,
        (numbers, 1),
    ]:
        out = np.zeros(ITEMS * GROUPS, np.uint32)
        sizes = {"global_size": (ITEMS * GROUPS,), "local_size": (ITEMS,)}
        try:
            expected = modelled(writer, table, n)
        except IndexError:
            with pytest.raises(gpuopt.RunError, match="of length 90"):
                kernel(out, table, n, **sizes)
        else:
            kernel(out, table, n, **sizes)
            assert out.tolist() == expected, text


def on(device):
    return partial(gpuopt.compile, language="opencl", device=device)


@pytest.mark.thorough
@pytest.mark.seeds(SEEDS)
def test_items_that_leave_are_not_waited_for(device, seed):
    check(seed, on(device), checks=seed % 3 > 0)


@pytest.mark.thorough
@pytest.mark.seeds(SEEDS[::2])
def test_the_cpu_agrees(seed):
    check(seed, on("cpu"))


@pytest.mark.seeds(SEEDS[::2])
def test_the_kernel_for_cuda_is_interpreted(interpreted_kernels, seed):
    check(seed, lambda text, checks: interpreted_kernels(text, "k", "lower-to-cuda"))
