"""The fields of the runtime's `gpuopt_buffer`, with which the usual cases need no call."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Block, SSAValue

from gpuopt.dialects.types import i1, i8, i32, i64
from gpuopt.passes.llvm.emitter import ACQUIRE, PTR
from gpuopt.passes.llvm.lowering import Function

ZEROED, MAPPED, HANDLES, FREEABLE, AT_HOME, READ_ONLY, FREED = 1, 2, 4, 8, 16, 256, 512
"""Of `enum gpuopt_alloc_flags`."""
ON_HOST = 1
"""The host's bit of `VALID`."""


class Header(NamedTuple):
    """One of `enum gpuopt_layout`."""

    offset: int
    type: Attribute
    ordering: int = 0

    def address(self, f: Function, handle: SSAValue) -> SSAValue:
        return f.address(handle, i8, self.offset)

    def load(self, f: Function, buffer: SSAValue) -> SSAValue:
        alignment = 4 if self.type == i32 else 8
        with f.touching("header"):
            return f.load(self.address(f, buffer), self.type, alignment, self.ordering)

    def store(self, f: Function, buffer: SSAValue, value: SSAValue) -> None:
        with f.touching("header"):
            f.store(value, self.address(f, buffer))


COUNT = Header(0, i64)
"""The references, in a program with only one thread."""
REFERENCES, SLOTS = Header(0, i64, ACQUIRE), Header(32, i64)
LENGTH, ELEMENT_SIZE, FLAGS = Header(32, i64), Header(40, i64), Header(48, i32)
VALID, HOST_ADDRESS, HOST_CAPACITY = Header(56, i32, ACQUIRE), Header(72, PTR), Header(80, i64)
DEVICE_ADDRESS = Header(104, i64)


def shortcut(
    f: Function,
    handle: SSAValue,
    tests: Callable[[], Sequence[SSAValue]],
    usually: Callable[[], Sequence[SSAValue]],
    otherwise: Callable[[], Sequence[SSAValue]],
) -> Sequence[SSAValue]:
    """The usual case is that the handle is not null, and passes every test."""
    unusual = Block()

    def require(condition: SSAValue) -> None:
        onward = Block()
        f.branch(f.intrinsic("expect", i1, condition, f.constant(1, i1)), onward, unusual)
        f.start(onward)

    require(f.compare("ne", f.address_bits(handle), 0))
    for condition in tests():
        require(condition)
    values = usually()
    after = Block(arg_types=[value.type for value in values])
    f.jump(after, *values)
    f.start(unusual)
    f.jump(after, *otherwise())
    f.start(after)
    return after.args
