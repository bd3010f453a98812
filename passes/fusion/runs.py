"""Finding the launches that follow each other over like grids, as many as one kernel can hold."""

from collections.abc import Hashable, Iterator

from xdsl.dialects import memref
from xdsl.ir import Block, Operation, SSAValue

from gpuopt.dialects import par, place
from gpuopt.dialects.folding import constant_of
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.regions import free_values, nested_ops
from gpuopt.passes.analysis.accesses import bytes_of
from gpuopt.passes.analysis.needs import parameter_bytes
from gpuopt.passes.fusion.gaps import Gaps
from gpuopt.passes.fusion.launches import Launch, buffer_of, launch_of, obstacle_in, writes
from gpuopt.passes.rewriting import CONSTANTS, find, remark

_MOST_KERNELS = 64
"""It bounds the pairs that are compared, so that time grows linearly with a chain."""
_MOST_OPS = 4000
_MOST_PRIVATE_BYTES = 2048


def runs_in(block: Block, gaps: Gaps, most_bytes: int, *, bold: bool) -> Iterator[list[Launch]]:
    """Nothing between those of a run minds if they all start where the last one does.

    Unless `bold`, their grids are sure to be equal. Their parameters take at most `most_bytes`.
    """
    run: _Run | None = None
    between: list[Operation] = []
    for op in list(block.ops):
        if (launch := launch_of(op)) is None:
            between.append(op)
            continue
        if run is not None and (why := run.refuses(launch, between, most_bytes, bold=bold)):
            if bold:
                remark_refusal(run.launches[-1], launch, why)
            yield run.launches
            run = None
        run = run or _Run(obstacle_in(launch), gaps)
        run.add(launch)
        between = []
    if run is not None:
        yield run.launches


def remark_refusal(earlier: Launch, later: Launch, why: str) -> None:
    remark(later.op, f"not fused with {title(earlier)}: {why}")


def title(launch: Launch) -> str:
    position = position_of(launch.op)
    return f"the kernel at line {position.line}" if position else "the kernel before it"


class _Run:
    def __init__(self, obstacle: str | None, gaps: Gaps):
        self.obstacle, self.gaps = obstacle, gaps
        self.launches: list[Launch] = []
        self.buffers: dict[SSAValue, bool] = {}
        """Whether each one may be written."""
        self.parameters: dict[Hashable, SSAValue] = {}
        self.ops = self.private_bytes = 0

    def add(self, launch: Launch) -> None:
        self.launches.append(launch)
        declared = [(r.buffer, r.writes) for r in launch.ranges]
        for buffer, changes in (*declared, *((buffer_of(a), writes(a)) for a in launch.accesses)):
            self.buffers[buffer] = changes or self.buffers.get(buffer, False)
        self.parameters |= _parameters(launch)
        self.ops += len(nested_ops(launch.kernel))
        self.private_bytes += _private_bytes(launch)

    def refuses(
        self, launch: Launch, between: list[Operation], most_bytes: int, *, bold: bool
    ) -> str | None:
        if self.obstacle:
            return f"that one {self.obstacle}"
        if obstacle := obstacle_in(launch):
            return f"this one {obstacle}"
        if launch.is_task != self.launches[0].is_task:
            return "only one of them is a task"
        if not all(self.gaps.may_pass(op, self.buffers, of_tasks=launch.is_task) for op in between):
            return "other code has to run between them"
        if not all(_may_match(launch, other, bold=bold) for other in self.launches):
            return "their ranges differ"
        if parameter_bytes((self.parameters | _parameters(launch)).values()) > most_bytes:
            return "together they use more values than a kernel can be given"
        is_large = self.ops + len(nested_ops(launch.kernel)) > _MOST_OPS
        is_large |= self.private_bytes + _private_bytes(launch) > _MOST_PRIVATE_BYTES
        if is_large or len(self.launches) >= _MOST_KERNELS:
            return "together they are too large"
        return None


def _parameters(launch: Launch) -> dict[Hashable, SSAValue]:
    """Acquires of one part become one. A window is made again in the kernel."""
    found: dict[Hashable, SSAValue] = {}
    pending = [*launch.kernel.operands, *free_values(launch.kernel.body)]
    for value in pending:
        if isinstance(op := value.owner, place.WindowOp):
            pending += op.operands
        elif not isinstance(op, CONSTANTS):
            found[tuple(op.operands) if isinstance(op, place.AcquireOp) else value] = value
    return found


def _private_bytes(launch: Launch) -> int:
    return sum(map(bytes_of, find(launch.kernel, memref.AllocaOp)))


def _may_match(one: Launch, other: Launch, *, bold: bool) -> bool:
    """A parallel loop can run in the first items of any grid that has one dimension."""
    a, b = one.kernel, other.kernel
    if isinstance(a, par.GroupsOp) and isinstance(b, par.GroupsOp):
        if list(a.sizes) != list(b.sizes):
            return False
    elif grids := [kernel for kernel in (a, b) if isinstance(kernel, par.GroupsOp)]:
        higher = (*grids[0].counts[1:], *grids[0].sizes[1:])
        return bold and all(constant_of(extent) == 1 for extent in higher)
    return all(
        x is y or (bold and None in (constant_of(x), constant_of(y)))
        for x, y in zip(a.operands, b.operands, strict=True)
    )
