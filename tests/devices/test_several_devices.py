"""Which devices a name stands for, and kernels on two of them."""

import os
import sys
from pathlib import Path

import pytest

from gpuopt.runtime import devices
from gpuopt.runtime.drivers import Facts


@pytest.mark.thorough
def test_independent_kernels_use_both_devices(command):
    settings = {
        "POCL_DEVICES": "pthread pthread",
        "PYTHONPATH": os.fspath(Path(__file__).parents[1]),
    }
    done = command(sys.executable, "-m", "devices.spreading", env=os.environ | settings)
    assert done.stdout == "ok\n"


def test_only_a_name_without_a_number_has_peers(monkeypatch):
    families = ["gpu", "other gpu", "gpu", "cpu", None, None]
    known = [
        devices.Device(f"opencl:{n}", "opencl", Facts("", family=family), n)
        for n, family in enumerate(families)
    ]
    monkeypatch.setattr(devices, "_accelerators", lambda kind: known)
    for name in ("opencl", "auto", None):
        assert devices.peers_of(known[0], name) == [known[2]]
    assert devices.peers_of(known[0], "opencl:0") == devices.peers_of(known[4], "opencl") == []
    monkeypatch.setenv("GPUOPT_DEVICE", "opencl:0")
    assert devices.peers_of(known[0], None) == []
