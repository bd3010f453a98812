"""An entry point of a module, which the runtime calls as it would native code."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects import func, gpu
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreter import InterpreterFunctions
from xdsl.interpreters.cf import CfFunctions

from gpuopt.dialects import entries, ffi, llvmx
from gpuopt.dialects.kernels import arch_of, kernel_of
from gpuopt.dialects.locations import position_of, to_position
from gpuopt.interpreter.arrays import Arrays
from gpuopt.interpreter.boundary import Array, from_results, held_as, to_arguments
from gpuopt.interpreter.boxes import Boxes
from gpuopt.interpreter.control import Control
from gpuopt.interpreter.fields import Fields
from gpuopt.interpreter.foreign import Foreign
from gpuopt.interpreter.functions import Functions
from gpuopt.interpreter.kernels import Groups, Kernels
from gpuopt.interpreter.machine import MOST_NESTED_CALLS, Closure, Machine, Run
from gpuopt.interpreter.memory import MemRefs, Place
from gpuopt.interpreter.parallel import Loops
from gpuopt.interpreter.races.checker import reporting_races, watched_machine
from gpuopt.interpreter.races.machine import WatchedMachine
from gpuopt.interpreter.ranks import Collectives
from gpuopt.interpreter.scalars import formula_of
from gpuopt.interpreter.tasks import Tasks, synced
from gpuopt.interpreter.text import Text
from gpuopt.interpreter.vectors import Vectors
from gpuopt.runtime.arguments import Leaves
from gpuopt.runtime.device_array import allocate, view
from gpuopt.runtime.output import finish_output
from gpuopt.support.errors import CompileError, RunError
from gpuopt.support.signature import Leaf, leaves
from gpuopt.support.stack import run_on_large_stack

if TYPE_CHECKING:
    from gpuopt.runtime.ranks.communicator import Ranks

MEANINGS: Sequence[Callable[[], InterpreterFunctions]] = (
    Control,
    CfFunctions,
    Functions,
    Boxes,
    Arrays,
    Loops,
    Tasks,
    Place,
    Collectives,
    Fields,
    Foreign,
    MemRefs,
    Vectors,
    Text,
    Groups,
    Kernels,
)

_FRAMES_PER_CALL = 50


class InterpretedEntry:
    """The module's default entry point, at any stage before the `llvm` dialect."""

    def __init__(self, module: ModuleOp, *, races: bool = False, ranks: "Ranks | None" = None):
        """With `races`, a call that has any ends in a `RunError`."""
        self._ranks = ranks
        machine = watched_machine if races else Machine
        self._machine: Machine = machine(module, [make() for make in MEANINGS], formula_of)
        _require_meanings(self._machine, module)
        function, declared = entries.default_function(module)
        assert isinstance(function, func.FuncOp)
        self._function = function
        self._position = to_position(declared.at) or position_of(self._function)
        self.signature = entries.to_signature(declared)

    def call(self, given: Leaves, destination: int, /) -> tuple[Any, ...]:
        kinds = [(leaf, p.written) for p in self.signature.parameters for leaf in leaves(p.type)]
        arrays = [_to_array(leaf, *kind) for leaf, kind in zip(given, kinds, strict=True)]
        run = Run(ranks=self._ranks)
        try:
            frames = MOST_NESTED_CALLS * _FRAMES_PER_CALL
            return tuple(map(_to_leaf, run_on_large_stack(lambda: self._run(run, arrays), frames)))
        except MemoryError as error:
            raise RunError(_shortage(error), self._position) from None
        finally:
            run.cancelled = True  # After Ctrl-C, that thread is still at work.

    def _run(self, run: Run, arrays: list[Array]) -> list[Array]:
        machine = self._machine.fork(run)
        if isinstance(machine, WatchedMachine):
            with reporting_races(machine):
                return self._evaluate(machine, arrays)
        return self._evaluate(machine, arrays)

    def _evaluate(self, machine: Machine, arrays: list[Array]) -> list[Array]:
        run = machine.run
        function, type_ = self._function, self._function.function_type
        try:
            with np.errstate(all="ignore"):
                arguments = to_arguments(type_.inputs.data, iter(arrays))
                with synced(machine):
                    results = machine.call(Closure(function.body, {}), arguments)
            run.report_fault()
            kinds = [leaf for value in self.signature.returned() for leaf in leaves(value.type)]
            typed = zip(type_.outputs, results, strict=True)
            return from_results(function, typed, kinds, self._position)
        except RunError as error:  # Its traceback would keep every frame of a recursion alive.
            failure = RunError(error.message, error.position)
        except RecursionError:
            failure = RunError("stack exhausted: the recursion is too deep", self._position)
        except MemoryError as error:
            failure = RunError(_shortage(error), self._position)
        finally:
            finish_output()
            run.files.close()
        raise failure


def _shortage(error: MemoryError) -> str:
    return ": ".join(filter(None, ["out of memory", str(error)]))


def _require_meanings(machine: Machine, container: ModuleOp | gpu.ModuleOp) -> None:
    for top in container.body.ops:
        if isinstance(top, gpu.ModuleOp):
            if arch_of(top) != llvmx.SPIRV:
                _require_meanings(machine, top)
            continue
        for op in top.walk():
            if not (machine.knows(op) or (op is top and isinstance(op, (func.FuncOp, gpu.FuncOp)))):
                is_late = op.dialect_name() == "llvm"
                advice = ": it takes IR from before the conversion to LLVM" * is_late
                message = f"the interpreter cannot run '{op.name}'{advice}"
                raise CompileError(message, position_of(op))
    for op in container.walk():
        if isinstance(op, gpu.LaunchFuncOp):
            kernel_of(op)
        elif isinstance(op, ffi.CallOp):
            op.resolve()


def _to_array(leaf: Any, kind: Leaf, written: bool) -> Array:
    memory, shape = leaf if kind.rank else (leaf, ())
    array = view(memory, shape, held_as(kind))
    if not written:
        array.flags.writeable = False
    return array


def _to_leaf(array: Array) -> Any:
    if not array.ndim:
        return array.tobytes()
    memory = allocate(None, array.nbytes)
    view(memory, array.shape, array.dtype)[...] = array
    return memory, array.shape
