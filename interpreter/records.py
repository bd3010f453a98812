"""Buffers of records. Their scalars are real bytes, so that C can be given their address."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects.builtin import NoneType
from xdsl.ir import Attribute, Operation

from gpuopt.dialects.place import HANDLE_BYTES, Access, LayoutAttr, Space
from gpuopt.interpreter.buffers import Buffer, View
from gpuopt.interpreter.faults import require_room, undefined
from gpuopt.interpreter.numbers import dtype_of, from_numpy


@dataclass(eq=False, kw_only=True)
class RecordBuffer(Buffer):
    """Its `elements` are the handles, record by record, with None for null."""

    layout: LayoutAttr
    data: np.ndarray[Any, Any]
    read_only: bool = False
    freeable: bool = False
    freed: bool = False
    pinned: bool = False
    _typed: dict[np.dtype[Any], _Scalars] = field(default_factory=dict)

    @staticmethod
    def new(op: Operation, layout: LayoutAttr, count: int) -> RecordBuffer:
        require_room(op, count, layout.size.data)
        data = np.zeros(count * layout.size.data, np.uint8)
        handles = [None] * (count * len(layout.handles))
        return RecordBuffer(NoneType(), handles, layout=layout, data=data)

    @staticmethod
    def of(array: np.ndarray[Any, Any]) -> RecordBuffer:
        """An argument of the call."""
        return RecordBuffer(
            NoneType(),
            [],
            valid={Space.HOST},
            layout=LayoutAttr.of(array.itemsize),
            data=array.flatten().view(np.uint8),
            read_only=not array.flags.writeable,
        )

    @property
    def address(self) -> int:
        return self.data.ctypes.data

    @property
    def length(self) -> int:
        return len(self.data) // self.layout.size.data

    def fields(
        self, op: Operation, dtype: np.dtype[Any], space: Space | None, access: Access
    ) -> View:
        """What is read-only may be acquired for writing, as long as it is not written."""
        writes = access is not Access.READ and not self.read_only
        if self.alive(op).valid != {space}:
            self.acquire(op, space, Access.READWRITE if writes else Access.READ)
        if (scalars := self._typed.get(dtype)) is None:
            scalars = self._typed[dtype] = _Scalars(self.data, dtype)
        kind = _ViewAmongHandles if self.elements else View
        return kind(scalars, 0, self, space, writes)

    @cached_property
    def handles(self) -> list[int]:
        return self.layout.handles

    def slot(self, op: Operation, position: int) -> int:
        """Which of the `elements` is the handle at this position."""
        record, offset = divmod(position * HANDLE_BYTES, self.alive(op).layout.size.data)
        handles = self.handles
        if not 0 <= record < self.length or offset not in handles:
            raise undefined(op, f"finds no handle at byte {position * HANDLE_BYTES}")
        return record * len(handles) + handles.index(offset)

    def owned_slots(self) -> list[int]:
        each, shared = len(self.layout.handles), len(self.layout.shared)
        return [slot for slot in range(len(self.elements)) if slot % each >= shared]

    def is_private(self) -> bool:
        """Whether nothing could tell it from a copy, once references are counted."""
        return self.references == 1 and not (self.read_only or self.pinned or self.freeable)

    def shallow_copy(self) -> RecordBuffer:
        handles, valid = list(self.elements), set(self.valid)
        return RecordBuffer(
            NoneType(), handles, valid=valid, layout=self.layout, data=self.data.copy()
        )


class _Scalars:
    """Bytes, which look like a list of the interpreter's scalars of one type."""

    def __init__(self, data: np.ndarray[Any, Any], dtype: np.dtype[Any]):
        self.array = data[: len(data) - len(data) % dtype.itemsize].view(dtype)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, position: int | slice) -> Any:
        if isinstance(position, slice):
            return from_numpy(self.array[position])
        number = self.array[position]
        return number if self.array.dtype.kind == "f" else int(number)

    def __setitem__(self, positions: slice, numbers: list[Any]) -> None:
        self.array[positions] = numbers


class _ViewAmongHandles(View):
    def _checked(self, op: Operation, position: int, count: int) -> int:
        start = super()._checked(op, position, count)
        assert isinstance(self.buffer, RecordBuffer) and isinstance(self.elements, _Scalars)
        size, width = self.buffer.layout.size.data, self.elements.array.itemsize
        for byte in range(start * width, (start + count) * width, width):
            if byte % size // HANDLE_BYTES * HANDLE_BYTES in self.buffer.handles:
                raise undefined(op, f"takes the handle at byte {byte} for a scalar")
        return start


def fields_of(
    op: Operation,
    buffer: RecordBuffer | None,
    type_: Attribute,
    space: Space | None,
    access: Access,
) -> View:
    return View([]) if buffer is None else buffer.fields(op, dtype_of(type_), space, access)


def contents(op: Operation, buffer: Buffer | None, type_: Attribute) -> View:
    """The elements or fields of any buffer, wherever they are up to date."""
    if buffer is None or isinstance(buffer, RecordBuffer):
        return fields_of(op, buffer, type_, None, Access.READ)
    return View(buffer.alive(op).elements)
