from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import (
    FunctionType,
    MemRefType,
    ModuleOp,
    NoneAttr,
    StridedLayoutAttr,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
)
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import ALL_DIALECTS
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import f32, f64, i1, i8, i16, i32, i64, index
from gpuopt.passes.rewriting import error
from gpuopt.passes.upstream.origin import GUEST_DIALECTS, types_in
from gpuopt.passes.upstream.stage import ImportPass, given

TOKEN = "gpu.async.token"
_SCALARS = (i1, i8, i16, i32, i64, index, f32, f64)
_DIALECTS = (
    *("func", "arith", "math", "index", "scf", "cf", "affine"),
    *("linalg", "memref", "tensor", "bufferization", "gpu"),
    *ALL_DIALECTS,
)
_ARRAYS = (MemRefType, TensorType, UnrankedMemRefType, UnrankedTensorType)
_SINGLE_OPS = ("vector.print", "ub.poison")
_ON_NUMBERS = ("vector.print", "gpu.printf", "gpu.shuffle", "gpu.all_reduce")


@dataclass(frozen=True)
class RefuseUnsupported(ImportPass):
    """Stop at the first op of a dialect that cannot be imported, or with such a type.

    An op that the later passes leave is refused by the last of them.

        %h = arith.truncf %x : f32 to f16

    gives

        error: 'arith.truncf' has the type f16, which is not supported
    """

    name = "refuse-unsupported"

    def convert(self, module: ModuleOp) -> None:
        for op in nested_ops(module):
            if op.dialect_name() not in _DIALECTS and op.name not in _SINGLE_OPS:
                raise unsupported(op)
            takes_array = any(isinstance(type_, _ARRAYS) for type_ in op.operand_types)
            if takes_array and (op.dialect_name() in GUEST_DIALECTS or op.name in _ON_NUMBERS):
                raise error(op, f"in upstream MLIR, '{op.name}' can take only numbers")
            for type_ in _types_of(op):
                if not _is_supported(type_):
                    raise error(op, f"'{op.name}' has the type {type_}, which is not supported")


def unsupported(op: Operation) -> Exception:
    name = given(op, "op_name__").data if op.name == "builtin.unregistered" else op.name
    return error(op, f"the op '{name}' is not supported")


def _types_of(op: Operation) -> Iterator[Attribute]:
    """A declaration matters only if it is called, and then the call has its types."""
    yield from types_in(op)
    if isinstance(type_ := given(op, "function_type"), FunctionType) and op.regions[0].blocks:
        yield from type_.outputs


def _is_supported(type_: Attribute) -> bool:
    match type_:
        case MemRefType():
            layout = type_.layout
            is_strided = isinstance(layout, (NoneAttr, StridedLayoutAttr))
            return is_strided and type_.element_type in _SCALARS
        case TensorType():
            return type_.encoding == NoneAttr() and type_.element_type in _SCALARS
        case UnrankedMemRefType() | UnrankedTensorType():
            return type_.element_type in _SCALARS
    return type_ in _SCALARS or type_.name == TOKEN
