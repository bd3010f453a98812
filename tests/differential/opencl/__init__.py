"""Generated OpenCL C kernels write what they do when PoCL compiles them.

kernels       a kernel with its arguments, and how it is checked
statements    nested control, structs and pointers
numbers       scalars and vectors of every type, conversions and built-ins
groups        work-groups: barriers, local memory, atomics and patterns of access
"""

from random import Random

from ..sizes import draw_size
from . import groups, numbers, statements

KINDS = [statements.generate, numbers.generate, groups.generate]


def generate(seed):
    random = Random(seed)
    return random.choice(KINDS)(random, draw_size(random))
