"""A `while` that becomes a `for` takes the same turns, also where its counter wraps round."""

import operator

import pytest

import gpuopt

RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!=": operator.ne,
}
STEPS = [
    ("<", 1),
    ("<", 3),
    ("<=", 1),
    ("<=", 7),
    (">", -1),
    (">=", -1),
    (">=", -5),
    ("!=", 1),
    ("!=", -1),
]
MOST_TURNS = 600


def limits(type_):
    kind, bits = type_.split()
    least = -(2 ** (int(bits) - 1)) if kind == "int" else 0
    return least, least + 2 ** int(bits) - 1


def wrap(number, type_):
    least, most = limits(type_)
    return (number - least) % (most - least + 1) + least


def model(counter, relation, step, i, bound):
    """The number of turns, a hash of the counter's values, and its last. None if it is too long."""
    seen = 0
    for turns in range(MOST_TURNS):
        if not RELATIONS[relation](i, bound):
            return turns, seen, i
        seen, i = wrap(seen * 31 + i, "int 64"), wrap(i + step, counter)
    return None


def near_the_ends(type_):
    least, most = limits(type_)
    values = (least, least + 1, least + 6, -9, -1, 0, 2, 11, most - 6, most - 1, most)
    return sorted({value for value in values if least <= value <= most})


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("counter", "bound"),
    [
        ("int 8", "int 8"),
        ("uint 8", "int 32"),
        ("int 32", "int 32"),
        ("uint 32", "uint 32"),
        ("int 32", "int 64"),
        ("uint 32", "uint 64"),
        ("int 64", "int 64"),
        ("uint 64", "uint 64"),
    ],
)
def test_every_relation_and_step(counter, bound):
    loops = "".join(
        f"if (which == {number}) while (i {relation} n) "
        f"{{ turns++; seen = seen * 31 + cast(int 64, i); i += {step}; }}\n"
        for number, (relation, step) in enumerate(STEPS)
    )
    program = gpuopt.compile(
        f"""
        struct Run {{ int 32 turns; int 64 seen; {counter} last; }}
        struct Run Count(int 32 which, {counter} i, {bound} n) {{
            int 32 turns; int 64 seen; struct Run run;
            {loops}
            run.turns = turns; run.seen = seen; run.last = i;
            return run;
        }}""",
        "polycute",
        device="cpu",
    )
    assert sum("becomes a for loop" in remark.message for remark in program.remarks) >= 7
    for which, (relation, step) in enumerate(STEPS):
        for first in near_the_ends(counter):
            for last in {*near_the_ends(bound), *near_the_ends(counter)}:
                if (expected := model(counter, relation, step, first, last)) is not None:
                    assert tuple(program(which, first, last)) == expected, (
                        relation,
                        step,
                        first,
                        last,
                    )


def test_a_loop_of_more_turns_than_an_index_counts_is_not_cut_short():
    text = "uint 64 Last(uint 64 i, uint 64 n) { while (i < n) i++; return i; }"
    assert gpuopt.compile(text, "polycute", device="cpu")(0, 2**64 - 1) == 2**64 - 1
