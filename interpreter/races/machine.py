"""A machine that lets functions watch ops, and the regions that run as tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

from xdsl.interpreter import PythonValues
from xdsl.ir import Block, Operation, Region, SSAValue

from gpuopt.dialects import ffi, place
from gpuopt.dialects.types import byte_width, is_scalar
from gpuopt.interpreter.buffers import Counted
from gpuopt.interpreter.machine import Machine, Step
from gpuopt.interpreter.meanings import Facts
from gpuopt.interpreter.races.detector import Detector
from gpuopt.interpreter.races.shadow import Shadow
from gpuopt.interpreter.records import RecordBuffer
from gpuopt.interpreter.task_state import Lock

Plain: TypeAlias = Callable[["WatchedMachine", PythonValues], PythonValues]
"""Gives an op, or a region, its plain meaning."""
Watcher: TypeAlias = Callable[["WatchedMachine", Any, PythonValues, Plain], PythonValues]
"""Takes an op and its operands, and gives the results."""

_W = TypeVar("_W", bound=Watcher)


class Watchers(dict[type[Operation], Watcher]):
    def of(self, *kinds: type[Operation]) -> Callable[[_W], _W]:
        def register(watcher: _W) -> _W:
            self.update(dict.fromkeys(kinds, watcher))
            return watcher

        return register


class WatchedMachine(Machine):
    watchers: Watchers
    detector: Detector
    bodies: dict[int, Callable[[WatchedMachine, PythonValues, Plain], PythonValues]]
    """What watches each run of the body of a running op, by the region's `id`."""
    spawns: Counter[Operation]
    lock_names: dict[Lock, Hashable]
    """The detector's name for each lock that the plain meanings may have parked."""
    sizes: Facts[Operation, int]

    def begin(self) -> Detector:
        """Start a run, whose state all forks of this machine share."""
        self.detector, self.bodies, self.spawns, self.lock_names = Detector(), {}, Counter(), {}
        self.sizes = Facts(_scalar_size)
        return self.detector

    def run_ssacfg_region(
        self, region: Region, args: Sequence[Any], name: str = ""
    ) -> PythonValues:
        if id(region) not in self.bodies:
            return Machine.run_ssacfg_region(self, region, args)
        return self.bodies[id(region)](
            self,
            tuple(args),
            lambda machine, args: Machine.run_ssacfg_region(machine, region, args),
        )

    def _steps(self, block: Block) -> list[Step]:
        return list(map(self._watched, super()._steps(block)))

    def _watched(self, step: Step) -> Step:
        if (watcher := self.watchers.get(type(step.op))) is None:
            return step
        op, owner, meaning = step.op, step.owner, step.meaning

        def plain(machine: WatchedMachine, args: PythonValues) -> PythonValues:
            results: PythonValues = meaning(owner, machine, op, args)[0]
            return results

        def watched(_: object, machine: WatchedMachine, op: Operation, args: PythonValues) -> Any:
            return watcher(machine, op, args, plain), None

        return step._replace(meaning=watched)


def shadow_of(memory: Counted) -> Shadow:
    """What was made unwatched, such as an argument, has no owner."""
    if memory.shadow is None:
        memory.shadow = Shadow(record=record_size(memory))
    shadow: Shadow = memory.shadow
    return shadow


def record_size(memory: Counted) -> int:
    return memory.layout.size.data if isinstance(memory, RecordBuffer) else 0


def _scalar_size(access: Operation) -> int:
    """The bytes that an op loads or stores."""
    if access.results:
        value: SSAValue = access.results[0]
    else:
        value = (
            access.value if isinstance(access, (place.StoreOp, ffi.StoreOp)) else access.operands[0]
        )
    return byte_width(value.type) if is_scalar(value.type) else place.HANDLE_BYTES
