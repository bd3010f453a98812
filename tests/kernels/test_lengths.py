"""Every parallel op runs nothing for a length below 1, and starts however many points it has."""

import pytest

import gpuopt

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

LEAST, MOST = -(2**63), 2**63 - 1
EMPTY = (0, -1, -3, -500_000, LEAST, LEAST + 1, 3 - 2**62)


@pytest.fixture(
    params=[
        "cpu",
        "interp",
        pytest.param("opencl", marks=pytest.mark.thorough),
        pytest.param("cuda", marks=pytest.mark.cuda),
    ]
)
def device(request):
    return request.param


PRELUDE = """%zero = arith.constant 0 : T
%c4 = arith.constant 4 : index
%spare = place.alloc %length : !place.buffer<T>
%out = place.acquire write %spare : !place.buffer<T> -> memref<?xT>
"""
LOAD = "%x = memref.load %xs[%i] : memref<?xT>\n"
NEGATE = f"{LOAD}%y = arith.subi %zero, %x : T\nmemref.store %y, %xs[%i] : memref<?xT>\n"
TERM = f"{{\n^bb0(%i: index):\n{LOAD}par.yield %x : T\n}}"
ADD = "combine {\n^bb0(%l: T, %r: T):\n%lr = arith.addi %l, %r : T\npar.yield %lr : T\n}\n"
NO_SUM = '%none = arith.cmpi eq, %sum, %zero : T\ncheck.that %none, "it has terms"\n'
NO_COUNT = '%none = arith.cmpi eq, %count, %c0 : index\ncheck.that %none, "it counts"\n'
IN_MATRIX = "%top = arith.muli %row, %n : index\n%i = arith.addi %top, %column : index\n"
IN_GROUP = "%first = arith.muli %group, %c4 : index\n%column = arith.addi %first, %item : index\n"
RUNS = '%late = arith.cmpi sgt, %column, %c4 : index\ncheck.that %late, "it runs"\n'


def loop(length, counter, body):
    return f"par.for {length} {{\n^bb0({counter}: index):\n{body}\npar.yield\n}}\n"


def wavefront(waves, body, marks=""):
    counters = "%row: index, %column: index"
    return f"par.wavefront {waves} %m, %n {marks} {{\n^bb0({counters}):\n{body}par.yield\n}}"


def groups(body):
    counters = "%group: index, %row: index, %item: index, %only: index"
    return f"par.groups(%n, %m) of(%c4, %c1) {{\n^bb0({counters}):\n{IN_GROUP}{body}par.yield\n}}"


LONE = {
    "for": loop("%m", "%i", NEGATE),
    "heavy for": loop("%m", "%row", loop("%row", "%column", IN_MATRIX + NEGATE)),
    "reduce": f"%sum = par.reduce commutative %m neutral(%zero : T) -> T {TERM} {ADD}{NO_SUM}",
    "ordered reduce": f"%sum = par.reduce %m neutral(%zero : T) -> T {TERM} {ADD}{NO_SUM}",
    "scan": f"""%count = par.scan %m neutral(%zero : T) fields [0] into(%out : memref<?xT>)
        {TERM} {ADD}{NO_COUNT}""",
    "compact": f"""%count = par.compact %m into(%out : memref<?xT>) {{
        ^bb0(%i: index):
        {LOAD}%keep = arith.cmpi ne, %x, %zero : T
        par.yield_if %keep, %x : T
    }} {NO_COUNT}""",
    "histogram": """par.histogram %m bins %length into(%xs : memref<?xT>) {
        ^bb0(%i: index):
        par.yield %c1 : index
    }""",
    "group_reduce": f"""par.groups(%c1) of(%c4) {{
        ^bb0(%group: index, %item: index):
        %sum = par.group_reduce %m start(%zero : T) -> T {{
            ^bb0(%column: index):
            {RUNS}par.yield %zero : T
        }} combine {{
            ^bb0(%l: T, %r: T):
            par.yield %r : T
        }}
        par.yield
    }}""",
}
RECTANGLES = {
    "nest": lambda body: loop("%m", "%row", loop("%n", "%column", body)),
    "antidiagonal": lambda body: wavefront("antidiagonal", body),
    "horizontal": lambda body: wavefront("horizontal", body),
    "untiled": lambda body: wavefront("antidiagonal", body, "attributes {par.untiled}"),
    "groups": groups,
    "groups that wait": lambda body: groups(f"par.barrier\n{body}"),
}


@pytest.mark.parametrize("name", LONE)
def test_a_length_below_one_runs_nothing(in_place, name):
    program = in_place(PRELUDE + LONE[name])
    for length in EMPTY:
        assert program([7] * 6, length, 1).tolist() == [7] * 6, length


@pytest.mark.thorough
@pytest.mark.parametrize("name", LONE)
@pytest.mark.parametrize("device", ["lower-to-cuda"])
def test_nor_does_it_in_the_kernel_for_cuda(in_place, name):
    program = in_place(PRELUDE + LONE[name])
    for length in -1, LEAST:
        assert program([7] * 6, length, 1).tolist() == [7] * 6, length


@pytest.mark.parametrize("name", RECTANGLES)
def test_a_side_below_one_empties_a_rectangle(in_place, name):
    program = in_place(PRELUDE + RECTANGLES[name](IN_MATRIX + NEGATE))
    for length in EMPTY:
        for sides in (length, 3), (3, length), (length, -3), (length, length):
            assert program([7] * 6, *sides).tolist() == [7] * 6, sides


@pytest.mark.compiled
@pytest.mark.parametrize("name", ["nest", "untiled", "groups", "groups that wait"])
def test_more_points_than_an_index_counts_are_not_taken_for_none(in_place, device, name):
    """The first of them fault, unless a device refuses the launch."""
    # A device would be sent all the waves before the host heard of the fault.
    program = in_place(PRELUDE + RECTANGLES[name](RUNS), on="cpu" if name == "untiled" else device)
    for sides in (2**32, 2**32), (2, 2**62), (MOST, 2):
        with pytest.raises(gpuopt.RunError, match=r"it runs|work-groups"):
            program([7] * 6, *sides)
