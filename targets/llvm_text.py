"""The `llvm` dialect as LLVM's own text.

xDSL's exporter lacks atomics, address spaces on globals, loop metadata and calling conventions.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import (
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolRefAttr,
    VectorType,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue

from gpuopt.dialects import llvmx
from gpuopt.dialects.kernels import name_of
from gpuopt.dialects.locations import position_of
from gpuopt.dialects.types import f32, f64
from gpuopt.dialects.upstream.llvm import CastOperation
from gpuopt.dialects.upstream.llvm_atomics import ORDERINGS, AtomicRMWOp, CompareExchangeOp, FenceOp
from gpuopt.support.errors import CompileError
from gpuopt.targets.errors import blaming
from gpuopt.targets.line_tables import LineTable

_BINARY = "add sub mul sdiv udiv srem urem and or xor shl ashr lshr fadd fsub fmul fdiv".split()  # noqa: SIM905
_CASTS = "trunc zext sext sitofp fpext fptrunc bitcast ptrtoint inttoptr".split()  # noqa: SIM905
_LISTS = "select fneg insertelement extractelement".split()  # noqa: SIM905
_ALIGNMENTS = {
    "llvm.masked.load": 1,
    "llvm.masked.gather": 1,
    "llvm.masked.store": 2,
    "llvm.masked.scatter": 2,
}
_GROUP = "!0"
"""Of the accesses in independent loops. Only innermost ones are marked, so one group serves all."""


class Conventions(NamedTuple):
    """What the text says differently for each kind of machine."""

    scope: str = ""
    """Of atomic accesses."""
    function: str = ""
    kernel: str = ""
    threads: str = ""
    """Gives the three sides of a kernel's work-groups, each in place of a `{}`."""
    resident: str = ""
    """Likewise, how many of them must fit on a multiprocessor."""
    freezes_truncations: bool = False
    """Keeps the back end from merging a `trunc` with a later `zext`, which it would get wrong."""


HOST = Conventions()
NVPTX = Conventions(
    scope=' syncscope("device")',
    kernel="ptx_kernel ",
    threads='"nvvm.reqntid"="{},{},{}"',
    resident='"nvvm.minctasm"="{}"',
)
SPIR = Conventions(
    function="spir_func ",
    kernel="spir_kernel ",
    threads="!reqd_work_group_size !{{i32 {}, i32 {}, i32 {}}}",
    freezes_truncations=True,
)


def export(
    ops: Iterable[Operation], conventions: Conventions = HOST, table: LineTable | None = None
) -> str:
    """The text of functions and globals. With a `table`, each instruction has its position."""
    metadata = [f"{_GROUP} = distinct !{{}}"]
    lines = table.start_module(metadata) if table else []
    for op in ops:
        with blaming(op):
            if isinstance(op, llvm.GlobalOp):
                lines.append(_global(op))
            elif isinstance(op, llvm.FuncOp):
                lines += _Function(op, conventions, metadata).lines(table)
            else:
                raise _not_lowered(op)
    return "\n".join(lines + metadata) + "\n"


def _not_lowered(op: Operation) -> CompileError:
    message = f"'{op.name}' cannot be exported to LLVM: run a whole lowering pipeline first"
    return CompileError(message, position_of(op))


def _type(type_: Attribute) -> str:
    match type_:
        case IntegerType():
            return f"i{type_.bitwidth}"
        case llvm.LLVMPointerType(addr_space=space):
            return f"ptr addrspace({space.data})" if isinstance(space, IntAttr) else "ptr"
        case VectorType():
            return f"<{type_.element_count()} x {_type(type_.element_type)}>"
        case llvm.LLVMArrayType():
            return f"[{type_.size.data} x {_type(type_.type)}]"
        case llvm.LLVMStructType():
            return f"{{{', '.join(map(_type, type_.types))}}}"
        case llvm.LLVMVoidType():
            return "void"
    if type_ not in (f32, f64):
        raise CompileError(f"the type {type_} cannot be exported to LLVM")
    return "float" if type_ == f32 else "double"


def _parameters(type_: llvm.LLVMFunctionType) -> str:
    return ", ".join([*map(_type, type_.inputs), *["..."] * type_.is_variadic])


def _symbol(name: str) -> str:
    plain = name.isascii() and name.replace(".", "_").isidentifier()
    return f"@{name if plain else _quoted(name)}"


def _quoted(text: str) -> str:
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode()) + '"'


def _alignment(op: llvm.GlobalOp | llvm.AllocaOp | llvm.LoadOp | llvm.StoreOp) -> str:
    return f", align {op.alignment.value.data}" if op.alignment is not None else ""


def _number(number: object) -> str:
    if isinstance(number, float):
        return "0x" + struct.pack(">d", number).hex().upper()
    return f"{number:d}"  # The parser reads `true` as a Python bool.


def _elements(numbers: DenseIntOrFPElementsAttr) -> str:
    element = _type(numbers.get_element_type())
    return ", ".join(f"{element} {_number(number)}" for number in numbers.get_values())


def _global(op: llvm.GlobalOp) -> str:
    linkage = op.linkage.linkage.data
    value = "" if linkage == "external" else "undef"
    if isinstance(op.value, DenseIntOrFPElementsAttr):
        value = f"[{_elements(op.value)}]"
        linkage = "" if linkage == "external" else linkage  # That word marks a declaration.
    elif op.value is not None or op.body.blocks:
        raise CompileError("this initial value cannot be exported to LLVM")
    kind = f"addrspace({op.addr_space.value.data}) {'constant' if op.constant else 'global'}"
    head = f"{_symbol(name_of(op))} = {linkage} {kind}"
    return f"{head} {_type(op.global_type)} {value}{_alignment(op)}"


def _constant(op: Operation) -> str | None:
    """LLVM writes these in place rather than as instructions."""
    match op:
        case llvm.ConstantOp(value=IntegerAttr() | FloatAttr() as number):
            return _number(number.value.data)
        case llvm.ConstantOp(value=DenseIntOrFPElementsAttr() as numbers):
            return f"<{_elements(numbers)}>"
        case llvm.UndefOp():
            return "undef"
        case llvm.ZeroOp():
            return "zeroinitializer"
        case llvm.AddressOfOp():
            return _symbol(op.global_name.root_reference.data)
    return None


class _Function:
    def __init__(self, op: llvm.FuncOp, conventions: Conventions, metadata: list[str]):
        self.op = op
        self.metadata = metadata
        self.conventions = conventions
        self.labels = {block: f"b{number}" for number, block in enumerate(op.body.blocks)}
        self.names: dict[SSAValue, str] = {}
        self.incoming: dict[Block, list[tuple[Block, Sequence[SSAValue]]]] = defaultdict(list)
        for block in self.labels:
            for argument in block.args:
                self.names[argument] = f"%v{len(self.names)}"
            for inner in block.ops:
                for result in inner.results:
                    self.names[result] = _constant(inner) or f"%v{len(self.names)}"
            match block.last_op:
                case llvm.BrOp() as jump:
                    self.incoming[jump.successor].append((block, jump.arguments))
                case llvm.CondBrOp() as branch:
                    self.incoming[branch.then_block].append((block, branch.then_arguments))
                    self.incoming[branch.else_block].append((block, branch.else_arguments))

    def lines(self, table: LineTable | None) -> Iterator[str]:
        op, type_ = self.op, self.op.function_type
        flags = [flag.data for flag in op.passthrough or () if isinstance(flag, StringAttr)]
        convention = self.conventions.function
        if isinstance(threads := op.attributes.get(llvmx.THREADS), DenseArrayBase):
            convention = self.conventions.kernel
            if len(threads) == 3:
                flags.append(self.conventions.threads.format(*threads.get_values()))
        if isinstance(resident := op.attributes.get(llvmx.RESIDENT), IntegerAttr):
            flags.append(self.conventions.resident.format(resident.value.data))
        head = f"{convention}{_type(type_.output)} {_symbol(name_of(op))}"
        if not self.labels:
            yield f"declare {head}({_parameters(type_)}) {' '.join(flags)}"
            return
        entry, *_ = self.labels
        head = f"{op.linkage.linkage.data} {head}({', '.join(map(self.parameter, entry.args))})"
        if table:
            flags.append(table.start_function(self.metadata))
        yield f"define {head} {' '.join(flags)} {{"
        for block, label in self.labels.items():
            yield f"{label}:"
            if block is not entry:
                yield from map(self.phi, block.args)
            for inner in block.ops:
                if _constant(inner) is None:
                    origin = table.attachment(position_of(inner)) if table else ""
                    yield from (f"  {line}{origin}" for line in self.statements(inner))
        yield "}"

    def statements(self, op: Operation) -> list[str]:
        text = self.instruction(op)
        if not op.results:
            return [text]
        name = self.names[op.results[0]]
        if isinstance(op, llvm.TruncOp) and self.conventions.freezes_truncations:
            return [f"{name}.cut = {text}", f"{name} = freeze {_type(op.res.type)} {name}.cut"]
        return [f"{name} = {text}"]

    def typed(self, *values: SSAValue) -> str:
        return ", ".join(f"{_type(value.type)} {self.names[value]}" for value in values)

    def parameter(self, argument: BlockArgument) -> str:
        marks = self.op.arg_attrs.data[argument.index].data if self.op.arg_attrs else {}
        promises = [word for word in ("noalias", "readonly") if f"llvm.{word}" in marks]
        return " ".join([_type(argument.type), *promises, self.names[argument]])

    def phi(self, argument: BlockArgument) -> str:
        sources = ", ".join(
            f"[{self.names[values[argument.index]]}, %{self.labels[block]}]"
            for block, values in self.incoming[argument.block]
        )
        return f"  {self.names[argument]} = phi {_type(argument.type)} {sources}"

    def instruction(self, op: Operation) -> str:
        dialect, _, name = op.name.partition(".")
        if dialect != "llvm":
            raise _not_lowered(op)
        operands = op.operands
        result = _type(op.results[0].type) if op.results else "void"
        if name in _BINARY or name in ("icmp", "fcmp"):
            return f"{name} {_modifiers(op)}{self.typed(operands[0])}, {self.names[operands[1]]}"
        if name in _LISTS:
            return f"{name} {self.typed(*operands)}"
        if name in _CASTS or isinstance(op, CastOperation):
            return f"{name} {self.typed(*operands)} to {result}"
        return self.memory_access(op, result) or self.control(op, result)

    def memory_access(self, op: Operation, result: str) -> str | None:
        operands, scope = self.typed(*op.operands), self.conventions.scope
        match op:
            case llvm.AllocaOp() if isinstance(op.size.owner, llvm.ConstantOp):
                # SPIR-V takes any count as a variable one.
                return f"alloca [{self.names[op.size]} x {_type(op.elem_type)}]{_alignment(op)}"
            case llvm.AllocaOp():
                return f"alloca {_type(op.elem_type)}, {operands}{_alignment(op)}"
            case llvm.GEPOp() if op.rawConstantIndices.get_values() == (llvm.GEP_USE_SSA_VAL,):
                return f"getelementptr {_type(op.elem_type)}, {operands}"
            case llvm.LoadOp() | llvm.StoreOp():
                ordering = ORDERINGS[op.ordering.value.data] if op.ordering is not None else ""
                what = f"{result}, {operands}" if op.results else operands
                what = f"volatile {what}" if llvmx.VOLATILE in op.attributes else what
                what = f"atomic {what}{scope} {ordering}" if ordering else what
                what += _alignment(op) + self.kind(op)
                group = f", !llvm.access.group {_GROUP}" * (llvmx.INDEPENDENT in op.attributes)
                return f"{op.name.removeprefix('llvm.')} {what}{group}"
            case AtomicRMWOp():
                return f"atomicrmw {op.kind} {operands}{scope} {ORDERINGS[op.ordering.value.data]}"
            case CompareExchangeOp():
                return f"cmpxchg {operands}{scope} {' '.join(op.orderings)}"
            case FenceOp():
                return f"fence{scope} {ORDERINGS[op.ordering.value.data]}"
            case llvm.ExtractValueOp():
                return f"extractvalue {operands}, {', '.join(map(str, op.position.get_values()))}"
            case llvm.ShuffleVectorOp():
                picks = [f"i32 {lane}" for lane in op.mask.get_values()]
                return f"shufflevector {operands}, <{len(picks)} x i32> <{', '.join(picks)}>"
        return None

    def control(self, op: Operation, result: str) -> str:
        match op:
            case llvm.CallOp(callee=SymbolRefAttr(root_reference=callee)):
                if op.var_callee_type is not None:
                    result += f" ({_parameters(op.var_callee_type)})"
                head = f"{self.conventions.function}{result} {_symbol(callee.data)}"
                return f"call {head}({self.typed(*op.operands)})"
            case llvm.CallIntrinsicOp():  # LLVM's parser declares it, and infers the overload.
                return f"call {result} {_symbol(op.intrin.data)}({self.typed(*_arguments(op))})"
            case llvm.BrOp():
                return f"br label %{self.labels[op.successor]}{self.loop_hints(op)}"
            case llvm.CondBrOp():
                then, otherwise = (self.labels[block] for block in op.successors)
                return f"br {self.typed(op.cond)}, label %{then}, label %{otherwise}"
            case llvm.ReturnOp():
                return f"ret {self.typed(*op.operands) or 'void'}"
        raise _not_lowered(op)

    def kind(self, op: Operation) -> str:
        """Kinds are the types of LLVM's type-based alias analysis."""
        if not isinstance(kind := op.attributes.get(llvmx.KIND), StringAttr):
            return ""
        type_ = f'!{{!{_quoted(kind.data)}, !{{!"kinds"}}, i64 0}}'
        return f", !tbaa !{{{type_}, {type_}, i64 0}}"

    def loop_hints(self, jump: llvm.BrOp) -> str:
        hints = (
            [_unrolling(jump.attributes[llvmx.UNROLL])] if llvmx.UNROLL in jump.attributes else []
        )
        if llvmx.INDEPENDENT in jump.attributes:
            hints.append(f'!{{!"llvm.loop.parallel_accesses", {_GROUP}}}')
        if not hints:
            return ""
        node = f"!{len(self.metadata)}"
        self.metadata.append(f"{node} = distinct !{{{node}, {', '.join(hints)}}}")
        return f", !llvm.loop {node}"


def _arguments(op: llvm.CallIntrinsicOp) -> list[SSAValue]:
    """MLIR 19's LLVM wants the alignment of a masked access as an operand. Ours assumes a 1."""
    arguments = list(op.operands)
    if op.intrin.data in _ALIGNMENTS:
        del arguments[_ALIGNMENTS[op.intrin.data]]
    return arguments


def _unrolling(mark: Attribute) -> str:
    if not isinstance(mark, IntegerAttr):
        return '!{!"llvm.loop.unroll.full"}'
    if (times := min(mark.value.data, llvmx.MOST_UNROLLED)) <= 1:
        return '!{!"llvm.loop.unroll.disable"}'
    return f'!{{!"llvm.loop.unroll.count", i32 {times}}}'


def _modifiers(op: Operation) -> str:
    if isinstance(op, llvm.ICmpOp):
        return arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data] + " "
    if isinstance(op, llvm.FCmpOp):
        return arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data] + " "
    if op.properties.get("overflowFlags") == llvmx.NO_SIGNED_WRAP:
        return "nsw "
    flags = op.properties.get("fastmathFlags")
    words = (
        sorted(flag.value for flag in flags.data) if isinstance(flags, llvm.FastMathAttr) else []
    )
    return "".join(f"{word} " for word in words)
