"""Long literals of rows are compiled as data, which must not change what they hold."""

import pytest

WORDS = ["é" * (n % 3) + str(n) * (n % 4) for n in range(500)]
RAGGED = [[list(range(n % 3))] * (n % 4) for n in range(20)]
SQUARE = [[n, -n, 2 * n] for n in range(16)]


def listed(items):
    return f"[{', '.join(items)}]"


@pytest.mark.parametrize("device", ["cpu", "interp"])
def test_on_the_host(build, printed):
    entries = listed(
        f'Entry("{word}", (n = {n}, marks = {[0.5] * (n % 2)}))'
        for n, word in enumerate(WORDS[:20])
    )
    program = build(f"""
        type Entry {{ String word, (Int n, [Double] marks) more }}
        func main() {{
            print({listed(f'"{word}"' for word in WORDS)})
            print({RAGGED})
            print({entries})
            print({listed(['"é"', "['a', 'b']", "[]"] * 6)})
            let [[Entry]] none = {[[]] * 16} {{ print(none) }}
        }}""")
    assert printed(program) == [
        listed(WORDS),
        str(RAGGED),
        listed(f"Entry({word}, ({n}, {[0.5] * (n % 2)}))" for n, word in enumerate(WORDS[:20])),
        listed(["é", "ab", ""] * 6),
        str([[]] * 16),
    ]
    assert program.ir().count("fa.string") < 50


def test_in_a_kernel(build, device):
    program = build(f"""
        gpu func pick([Int] at) {{ get(get({SQUARE}, get(at, gpu.threadID)), gpu.threadID) }}
        func f([Int] at) {{ gpu(3).pick(at) }}""")
    assert program([15, 3, 7]).tolist() == [SQUARE[15][0], SQUARE[3][1], SQUARE[7][2]]
    assert not any("CPU" in remark.message for remark in program.remarks)


@pytest.mark.parametrize("device", ["interp"])
def test_a_float_is_rounded_once(build):
    above_a_tie = "1.00000005960464477539062500001"
    below_infinity = f"{2**128 - 2**103 - 1}.0"
    program = build(f"func f() {{ {listed([f'[{above_a_tie}, {below_infinity}]'] * 16)} }}")
    assert program().tolist() == [[1 + 2**-23, 2**128 - 2**104]] * 16
