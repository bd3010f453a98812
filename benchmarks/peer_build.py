"""Compiles the peers that are written in CUDA C++ or C, and keeps the libraries under build/.

As a script it compiles the CUDA ones ahead of time, which needs no GPU.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from machine import Unavailable

SOURCES = Path(__file__).resolve().parent
FOLDER = SOURCES.parent / "build" / "benchmarks"

C_FLAGS = ("-O3", "-march=native", "-fno-math-errno")
"""The last changes no result, but without it a loop that takes a square root is not vectorised."""


def start_cuda_build(name: str, arch: str) -> Future[Path]:
    """`arch`, such as "sm_90", is spelt out so that a machine with no GPU can build for another."""
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if not nvcc:
        raise Unavailable("it needs nvcc on the PATH, to compile its peers")
    flags = ["-O3", f"-arch={arch}", "-shared", "-Xcompiler=-fPIC"]
    return ThreadPoolExecutor(1).submit(_build, nvcc, SOURCES / name, flags, ["--version"])


def build_c(name: str, *options: str) -> Path:
    gcc = shutil.which("gcc")
    if not gcc:
        raise Unavailable("it needs gcc on the PATH, to compile its peers")
    # The macros say what "native" means here, so that another processor's library is never loaded.
    identify = [*C_FLAGS, "-E", "-dM", "-xc", os.devnull]
    return _build(gcc, SOURCES / name, [*C_FLAGS, *options, "-shared", "-fPIC"], identify)


def _build(compiler: str, source: Path, flags: list[str], identify: list[str]) -> Path:
    identity = subprocess.check_output([compiler, *identify])
    key = hashlib.sha256(source.read_bytes() + identity + " ".join(flags).encode()).hexdigest()
    library = FOLDER / f"{source.name}-{key[:16]}.so"
    if not library.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}.so")
        subprocess.run([compiler, source, *flags, "-o", unfinished], check=True)
        unfinished.replace(library)
    return library


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arch", help="such as sm_90")
    arch = parser.parse_args().arch
    try:
        builds = [start_cuda_build(source.name, arch) for source in sorted(SOURCES.glob("*.cu"))]
    except Unavailable as reason:
        parser.error(str(reason))
    for build in builds:
        print(build.result())


if __name__ == "__main__":
    main()
