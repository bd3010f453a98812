"""`ffi`, through ctypes."""

import ctypes
import mmap
from functools import cache
from typing import Any

import numpy as np
from xdsl.interpreter import InterpreterFunctions, PythonValues, register_impls
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import ffi
from gpuopt.interpreter.faults import undefined
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.meanings import meaning
from gpuopt.interpreter.numbers import dtype_of, scalar
from gpuopt.runtime.output import flush_output
from gpuopt.support.c_functions import c_function


@cache
def _c_type(type_: Attribute) -> Any:
    return np.ctypeslib.as_ctypes_type(dtype_of(type_))


def _at(op: Operation, address: int, position: int, type_: Attribute) -> Any:
    address += position * dtype_of(type_).itemsize
    if address < mmap.PAGESIZE:
        raise undefined(op, f"touches the address {address}")
    return _c_type(type_).from_address(address)


@register_impls
class Foreign(InterpreterFunctions):
    def __init__(self) -> None:
        self._strings: dict[str, Any] = {}

    @meaning(ffi.CallOp)
    def call(self, machine: Machine, op: ffi.CallOp, args: PythonValues) -> PythonValues:
        if machine.run.fault:
            raise machine.run.fault
        function, types = op.resolve(), list(map(_c_type, op.operand_types))
        function.argtypes = types[: op.fixed.value.data] if op.fixed is not None else types
        function.restype = _c_type(op.result.type) if op.result else None
        flush_output()
        result = function(*(c_type(x) for c_type, x in zip(types, args, strict=True)))
        c_function("fflush")(None)
        return tuple(scalar(result, type_) for type_ in op.result_types)

    @meaning(ffi.LoadOp)
    def load(self, machine: Machine, op: ffi.LoadOp, args: PythonValues) -> PythonValues:
        return (scalar(_at(op, args[0], args[1], op.result.type).value, op.result.type),)

    @meaning(ffi.StoreOp)
    def store(self, machine: Machine, op: ffi.StoreOp, args: PythonValues) -> PythonValues:
        _at(op, args[0], args[1], op.value.type).value = args[2]
        return ()

    @meaning(ffi.StringOp)
    def string(self, machine: Machine, op: ffi.StringOp, args: PythonValues) -> PythonValues:
        if (content := op.content.data) not in self._strings:
            self._strings[content] = ctypes.create_string_buffer(content.encode())
        return (ctypes.addressof(self._strings[content]),)
