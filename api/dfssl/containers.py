"""Kernels outside a program. A wrong name, or an error in the file, is reported at once."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from gpuopt.dfssl.recipes import Recipe, misuse, stands_for
from gpuopt.dfssl.sources import caller, quoting
from gpuopt.outlines import outline
from gpuopt.preprocessing import Defines, Folders, definitions, folders
from gpuopt.request import Request
from gpuopt.support.errors import CompileError
from gpuopt.support.paths import is_path
from gpuopt.support.source import Position
from gpuopt.support.spelling import did_you_mean


@stands_for("KernelContainer")
class KernelContainer(Recipe):
    """A file of OpenCL C. A relative path starts from the Python file that names it."""

    def __init__(
        self, path: str | os.PathLike[str], *, defines: Defines = None, include_dirs: Folders = None
    ) -> None:
        if not is_path(path):
            raise misuse(f"{path!r} is not a path")
        self.path = os.path.join(caller().folder, os.fsdecode(path))
        self._defines = definitions(defines)
        self._folders = tuple(os.path.join(caller().folder, f) for f in folders(include_dirs))
        options = {"defines": self._defines, "include_dirs": self._folders}
        super().__init__("KernelContainer", [self.path], options)
        self.kernel_names()

    def kernel_names(self) -> tuple[str, ...]:
        request = Request(
            self.path, b"", "dfssl's kernels", defines=self._defines, include_dirs=self._folders
        )
        try:
            return outline(request, partial(_kernel_names, request, caller().position))[0]
        except CompileError as error:
            raise quoting(error) from None


def _kernel_names(request: Request, at: Position) -> tuple[str, ...]:
    from gpuopt.frontends.dfssl.containers import read_kernels

    kernels = read_kernels(request.file, request.defines, request.include_dirs, at)
    return tuple(kernel.name for kernel in kernels)


@stands_for("Kernel")
class Kernel(Recipe):
    """Call it with a direction for each parameter. A program can then call the result."""

    def __init__(self, container: KernelContainer, name: str) -> None:
        if not isinstance(container, KernelContainer):
            raise misuse(f"a Kernel comes from a KernelContainer, not from {container!r}")
        if name not in (known := container.kernel_names()):
            hint = did_you_mean(str(name), known)
            raise misuse(f"there is no kernel '{name}' in {container.path}{hint}")
        super().__init__("Kernel", [container, name])

    def __call__(self, *directions: Recipe) -> Directed:
        return Directed(self, directions)


class Directed(Recipe):
    """A kernel that has its directions."""

    def using(self, range: Recipe) -> Directed:
        return Directed(Recipe("getattr", [self, "using"]), [range])

    with_default_range = using

    def __call__(self, *arguments: Any) -> None:
        raise misuse("a kernel can only be launched in a program")
