"""A machine that lets functions watch ops, and the regions that run as tasks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar

from xdsl.interpreter import PythonValues
from xdsl.ir import Operation, Region, SSAValue

from gpuopt.dialects import ffi, place
from gpuopt.dialects.types import byte_width, is_scalar
from gpuopt.interpreter.buffers import Counted
from gpuopt.interpreter.machine import Machine
from gpuopt.interpreter.races.detector import Detector
from gpuopt.interpreter.races.shadow import Shadow
from gpuopt.interpreter.records import RecordBuffer
from gpuopt.interpreter.task_state import Lock
from gpuopt.interpreter.translation import Meaning

Plain: TypeAlias = Callable[["WatchedMachine", PythonValues], PythonValues]
"""Gives an op, or a region, its plain meaning."""
Watcher: TypeAlias = Callable[["WatchedMachine", Any, PythonValues, Plain], PythonValues]
"""Takes an op and its operands, and gives the results."""

Wrapper: TypeAlias = Callable[[Any, Plain], Plain]
"""Gives the meaning of an op as it is watched. It can prepare, as suits the ops that run most."""

_W = TypeVar("_W", bound=Watcher)
_R = TypeVar("_R", bound=Wrapper)


class Watchers(dict[type[Operation], Wrapper]):
    def of(self, *kinds: type[Operation]) -> Callable[[_W], _W]:
        def register(watcher: _W) -> _W:
            @self.around(*kinds)
            def wrapper(op: Operation, plain: Plain) -> Plain:
                return lambda machine, args: watcher(machine, op, args, plain)

            return watcher

        return register

    def around(self, *kinds: type[Operation]) -> Callable[[_R], _R]:
        def register(wrapper: _R) -> _R:
            self.update(dict.fromkeys(kinds, wrapper))
            return wrapper

        return register


class WatchedMachine(Machine):
    watchers: Watchers
    detector: Detector
    bodies: dict[int, Callable[[WatchedMachine, PythonValues, Plain], PythonValues]]
    """What watches each run of the body of a running op, by the region's `id`."""
    spawns: Counter[Operation]
    lock_names: dict[Lock, Hashable]
    """The detector's name for each lock that the plain meanings may have parked."""

    def begin(self) -> Detector:
        """Start a run, whose state all forks of this machine share."""
        self.detector, self.bodies, self.spawns, self.lock_names = Detector(), {}, Counter(), {}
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

    def meaning_of(self, op: Operation) -> Meaning:
        plain, wrapper = super().meaning_of(op), self.watchers.get(type(op))
        return wrapper(op, plain) if wrapper else plain


def shadow_of(memory: Counted) -> Shadow:
    """What was made unwatched, such as an argument, has no owner."""
    if memory.shadow is None:
        memory.shadow = Shadow(record=record_size(memory))
    shadow: Shadow = memory.shadow
    return shadow


def record_size(memory: Counted) -> int:
    return memory.layout.size.data if isinstance(memory, RecordBuffer) else 0


def scalar_size(access: Operation) -> int:
    """The bytes that an op loads or stores."""
    if access.results:
        value: SSAValue = access.results[0]
    else:
        value = (
            access.value if isinstance(access, (place.StoreOp, ffi.StoreOp)) else access.operands[0]
        )
    return byte_width(value.type) if is_scalar(value.type) else place.HANDLE_BYTES
