from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from gpuopt.dialects import entries, llvmx, place
from gpuopt.dialects.types import i32, i64
from gpuopt.passes.cpu.processor import has_masks
from gpuopt.passes.functions.seal_entries import SealEntries
from gpuopt.passes.llvm.buffers import BUFFERS
from gpuopt.passes.llvm.collectives import COLLECTIVES
from gpuopt.passes.llvm.control import CONTROL
from gpuopt.passes.llvm.emitter import PTR
from gpuopt.passes.llvm.fields import FIELDS
from gpuopt.passes.llvm.foreign import FOREIGN
from gpuopt.passes.llvm.host_updates import HOST_UPDATES
from gpuopt.passes.llvm.lowering import Function, Lowering, inner_name
from gpuopt.passes.llvm.memory import MEMORY
from gpuopt.passes.llvm.runtime_calls import RUNTIME_CALLS, call_or_fault
from gpuopt.passes.llvm.scalars import SCALARS
from gpuopt.passes.llvm.task_traits import Traits
from gpuopt.passes.llvm.tasks import TASKS
from gpuopt.passes.llvm.text import TEXT
from gpuopt.passes.utils.symbols import Functions
from gpuopt.support.graphs import depth_first


@dataclass(frozen=True)
class HostToLLVM(ModulePass):
    """Lower the host's functions to the `llvm` dialect, with calls into the runtime.

    An entry point becomes a `gpuopt_entry`. One function in each cycle of calls checks the stack.
    `masks` says whether to tune for a processor with AVX-512's masks; by default, if this one is.

        func.func @f(%x: i32) -> i32 { ... }

    becomes

        llvm.func @gpuopt_f_f(%context, %arguments, %results) -> i32 { ... }
    """

    name = "host-to-llvm"

    masks: bool | None = None

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        SealEntries().apply(ctx, op)
        functions = Functions(op)
        if not functions:
            return
        _, recursive = depth_first(functions.call_graph(), functions)
        host = _Host(op, recursive)
        host.has_masks = has_masks() if self.masks is None else self.masks
        for function in functions.values():
            if entries.SIGNATURE in function.attributes:
                host.lower_entry(function)
            else:
                host.lower_inner(function)
        if recursive:
            op.attributes[llvmx.RECURSIVE] = UnitAttr()
        if any(Traits.LAUNCHES in traits for _, traits in host.tasks.values()):
            op.attributes[llvmx.LAUNCHING_TASKS] = UnitAttr()
        host.commit(op.body.block, functions.values())


class _Host(Lowering):
    rules = CONTROL | SCALARS | MEMORY | BUFFERS | FIELDS | FOREIGN | HOST_UPDATES
    rules |= RUNTIME_CALLS | TASKS | TEXT | COLLECTIVES
    side = "host"
    can_stop = True

    def __init__(self, module: ModuleOp, recursive: set[str]):
        super().__init__(module)
        self.recursive = recursive

    def record_fault(self, f: Function, site: SSAValue, details: Sequence[SSAValue]) -> None:
        if self.tasks:
            f.call("gpuopt_await_earlier", None, f.context, flags=["cold"])
        f.call("gpuopt_fault", None, f.context, site, *details, flags=["cold"])

    def call_maths(self, f: Function, name: str, operands: Sequence[SSAValue]) -> SSAValue:
        flags = ["memory(none)", "willreturn"]  # Nothing reads errno.
        return f.call(name, operands[0].type, *operands, flags=flags)[0]

    def lower_entry(self, function: func.FuncOp) -> None:
        f = Function(self, [PTR, PTR, PTR], function)
        _, arguments, results = f.entry.args
        types = [self.type(type_, function) for type_ in function.function_type.inputs]
        given = f.load_slots(arguments, types)
        for type_, argument in zip(function.function_type.inputs, given, strict=True):
            if type_ == place.records and self.records_stay_home:
                call_or_fault(f, function, "gpuopt_settle", i32, argument)
        f.succeed(f.run(function.body, *given), results)
        entry = self.define(f"gpuopt_{inner_name(function.sym_name.data)}", f, i32, public=True)
        entry.attributes[entries.SIGNATURE] = function.attributes[entries.SIGNATURE]

    def enter_function(self, f: Function, function: func.FuncOp) -> None:
        if function.sym_name.data in self.recursive:
            top, limit = f.address_bits(f.intrinsic("stacksave", PTR)), f.load(f.context, i64)
            with f.unless(f.compare("uge", top, limit)):
                f.call("gpuopt_stack_exhausted", None, f.context, f.site(function), flags=["cold"])
                f.leave()
