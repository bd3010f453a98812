"""`comm=` in Python."""

import pytest

from gpuopt.runtime import devices
from gpuopt.runtime.drivers import Facts

from .cases import FEWER


def test_results_at_1_2_3_and_5_ranks(on_ranks, device):
    on_ranks(5, "results", device, *FEWER.get(device, ()))


def test_errors_reach_all_ranks_and_output_comes_once(on_ranks, device):
    printed = on_ranks(3, "errors+residents+resident_text+output", device)
    assert printed == ["3", "divided", "[12, -8, 14]", "3"]


def test_what_does_not_depend_on_the_device(on_ranks, monkeypatch):
    monkeypatch.delenv("GPUOPT_THREADS", raising=False)
    on_ranks(2, "cores+functions+stages+pieces+out_of_step+alarm+interrupts")


@pytest.mark.parametrize(
    ("name", "numbers"), [("cuda", [0, 1, 2, 0]), ("auto", [0, 1, 2, 0]), ("cuda:1", [1] * 4)]
)
def test_ranks_take_the_gpus_in_turn(monkeypatch, name, numbers):
    gpus = [devices.Device(f"cuda:{n}", "cuda", Facts("a mock", True), n) for n in range(3)]
    monkeypatch.setattr(devices.cuda, "survey", lambda: (3, None))
    monkeypatch.setattr(devices, "_accelerators", lambda kind: gpus)
    monkeypatch.setattr(devices, "_accelerator", lambda kind, index: gpus[index])
    assert [devices.in_turn(name, rank).index for rank in range(4)] == numbers
