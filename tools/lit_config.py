"""The lit configuration for tests of passes and front ends, ours or a plug-in's.

A suite's `lit.cfg.py` needs two lines:

    from gpuopt.tools.lit_config import configure
    configure(config, __file__)

`// RUN: ROUNDTRIP` then checks that a file's IR, printed and parsed again, matches its CHECK lines,
both by way of the custom syntax and by way of the generic one.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from gpuopt import cache
from gpuopt.support import plugins
from gpuopt.support.errors import Error

_READ = "gpu-opt --split-input-file"
_ROUNDTRIP = " && ".join(
    f"{_READ} %s{form} | {_READ} | filecheck %s" for form in ("", " --print-op-generic")
)

_SUFFIXES = (".mlir", ".cl", ".clop", ".fugl", ".hywar", ".pc")

_INHERITED = ("GPUOPT_", "CUDA_", "OCL_", "POCL_", "PYTHON", "HOME", "XDG_CACHE_HOME")
"""Prefixes of the environment variables that tests keep. lit drops most."""

_TOOLS = {
    "ptxas": "ptxas",
    "spirv-tools": "spirv-dis",
    "mlir-opt-19": "mlir-opt-19",
    "mlir-cpu-runner-19": "mlir-cpu-runner-19",
}
"""Each feature, and the program whose presence it stands for."""


def configure(
    config: Any, config_file: str, suffixes: Iterable[str] = (), name: str | None = None
) -> None:
    """Set up the suite in the folder of `config_file`.

    Its tests are the files in any installed language, and those with one of `suffixes`. Its name
    is that of the project around it, unless `name` is given.
    """
    root = Path(config_file).resolve().parent
    config.name = name or _project_name(root)
    config.test_format = import_module("lit.formats").ShTest()
    config.suffixes = [*_SUFFIXES, *_plugin_suffixes(), *suffixes]
    config.excludes = ["Inputs", "__pycache__", "lit.cfg.py", "lit.local.cfg.py", "conftest.py"]
    config.test_source_root = str(root)
    config.test_exec_root = config.test_exec_root or _output_folder(root)
    config.substitutions += [
        (r"\bROUNDTRIP\b", _ROUNDTRIP),
        (r"(?<![\w/.-])FileCheck(?![\w/.-])", "filecheck"),
        (r"%python\b", shlex.quote(sys.executable)),
    ]

    environment = config.environment
    environment.update({k: v for k, v in os.environ.items() if k.startswith(_INHERITED)})
    environment.setdefault("GPUOPT_CACHE_DIR", os.path.join(config.test_exec_root, "cache"))
    environment["PATH"] = search_path()
    config.available_features.update(_tools(environment), _devices(environment))


def search_path() -> str:
    """A PATH with this Python's commands and the `ptxas` of NVIDIA's wheel in front."""
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable)]
    if nvidia := find_spec("nvidia"):
        folders += [f"{root}/cu13/bin" for root in nvidia.submodule_search_locations or ()]
    return os.pathsep.join([*folders, os.environ.get("PATH", os.defpath)])


def _project_name(root: Path) -> str:
    for folder in (root, *root.parents):
        with suppress(OSError, ValueError, KeyError):
            return str(tomllib.loads((folder / "pyproject.toml").read_text())["project"]["name"])
    return root.name


def _output_folder(root: Path) -> str:
    """Where `%t` and lit's own records go: out of the source tree, and apart for each suite."""
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:12]
    folder = os.path.abspath(os.path.join(cache.directory(), "lit", digest))
    os.makedirs(folder, exist_ok=True)
    return folder


def _plugin_suffixes() -> Iterator[str]:
    if not plugins.declared():
        return  # Importing xDSL takes longer than most tests.
    from gpuopt.adoption import extensions_of
    from gpuopt.frontends import ALL_FRONTENDS
    from gpuopt.registry import multiverse

    for name, factory in multiverse().all_frontends.items():
        if name in ALL_FRONTENDS:
            continue
        yield f".{name}"
        try:
            yield from (f".{extension}" for extension in extensions_of(factory()))
        except Error as error:
            plugins.warn(error.message)


def _tools(environment: dict[str, str]) -> set[str]:
    """Where CI demands a tool, a test that needs it must fail without it, not be left out."""
    if "GPUOPT_REQUIRE_TOOLS" in environment:
        return set(_TOOLS)
    found = {name for name, tool in _TOOLS.items() if shutil.which(tool, path=search_path())}
    return found | ({"spirv-tools"} if "GPUOPT_VALIDATE_SPIRV" in environment else set())


def _devices(environment: dict[str, str]) -> set[str]:
    """Another process looks, since lit forks, and drivers do not survive that."""
    listing = subprocess.check_output(["gpu-run", "--list-devices"], env=environment, text=True)
    return set(re.findall(r"^[a-z]+", listing, re.MULTILINE))
