"""An argument from a file: NumPy's, a literal, or a table in the shape of the parameter."""

import codecs
import os
import re
import sys
from typing import Any

from gpuopt.support.errors import InputError
from gpuopt.support.signature import (
    Array,
    Char,
    Record,
    Scalar,
    Text,
    Tuple,
    Type,
    leaves,
    parts_of,
)
from gpuopt.support.text import unify_newlines
from gpuopt.tools.values import numpy_files
from gpuopt.tools.values.layout import without_comments
from gpuopt.tools.values.literals import parse_literal
from gpuopt.tools.values.records import fits_a_table, read_records
from gpuopt.tools.values.strings import is_textual, to_bytes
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
    if isinstance(type_, Text):
        return data
    text = _decode(data, path)
    if is_textual(type_):
        return _from_text(text, type_, path)
    text = text if text.isascii() else _LOOKALIKE.sub(lambda match: _TO_ASCII[match[0]], text)
    bare = without_comments(text)
    if _LITERAL_START.match(bare) or _starts_with_record(bare, type_):
        return parse_literal(bare, type_, path)
    return _from_table(text, type_, path)


def _starts_with_record(text: str, type_: Type) -> bool:
    names = {part.name for part in parts_of(type_) if isinstance(part, Record) and part.name}
    return any(re.match(rf"[\s\[(]*{re.escape(name)}\(", text) for name in names)


def _from_text(text: str, type_: Type, path: str) -> Any:
    """A value with text in it, where `#` starts no comment."""
    if isinstance(type_, Char):
        return parse_literal(text.removesuffix("\n") or text, type_, path)
    is_bracketed = text.lstrip().startswith(("[", "(")) and text.rstrip().endswith(("]", ")"))
    if is_bracketed or _starts_with_record(text, type_):
        return parse_literal(text, type_, path)
    if type_ == Array(Text()):
        return list(map(to_bytes, text.removesuffix("\n").split("\n"))) if text else []
    return _from_table(text, type_, path)


def _decode(data: bytes, path: str) -> str:
    encoding = next((name for bom, name in _ENCODINGS.items() if data.startswith(bom)), None)
    if encoding is None and 0 in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")  # All code pages agree on digits.
    if "\0" in text:
        raise InputError(f"'{path}' is not text or a NumPy file; save it as CSV")
    return unify_newlines(text.lstrip("\N{BYTE ORDER MARK}").removesuffix("\x1a"))


def _from_table(text: str, type_: Type, path: str) -> Any:
    dtypes = [leaf.dtype for leaf in leaves(type_)]
    match type_:
        case Array(Tuple() as row) if _has_names_or_text(row) and fits_a_table(row):
            return read_records(text, row, path)
        case Tuple() if _has_names_or_text(type_) and fits_a_table(type_):
            return _only_row(read_records(text, type_, path), path)
        case _ if is_textual(type_):
            pass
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


def _has_names_or_text(type_: Tuple) -> bool:
    return isinstance(type_, Record) or is_textual(type_)


def _only_row(columns: Any, path: str) -> Any:
    if isinstance(columns, tuple):
        return tuple(_only_row(column, path) for column in columns)
    if len(columns) != 1:
        raise InputError(f"expected one row, but '{path}' has {len(columns)}")
    return columns[0]


def _are_scalars(fields: tuple[Type, ...]) -> bool:
    return len(fields) > 1 and all(isinstance(field, Scalar) for field in fields)
