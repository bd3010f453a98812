"""Calls the functions of cub_peers.cu on PyTorch's tensors."""

import ctypes
from pathlib import Path

import torch

from timing import Invalid


class _Call(ctypes.Structure):
    _fields_ = (
        ("temp", ctypes.c_void_p),
        ("temp_bytes", ctypes.c_size_t),
        ("input", ctypes.c_void_p),
        ("output", ctypes.c_void_p),
        ("scalar", ctypes.c_void_p),
        ("host_scalar", ctypes.c_void_p),
        ("count", ctypes.c_int),
    )


class Cub:
    def __init__(self, path: Path) -> None:
        self.library = ctypes.CDLL(str(path))
        self.library.describe_error.restype = ctypes.c_char_p
        number = self.library.cub_version()
        self.version = f"{number // 100000}.{number // 100 % 1000}.{number % 100}"


class Algorithm:
    """One of CUB's, with all its memory allocated. A call returns 16 bytes for any scalars."""

    def __init__(
        self, cub: Cub, name: str, xs: torch.Tensor, out: torch.Tensor | None = None
    ) -> None:
        self._name = f"{name}_{str(xs.dtype).removeprefix('torch.')}"
        self._function = getattr(cub.library, self._name)
        self._describe_error = cub.library.describe_error

        scalar = torch.full((16,), 255, dtype=torch.uint8, device=xs.device)
        self._host_scalar = scalar.cpu().pin_memory()
        call = _Call(
            input=xs.data_ptr(),
            output=None if out is None else out.data_ptr(),
            scalar=scalar.data_ptr(),
            host_scalar=self._host_scalar.data_ptr(),
            count=len(xs),
        )
        self._call = ctypes.byref(call)
        self()
        temp = torch.empty(max(call.temp_bytes, 1), dtype=torch.uint8, device=xs.device)
        call.temp = temp.data_ptr()
        self._keep_alive = xs, out, scalar, temp

    def __call__(self) -> torch.Tensor:
        if status := self._function(self._call):
            raise Invalid(f"CUB's {self._name} failed: {self._describe_error(status).decode()}")
        return self._host_scalar
