"""`llvmx`: the LLVM instructions that xDSL's `llvm` dialect lacks."""

from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS
from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr, VectorType, i1, i32
from xdsl.dialects.llvm import LLVMPointerType, LLVMStructType
from xdsl.ir import Attribute, Dialect, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from gpuopt.dialects.types import is_integer
from gpuopt.dialects.verification import require, require_types

NO_SIGNED_WRAP = IntegerAttr(1, i32)
"""The `overflowFlags` of an `llvm` op that stand for `nsw`."""
UNROLL = "llvmx.unroll"
"""Marks a loop or its backward branch for LLVM to unroll: completely, or so many times."""
MOST_UNROLLED = 256
"""A larger number of times is taken for this."""
INDEPENDENT = "llvmx.independent"
"""Marks an `scf.for` that was a `par.for`. Lowered, it marks the accesses and backward branch."""
LANES = "llvmx.lanes"
"""On an `scf.for` of independent iterations: how many of them run in lockstep."""
ITEMS = "llvmx.items"
"""Marks an independent `scf.for` over the items of a work-group, which is often short."""
SAVED = "llvmx.saved"
"""Marks the `memref.load` by which an item fetches a value that it saved before a barrier."""
NARROW = "llvmx.narrow"
"""Marks a `memref.load` or `memref.store` whose position fits in a signed 32-bit integer."""
UNSHARED = "llvmx.unshared"
"""Marks a `par.update` of memory that no other thread can reach."""
VOLATILE = "llvmx.volatile"
"""Marks an `llvm.load` or `llvm.store` that must be neither moved nor dropped."""
KIND = "llvmx.kind"
"""On an `llvm.load` or `llvm.store`: it touches nothing that one of another kind does."""
C_FUNCTION = "llvmx.c_function"
"""On the declaration of an `llvm.func`: the C function that it stands for, and any library."""
SITES = "llvmx.sites"
"""The attribute of a lowered module that lists, for each fault site, its location and message."""
SITE = "llvmx.site"
"""The attribute of a check in an OpenCL kernel that gives its place in that list, from 1."""
RECURSIVE = "llvmx.recursive"
"""Marks a lowered module in which some function calls itself."""
LAUNCHING_TASKS = "llvmx.launching_tasks"
"""Marks a lowered module in which some `par.task` launches kernels."""
ARCH = "llvmx.arch"
"""The attribute of a lowered `gpu.module` that names its architecture, such as "sm_90"."""
OPENCL, SPIRV = "opencl", "spirv64"
"""The architectures of a module that is legalised for OpenCL, and of its translation to LLVM."""
KERNELS = "llvmx.kernels"
"""The attribute of a lowered `gpu.module` that lists its kernels, in the launches' numbering."""
THREADS = "llvmx.threads"
"""Marks an `llvm.func` as a kernel, and lists the sides of its work-groups if they are fixed."""
DISTINCT = "llvmx.distinct"
"""On a `gpu.func`: the numbers of the parameters through which alone their memory changes."""
READ_ONLY = "llvmx.read_only"
"""Likewise, of those whose memory does not change at all while the kernel runs."""
RESIDENT = "llvmx.resident"
"""On a kernel: how many of its work-groups must fit in the registers of one multiprocessor."""
EARLY_IF = "llvmx.early_if"
"""On a kernel: which operand of a launch says whether it may start before the last has ended."""
CAN_FAULT = "llvmx.can_fault"
"""Marks a kernel that may write the fault record."""

_INTEGER_ATOMICS = ("xchg", "add", "min", "max", "umin", "umax", "and", "or", "xor")
_FLOAT_ATOMICS = ("xchg", "fadd", "fminimum", "fmaximum")


@irdl_op_definition
class FenceOp(IRDLOperation):
    """A sequentially consistent fence."""

    name = "llvmx.fence"

    assembly_format = "attr-dict"


@irdl_op_definition
class CastOp(IRDLOperation):
    """One of the conversions `uitofp`, `fptosi`, `fptoui` and `addrspacecast`."""

    name = "llvmx.cast"
    kind = prop_def(StringAttr)
    input = operand_def()
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$kind $input attr-dict `:` type($input) `to` type($result)"

    def __init__(self, kind: str, value: SSAValue, type_: Attribute):
        super().__init__(
            operands=[value], result_types=[type_], properties={"kind": StringAttr(kind)}
        )

    def verify_(self) -> None:
        known = ("uitofp", "fptosi", "fptoui", "addrspacecast")
        require(self.kind.data in known, "unknown conversion")


@irdl_op_definition
class ExtractElementOp(IRDLOperation):
    """One lane of a vector."""

    name = "llvmx.extractelement"
    vector = operand_def(VectorType)
    index = operand_def()
    result = result_def()

    traits = traits_def(Pure())
    assembly_format = "$vector `[` $index `]` attr-dict `:` functional-type(operands, results)"

    def __init__(self, vector: SSAValue, index: SSAValue):
        assert isinstance(vector.type, VectorType)
        super().__init__(operands=[vector, index], result_types=[vector.type.element_type])

    def verify_(self) -> None:
        assert isinstance(self.vector.type, VectorType)
        require_types("the result", self.result_types, [self.vector.type.element_type])


@irdl_op_definition
class SelectOp(IRDLOperation):
    """`select`, with a condition for each lane."""

    name = "llvmx.select"
    mask = operand_def(VectorType)
    chosen = operand_def(VectorType)
    otherwise = operand_def(VectorType)
    result = result_def(VectorType)

    traits = traits_def(Pure())
    assembly_format = "operands attr-dict `:` functional-type(operands, results)"

    def __init__(self, mask: SSAValue, chosen: SSAValue, otherwise: SSAValue):
        super().__init__(operands=[mask, chosen, otherwise], result_types=[chosen.type])

    def verify_(self) -> None:
        expected = [_lanes_like(self.result, i1), self.result.type, self.result.type]
        require_types("the operands", self.operand_types, expected)


@irdl_op_definition
class CompareFloatsOp(IRDLOperation):
    """`fcmp` of two vectors."""

    name = "llvmx.fcmp"
    predicate = prop_def(StringAttr)
    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    result = result_def(VectorType)

    traits = traits_def(Pure())
    assembly_format = "$predicate operands attr-dict `:` functional-type(operands, results)"

    def __init__(self, predicate: str, lhs: SSAValue, rhs: SSAValue):
        super().__init__(
            operands=[lhs, rhs],
            result_types=[_lanes_like(lhs, i1)],
            properties={"predicate": StringAttr(predicate)},
        )

    def verify_(self) -> None:
        require(self.predicate.data in CMPF_COMPARISON_OPERATIONS, "unknown predicate")
        types, expected = [self.rhs.type, self.result.type], _lanes_like(self.lhs, i1)
        require_types("the second operand and the result", types, [self.lhs.type, expected])


@irdl_op_definition
class AddressesOp(IRDLOperation):
    """`getelementptr`, with an index for each lane."""

    name = "llvmx.addresses"
    element = prop_def()
    base = operand_def(LLVMPointerType)
    indices = operand_def(VectorType)
    result = result_def(VectorType)

    traits = traits_def(Pure())
    assembly_format = (
        "$base `[` $indices `]` `of` $element attr-dict `:` functional-type(operands, results)"
    )

    def __init__(self, base: SSAValue, element: Attribute, indices: SSAValue):
        super().__init__(
            operands=[base, indices],
            result_types=[_lanes_like(indices, base.type)],
            properties={"element": element},
        )

    def verify_(self) -> None:
        require_types("the result", self.result_types, [_lanes_like(self.indices, self.base.type)])


def _lanes_like(vector: SSAValue, element: Attribute) -> Attribute:
    assert isinstance(vector.type, VectorType)
    return VectorType(element, vector.type.get_shape())


@irdl_op_definition
class AtomicRMWOp(IRDLOperation):
    """`atomicrmw`, which is sequentially consistent if it is `ordered`, and else monotonic."""

    name = "llvmx.atomic_rmw"
    kind = prop_def(StringAttr)
    ordered = opt_prop_def(UnitAttr)
    address = operand_def(LLVMPointerType)
    value = operand_def()
    result = result_def()

    assembly_format = (
        "(`ordered` $ordered^)? $kind $address `,` $value attr-dict `:` "
        "functional-type(operands, results)"
    )

    def __init__(self, kind: str, address: SSAValue, value: SSAValue, *, ordered: bool = False):
        super().__init__(
            operands=[address, value],
            result_types=[value.type],
            properties={"kind": StringAttr(kind), "ordered": UnitAttr() if ordered else None},
        )

    def verify_(self) -> None:
        kind, type_ = self.kind.data, self.value.type
        known = _INTEGER_ATOMICS if is_integer(type_) else _FLOAT_ATOMICS
        require(kind in known, f"there is no atomic '{kind}' of {type_}")
        require_types("the result", self.result_types, [type_])


@irdl_op_definition
class CompareExchangeOp(IRDLOperation):
    """`cmpxchg`, ordered like `atomic_rmw`. It returns the old value, and whether it swapped."""

    name = "llvmx.cmpxchg"
    ordered = opt_prop_def(UnitAttr)
    address = operand_def(LLVMPointerType)
    expected = operand_def()
    value = operand_def()
    result = result_def()

    assembly_format = (
        "(`ordered` $ordered^)? $address `,` $expected `,` $value attr-dict `:` "
        "functional-type(operands, results)"
    )

    def __init__(
        self, address: SSAValue, expected: SSAValue, value: SSAValue, *, ordered: bool = False
    ):
        super().__init__(
            operands=[address, expected, value],
            result_types=[_outcome(value)],
            properties={"ordered": UnitAttr() if ordered else None},
        )

    def verify_(self) -> None:
        types = [self.expected.type, self.result.type]
        require_types("the operand and the result", types, [self.value.type, _outcome(self.value)])


def _outcome(value: SSAValue) -> Attribute:
    return LLVMStructType.from_type_list([value.type, i1])


LLVMX = Dialect(
    "llvmx",
    [
        FenceOp,
        CastOp,
        ExtractElementOp,
        SelectOp,
        CompareFloatsOp,
        AddressesOp,
        AtomicRMWOp,
        CompareExchangeOp,
    ],
    [],
)
