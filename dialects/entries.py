"""Entry points: the public functions of a module, as callers see them."""

from collections.abc import Iterable, Mapping
from itertools import islice

from xdsl.dialects.builtin import (
    ArrayAttr,
    FunctionType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    NoneType,
    Signedness,
    StringAttr,
    TupleType,
    UnknownLoc,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, Operation
from xdsl.utils.exceptions import VerifyException

from gpuopt.dialects import fa, fn, place, rec
from gpuopt.dialects import launch_types as launch
from gpuopt.dialects.launch_types import number
from gpuopt.dialects.locations import position_of, source_location, to_position
from gpuopt.dialects.types import f32, f64, i1, i8, i16, i32, i64, index
from gpuopt.dialects.verification import require
from gpuopt.support import launches
from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_RANK
from gpuopt.support.signature import (
    Array,
    Char,
    Leaf,
    Parameter,
    Record,
    Scalar,
    Signature,
    Text,
    Tuple,
    Type,
    leaves,
)

SIGNATURE = "fn.signature"
"""The attribute that holds a function's `fn.SignatureAttr`."""
DEFAULT_ENTRY = "fn.default_entry"
"""The attribute of a module that names the entry point to run when none is asked for."""


def unsigned(bits: int) -> IntegerType:
    """In a signature, an integer that callers see as unsigned."""
    return IntegerType(bits, Signedness.UNSIGNED)


def record(name: str, fields: Mapping[str, Attribute]) -> fn.RecordType:
    """In a signature, a tuple whose fields callers see by these names."""
    names = ArrayAttr(map(StringAttr, fields))
    return fn.RecordType(StringAttr(name), names, rec.tuple_type(list(fields.values())))


_DTYPES: dict[Attribute, str] = {
    i1: "bool",
    i8: "int8",
    i16: "int16",
    i32: "int32",
    i64: "int64",
    index: "int64",
    f32: "float32",
    f64: "float64",
}
_ONLY_IN_SIGNATURES: dict[Attribute, Type] = {
    fn.CharType(): Char(),
    fn.TextType(): Text(),
    **{unsigned(bits): Scalar(f"uint{bits}") for bits in (8, 16, 32, 64)},
}


def declared_signature(op: Operation) -> fn.SignatureAttr | None:
    """The signature recorded on a function, or else the one that a public function's type implies.

    It is None if `op` is no entry point, as when it takes or returns a closure.
    """
    if isinstance(recorded := op.attributes.get(SIGNATURE), fn.SignatureAttr):
        return recorded if op.name in ("func.func", "llvm.func") else None
    if not isinstance(op, FuncOp) or op.is_declaration or not is_public(op):
        return None
    names = [arg.name_hint or f"arg{arg.index}" for arg in op.args]
    if len(set(names)) < len(names):
        names = [f"arg{arg.index}" for arg in op.args]
    return signature_attribute(op, names) if _crosses_boundary(op.function_type, False) else None


def signature_attribute(
    function: FuncOp, names: list[str], type_: FunctionType | None = None
) -> fn.SignatureAttr:
    """`type_` is what callers see, where that is not the function's own type."""
    return fn.SignatureAttr(
        function.sym_name,
        ArrayAttr(map(StringAttr, names)),
        type_ or function.function_type,
        source_location(function) or UnknownLoc(),
    )


def is_public(function: FuncOp) -> bool:
    return function.sym_visibility is None or function.sym_visibility.data == "public"


def signatures(module: ModuleOp) -> dict[str, Signature]:
    """The signature of every entry point, by name."""
    declared = filter(None, map(declared_signature, module.ops))
    return {attribute.entry.data: to_signature(attribute) for attribute in declared}


def require_callable(module: ModuleOp, entry: str | None) -> None:
    """It is one public function with a body, whose arrays have no more dimensions than NumPy's."""
    if entry is None:
        return
    op, declared = _function_of(module, entry)
    if isinstance(op, FuncOp) and (op.is_declaration or not is_public(op)):
        flaw = "has no body" if op.is_declaration else "is not public"
        raise CompileError(f"the entry point '{entry}' {flaw}", position_of(op))
    signature = to_signature(declared)
    values = *signature.parameters, *signature.returned()
    if any(leaf.rank > MAX_RANK for value in values for leaf in leaves(value.type)):
        limit = f"more dimensions than the limit of {MAX_RANK}"
        message = f"'{entry}' takes or gives an array with {limit}"
        raise CompileError(message, to_position(declared.at))


def verify_signature(function: FuncOp) -> None:
    """The function's type is what its signature says, at one stage of lowering or another."""
    if (declared := function.attributes.get(SIGNATURE)) is None:
        return
    if not isinstance(declared, fn.SignatureAttr):
        raise VerifyException(f"its '{SIGNATURE}' must be a #{SIGNATURE}")
    if not _crosses_boundary(declared.function, True):
        return  # Only using it is an error.
    signature, type_ = to_signature(declared), function.function_type
    names = {parameter.name for parameter in signature.parameters}
    require(len(names) == len(signature.parameters), "the names of its parameters must differ")
    fits = _holds(type_.inputs, signature.parameters, has_offsets=False)
    require(fits, f"its parameters do not fit its signature, {signature}")
    fits = _holds(type_.outputs, signature.returned(), has_offsets=True)
    require(fits, f"its results do not fit its signature, {signature}")


def _holds(types: Iterable[Attribute], values: Iterable[Parameter], *, has_offsets: bool) -> bool:
    """Whether the types have each leaf of the values: as it is, or as a buffer and its extents."""
    parts = (
        part
        for type_ in types
        for part in (leaves(_external(type_)) if _is_value(type_) else [type_])
    )
    for dtype, rank in (leaf for value in values for leaf in leaves(value.type)):
        part, signless = next(parts, None), dtype.removeprefix("u")
        if isinstance(part, place.BufferType) and rank:
            count = has_offsets + rank
            held = (signless, "int8") if dtype == "bool" else (signless,)
            is_apt = part == place.records or _DTYPES.get(part.element) in held
            if not is_apt or list(islice(parts, count)) != [Leaf("int64", 0)] * count:
                return False
        elif part != Leaf(signless, rank):
            return False
    return next(parts, None) is None


def _is_value(type_: Attribute) -> bool:
    return not isinstance(type_, FunctionType) and _crosses_boundary(type_, False)


def find_default_entry(module: ModuleOp) -> str | None:
    """The entry point that the module names, else `main`, else its only one; None for a library."""
    named = module.attributes.get(DEFAULT_ENTRY)
    if isinstance(named, StringAttr):
        return named.data
    names = list(signatures(module))
    if not names:
        raise CompileError("the program has no 'main', and no other function that can be called")
    return "main" if "main" in names else names[0] if len(names) == 1 else None


def default_entry(module: ModuleOp) -> str:
    if (name := find_default_entry(module)) is None:
        names = ", ".join(signatures(module))
        raise CompileError(f"the module names no entry point; choose one of {names}")
    return name


def default_function(module: ModuleOp) -> tuple[Operation, fn.SignatureAttr]:
    """The function that is the default entry point, whatever its symbol has become."""
    return _function_of(module, default_entry(module))


def _function_of(module: ModuleOp, entry: str) -> tuple[Operation, fn.SignatureAttr]:
    declared = ((op, declared_signature(op)) for op in module.ops)
    found = [(op, each) for op, each in declared if each and each.entry.data == entry]
    if not found:
        message = f"the module's entry point '{entry}' is not defined in it"
        raise CompileError(message, position_of(module))
    if len(found) > 1:
        raise CompileError(f"the entry point '{entry}' is defined twice", position_of(found[1][0]))
    return found[0]


def to_signature(attribute: fn.SignatureAttr) -> Signature:
    if not _crosses_boundary(attribute.function, True):
        raise CompileError(
            f"the entry point '{attribute.entry.data}' has a type no caller can give"
        )
    parameters = tuple(
        Parameter(name.data, _external(type_), isinstance(type_, fn.WrittenType))
        for name, type_ in zip(attribute.names, attribute.function.inputs, strict=True)
    )
    outputs = tuple(map(_external, attribute.function.outputs))
    result = Tuple(outputs) if len(outputs) > 1 else outputs[0] if outputs else None
    return Signature(attribute.entry.data, parameters, result)


def _crosses_boundary(type_: Attribute, in_signature: bool) -> bool:
    parts: tuple[Attribute, ...]
    match type_:
        case FunctionType():
            parts = (*type_.inputs, *type_.outputs)
        case fa.ArrayType():
            parts = (type_.element,)
        case TupleType():
            parts = type_.types.data
        case fn.RecordType() if in_signature:
            parts = (type_.fields,)
        case fn.WrittenType() if in_signature:
            parts = (type_.array,)
        case launch.PointerType() | launch.LocalType() | launch.PackedType() | launch.RangeType():
            return in_signature
        case _:
            return type_ in _DTYPES or (in_signature and type_ in _ONLY_IN_SIGNATURES)
    return all(
        not isinstance(t, FunctionType) and _crosses_boundary(t, in_signature) for t in parts
    )


def _external(type_: Attribute) -> Type:
    match type_:
        case fa.ArrayType():
            return Array(_external(type_.element))
        case TupleType():
            return Tuple(tuple(map(_external, type_.types)))
        case fn.RecordType():
            fields = tuple(map(_external, type_.fields.types))
            return Record(fields, tuple(name.data for name in type_.names), type_.record.data)
        case fn.WrittenType():
            return _external(type_.array)
        case launch.PointerType():
            target = None if type_.target == NoneType() else _layout(type_.target)
            return launches.Pointer(_external(type_.unit), target)
        case launch.LocalType():
            return launches.Local("int64", number(type_.element_bytes))
        case launch.PackedType():
            layout = _layout(type_.layout)
            return launches.Packed(tuple(s for _, s in launches.scalars_of(layout)), layout)
        case launch.RangeType():
            slots = (Scalar("int64"),) * launches.SLOTS
            return launches.Range(
                slots, _numbers(type_.required_size), bool(number(type_.tells_groups))
            )
    return _ONLY_IN_SIGNATURES.get(type_) or Scalar(_DTYPES[type_])


def _layout(type_: Attribute) -> launches.Layout:
    match type_:
        case launch.RowType():
            return launches.Row(_layout(type_.element), number(type_.length), number(type_.room))
        case launch.StructType():
            names = tuple(name.data for name in type_.names)
            fields, offsets = tuple(map(_layout, type_.fields)), _numbers(type_.offsets)
            return launches.Struct(type_.struct.data, names, fields, offsets, number(type_.size))
    scalar = _external(type_)
    assert isinstance(scalar, Scalar)
    return scalar


def _numbers(array: ArrayAttr[IntegerAttr]) -> tuple[int, ...]:
    return tuple(map(number, array))
