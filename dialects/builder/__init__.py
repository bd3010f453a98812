"""The IR builder, which front ends, passes and plug-ins share.

    b = Builder.for_module(module)
    with b.function("halves", [("xs", fa.ArrayType(i32))]) as (xs,):
        b.return_(b.map(lambda x: x // 2, xs))

Values have Python's operators, with the meaning that every device shares. Each op takes the
builder's current source location, and constants fold as they are built.

The files, in reading order. From `scalars` on, each extends the class of an earlier one:

    value       a value's operators
    core        where ops go, and with which location
    scalars     arithmetic, conversions and checks
    control     conditionals, loops and functions
    functional  arrays, tuples and closures
    imperative  variables, updates and output
    memory      buffers, tasks and work-groups
"""

from gpuopt.dialects.builder.imperative import ImperativeBuilder
from gpuopt.dialects.builder.memory import Memory, MemoryBuilder, Variables
from gpuopt.dialects.builder.value import Operand, Value, unwrap

__all__ = ["Builder", "Memory", "Operand", "Value", "Variables", "unwrap"]


class Builder(ImperativeBuilder, MemoryBuilder):
    """Inserts ops at a moving point. Its methods are in its base classes, one a subject."""
