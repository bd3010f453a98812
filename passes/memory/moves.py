"""What may make a copy of records stale. Any code may reach records that it was not given."""

from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import ffi, par, place
from gpuopt.dialects.place import Access, Space
from gpuopt.dialects.regions import nested_ops, outwards
from gpuopt.passes.analysis.aliases import may_be_same
from gpuopt.passes.utils.sides import records_travel
from gpuopt.passes.utils.symbols import Functions, references
from gpuopt.support.graphs import depth_first


class _Move(NamedTuple):
    """Something like an acquire. None stands for either space, or for any buffer."""

    space: Space | None
    writes: bool = True
    buffer: SSAValue | None = None


class Moves:
    def __init__(self, functions: Functions):
        self._functions, self._graph = functions, functions.call_graph()
        self._travel = records_travel(functions.module)
        self._in_loop, self._in_callee = cache(self._of_loop), cache(self._of_callee)

    def disturb(self, acquire: place.AcquireOp, loop: Operation) -> bool:
        """Whether the acquire may have work to do again after its first run in the loop."""
        if not self._travel or _is_in_kernel(loop):
            return False
        own = _move_of(acquire)
        assert own is not None
        return any(
            (move.space is None or move.space is not own.space)
            and (move.writes or own.writes)
            and may_be_same(move.buffer, own.buffer)
            for move in self._in_loop(loop)
        )

    def _of_loop(self, loop: Operation) -> set[_Move]:
        named = [name for name in references(loop) if name in self._graph]
        called = map(self._in_callee, depth_first(self._graph, named)[0])
        return _moves_in(loop).union(*called)

    def _of_callee(self, name: str) -> set[_Move]:
        return {move._replace(buffer=None) for move in _moves_in(self._functions[name])}


def _is_in_kernel(op: Operation) -> bool:
    return any(isinstance(outer, par.Loop) and outer.on_device for outer in outwards(op))


def _moves_in(root: Operation) -> set[_Move]:
    return set(filter(None, map(_move_of, nested_ops(root))))


def _move_of(op: Operation) -> _Move | None:
    match op:
        case place.AcquireOp() if op.buffer.type == place.records:
            space = op.space.data if op.space else None
            return _Move(space, op.access.data is not Access.READ, op.buffer)
        case place.PeekOp() if op.buffer.type == place.records:
            return _Move(Space.HOST, False, op.buffer)
        case place.StoreOp() | place.FreeOp() | place.PinOp():
            return _Move(Space.HOST, True, op.buffer)
        case place.CopyOp() | place.ReturnPinnedOp() | ffi.CallOp() | ffi.LoadOp() | ffi.StoreOp():
            return _Move(Space.HOST)  # These reach owned buffers, or pinned ones.
        case par.WantOp() | par.LockedOp() | place.OffloadOp():
            return _Move(None)  # Another task has had its turn.
        case par.UpdateOp() if op.old.uses:
            return _Move(None)
    return None
