"""What fusion must not move work across.

Past output, a fault would come too late. Past an update, the old array would have to be copied.
"""

from xdsl.ir import Operation

from gpuopt.dialects import fa
from gpuopt.passes.analysis.footprints import Does, Footprints
from gpuopt.passes.arrays.fuse_producers import is_cheap
from gpuopt.passes.rewriting import users
from gpuopt.passes.utils.sides import wants_device


class Fences:
    def __init__(self, function: Operation, footprints: Footprints):
        self._footprints = footprints
        self._any = bool(footprints.of(function).does)
        self._known: dict[Operation, bool] = {}

    def __contains__(self, op: Operation) -> bool:
        if self._any and op not in self._known:
            self._known[op] = bool(self._footprints.of(op).does & (Does.PRINT | Does.CHANGE))
        return self._any and self._known[op]

    def free(self, producer: fa.GenerateOp) -> bool:
        """Whether its work may move to all that read it."""
        if not self._any:
            return True
        reads = [user for result in producer.results for user in users(result)]
        counts = [read.result for read in reads if isinstance(read, fa.LengthOp)]
        reads += [op for count in counts for op in users(count) if isinstance(op, fa.Traversal)]
        assert producer.parent is not None
        ahead = set(map(producer.parent.find_ancestor_op_in_block, reads))
        op: Operation | None = producer
        while ahead and op is not None and (op := op.next_op) is not None:
            if op in self or (op in ahead and not _may_join(producer, op)):
                return False
            ahead.discard(op)
        return True


def _may_join(producer: fa.GenerateOp, reader: Operation) -> bool:
    if isinstance(reader, fa.LengthOp) or wants_device(producer) == wants_device(reader):
        return True
    return wants_device(reader) and is_cheap(producer)
