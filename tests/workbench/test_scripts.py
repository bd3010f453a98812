"""`gpu-run script.py`."""

import json
import subprocess

import pytest

SCRIPT = """
import sys
import numpy as np
from gpuopt import clop
from neighbour import START

if __name__ == "__main__":
    xs = np.full(2, START, np.int32)
    clop.run("NDRange(i : 0 .. 2) { xs[i] *= 777; }")
    print(xs, sys.argv[1:])
    sys.exit(len(sys.argv) - 1)
"""


@pytest.mark.thorough
def test_the_options_reach_the_programs_of_a_script(command, faulty, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/s.py").write_text(SCRIPT)
    (tmp_path / "folder/neighbour.py").write_text("START = 1")
    run = "gpu-run", "folder/s.py"
    done = command(
        *run, "--device", "opencl", "--profile-json", "p.json", "--", "-x", "y", status=2
    )
    assert done.stdout == "[777 777] ['-x', 'y']\n"
    assert json.loads((tmp_path / "p.json").read_text())["launches"] == 1
    spoilt = "--load", faulty, "--after", "fuse=replace{old=777 new=5}"
    assert command(*run, *spoilt).stdout == "[5 5] []\n"
    assert "pass 'replace' changes" in command(*run, *spoilt, "--check-passes", status=1).stderr


def test_an_exception_of_a_script_has_its_own_traceback(tmp_path):
    (tmp_path / "s.py").write_text("open('none')")
    done = subprocess.run(["gpu-run", "s.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith('Traceback (most recent call last):\n  File "s.py", line 1')


def test_what_cannot_apply_to_a_script_is_refused(command):
    assert "-o is not for a Python" in command("gpu-run", "s.py", "-o", "a.npy", status=2).stderr
    assert "cannot read 's.py'" in command("gpu-run", "s.py", status=1).stderr
