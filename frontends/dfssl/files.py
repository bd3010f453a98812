"""`FileIn`."""

from dataclasses import dataclass

from gpuopt.dialects import text
from gpuopt.frontends.dfssl.conversions import TEXT_HANDLE, as_string
from gpuopt.frontends.dfssl.printing import bytes_of
from gpuopt.frontends.dfssl.stager import Stager, builtin
from gpuopt.frontends.dfssl.types import BOOL
from gpuopt.frontends.dfssl.values import Cast, Handle, Number, Staged


@dataclass(frozen=True)
class Reader(Staged):
    noun = "a FileIn"
    state: Handle


@builtin("FileIn")
def _open(s: Stager, path: Staged) -> Staged:
    opened = s.b.emit(text.OpenOp(*bytes_of(s.b, as_string(s.b, path, "the path of a file"))))
    return Reader(Handle(TEXT_HANDLE, opened))


@builtin("get", of=Reader)
def _get(s: Stager, reader: Reader, type: Staged) -> Staged:
    if not isinstance(type, Cast) or type.type == BOOL:
        raise s.error(f"get takes a type of number, such as i32 or f32, not {type}")
    stored, unsigned = type.type.strong, type.type.scalar.is_unsigned
    number = s.b.emit(text.ReadOp(reader.state.value.ssa, stored.ir, unsigned=unsigned))
    return Number(type.type, number.to(type.type.ir))
