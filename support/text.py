"""From the bytes of a source file to the text that a front end reads."""

import codecs

from gpuopt.support.errors import CompileError
from gpuopt.support.limits import MAX_SOURCE_BYTES
from gpuopt.support.source import Position


def decode(data: bytes, file: str) -> str:
    """Source text with "\\n" line endings, from UTF-8 that is within the size limit."""
    if len(data) > MAX_SOURCE_BYTES:
        raise CompileError(
            f"the source is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB",
            Position(file, 1, 1),
        )
    return decode_any_size(data, file)


def decode_any_size(data: bytes, file: str) -> str:
    """Like `decode`, for generated text such as IR, which has no size limit."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise CompileError("the file is UTF-16; save it as UTF-8", Position(file, 1, 1))
    try:
        return unify_newlines(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        before = decode_leniently(error.object[: error.start])
        position = Position(file, before.count("\n") + 1, len(before) - before.rfind("\n"))
        message = f"byte 0x{error.object[error.start]:02x} is not UTF-8; save the file as UTF-8"
        raise CompileError(message, position) from None


def decode_leniently(data: bytes) -> str:
    """The text to quote in a message, even when the message is about its encoding."""
    return unify_newlines(data.decode("utf-8-sig", "replace"))


def unify_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
