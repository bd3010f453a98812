"""Which of the memory that work-groups use may change while they run, and which may overlap."""

from xdsl.ir import Operation, SSAValue

from gpuopt.passes.analysis.accesses import origin, written_by
from gpuopt.passes.analysis.overlap import may_overlap


class Sharing:
    def __init__(self, groups: Operation):
        self.groups = groups
        self._written = set(map(origin, written_by(groups)))
        self._read_only: dict[SSAValue, bool] = {}

    def is_read_only(self, memory: SSAValue) -> bool:
        """Whether no item writes to any of it."""
        if memory not in self._read_only:
            changes = (may_overlap(memory, other, self.groups) for other in self._written)
            self._read_only[memory] = not any(changes)
        return self._read_only[memory]

    def are_apart(self, one: SSAValue, other: SSAValue) -> bool:
        """Whether nothing that is written through one of them shows through the other."""
        is_constant = self.is_read_only(one) and self.is_read_only(other)
        return is_constant or not may_overlap(one, other, self.groups)
