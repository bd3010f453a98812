"""What a command makes of a call that has ended."""

import pytest

from gpuopt.support.signature import Array, Parameter, Scalar, Signature
from gpuopt.tools.delivery import Delivery, delivery_of


@pytest.mark.parametrize("file", ["fill.mlir", "FILL.MLIR"])
def test_a_function_of_mlir_shows_what_it_writes(file):
    fill = Signature("fill", (Parameter("xs", Array(Scalar("int32")), written=True),), None)
    assert delivery_of(fill, file, None, is_named=False) is Delivery.WRITTEN
