"""What a command makes of a call that has ended."""

from enum import Enum, auto

from gpuopt.support.launches import range_of
from gpuopt.support.signature import Char, Scalar, Signature
from gpuopt.tools.values.arguments import is_plain_array


class Delivery(Enum):
    RESULT = auto()
    """It is printed or saved, if there is one."""
    EXIT_STATUS = auto()
    """The result, unless it is saved."""
    WRITTEN = auto()
    """The arrays that the call has written stand for its result."""


def delivery_of(signature: Signature, file: str, language: str | None, is_named: bool) -> Delivery:
    """`is_named` says whether the user has chosen the function."""
    # That is the custom in MLIR. A function of another language would print what is to be seen.
    is_mlir = language == "mlir" or (language is None and file.lower().endswith(".mlir"))
    written, result = [p.type for p in signature.parameters if p.written], signature.result
    only_writes = not result and bool(written) and all(map(is_plain_array, written))
    if range_of(signature) or (is_mlir and only_writes):
        return Delivery.WRITTEN
    is_number = isinstance(result, Scalar) and "int" in result.dtype and result != Char()
    is_status = is_number and signature.name == "main" and not is_named
    return Delivery.EXIT_STATUS if is_status else Delivery.RESULT
