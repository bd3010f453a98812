"""The remarks that passes of several stages make."""

from xdsl.ir import Operation

from gpuopt.dialects.locations import position_of
from gpuopt.passes.rewriting import remark
from gpuopt.passes.utils.sides import wants_device


def remark_fused(op: Operation, consumer: Operation) -> None:
    if (position := position_of(consumer)) not in (None, position_of(op)):
        remark(op, f"fused with the operation at {position.line}:{position.column}")


def remark_in_sequence(op: Operation, why: str) -> None:
    remark(op, f"runs in sequence{' on the CPU' * wants_device(op)}: {why}")
