"""Compile and run programs from Python.

    program = gpuopt.compile("let xs :: [Int] in plow (+) xs", language="hywar")
    program([1, 2, 3])

Every layer lives under this package, so importing it imports none of them: each name below is
loaded when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from gpuopt import import_time as import_time

if TYPE_CHECKING:
    from gpuopt.plugin_files import load_plugin
    from gpuopt.program import Program, compile, load
    from gpuopt.runtime.arrays import DeviceArray, empty, to_device, zeros
    from gpuopt.runtime.profiling import Profile, profile
    from gpuopt.support.errors import (
        CompileError,
        DeviceError,
        Error,
        InputError,
        InternalError,
        RunError,
    )
    from gpuopt.support.insertions import after, before

__all__ = [
    "CompileError",
    "DeviceArray",
    "DeviceError",
    "Error",
    "InputError",
    "InternalError",
    "Profile",
    "Program",
    "RunError",
    "after",
    "before",
    "compile",
    "empty",
    "load",
    "load_plugin",
    "profile",
    "to_device",
    "zeros",
]

_HOMES = {
    "plugin_files": ("load_plugin",),
    "program": ("Program", "compile", "load"),
    "runtime.arrays": ("DeviceArray", "empty", "to_device", "zeros"),
    "runtime.profiling": ("Profile", "profile"),
    "support.errors": (
        "CompileError",
        "DeviceError",
        "Error",
        "InputError",
        "InternalError",
        "RunError",
    ),
    "support.insertions": ("after", "before"),
}

if not TYPE_CHECKING:  # A type checker would take every misspelt name for an attribute.

    def __getattr__(name: str) -> object:
        if name in ("clop", "dfssl"):
            return import_module(f"{__name__}.{name}")
        for module, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
