"""Programs of the kinds that the generators have shown to be compiled wrongly."""

import pytest
from xdsl.parser import Parser

import gpuopt
from gpuopt import registry
from gpuopt.passes.analysis.bundles import bundles_in

from . import opencl, polycute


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


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("language", "generator", "seed"),
    [("opencl", opencl, 606), ("polycute", polycute, 641)],
    ids=["a load hoisted past a delayed store", "a copy after a field was let go"],
)
def test_a_seed_that_failed(language, generator, seed):
    program = generator.generate(seed)
    program.check(gpuopt.compile(program.text, language, device="cpu"))
