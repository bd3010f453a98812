"""IR that a version printed still opens, and means the same. These files are never written again.

Each version's folder has one program in several languages: from the front end, and once placed.
"""

from importlib.metadata import version
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest

import gpuopt

XS = [3, -4, 2, 7, 6, 1, -2, 8]
EXPECTED = sum(accumulate((x * x for x in XS if x % 2 == 0), max))
FILES = sorted(Path(__file__).parent.glob("*/*.mlir"))


@pytest.mark.parametrize("device", ["interp", "cpu"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_gives_the_same_result(path, device):
    program = gpuopt.load(path, device=device)
    if path.stem.startswith("opencl"):
        program(XS, total := np.zeros(1, np.int32), global_size=8, local_size=8)
        assert total[0] == EXPECTED
    else:
        assert program(XS) == EXPECTED


def test_this_version_has_a_folder():
    assert version("gpuopt").rpartition(".")[0] in {path.parent.name for path in FILES}
