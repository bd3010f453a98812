"""What this machine is, and what it has."""

import platform
from importlib.util import find_spec
from pathlib import Path

from gpuopt.runtime._native import thread_count

THREADS = thread_count()
"""As many as gpuopt uses, which respects a container's quota. The peers get the same number."""


class Unavailable(Exception):
    """A suite cannot run here."""


def require(**packages: str) -> None:
    """Each keyword is a module, and its value the package that provides it."""
    if missing := [package for module, package in packages.items() if not find_spec(module)]:
        raise Unavailable(f"it needs `pip install {' '.join(missing)}`")


def describe_processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{models[0] if models else platform.machine()}, {THREADS} thread{'s' * (THREADS > 1)}"
