"""Numbers print in the shortest form that reads back, laid out as Python lays out a float."""

import numpy as np
import pytest

TYPES = {"Double": np.float64, "Float": np.float32}


def samples(dtype, count):
    """Bit patterns, short decimals, and the powers of two and of ten with their neighbours."""
    random, info = np.random.default_rng(0), np.finfo(dtype)
    twos = np.ldexp(dtype(1), np.arange(info.minexp - info.nmant, info.maxexp))
    tens = [f"1e{n}" for n in range(int(np.log10(twos[0])), int(np.log10(info.max)) + 1)]
    powers = np.concatenate([twos, np.array(tens, float).astype(dtype)])
    edges = np.concatenate([powers, np.nextafter(powers, dtype(0)), np.nextafter(powers, np.inf)])
    return np.concatenate(
        [
            np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, info.max, -info.tiny], dtype),
            random.permutation(edges)[:count],
            np.frombuffer(random.bytes(count * info.bits // 8), dtype),
            (random.integers(10**6, size=count) / 10.0 ** random.integers(12, size=count)).astype(
                dtype
            ),
        ]
    )


def shortest(x):
    """Nine digits or fewer survive a Python float, whose `repr` then lays them out."""
    return repr(float(np.format_float_scientific(x) if x.dtype == np.float32 else x))


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize(("device", "count"), [("cpu", 20_000), ("interp", 100)])
def test_floats(build, printed, name, count):
    xs = samples(TYPES[name], count)
    show = build(f"func show([{name}] xs -> Void) {{ map(xs, print) }}")
    assert printed(show, xs) == list(map(shortest, xs))


@pytest.mark.thorough
@pytest.mark.compiled
def test_to_string_in_a_kernel(build):
    program = build("""
        gpu func spell([A] xs) {
            let String s = toString(get(xs, gpu.threadID)) {
                list(0, 23, func (Int64 i) { if i < length(s) { get(s, i) } else { ' ' } })
            }
        }
        func all([A] xs) { gpu(length(xs)).spell(xs) }
        func run([Double] a, [Float] b, [Int64] c) { all(a) ++ all(b) ++ all(c) }
    """)
    doubles, floats = (samples(dtype, 500) for dtype in TYPES.values())
    integers = [
        0,
        2**63 - 1,
        -(2**63),
        *(s * (10**n - d) for n in range(19) for s in (1, -1) for d in (0, 1)),
    ]
    expected = [*map(shortest, doubles), *map(shortest, floats), *map(str, integers)]
    assert [text.rstrip() for text in program(doubles, floats, integers)] == expected
    assert any("offloaded" in r.message for r in program.remarks) or program.device.kind == "cpu"
