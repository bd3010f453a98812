"""Compiles the CUB peers in the background, and keeps the library under build/."""

import hashlib
import os
import shutil
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from machine import Unavailable

SOURCE = Path(__file__).resolve().with_name("cub_peers.cu")
FOLDER = SOURCE.parents[1] / "build" / "benchmarks"


def start_build(arch: str) -> Future[Path]:
    """`arch`, such as "sm_90", is spelt out so that a machine with no GPU can build for another."""
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if not nvcc:
        raise Unavailable("it needs nvcc on the PATH, to compile CUB")
    return ThreadPoolExecutor(1).submit(_build, nvcc, arch)


def _build(nvcc: str, arch: str) -> Path:
    flags = ["-O3", f"-arch={arch}", "-shared", "-Xcompiler=-fPIC"]
    version = subprocess.check_output([nvcc, "--version"])
    key = hashlib.sha256(SOURCE.read_bytes() + version + " ".join(flags).encode()).hexdigest()
    library = FOLDER / f"cub-{key[:16]}.so"
    if not library.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}.so")
        subprocess.run([nvcc, *flags, SOURCE, "-o", unfinished], check=True)
        unfinished.replace(library)
    return library
