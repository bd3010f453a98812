"""Which of the memory that work-groups use may change while they run, and which may overlap."""

from xdsl.ir import Operation, SSAValue

from gpuopt.passes.analysis.accesses import origin, written_by
from gpuopt.passes.analysis.overlap import may_overlap


class Sharing:
    """The body must pass no `memref` to a function."""

    def __init__(self, groups: Operation):
        self.groups = groups
        self.written = set(map(origin, written_by(groups)))

    def is_read_only(self, memory: SSAValue) -> bool:
        """Whether no item writes to any of it."""
        return all(self.are_apart(memory, other) for other in self.written)

    def are_apart(self, one: SSAValue, other: SSAValue) -> bool:
        """Whether nothing that is written through one of them shows through the other."""
        a, b = origin(one), origin(other)
        if a not in self.written and b not in self.written:
            return True
        return not may_overlap(a, b, self.groups)
