"""Kernels that pass small arrays around, and store them as rows, agree with the interpreter."""

import random

import pytest

import gpuopt

TEMPLATE = """
func turn([Int] x, [Int] y, Int64 n) {{ if n <= 0 {{ x }} else {{ turn(y, x, n - 1) }} }}
gpu func kernel(mutable [[Int]] rows, [[Int]] outer) {{
    let Int t = toInt(gpu.threadID), mutable a = [t, 1], mutable b = [2, t, 3], mutable c = [4] {{
        {body}
        {result}
    }}
}}
func run(-> String) {{
    let mutable [[Int]] rows = list(0, 6, func (Int64 i) {{ list(1, i % 4, toInt) }}), old = rows {{
        toString(gpu(6).kernel(rows, [[7], [8, 9]])) ++ toString(gpu(7).kernel(rows, [[5], [6]]))
            ++ toString(rows) ++ toString(old)
    }}
}}
"""


def number(r):
    x = r.choice("abc")
    return r.choice(["t", str(r.randrange(9)), f"first({x})", f"last({x})", f"toInt(length({x}))"])


def array(r):
    x, y = r.sample("abc", 2)
    return r.choice(
        [
            x,
            f"[{', '.join(number(r) for _ in range(r.randint(1, 4)))}]",
            f"(if odd({number(r)}) {{ {x} }} else {{ {y} }})",
            f"(if length({x}) > 1 {{ tail({x}) }} else {{ {x} }})",
            f"turn({x}, {y}, {number(r)} % 4)",
        ]
    )


def block(r, depth):
    return "\n".join(statement(r, depth) for _ in range(r.randint(2, 3)))


def statement(r, depth):
    x, y = r.sample("abc", 2)
    match r.randrange(7 if depth else 5):
        case 0:
            return f"{x} = {array(r)}"
        case 1:
            return f"let held = {x} {{ {x} = {y}  {y} = held }}"
        case 2:
            return f"set({x}, t % length({x}), {number(r)} + {number(r)} + 1)"
        case 3:
            return f"set(rows, t, {array(r)})"
        case 4:
            return "set(rows, t, get(outer, t % 2))"
        case 5:
            return f"if odd({number(r)}) {{ {block(r, depth - 1)} }} else {{ {block(r, 0)} }}"
    return f"for(1, {number(r)} % 4, func (Int64 i) {{ {block(r, depth - 1)} }})"


def run(text, device):
    return gpuopt.compile(text, "fugl", device=device, entry="run")()


@pytest.mark.compiled
@pytest.mark.seeds(range(1), thorough=range(3))
def test_compiled_kernels_agree_with_the_interpreter(device, seed):
    r = random.Random(f"{device} {seed}")
    body = "\n".join([block(r, 2), block(r, 2)])
    text = TEMPLATE.format(body=body, result=r.choice("abc"))
    assert run(text, device) == run(text, "interp"), text
