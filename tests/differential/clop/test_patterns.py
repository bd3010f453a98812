"""However a pattern is tiled, it gives what running one wave at a time gives."""

import numpy as np
import pytest

from gpuopt import clop

from . import generate


@pytest.mark.compiled
@pytest.mark.seeds(range(1), thorough=range(6))
def test_a_generated_wavefront(device, seed):
    fragment = generate(seed)
    print(fragment.text)
    for variables, expected in fragment.cases:
        clop.run(fragment.text, variables, device=device, checks=seed % 4 > 0)
        for name, value in expected.items():
            np.testing.assert_array_equal(variables[name], value, name)
