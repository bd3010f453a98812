"""C's functions and raw addresses, on the host.

Each function is declared under a symbol of ours, once for each type, and the loader is told its
real name. So it clashes with nothing, and LLVM does not take it for the library function it knows.
"""

from collections.abc import Sequence

from xdsl.dialects import llvm
from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute, SSAValue

from gpuopt.dialects import ffi, llvmx
from gpuopt.dialects.types import i1, i8, i32
from gpuopt.passes.llvm.emitter import ACQUIRE, PTR
from gpuopt.passes.llvm.lowering import Function, Rules
from gpuopt.passes.llvm.runtime_calls import call_or_fault

_CALL_AT = 24
"""As in `gpuopt.h`."""
_SILENT = {
    name
    for names in (
        "malloc calloc realloc free memcpy memmove memset memcmp strlen strcmp strncmp strchr",
        "abs labs atoi atol atof strtol strtod snprintf sscanf toupper tolower",
        "rand rand_r srand random drand48 clock time clock_gettime gettimeofday",
    )
    for name in names.split()
}
"""These print nothing, so output may wait in its buffer while they run."""


def _call(f: Function, op: ffi.CallOp) -> Sequence[SSAValue]:
    op.resolve()
    if op.library is not None or op.function.data not in _SILENT:
        _keep_output_in_order(f, op)
    arguments, result = f.operands(op), next(iter(f.types(op)), None)
    named = arguments if op.fixed is None else arguments[: op.fixed.value.data]
    type_ = llvm.LLVMFunctionType([v.type for v in named], result, op.fixed is not None)
    symbol, variadic = _declare(f, op, type_), type_ if type_.is_variadic else None
    call = llvm.CallOp(symbol, *arguments, return_type=result, var_callee_type=variadic)
    return f.put(call).results


def _keep_output_in_order(f: Function, op: ffi.CallOp) -> None:
    is_ready = f.load(f.load(f.address(f.context, i8, _CALL_AT), PTR), i1, 1, ACQUIRE)
    with f.unless(f.intrinsic("expect", i1, is_ready, f.constant(1, i1))) as onward:
        call_or_fault(f, op, "gpuopt_before_c", i32)
        f.jump(onward)


def _declare(f: Function, op: ffi.CallOp, type_: llvm.LLVMFunctionType) -> str:
    lowering = f.lowering
    name = ArrayAttr([op.function] if op.library is None else [op.function, op.library])
    if (name, type_) not in lowering.shared:
        symbol = lowering.shared[name, type_] = lowering.symbol(f"c_{op.function.data}")
        declaration = lowering.declare(symbol, type_)
        declaration.attributes[llvmx.C_FUNCTION], declaration.location = name, f.location
    return lowering.shared[name, type_]


def _address(f: Function, op: ffi.LoadOp | ffi.StoreOp, type_: Attribute) -> SSAValue:
    return f.address(f.value(llvm.IntToPtrOp(f[op.address])), type_, f[op.index])


def _load(f: Function, op: ffi.LoadOp) -> Sequence[SSAValue]:
    (type_,) = f.types(op)
    return [f.load(_address(f, op, type_), type_, alignment=1)]


def _store(f: Function, op: ffi.StoreOp) -> Sequence[SSAValue]:
    f.store(f[op.value], _address(f, op, f[op.value].type), alignment=1)
    return []


FOREIGN: Rules = {
    ffi.CallOp: _call,
    ffi.LoadOp: _load,
    ffi.StoreOp: _store,
    ffi.StringOp: lambda f, op: [f.address_bits(f.bytes(op.content.data.encode() + b"\0"))],
}
