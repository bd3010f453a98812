"""The arrays that a kernel's pointers are given."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gpuopt.runtime import _native
from gpuopt.runtime.aliasing import AnyArray, overlap, same_array
from gpuopt.runtime.arguments import locate
from gpuopt.runtime.conversion import Mismatch, describe, to_numpy
from gpuopt.runtime.device_array import DeviceArray, HostArray, Shape
from gpuopt.runtime.devices import Device
from gpuopt.runtime.filling import Target, writable
from gpuopt.runtime.launches.addresses import Seen
from gpuopt.runtime.launches.layouts import DType, convert_array, dtype_of, holds, sole_scalar
from gpuopt.support.errors import InputError
from gpuopt.support.launches import Layout, Pointer, Row, size_of
from gpuopt.support.signature import Parameter, Scalar

Leaf: TypeAlias = tuple[_native.Memory | HostArray, Shape]

_LISTS = (list, tuple, range, dict)


class Given(NamedTuple):
    """An argument that has been looked at closely."""

    port: Port
    array: AnyArray | None
    """The caller's own memory, if it gave any."""
    leaf: Leaf
    """That memory, or a copy that the kernel can use."""
    conversion: Layout | None
    """What its values were converted to, if they were."""

    def seen(self, value: object) -> Seen:
        return Seen(value if self.array is None else self.array, self.conversion)


class Port:
    """One pointer parameter."""

    def __init__(self, parameter: Parameter, place: int, device: Device, *, is_quick: bool) -> None:
        """Unless it `is_quick`, each argument is examined."""
        pointer = parameter.type
        assert isinstance(pointer, Pointer) and isinstance(pointer.element, Scalar)
        self.name, self.written = parameter.name, parameter.written
        self.place = place
        """Among the call's leaves."""
        self.unit = np.dtype(pointer.element.dtype)
        self._layout, self._device = pointer.target, device
        self._bytes = size_of(pointer.target) if pointer.target else 1
        self._is_padded = isinstance(row := pointer.target, Row) and row.length < row.room
        self._is_quick = is_quick and not self._is_padded
        self._known_dtype: DType | None = None
        self.nothing: Leaf = np.empty(0, self.unit), (0,)

    def is_like(self, other: Port) -> bool:
        """Whether one buffer can serve both. To compiled code, integers have no signedness."""
        a, b = self.unit, other.unit
        return a.itemsize == b.itemsize and (a.kind == "f") == (b.kind == "f")

    def quickly(self, value: Any) -> Leaf | None:
        """The leaf of an array that is like the last that could be used as it lay."""
        memory: _native.Memory | HostArray
        if type(value) is np.ndarray:
            flags, memory = value.flags, value
            fits = flags.carray if self.written else flags.c_contiguous and flags.aligned
        elif type(value) is DeviceArray:
            fits, memory = value._device is self._device, value._memory
        else:
            return None
        if fits and value.dtype is self._known_dtype and not (size := value.nbytes) % self._bytes:
            return memory, (size // self.unit.itemsize,)
        return None

    def examine(self, value: object) -> Given:
        array = writable(value) if self.written else self._readable(value)
        is_callers = not isinstance(value, _LISTS)
        conversion = None
        if self._layout is None or (is_callers and holds(array.dtype, self._layout)):
            usable = self._usable(array)
        elif self.written:
            sole = sole_scalar(self._layout) if array.dtype.names is None else None
            wanted = dtype_of(self._layout) if sole is None else sole
            raise Mismatch(f"it holds {array.dtype}, but the kernel writes {wanted}")
        else:
            conversion = self._layout
            usable = convert_array(array if is_callers else value, conversion)
        self._require_whole_elements(usable)
        memory = usable._memory if isinstance(usable, DeviceArray) else usable
        leaf = memory, (usable.nbytes // self.unit.itemsize,)
        return Given(self, array if is_callers else None, leaf, conversion)

    def _readable(self, value: Any) -> Any:
        array, _ = locate(value)
        if isinstance(array, bytes | bytearray):
            return np.frombuffer(array, np.uint8)
        if isinstance(array, DeviceArray) or (self._layout and isinstance(array, _LISTS)):
            return array
        if not (array := to_numpy(array)).ndim and not isinstance(value, np.ndarray | np.void):
            raise Mismatch(f"expected an array, got {describe(value)}")
        return array

    def _usable(self, array: AnyArray) -> AnyArray:
        if array.dtype.hasobject:
            raise Mismatch("expected an array of numbers, got one of Python objects")
        if isinstance(array, DeviceArray):
            fits = array.device is self._device
        else:
            fits = array.flags.c_contiguous and not array.ctypes.data % self.unit.itemsize
        if not fits:
            return Target(array).read()
        if array.dtype.alignment >= self.unit.itemsize and self._is_quick:
            self._known_dtype = array.dtype
        return array

    def _require_whole_elements(self, array: AnyArray) -> None:
        if self._is_padded and array.dtype.names is None and array.shape[1:][-1:] == (3,):
            raise Mismatch(f"a {self._layout} takes the room of four, so give it four columns")
        if array.nbytes % self._bytes:
            message = f"its {array.nbytes} bytes are no whole number of {self._layout}"
            raise Mismatch(f"{message}, which takes {self._bytes}")


def find_same(arguments: list[Given]) -> dict[Port, Port]:
    """For each pointer that is given what another one writes, the first that writes it."""
    kept: list[Given] = []
    same = {}
    for given in sorted(arguments, key=lambda given: not given.port.written):
        other = next((other for other in kept if _is_same(other, given)), None)
        if other:
            same[given.port] = other.port
        elif given.port.written:
            kept.append(given)
    return same


def set_apart(given: Given, arguments: list[Given]) -> Leaf:
    """The leaf of a pointer. One that only reads part of what another writes is given a copy."""
    if given.port.written or not any(a.port.written and _overlap(a, given) for a in arguments):
        return given.leaf
    memory, shape = given.leaf
    return np.array(memory if isinstance(memory, np.ndarray) else given.array, order="C"), shape


def _overlap(x: Given, y: Given) -> bool:
    a, b = x.array, y.array
    return a is not None and b is not None and a.nbytes > 0 and overlap(a, b)


def _is_same(written: Given, other: Given) -> bool:
    if not _overlap(written, other):
        return False
    assert written.array is not None and other.array is not None
    names = f"arguments '{written.port.name}' and '{other.port.name}'"
    if not same_array(_flat(written.array), _flat(other.array)):
        if not other.port.written:
            return False
        message = f"{names} overlap without being the same array, and both are written"
        raise InputError(f"{message}; give both the whole array, or copy one")
    if not written.port.is_like(other.port):
        message = f"{names} are the same array, which is written, but differ in type"
        raise InputError(f"{message}; cast the pointer in the kernel, or copy one")
    return True


def _flat(array: AnyArray) -> AnyArray:
    """A contiguous array as its bytes, since neither its shape nor its type then matters."""
    if isinstance(array, DeviceArray):
        return DeviceArray(array._memory, (array.nbytes,), np.dtype(np.uint8), array.device)
    return array.reshape(-1).view(np.uint8) if array.flags.c_contiguous else array


def bring_home(given: Given, final: Leaf | None, device: Device) -> None:
    """Leave a written pointer's final bytes in the caller's array, unless they are there."""
    array, (memory, _) = given.array, final or given.leaf
    assert array is not None
    if memory is not (array._memory if isinstance(array, DeviceArray) else array):
        target = Target(array)
        target.store(target.prepare(device, memory, array.shape))
