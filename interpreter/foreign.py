"""`ffi`, through ctypes."""

import ctypes
import mmap
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Attribute, Operation, SSAValue

from gpuopt.dialects import ffi, place
from gpuopt.dialects.types import is_float
from gpuopt.interpreter.buffers import View
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import Facts, meaning
from gpuopt.interpreter.numbers import dtype_of, from_numpy, scalar
from gpuopt.runtime.output import flush_output
from gpuopt.support.c_functions import c_function


@cache
def _c_type(type_: Attribute) -> Any:
    return np.ctypeslib.as_ctypes_type(dtype_of(type_))


class _Target(NamedTuple):
    """What a load or a store touches."""

    c_type: Any
    to_scalar: Callable[[Any], Any]

    @staticmethod
    def of(op: ffi.LoadOp | ffi.StoreOp) -> "_Target":
        type_ = (op.result if isinstance(op, ffi.LoadOp) else op.value).type
        return _Target(_c_type(type_), dtype_of(type_).type if is_float(type_) else int)

    def at(self, op: Operation, address: int, position: int) -> Any:
        address += position * ctypes.sizeof(self.c_type)
        if address < mmap.PAGESIZE:
            raise undefined(op, f"touches the address {address}")
        return self.c_type.from_address(address)


class _Memory:
    """Copies for C of the memory that it is given. Views of one buffer share a copy."""

    def __init__(self, op: Operation):
        self._op = op
        self._copies: dict[int, tuple[View, Any, Any]] = {}

    def argument(self, operand: SSAValue, value: Any) -> Any:
        if not isinstance(value, View):
            return _c_type(operand.type)(value)
        if value.buffer:
            value.buffer.alive(self._op)
        dtype, key = dtype_of(place.element_of(operand)), id(value.elements)
        if key not in self._copies:
            old = np.array(value.elements[0 : len(value.elements)], dtype)
            self._copies[key] = value, old, old.copy()
        view, old, new = self._copies[key]
        self._copies[key] = value if value.writable else view, old, new
        return ctypes.c_void_p(new.ctypes.data + value.offset * dtype.itemsize)

    def copy_back(self) -> None:
        for view, old, new in self._copies.values():
            changed = np.flatnonzero(old.view(f"u{old.itemsize}") != new.view(f"u{old.itemsize}"))
            if len(changed) and not view.writable:
                raise undefined(self._op, "writes to a buffer that was acquired only for reading")
            for position, value in zip(changed.tolist(), from_numpy(new[changed]), strict=True):
                view.elements[position : position + 1] = [value]


@register_impls
class Foreign(InterpreterFunctions):
    def __init__(self) -> None:
        self._strings: dict[str, Any] = {}
        self._targets = Facts(_Target.of)

    @meaning(ffi.CallOp)
    def call(self, machine: Machine, op: ffi.CallOp, args: PythonValues) -> PythonValues:
        machine.run.report_fault()
        function, memory = op.resolve(), _Memory(op)
        arguments = list(map(memory.argument, op.arguments, args))
        types = list(map(type, arguments))
        function.argtypes = types[: op.fixed.value.data] if op.fixed is not None else types
        function.restype = _c_type(op.result.type) if op.result else None
        flush_output()
        result = function(*arguments)
        c_function("fflush")(None)
        memory.copy_back()
        return tuple(scalar(result, type_) for type_ in op.result_types)

    @meaning(ffi.LoadOp)
    def load(self, machine: Machine, op: ffi.LoadOp, args: PythonValues) -> PythonValues:
        target = self._targets.of(op)
        return (target.to_scalar(target.at(op, *args).value),)

    @meaning(ffi.StoreOp)
    def store(self, machine: Machine, op: ffi.StoreOp, args: PythonValues) -> PythonValues:
        self._targets.of(op).at(op, args[0], args[1]).value = args[2]
        return ()

    @meaning(ffi.StringOp)
    def string(self, machine: Machine, op: ffi.StringOp, args: PythonValues) -> PythonValues:
        if (content := op.content.data) not in self._strings:
            self._strings[content] = ctypes.create_string_buffer(content.encode())
        return (ctypes.addressof(self._strings[content]),)
