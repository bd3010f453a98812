"""A nested array through enough changes that its rows move and are packed again, many times."""

from copy import deepcopy

import pytest

import gpuopt

from .programs import Program

STEPS = 400
TEXT = f"""
func main() {{
    let mutable [[[Int64]]] m = [] {{
        for(0, {STEPS - 1}, func (Int64 k) {{
            if k % 7 == 0 {{ push(m, [[k], []]) }}
            let Int64 i = k * 5 % length(m) {{
                push(get(m, i), list(1, k % 4, abs))
                push(get(get(m, i), k % length(get(m, i))), k)
                if k % 3 == 0 {{ set(m, 0, tail(get(m, i))) }}
                if k % 20 == 19 {{ m = tail(m) ++ [get(m, i)] }}
            }}
        }})
        print(m)
    }}
}}"""


def expected():
    m = []
    for k in range(STEPS):
        if k % 7 == 0:
            m.append([[k], []])
        row = m[i := k * 5 % len(m)]
        row.append(list(range(1, k % 4 + 1)))
        row[k % len(row)].append(k)
        if k % 3 == 0:
            m[0] = deepcopy(row[1:])
        if k % 20 == 19:
            m = [*m[1:], deepcopy(m[i])]
    return f"{m}\n"


def test_rows_keep_their_elements(device):
    Program(TEXT, expected(), set()).check(gpuopt.compile(TEXT, "fugl", device=device))


@pytest.mark.thorough
def test_no_row_is_read_from_where_it_was():
    saved = gpuopt.compile(TEXT, "fugl", device="cpu").ir(after="free-buffers")
    Program(TEXT, expected(), set()).check(gpuopt.compile(saved, "mlir", device="interp"))
