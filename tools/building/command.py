"""An executable's parameters and result, as the tables of `standalone/command/types.h`."""

import numpy as np

from gpuopt.runtime.launches.layouts import dtype_of
from gpuopt.support.launches import (
    Layout,
    Packed,
    Pointer,
    Row,
    as_given,
    has_union,
    layouts_in,
    scalars_of,
    size_of,
)
from gpuopt.support.signature import (
    Array,
    Char,
    Parameter,
    Record,
    Scalar,
    Signature,
    Text,
    Tuple,
    Type,
    leaves,
)
from gpuopt.targets.standalone.c_text import Initializer, Tables, spell, string
from gpuopt.tools.delivery import Delivery
from gpuopt.tools.values.kernels import written_as

_BYTE = Scalar("uint8")


def command_source(signature: Signature, delivery: Delivery) -> str:
    writer, parameters = _Writer(), as_given(signature).parameters
    command: Initializer = {
        "signature": string(str(as_given(signature))),
        "parameter_count": len(parameters),
        "parameters": writer.tables.array(
            "const gpuopt_parameter", map(writer.parameter, parameters)
        ),
        "result": writer.type(signature.result) if signature.result else "0",
        "is_exit_status": delivery is Delivery.EXIT_STATUS,
        "shows_written": delivery is Delivery.WRITTEN,
    }
    return (
        '#include "standalone/command/types.h"\n'
        + writer.tables.definitions()
        + f"const gpuopt_command gpuopt_the_command = {spell(command)};\n"
    )


class _Writer:
    def __init__(self) -> None:
        self.tables = Tables("type")

    def parameter(self, parameter: Parameter) -> Initializer:
        type_, layout = parameter.type, "0"
        if isinstance(type_, Pointer | Packed):
            whole = type_.layout if isinstance(type_, Packed) else type_.target or _BYTE
            layout = self.tables.array("const gpuopt_c_layout", [self._layout(type_, whole)])
            type_ = _BYTE if has_union(whole) else written_as(dtype_of(whole).base, whole)
        return [string(parameter.name), self.type(type_), parameter.written, layout]

    def _layout(self, type_: Pointer | Packed, layout: Layout) -> Initializer:
        """A union cannot be written as text, so whatever holds one is given as its bytes."""
        dtype = dtype_of(
            Row(_BYTE, size_of(layout), size_of(layout)) if has_union(layout) else layout
        )
        offsets = [offset for offset, _ in scalars_of(layout)] if isinstance(type_, Packed) else []
        return {
            "is_pointer": isinstance(type_, Pointer),
            "is_void": isinstance(type_, Pointer) and (type_.target is None or has_union(layout)),
            "has_triples": _has_triples(layout),
            "descr": string(repr(np.lib.format.dtype_to_descr(dtype.base))),
            "rank": len(dtype.shape),
            "shape": self.tables.array("const int64_t", dtype.shape),
            "scalar_count": len(offsets),
            "offsets": self.tables.array("const int64_t", offsets),
        }

    def type(self, type_: Type) -> str:
        sort, fields = _sort_and_fields(type_)
        first = np.dtype(leaves(type_)[0].dtype)
        described: dict[str, Initializer] = {
            "sort": f"GPUOPT_{sort}",
            "shown": string(str(type_)),
            "leaves": len(leaves(type_)),
            "count": len(fields),
            "fields": self.tables.array("const gpuopt_type *const", map(self.type, fields)),
        }
        if not fields:
            described |= {"kind": f"'{first.kind}'", "size": first.itemsize}
        if isinstance(type_, Record):
            names = self.tables.array("const char *const", map(string, type_.names))
            described |= {"name": string(type_.name), "names": names}
        return self.tables.array("const gpuopt_type", [described])


def _sort_and_fields(type_: Type) -> tuple[str, tuple[Type, ...]]:
    match type_:
        case Scalar():
            return "CHAR" if isinstance(type_, Char) else "NUMBER", ()
        case Text():
            return "STRING", ()
        case Array(element):
            return "LIST", (element,)
        case Tuple(fields):
            return "TUPLE", fields


def _has_triples(layout: Layout) -> bool:
    return any(isinstance(part, Row) and part.length < part.room for part in layouts_in(layout))
