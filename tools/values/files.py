"""An argument from a file: NumPy's, a literal, or a table in the shape of the parameter."""

import codecs
import os
import re
import sys
from typing import Any

from gpuopt.support.errors import InputError
from gpuopt.support.signature import Array, Scalar, Tuple, Type, leaves
from gpuopt.support.text import unify_newlines
from gpuopt.tools.values import numpy_files
from gpuopt.tools.values.layout import without_comments
from gpuopt.tools.values.literals import parse_literal
from gpuopt.tools.values.tables import Table

_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_TO_ASCII = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)} | {"\N{MINUS SIGN}": "-"}
"""The full-width forms that East Asian keyboards type, and the minus of typeset text."""
_LOOKALIKE = re.compile(f"[{''.join(_TO_ASCII)}]")
_LITERAL_START = re.compile(r"\s*[\[(][\s\[(]*(?:[-+.\d\])]|true|false|inf|nan)", re.IGNORECASE)


def read_value(path: str, type_: Type) -> Any:
    """The value as the Python API takes it. The path "-" is standard input."""
    try:
        if path == "-":
            path, data = "<stdin>", sys.stdin.buffer.read()
        else:
            with open(os.path.expanduser(path), "rb") as file:
                data = file.read()
    except OSError as error:
        raise InputError(f"cannot read '{path}': {error.strerror}") from None
    if numpy_files.is_numpy_file(data):
        return numpy_files.load(data, type_, path)
    text = _decode(data, path)
    if _LITERAL_START.match(bare := without_comments(text)):
        return parse_literal(bare, type_, path)
    return _from_table(text, type_, path)


def _decode(data: bytes, path: str) -> str:
    encoding = next((name for bom, name in _ENCODINGS.items() if data.startswith(bom)), None)
    if encoding is None and 0 in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        # Some 8-bit code page. They all agree on digits, so only a heading can come out wrong.
        text = data.decode("latin-1")
    if "\0" in text:
        raise InputError(f"'{path}' is not text or a NumPy file; save it as CSV")
    text = unify_newlines(text.lstrip("\N{BYTE ORDER MARK}").removesuffix("\x1a"))
    return text if text.isascii() else _LOOKALIKE.sub(lambda match: _TO_ASCII[match[0]], text)


def _from_table(text: str, type_: Type, path: str) -> Any:
    dtypes = [leaf.dtype for leaf in leaves(type_)]
    match type_:
        case Scalar():
            table = Table(text, path, dtypes)
            if table.shape != (1, 1):
                raise table.misfit("one value")
            return table.values()[0].item()
        case Array(Scalar()):
            table = Table(text, path, dtypes)
            if 1 not in table.shape:
                raise table.misfit("one row or one column")
            return table.values()[0].ravel()
        case Array(Array(Scalar())):
            return Table(text, path, dtypes).values()[0]
        case Tuple(fields) if _are_scalars(fields):
            table = Table(text, path, dtypes)
            if table.shape != (1, len(fields)):
                raise table.misfit(f"one row of {len(fields)} values")
            return tuple(column.item() for column in table.values())
        case Array(Tuple(fields)) if _are_scalars(fields):
            table = Table(text, path, dtypes)
            if table.shape[1] != len(fields):
                raise table.misfit(f"{len(fields)} columns")
            return tuple(column.ravel() for column in table.values())
    raise InputError(f"a table cannot hold a {type_}; write '{path}' as a literal, .npy or .npz")


def _are_scalars(fields: tuple[Type, ...]) -> bool:
    return len(fields) > 1 and all(isinstance(field, Scalar) for field in fields)
