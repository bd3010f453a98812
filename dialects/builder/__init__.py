"""The IR builder, which front ends, passes and plug-ins share.

    b = Builder.for_module(module)
    with b.function("halves", [("xs", fa.ArrayType(i32))]) as (xs,):
        b.return_(b.map(lambda x: x // 2, xs))

Values have Python's operators, with the meaning that every device shares. Each op takes the
builder's current source location, and constants fold as they are built.
"""

from gpuopt.dialects.builder.imperative import ImperativeBuilder
from gpuopt.dialects.builder.memory import Memory, MemoryBuilder, Variables
from gpuopt.dialects.builder.value import Operand, Value, unwrap

__all__ = ["Builder", "Memory", "Operand", "Value", "Variables", "unwrap"]


class Builder(ImperativeBuilder, MemoryBuilder):
    """Inserts ops at a moving point. Its methods are in its base classes, one a subject."""
