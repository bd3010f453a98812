"""A launch that is built in place, as another language's host code would build it."""

import numpy as np
import pytest
from xdsl.dialects.builtin import FunctionType, ModuleOp

import gpuopt
from gpuopt.dialects import entries, fa, fn, place
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.types import i32, index
from gpuopt.frontends.opencl.checker import check
from gpuopt.frontends.opencl.lowering import Buffer, Grid, launch, usage
from gpuopt.frontends.opencl.parser import parse


def kernel_of(source):
    return check(parse(source, "k.cl", (), ())).kernels[-1]


def test_usage_follows_pointers_and_not_qualifiers():
    kernel = kernel_of("""
    void put(global int *to, int x) { *to = x; }
    kernel void k(global int *read, global int *written, global int *idle, global int *either,
                  global int *or, global const int *cast, global int *counter) {
        put(written + 1, *read + (idle != 0));
        for (global int *p = either; *p; p = or) ++*p;
        put((global int *)cast, atomic_inc(counter));
        if (0) *idle = 1;
    }""")
    found = ["r" * u.is_read + "w" * u.is_written for u in usage(kernel)]
    assert found == ["r", "w", "", "rw", "rw", "w", "rw"]


def test_two_parameters_may_be_parts_of_one_buffer(device):
    kernel = kernel_of("""kernel void k(global const int *from, global int *to, int factor) {
        int i = get_global_id(0);
        to[i] = from[i] * factor;
        to[i] += from[i + 2];
    }""")
    b = Builder.for_module(module := ModuleOp([]))
    slots = [("xs", place.BufferType(i32)), ("n", index), ("items", index)]
    with b.function("main", slots) as (xs, n, items):
        arguments = [Buffer(xs, n - 1, 1), Buffer(xs, 2, 3), [b.constant(10, i32)]]
        launch(b, kernel, arguments, Grid([1], [items]))
        b.return_(xs, b.index(0), n)
    outside = FunctionType.from_lists([fn.WrittenType(fa.ArrayType(i32)), index], [])
    signature = entries.signature_attribute(b.previous, ["xs", "items"], outside)
    b.previous.attributes[entries.SIGNATURE] = signature
    program = gpuopt.compile(str(module), language="mlir", device=device)
    program(xs := np.arange(8, dtype=np.int32), 2)
    assert xs.tolist() == [0, 1, 2, 20, 40, 5, 6, 7]
    with pytest.raises(gpuopt.RunError, match="index 2 is out of range for 'to', of length 2"):
        program(xs, 3)
