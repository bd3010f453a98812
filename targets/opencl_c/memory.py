"""Memory and its accesses."""

from hashlib import sha256
from textwrap import fill

from xdsl.dialects import memref
from xdsl.ir import Operation, SSAValue

from gpuopt.dialects import opencl, par, place, simd, simt
from gpuopt.dialects.types import byte_width, i1
from gpuopt.support.errors import CompileError
from gpuopt.targets.opencl_c.scope import Scope, address_space, declaration, element_name
from gpuopt.targets.opencl_c.syntax import (
    ATOM,
    COMPARISON,
    PREFIX,
    SUM,
    Expression,
    as_signed,
    bare,
    call,
    cast,
    literal,
    stored_name,
    type_name,
)

DYNAMIC_MEMORY = "dynamic_memory"
"""The parameter that points to the local memory which a launch asks for."""

_WIDEST_VECTOR = 16
_ALIGNED = "__attribute__((aligned(32)))"


def _pointer_to(memory: SSAValue, address: Expression) -> Expression:
    return cast(declaration(memory, ""), address)


class MemoryPrinter(Scope):
    def __init__(self, taken: set[str]):
        super().__init__(taken)
        self.local_arrays: list[str] = []
        """Their declarations, which OpenCL wants in a kernel's outermost block."""
        self.file_scope: dict[str, None] = {}
        """The types and tables that must be declared before the function."""
        self._scalars: set[SSAValue] = set()

    def access(self, op: Operation) -> bool:
        """Print the op if it is about memory, and say whether it was."""
        match op:
            case memref.AllocaOp():
                self._declare(op)
            case memref.LoadOp():
                element = self._element(op.memref, *op.indices)
                is_byte = op.res.type == i1 and op.memref not in self._scalars
                self.define(
                    op.res, Expression(f"{element} != 0", COMPARISON) if is_byte else element
                )
            case memref.StoreOp():
                self._store(op)
            case simt.LoadOp():
                pointer = self._volatile(op.source, op.index, element_name(op.source))
                self._effect(op.result, Expression(f"*{pointer}", PREFIX), unused="(void)")
            case simt.StoreOp():
                pointer = self._volatile(op.target, op.index, element_name(op.target))
                self.statement(f"*{pointer} = {bare(self.take(op.value))};")
            case simt.FenceOp():
                self.statement("mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);")
            case simt.SharedOp():
                start = f"(local uchar *){DYNAMIC_MEMORY} + {self.take(op.offset).within(ATOM)}"
                self.variable(op.result, _pointer_to(op.result, Expression(start, SUM)))
            case place.TableOp():
                self._table(op)
            case par.UpdateOp():
                self._update(op)
            case simt.CompareSwapOp():
                pointer = self._volatile(op.memory, op.index, type_name(op.old.type))
                bits = self.take(op.expected), self.take(op.new)
                self._effect(op.old, call(opencl.compare_swap(op.old.type), pointer, *bits))
            case place.WindowOp():
                self._window(op)
            case simd.IsAlignedOp():
                size = op.lanes.value.data * byte_width(place.element_of(op.source))
                address = cast("uintptr_t", self._address(op.source, op.index))
                self.define(op.result, Expression(f"{address} % {size} == 0", COMPARISON))
            case simd.CopyOp():
                self._copy(op)
            case _:
                return False
        return True

    def _window(self, op: place.WindowOp) -> None:
        start, name = self._address(op.source, op.offset), element_name(op.result)
        if name != element_name(op.source):
            start = _pointer_to(op.result, start)
            plain = stored_name(place.element_of(op.result))
            self.file_scope[f"typedef {plain} __attribute__((may_alias)) any_{plain};"] = None
        self.define(op.result, start)

    def _table(self, op: place.TableOp) -> None:
        """It is named after its content, so that functions share it."""
        element, bytes_ = op.content.elt_type, op.content.data.data
        name = f"table_{stored_name(element)}_{sha256(bytes_).hexdigest()[:16]}"
        numbers = [str(literal(number, element)) for number in op.content.get_values() or [0]]
        rows = fill(", ".join(numbers), initial_indent="    ", subsequent_indent="    ", width=100)
        head = f"constant {stored_name(element)} {name}[{len(numbers)}] {_ALIGNED}"
        self.file_scope[f"{head} = {{\n{rows}\n}};"] = None
        self.known[op.result] = Expression(name)

    def _declare(self, op: memref.AllocaOp) -> None:
        if op.dynamic_sizes:
            raise CompileError("the size of a memref.alloca must be a constant")
        memory, element = op.memref, place.element_of(op.memref)
        name, length = self.name(memory), memory.type.element_count()
        users = [use.operation for use in memory.uses]
        array = f"{stored_name(element)} {name}[{max(length, 1)}]"
        if any(isinstance(user, (simd.CopyOp, place.WindowOp)) for user in users):
            local_array = f"local {array} {_ALIGNED};"
        else:
            local_array = f"local {array};"
        if address_space(memory) == "local":
            self.local_arrays.append(local_array)
        elif length == 1 and all(isinstance(u, (memref.LoadOp, memref.StoreOp)) for u in users):
            self._scalars.add(memory)
            self._write(f"{type_name(element)} {name};", self._claim_origins())
        elif any(isinstance(user, place.WindowOp) for user in users):
            self._write(f"{array} __attribute__((aligned(8)));", self._claim_origins())
        else:
            self._write(f"{array};", self._claim_origins())

    def _element(self, memory: SSAValue, *indices: SSAValue) -> Expression:
        if len(indices) != 1:
            raise CompileError("only a memref of one dimension can be printed as OpenCL C")
        array, position = self.take(memory), bare(self.take(indices[0]))
        return array if memory in self._scalars else Expression(f"{array.within(ATOM)}[{position}]")

    def _address(self, memory: SSAValue, *indices: SSAValue) -> Expression:
        return Expression(f"&{self._element(memory, *indices)}", PREFIX)

    def _store(self, op: memref.StoreOp) -> None:
        value, element = bare(self.take(op.value)), self._element(op.memref, *op.indices)
        declared = declaration(op.value, element)
        if self.retract(f"{declared};"):
            self.statement(f"{declared} = {value};")
        else:
            self.statement(f"{element} = {value};")

    def _volatile(self, memory: SSAValue, position: SSAValue, element: str) -> Expression:
        return cast(
            f"volatile {address_space(memory)} {element} *", self._address(memory, position)
        )

    def _effect(self, result: SSAValue, value: Expression, unused: str = "") -> None:
        if result.uses:
            self.variable(result, value)
        else:
            self.statement(f"{unused}{value};")

    def _update(self, op: par.UpdateOp) -> None:
        change, value, type_ = op.change.data, self.take(op.value), op.value.type
        if (function := opencl.atomic(change, type_)) is None:
            raise CompileError("OpenCL has no such update: run legalize-for-opencl first")
        if change in opencl.SIGNED_CHANGES:
            pointer, value = self._volatile(op.memory, op.index, "int"), as_signed(value, type_)
        else:
            pointer = self._address(op.memory, op.index)
        self._effect(op.old, call(function, pointer, value))

    def _copy(self, op: simd.CopyOp) -> None:
        """Private memory goes lane by lane: PoCL 3 can lose a lane of a `vload2` from there."""
        lanes = op.lanes.value.data
        if lanes > _WIDEST_VECTOR:
            raise CompileError(f"OpenCL has no vectors of more than {_WIDEST_VECTOR} elements")
        if lanes == 1:
            source = self._element(op.source, op.source_index)
            self.statement(f"{self._element(op.target, op.target_index)} = {source};")
            return

        type_ = f"{stored_name(place.element_of(op.source))}{lanes}"

        def vector(memory: SSAValue, position: SSAValue) -> str:
            return f"*({address_space(memory)} {type_} *){self._address(memory, position)}"

        def elements(memory: SSAValue, position: SSAValue) -> list[str]:
            array, first = self.take(memory).within(ATOM), self.take(position).within(SUM)
            return [f"{array}[{first} + {k}]".replace("[0 + ", "[") for k in range(lanes)]

        if address_space(op.source) == "private":
            value = f"({type_})({', '.join(elements(op.source, op.source_index))})"
        else:
            value = vector(op.source, op.source_index)
        if address_space(op.target) == "private":
            targets, name = elements(op.target, op.target_index), self.fresh_name("lanes")
            self.statement(f"{type_} {name} = {value};")
            self.statement(" ".join(f"{to} = {name}.s{k:x};" for k, to in enumerate(targets)))
        else:
            self.statement(f"{vector(op.target, op.target_index)} = {value};")
