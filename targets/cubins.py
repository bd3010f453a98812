"""Assembling PTX for one architecture, with NVIDIA's `ptxas`."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from gpuopt.support.errors import CompileError


def find_ptxas() -> str:
    """In NVIDIA's wheel, in a CUDA toolkit or on the path."""
    found = None
    with suppress(ImportError):
        from cuda.pathfinder import find_nvidia_binary_utility

        found = find_nvidia_binary_utility("ptxas")
    if found := found or shutil.which("ptxas"):
        return str(found)
    raise CompileError(
        "a cubin needs ptxas: put a CUDA toolkit on the path, or install nvidia-cuda-nvcc"
    )


def assemble(ptx: bytes, arch: str) -> bytes:
    with TemporaryDirectory(prefix="gpuopt-") as folder:
        Path(folder, "kernels.ptx").write_bytes(ptx)
        command = [find_ptxas(), f"--gpu-name={arch}", "kernels.ptx", "-o", "kernels.cubin"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise CompileError(
                f"ptxas cannot assemble the kernels for {arch}:\n{done.stderr.strip()}"
            )
        return Path(folder, "kernels.cubin").read_bytes()
