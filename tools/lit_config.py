"""The lit configuration for tests of passes and front ends, ours or a plug-in's.

A suite's `lit.cfg.py` needs two lines:

    from gpuopt.tools.lit_config import configure
    configure(config, __file__)

`// RUN: ROUNDTRIP` then checks that a file's IR, printed and parsed again, matches its CHECK lines,
both by way of the custom syntax and by way of the generic one.
"""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_READ = "gpu-opt --split-input-file"
_ROUNDTRIP = " && ".join(
    f"{_READ} %s{form} | {_READ} | filecheck %s" for form in ("", " --print-op-generic")
)

_INHERITED = ("GPUOPT_", "CUDA_", "OCL_", "POCL_", "PYTHON", "HOME")
"""Prefixes of the environment variables that tests keep. lit drops most."""


def configure(config: Any, config_file: str, suffixes: Iterable[str] = ()) -> None:
    """Set up the suite in the folder of `config_file`, with `suffixes` for further languages."""
    root = Path(config_file).resolve().parent
    config.name = "gpuopt"
    config.test_format = import_module("lit.formats").ShTest()
    config.suffixes = [".mlir", ".cl", ".clop", ".fugl", ".hywar", ".pc", *suffixes]
    config.excludes = ["Inputs"]
    config.test_source_root = config.test_exec_root = str(root)
    config.substitutions.append((r"\bROUNDTRIP\b", _ROUNDTRIP))

    environment = config.environment
    environment.update({k: v for k, v in os.environ.items() if k.startswith(_INHERITED)})
    environment.setdefault("GPUOPT_CACHE_DIR", str(root / "Output" / "cache"))
    environment["PATH"] = search_path()
    if "GPUOPT_VALIDATE_SPIRV" in environment or shutil.which("spirv-dis", path=search_path()):
        config.available_features.add("spirv-tools")


def search_path() -> str:
    """A PATH with this Python's commands and the `ptxas` of NVIDIA's wheel in front."""
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable)]
    if nvidia := find_spec("nvidia"):
        folders += [f"{root}/cu13/bin" for root in nvidia.submodule_search_locations or ()]
    return os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)])
