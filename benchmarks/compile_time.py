"""The suite for the time to compile: every example from an empty cache, and long programs.

Each figure comes from a process of its own, which has imported all of the compiler beforehand.
As a script, this file is that process.
"""

import importlib
import io
import os
import pkgutil
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import gpuopt
from gpuopt import loading
from gpuopt.runtime.devices import list_devices, open_device
from long_programs import GENERATORS
from machine import THREADS, describe_processor
from report import Row, Table, Verdict
from timing import Timing

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
EACH, LONG = "Compiling the examples", "Compiling long programs"
_SUFFIXES = ".hywar", ".fugl", ".pc", ".cl", ".mlir", ".py"
_LONG_STEM = "long"
_MOST_SECONDS, _MOST_GROWTH = 2.0, 12.0


def run_examples(only: str, log2_size: int | None) -> Iterator[Table]:
    devices = ["cpu", *{d.kind for d in list_devices()} & {"cuda"}]
    files = [p for p in sorted(EXAMPLES.iterdir()) if p.suffix in _SUFFIXES and only in p.name]
    setting = "; ".join([describe_processor(), *(open_device(n).description for n in devices[1:])])
    with ThreadPoolExecutor(max(THREADS // 2, 1)) as pool:
        rows = list(pool.map(lambda path: _example(path, devices), files))
    yield Table(EACH, setting, rows)


def run_long(only: str, log2_size: int | None) -> Iterator[Table]:
    languages = [suffix for suffix in GENERATORS if only in suffix]
    with ThreadPoolExecutor(max(THREADS // 2, 1)) as pool, tempfile.TemporaryDirectory() as folder:
        rows = list(pool.map(lambda suffix: _long(suffix, Path(folder)), languages))
    yield Table(LONG, describe_processor(), rows)


def _example(path: Path, devices: list[str]) -> Row:
    def judge(seconds: list[float]) -> Verdict:
        return Verdict(max(seconds), max(seconds) < _MOST_SECONDS, "")

    return _row(path.name, {device: (path, device) for device in devices}, judge)


def _long(suffix: str, folder: Path) -> Row:
    def judge(seconds: list[float]) -> Verdict:
        growth = seconds[1] / seconds[0]
        return Verdict(growth, growth <= _MOST_GROWTH, f"{growth:.1f}x")

    runs = {}
    for lines in (1000, 10_000):
        (path := folder / f"{_LONG_STEM}{lines}{suffix}").write_text(GENERATORS[suffix](lines))
        runs[f"{lines:,} lines"] = path, "cpu"
    return _row(suffix, runs, judge)


def _row(name: str, runs: dict[str, tuple[Path, str]], judge: Callable[..., Verdict]) -> Row:
    print(f"  {name}", file=sys.stderr, flush=True)
    seconds = []
    for path, device in runs.values():
        with tempfile.TemporaryDirectory() as cache:
            cold = {"GPUOPT_CACHE_DIR": cache, "GPUOPT_DEVICE": device, "CUDA_CACHE_DISABLE": "1"}
            command = [sys.executable, __file__, path]
            done = subprocess.run(command, env=os.environ | cold, capture_output=True, text=True)
        if done.returncode:
            return Row(name, {}, [], done.stderr)
        seconds.append(float(done.stdout.split()[-1]))
    timings = {label: Timing(s, s, 1, None) for label, s in zip(runs, seconds, strict=True)}
    return Row(name, timings, [judge(seconds)])


def _slowest_entry(path: Path) -> float:
    """From the text of one entry point to its code, loaded on the device."""
    for module in pkgutil.walk_packages(gpuopt.__path__, "gpuopt."):
        if not module.name.startswith(("gpuopt.tools", "gpuopt.runtime.ranks")):
            importlib.import_module(module.name)
    _ = open_device(None).handle
    times, load = [], loading._load

    def timed(*arguments: object) -> object:
        start = time.perf_counter()
        loaded = load(*arguments)
        times.append(time.perf_counter() - start)
        return loaded

    loading._load = timed
    entry = "run" if path.stem.startswith(_LONG_STEM) and path.suffix != ".hywar" else None
    if path.suffix == ".py":
        sys.argv = [str(path)]
        with redirect_stdout(io.StringIO()):
            runpy.run_path(str(path), run_name="__main__")
    elif (loaded := gpuopt.load(path, entry=entry)) and path.suffix == ".cl":
        for name in loaded:
            _ = loaded[name].remarks  # Which takes compiling it.
    return max(times)


if __name__ == "__main__":
    print(_slowest_entry(Path(sys.argv[1])))
