"""All the code that goes into one stand-alone build."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from gpuopt.support.executable import CFunction, Executable
from gpuopt.support.launches import Variant
from gpuopt.support.signature import Signature
from gpuopt.support.source import Position
from gpuopt.targets.standalone.imports import imports_among


class Form(Enum):
    """Of the kernels: `gpuopt_form`."""

    HOST_ONLY = auto()
    CUBIN = auto()
    PTX = auto()
    SPIRV = auto()
    OPENCL_C = auto()


class Version(NamedTuple):
    """An entry point's code, for some machines: `gpuopt_version`."""

    executable: Executable
    level: int
    form: Form
    arch: int = 0
    is_optional: bool = False
    doubles: bool = False
    atomics64: bool = False
    variant: Variant | None = None


class Function(NamedTuple):
    signature: Signature
    versions: tuple[Version, ...]
    """The best first."""


class Bundle(NamedTuple):
    file: str
    device: str
    processor: str
    functions: tuple[Function, ...]
    excerpts: Mapping[Position, str]
    """What an error at each site quotes."""

    def executables(self) -> dict[str, Executable]:
        """One for each object of host code, by its symbol."""
        return {v.executable.symbol: v.executable for f in self.functions for v in f.versions}

    def imports(self) -> dict[str, CFunction]:
        return imports_among(f for each in self.executables().values() for f in each.c_functions)
