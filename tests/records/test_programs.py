"""Whole programs, on every device and in the interpreter after every pass."""

import pytest
from xdsl.dialects.builtin import UnitAttr

from gpuopt.dialects import ffi, place
from gpuopt.dialects.types import f32, f64, i1, i8, i16, i32, i64, index

from .building import compiled, stages, text_of

pytestmark = pytest.mark.usefixtures("nothing_outlives_a_test")

PROGRAMS = {}


def expect(reference):
    def register(build):
        PROGRAMS[build.__name__] = build, reference

    return register


def make_list(b, n, owned=False):
    def push(i, rest):
        node = b.new(1, 16, *([[], [8]] if owned else [[8]]))
        b.put("value", node, 0, i.to(i64))
        b.put("next", node, 1, rest)
        return [node]

    return b.accumulate(n, [b.null()], push)[0]


def total(b, head):
    def step(node, so_far):
        return [b.follow("next", node, 1), so_far + b.get("value", node, 0)]

    return b.while_exists([head, b.constant(0, i64)], step)[1]


@expect(lambda n: sum(range(n)))
def list_sum(b, n):
    return [total(b, make_list(b, n))]


@expect(lambda n: (sum(range(n)), 0))
def list_reversal(b, n):
    def step(node, done):
        rest = b.follow("next", node, 1)
        b.put("next", node, 1, done)
        return [rest, node]

    head = b.while_exists([make_list(b, n), b.null()], step)[1]
    return [total(b, head), b.get("value", head, 0)]


@expect(lambda n: (sum(range(n)), sum(range(n)) - (n - 2) + 100))
def deep_copy(b, n):
    head = make_list(b, n, owned=True)
    copy = b.duplicate(head, "value", "next")
    b.put("value", b.follow("next", copy, 1), 0, 100)
    return [total(b, head), total(b, copy)]


@expect(lambda n: (7, 100))
def shared_handles_stay_shared(b, n):
    holder = b.new(1, 16, shared=[0], owned=[8])
    for position, kind in enumerate(("shared", "owned")):
        cell = b.new(n, 8)
        b.put("cell", cell, 0, 7)
        b.put(kind, holder, position, cell)
    copy = b.duplicate(holder, "shared", "owned", "cell")
    b.put("cell", b.follow("shared", copy, 0), 0, 100)
    b.put("cell", b.follow("owned", copy, 1), 0, 100)
    fields = [b.follow("owned", holder, 1), b.follow("shared", holder, 0)]
    return [b.get("cell", cell, 0) for cell in fields]


@expect(lambda n: (n - 2, 100))
def last_copy_spares_what_is_shared(b, n):
    head = make_list(b, n, owned=True)
    second = b.follow("next", head, 1)
    moved = b.follow("next", b.duplicate(head, "value", "next", last=True), 1)
    b.put("value", moved, 0, 100)
    return [b.get("value", second, 0), b.get("value", moved, 0)]


@expect(lambda n: n - 2)
def a_handle_outlives_its_field(b, n):
    head = make_list(b, n)
    second = b.follow("next", head, 1)
    b.put("next", head, 1, make_list(b, 1))
    return [b.get("value", second, 0) + total(b, make_list(b, 1))]


@expect(lambda n: (False, True, False, True, False, False, False, sum(range(n))))
def freeing(b, n):
    node = b.new(1, 16, [8], freeable=True)
    b.put("next", node, 1, make_list(b, n))
    rest = b.follow("next", node, 1)
    kinds = (place.IsFreedOp, place.FreeOp, place.FreeOp, place.IsFreedOp)
    answers = [b.ask(kind, node) for kind in kinds]
    refused = [b.ask(place.FreeOp, buffer) for buffer in (rest, b.null())]
    return [*answers, *refused, b.exists(b.follow("next", node, 1)), total(b, rest)]


@expect(lambda n: (n, 12 * n, 0, 5, 0, 0, 0, False))
def counts_and_speculation(b, n):
    def peek(buffer, position, type_):
        value = b.get("x", buffer, position, type_)
        value.ssa.owner.speculative = UnitAttr()
        return value

    records, null = b.new(n, 12), b.null()
    b.put("x", records, 3 * n - 1, 5, i32)
    counts = [b.ask(place.CountOp, records), b.ask(place.CountOp, records, bytes=True)]
    loads = [peek(records, at, i32) for at in (3 * n - 1, 3 * n, -1)] + [peek(null, 0, i32)]
    return [*counts, b.ask(place.CountOp, null), *loads, b.exists(peek(null, 0, place.records))]


@expect(lambda n: (sum(1.5 * i + (i % 3 == 0) + (i - 200) for i in range(n)), n - 201))
def kernels_see_one_buffer_at_several_types(b, n):
    """A record is `{f32 x; i16 k; bool odd; handle}`."""
    records = b.new(n, 16, [8])
    b.put("link", records, 1, make_list(b, 2))
    with b.parallel_for(n) as i:
        b.put("x", records, 4 * i, i.to(f32) * 1.5)
        b.put("k", records, 8 * i + 2, (i - 200).to(i16))
        b.put("flag", records, 16 * i + 6, (i % 3).eq(0))
    b.put("link", records, 1, b.null())
    sums = b.new(n, 8)
    with b.parallel_for(n) as i:
        x = b.get("x", records, 4 * i, f32) + b.get("k", records, 8 * i + 2, i16).to(f32)
        b.put("sum", sums, i, x.to(f64) + b.get("flag", records, 16 * i + 6, i1).to(i32).to(f64))
    (result,) = b.accumulate(n, [b.constant(0, f64)], lambda i, s: [s + b.get("sum", sums, i, f64)])
    return [result, b.get("k", records, 8 * n - 6, i16)]


@expect(lambda n: 2 * (n - 1) + 1)
def kernels_see_two_handles_to_one_buffer(b, n):
    holder, vector = b.new(1, 8, [0]), b.new(n, 8)
    b.put("vector", holder, 0, vector)
    alias = b.select(n > 0, b.follow("vector", holder, 0), b.new(n, 8))
    with b.parallel_for(n) as i:
        b.put("x", vector, i, i.to(i64))
        b.put("x", vector, i, b.get("x", alias, i) * 2)
        b.put("x", alias, i, b.get("x", vector, i) + 1)
    return [b.get("x", vector, n - 1)]


@expect(lambda n: sum(5 * (i % 3 == 0) + 7 for i in range(n)))
def kernels_copy_small_records(b, n):
    pattern, results = b.new(3, 8), b.new(n, 4)
    b.put("x", pattern, 0, 5, i32)
    with b.parallel_for(n) as i:
        own = b.duplicate(pattern, "x", "flag")
        b.put("flag", own, 8 * (i % 3) + 4, 1, i1)
        second = b.duplicate(own, "x", "flag")
        b.put("x", own, 2 * (i % 3), 100, i32)
        bonus = b.select(b.get("flag", second, 8 * (i % 3) + 4, i1), b.constant(7, i32), 0)
        b.put("result", results, i, b.get("x", second, 2 * (i % 3), i32) + bonus)
    return b.accumulate(
        n, [b.constant(0, i32)], lambda i, s: [s + b.get("result", results, i, i32)]
    )


@expect(lambda n: 3 * (1 + 10))
def kernels_and_the_host_take_turns(b, n):
    vector = b.new(n, 8)
    with b.for_(0, 3):
        with b.parallel_for(n) as i:
            b.put("x", vector, i, b.get("x", vector, i) + 1)
        vector_copy = b.duplicate(vector, "x")
        b.put("x", vector, 0, b.get("x", vector_copy, 0) + 10)
    return [b.get("x", vector, 0)]


@expect(lambda n: (3 * ord("a") + 3, 3))
def raw_stores_reach_kernels(b, n):
    text, sums = b.new(n + 4, 1), b.new(n, 8)
    address = b.ask(place.PinOp, text)
    with b.for_(0, 3) as turn:
        b.insert(ffi.StoreOp(address.ssa, b.index(0).ssa, (turn + ord("a")).to(i8).ssa))
        with b.parallel_for(n) as i:
            b.put("sum", sums, i, b.get("sum", sums, i) + b.get("byte", text, i, i8).to(i64))
    b.c("strcpy", [address, b.c_string("abc")], index)
    (length,) = b.c("strlen", [address], i64)
    b.insert(place.KeepOp(text.ssa))
    return [b.get("sum", sums, 0), length]


@pytest.mark.parametrize("name", PROGRAMS)
def test_on_a_device(name, device):
    build, reference = PROGRAMS[name]
    program = compiled(text_of(build), device)
    for n in (2, 33, 300):
        assert program(n) == reference(n)


@pytest.mark.thorough
@pytest.mark.parametrize("name", PROGRAMS)
def test_after_every_pass(name):
    build, reference = PROGRAMS[name]
    for text, author in stages(text_of(build)).items():
        assert compiled(text, "interp")(5) == reference(5), author


@pytest.mark.thorough
@pytest.mark.parametrize("name", [name for name in PROGRAMS if "kernels" in name])
def test_in_the_kernels_for_cuda(name):
    build, reference = PROGRAMS[name]
    forms = stages(text_of(build), "lower-to-cuda")
    (kernels,) = (text for text, author in forms.items() if author == "par-to-kernels")
    assert "gpu.launch_func" in kernels
    assert compiled(kernels, "interp")(70) == reference(70)
    assert ".entry" in compiled(text_of(build), "cpu").emit("ptx")


@pytest.mark.parametrize("name", ["list_sum", "deep_copy"])
def test_a_long_list_needs_no_stack(name):
    build, reference = PROGRAMS[name]
    assert compiled(text_of(build), "cpu")(2_000_000) == reference(2_000_000)


def test_a_cycle_is_swept_when_the_call_ends(cycles):
    def build(b, n):
        node = b.new(n, 8, [0])
        b.put("next", node, 0, node)

    compiled(text_of(build), "cpu")(100_000)
    cycles.append(1)
