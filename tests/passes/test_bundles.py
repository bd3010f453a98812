"""Accesses to neighbouring elements are made together only where nothing can tell."""

import numpy as np
from xdsl.parser import Parser

import gpuopt
from gpuopt import registry
from gpuopt.passes.analysis.bundles import bundles_in
from gpuopt.passes.cpu import gains


def test_no_load_is_bundled_past_a_store_that_waits_for_its_neighbour():
    """The store to field 2 is made with that to field 1, after field 3 has been loaded."""
    text = """func.func @f(%w: memref<?xi32>, %i: index, %x: i32) {
      %one = arith.constant 1 : index
      %i1 = arith.addi %i, %one : index
      %i2 = arith.addi %i1, %one : index
      %i3 = arith.addi %i2, %one : index
      memref.store %x, %w[%i2] : memref<?xi32>
      %third = memref.load %w[%i3] : memref<?xi32>
      memref.store %third, %w[%i1] : memref<?xi32>
      %second = memref.load %w[%i2] : memref<?xi32>
      func.return
    }"""
    module = Parser(registry.new_context(), text).parse_module()
    bundles = bundles_in(module.ops.first.body.block, lambda memory, position: 4)
    assert [(b.stores, [*b.offsets.values()]) for b in bundles] == [(True, [2, 1])]


def test_an_item_reads_what_it_has_just_stored(monkeypatch):
    monkeypatch.setattr(gains, "_LEAST_GAIN", 0)
    text = """kernel void k(global int *w) {
        long i = 4 * get_global_id(0);
        w[i + 2] = i;
        w[i + 1] = w[i + 3];
        int x = w[i + 2];
        while (x > 9) x /= 3;
        w[i] = x;
    }"""
    w = np.full((64, 4), -1, np.int32)
    gpuopt.compile(text, "opencl", device="cpu")["k"](w, global_size=(64,), local_size=(32,))
    thirds = [next(i // 3**n for n in range(9) if i // 3**n <= 9) for i in range(0, 256, 4)]
    assert w[:, 0].tolist() == thirds
