"""The frame of the conversion to LLVM, which the host and the device share.

Every function becomes `i32 f(ptr context, ptr results, arguments...)`. It stores its results in
8-byte slots and returns 0, or returns 1 once a fault is on record. A `memref` is a bare pointer.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

from xdsl.dialects import func, llvm, memref
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IndexType,
    IntAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    ModuleOp,
    NoneAttr,
    TensorType,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from gpuopt.dialects import check, llvmx, par, place
from gpuopt.dialects.folding import wrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import f32, f64, i1, i8, i16, i32, i64
from gpuopt.passes.analysis.accesses import origin
from gpuopt.passes.analysis.aliases import is_argument
from gpuopt.passes.llvm.emitter import PTR, Emitter, function_attributes
from gpuopt.passes.llvm.task_traits import task_traits
from gpuopt.passes.rewriting import contains, erase, error, users
from gpuopt.passes.utils.sides import records_travel
from gpuopt.passes.utils.sites import Sites

Rule: TypeAlias = Callable[["Function", Any], Sequence[SSAValue]]
"""Emits an op, and returns its results."""
Rules: TypeAlias = dict[type[Operation] | str, Rule]
"""By the class of an op, or else by the name of its dialect."""

SCRATCH_ALIGNMENT = 32

_SCALARS = {i1, i8, i16, i32, i64, f32, f64}
"""Another width would overflow a slot, or have a different size in LLVM than in the runtime."""


class Lowering(ABC):
    """The conversion of one module or `gpu.module`."""

    rules: ClassVar[Rules]
    side: ClassVar[str]
    """Where the code runs, for messages."""
    memory: ClassVar[llvm.LLVMPointerType] = PTR
    """The type of a `memref` that names no memory space."""
    context: ClassVar[llvm.LLVMPointerType] = PTR
    tables: llvm.LLVMPointerType = PTR
    """The type of a constant array."""
    hints: ClassVar[bool] = True
    """Whether the target takes hints: which way a branch goes, and what cannot overlap."""
    can_stop: ClassVar[bool] = False
    """Whether the context tells a loop that it is to end early."""
    has_masks = False
    """Whether every vector access can take a mask at no cost, as with AVX-512."""

    def __init__(self, module: ModuleOp):
        self.module = module
        self.globals: dict[str, Operation] = {}
        self.shared: dict[Hashable, str] = {}
        """The symbols of the globals that many ops may need, by what they stand for."""
        self.sites = Sites(module)
        self.kinds = _kinds_in(module)
        self.has_threads = contains(module, par.SpawnOp, par.TaskOp, par.ChunksOp)
        self.tasks = task_traits(module)
        self.records_stay_home = not records_travel(module)
        self.lock_kinds: dict[str, int] = {}

    @abstractmethod
    def record_fault(self, f: Function, site: SSAValue, details: Sequence[SSAValue]) -> None: ...

    @abstractmethod
    def call_maths(self, f: Function, name: str, operands: Sequence[SSAValue]) -> SSAValue:
        """Call the function that C's library has under this name, such as `expf`."""

    def enter_function(self, f: Function, function: func.FuncOp) -> None:  # noqa: B027
        """A hook at the start of a function."""

    def enter_guard(self, f: Function, guard: Operation) -> None:  # noqa: B027
        """A hook at the start of a `check.guard`."""

    def type(self, type_: Attribute, op: Operation) -> Attribute:
        if isinstance(type_, IndexType):
            return i64
        if place.is_counted(type_):
            return PTR
        if isinstance(type_, MemRefType) and isinstance(type_.layout, NoneAttr):
            space = type_.memory_space
            if space == place.CONSTANT_SPACE:
                return self.tables
            if isinstance(space, IntegerAttr):
                return llvm.LLVMPointerType(IntAttr(space.value.data))
            return self.memory
        if type_ not in _SCALARS:
            raise error(op, f"values of type {type_} cannot be lowered to LLVM")
        return type_

    def symbol(self, kind: str) -> str:
        """A new name for something that the compiler made."""
        return f"gpuopt_{kind}_{len(self.globals)}"

    def table(self, name: str, numbers: Sequence[int], type_: IntegerType, origin: Emitter) -> None:
        """Define a constant array."""
        space = self.tables.addr_space
        self.globals[name] = table = llvm.GlobalOp(
            llvm.LLVMArrayType(IntAttr(len(numbers)), type_),
            name,
            "internal",
            space.data if isinstance(space, IntAttr) else 0,
            constant=True,
            value=DenseIntOrFPElementsAttr.from_list(TensorType(type_, [len(numbers)]), numbers),
            alignment=SCRATCH_ALIGNMENT,
        )
        table.location = origin.location

    def declare(self, name: str, type_: llvm.LLVMFunctionType, *flags: str) -> Operation:
        if name not in self.globals:
            properties = function_attributes("nounwind", *flags)
            self.globals[name] = llvm.FuncOp(name, type_, _EXTERNAL, other_props=properties)
        return self.globals[name]

    def define(
        self, name: str, e: Emitter, result: Attribute | None, *flags: str, public: bool = False
    ) -> Operation:
        function = self.globals[name] = llvm.FuncOp(
            name,
            llvm.LLVMFunctionType(e.entry.arg_types, result),
            _EXTERNAL if public else llvm.LinkageAttr("internal"),
            body=e.region,
            # As a loop, a recursion without end would never run out of stack.
            other_props=function_attributes("nounwind", '"disable-tail-calls"="true"', *flags),
        )
        function.location = e.location
        return function

    def lower_inner(self, function: func.FuncOp) -> None:
        """Lower a function that only other functions call."""
        if function.is_declaration:
            raise error(function, f"the function '{function.sym_name.data}' has no body")
        types = [self.type(type_, function) for type_ in function.function_type.inputs]
        f = Function(self, [self.context, PTR, *types], function)
        _, results, *arguments = f.entry.args
        self.enter_function(f, function)
        f.succeed(f.run(function.body, *arguments), results)
        flags = ["noinline"] * (llvmx.OUT_OF_LINE in function.attributes)
        self.define(inner_name(function.sym_name.data), f, i32, *flags)

    def commit(self, block: Block, lowered: Iterable[Operation]) -> None:
        """Replace the ops that were lowered by the new ones."""
        for op in list(lowered):
            erase(op)
        block.add_ops(self.globals.values())
        self.sites.commit()


_EXTERNAL = llvm.LinkageAttr("external")


def _kinds_in(module: ModuleOp) -> dict[Operation, str]:
    """Of the accesses to records and arguments. An outlined region no longer shows them."""
    kinds: dict[Operation, str] = {}
    for op in nested_ops(module):
        if isinstance(op, place.Field):
            kinds[op] = f"field {op.kind.data}"
        elif isinstance(op, place.AcquireOp) and op.kind is not None:
            kinds.update(dict.fromkeys(users(op.result), f"field {op.kind.data}"))
        elif isinstance(op, (memref.LoadOp, memref.StoreOp)) and op not in kinds:
            match origin(op.memref).owner:
                case place.AcquireOp(buffer=buffer) if buffer.type != place.records:
                    if is_argument(buffer):
                        kinds[op] = f"argument {buffer.index}"
    return kinds


def inner_name(name: str) -> str:
    """The symbol of a user's function: unlike any other, and legal in PTX."""
    return "f_" + re.sub(r"[^A-Za-z0-9_]", lambda other: f"${ord(other[0]):x}$", name)


class Guard(NamedTuple):
    exit: Block
    safe: Sequence[SSAValue]
    quiet: bool


class Function(Emitter):
    """One function being converted. Its first parameter is the context."""

    def __init__(self, lowering: Lowering, parameters: Sequence[Attribute], origin: Operation):
        super().__init__(parameters, origin.location)
        self.lowering = lowering
        self.context = self.entry.args[0]
        self.known: dict[SSAValue, SSAValue] = {}
        self.guards: list[Guard] = []
        self.returns_status = True

    def __getitem__(self, value: SSAValue) -> SSAValue:
        return self.known[value]

    def operands(self, op: Operation) -> list[SSAValue]:
        return [self[operand] for operand in op.operands]

    def types(self, op: Operation) -> list[Attribute]:
        return [self.lowering.type(type_, op) for type_ in op.result_types]

    def run(self, region: Region, *arguments: SSAValue) -> list[SSAValue]:
        """Convert a region in the current block, and return the operands of its terminator."""
        if not region.blocks:
            return []
        if len(region.blocks) > 1:
            assert region.parent is not None
            raise error(region.parent, "branches between blocks are not supported: use scf")
        *ops, end = region.block.ops
        self.known.update(zip(region.block.args, arguments, strict=False))
        outer = self.location
        for op in ops:
            self.location = op.location
            self.known.update(zip(op.results, self.lower(op), strict=True))
        self.location = outer
        return self.operands(end)

    def lower(self, op: Operation) -> Sequence[SSAValue]:
        rule = self.lowering.rules.get(type(op)) or self.lowering.rules.get(op.dialect_name())
        if rule is None:
            raise error(op, f"'{op.name}' cannot be lowered to LLVM for the {self.lowering.side}")
        return rule(self, op)

    def call(
        self, name: str, result: Attribute | None, *arguments: SSAValue, flags: Sequence[str] = ()
    ) -> Sequence[SSAValue]:
        """Call a function that is defined elsewhere."""
        type_ = llvm.LLVMFunctionType([argument.type for argument in arguments], result)
        self.lowering.declare(name, type_, *flags).location = self.location
        return self.put(llvm.CallOp(name, *arguments, return_type=result)).results

    def table(self, numbers: Sequence[int], type_: IntegerType) -> SSAValue:
        """The address of a constant array."""
        lowering, key = self.lowering, (type_, *numbers)
        if key not in lowering.shared:
            lowering.shared[key] = lowering.symbol("table")
            lowering.table(lowering.shared[key], numbers, type_, self)
        return self.value(llvm.AddressOfOp(lowering.shared[key], lowering.tables))

    def bytes(self, content: bytes) -> SSAValue:
        return self.table([wrap(byte, i8) for byte in content], i8)

    def site(self, op: Operation, message: str = "") -> SSAValue:
        return self.constant(self.lowering.sites.number(op, message), i32)

    def succeed(self, results: Sequence[SSAValue], slots: SSAValue) -> None:
        self.store_slots(results, slots)
        self.put(llvm.ReturnOp(self.constant(0, i32)))

    def fault(self, op: check.ThatOp, details: Sequence[SSAValue]) -> None:
        """What follows when this check has failed."""
        if not (self.guards and self.guards[-1].quiet):
            details = [*details, *[self.constant(0)] * (2 - len(details))]
            self.lowering.record_fault(self, self.site(op, op.message.data), details)
        self.leave()

    def leave(self) -> None:
        """Go where control goes after a fault."""
        if self.guards:
            self.jump(self.guards[-1].exit, *self.guards[-1].safe)
        else:
            self.put(llvm.ReturnOp(self.constant(1, i32) if self.returns_status else None))

    def leave_unless(self, condition: SSAValue) -> None:
        if self.lowering.hints:
            condition = self.intrinsic("expect", i1, condition, self.constant(1, i1))
        with self.unless(condition):
            self.leave()

    def require_success(self, status: SSAValue) -> None:
        self.leave_unless(self.compare("eq", status, 0))
