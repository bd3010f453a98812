"""The atomic ops of the `llvm` dialect."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects import llvm
from xdsl.dialects.builtin import I64, IntegerAttr, UnitAttr, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from gpuopt.dialects import llvmx
from gpuopt.dialects.types import is_integer
from gpuopt.dialects.upstream.keywords import parse_one_of
from gpuopt.dialects.upstream.syntax import (
    Syntax,
    expect,
    parse_dictionary,
    print_dictionary,
    write,
)
from gpuopt.dialects.verification import require, require_types

ORDERINGS = ("", "unordered", "monotonic", "consume", "acquire", "release", "acq_rel", "seq_cst")
"""By number. The first is that of an access that is not atomic."""
_UPDATES = (
    *("xchg", "add", "sub", "_and", "nand", "_or", "_xor", "max", "min", "umax", "umin"),
    *("fadd", "fsub", "fmax", "fmin"),
)
"""By number, as MLIR spells them. LLVM has no underscores."""


def _ordering(name: str) -> IntegerAttr[I64]:
    return IntegerAttr(ORDERINGS.index(name), i64)


def _parse_ordering(parser: Parser) -> IntegerAttr[I64]:
    return _ordering(parse_one_of(parser, ORDERINGS[1:]))


def _parse_names(parser: Parser) -> list[UnresolvedOperand]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_unresolved_operand)


def _parse_types(parser: Parser) -> tuple[Attribute, Attribute]:
    expect(parser, ":")
    first = parser.parse_type()
    expect(parser, ",")
    return first, parser.parse_type()


def _require_orderings(*orderings: IntegerAttr[I64]) -> None:
    known = all(2 <= ordering.value.data < len(ORDERINGS) for ordering in orderings)
    require(known, "its ordering must be at least 'monotonic'")


@irdl_op_definition
class FenceOp(IRDLOperation):
    """By default, it is sequentially consistent."""

    name = "llvm.fence"
    ordering = prop_def(IntegerAttr[I64], default_value=_ordering("seq_cst"))

    @classmethod
    def parse(cls, parser: Parser) -> "FenceOp":
        ordering = _parse_ordering(parser)
        return cls(properties={"ordering": ordering}, attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        write(printer, " ", ORDERINGS[self.ordering.value.data])
        print_dictionary(printer, self, "ordering")

    def verify_(self) -> None:
        _require_orderings(self.ordering)


@irdl_op_definition
class AtomicRMWOp(IRDLOperation):
    """Changes a value in memory, and returns the old one."""

    name = "llvm.atomicrmw"
    T: ClassVar = VarConstraint("T", AnyAttr())
    bin_op = prop_def(IntegerAttr[I64])
    ordering = prop_def(IntegerAttr[I64])
    address = operand_def(llvm.LLVMPointerType)
    value = operand_def(T)
    result = result_def(T)

    def __init__(self, kind: str, address: SSAValue, value: SSAValue, *, ordered: bool = False):
        """`kind` is LLVM's name. If it is not `ordered`, it is monotonic."""
        number = [name.lstrip("_") for name in _UPDATES].index(kind.removesuffix("imum"))
        super().__init__(
            operands=[address, value],
            result_types=[value.type],
            properties={
                "bin_op": IntegerAttr(number, i64),
                "ordering": _ordering("seq_cst" if ordered else "monotonic"),
            },
            attributes={llvmx.KEEPS_NAN: UnitAttr() if kind.endswith("imum") else None},
        )

    @property
    def kind(self) -> str:
        name = _UPDATES[self.bin_op.value.data].lstrip("_")
        return f"{name}imum" if llvmx.KEEPS_NAN in self.attributes else name

    @classmethod
    def parse(cls, parser: Parser) -> "AtomicRMWOp":
        kind = IntegerAttr(_UPDATES.index(parse_one_of(parser, _UPDATES)), i64)
        names, ordering = _parse_names(parser), _parse_ordering(parser)
        attributes, types = parser.parse_optional_attr_dict(), _parse_types(parser)
        return cls.create(
            operands=parser.resolve_operands(names, types, parser.pos),
            result_types=types[1:],
            properties={"bin_op": kind, "ordering": ordering},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        kind, ordering = _UPDATES[self.bin_op.value.data], ORDERINGS[self.ordering.value.data]
        write(printer, f" {kind} ", self.operands, f" {ordering}")
        printer.print_op_attributes(self.attributes)
        write(printer, " : ", self.operand_types)

    def verify_(self) -> None:
        _require_orderings(self.ordering)
        require(0 <= self.bin_op.value.data < len(_UPDATES), "its kind is unknown")
        kind, type_ = self.kind, self.value.type
        fits = kind == "xchg" or kind.startswith("f") != is_integer(type_)
        require(fits, f"there is no atomic '{kind}' of {type_}")


@irdl_op_definition
class CompareExchangeOp(IRDLOperation):
    """Stores `value` if memory holds `expected`. It returns the old value, and whether it did."""

    name = "llvm.cmpxchg"
    T: ClassVar = VarConstraint("T", AnyAttr())
    success_ordering = prop_def(IntegerAttr[I64])
    failure_ordering = prop_def(IntegerAttr[I64])
    address = operand_def(llvm.LLVMPointerType)
    expected = operand_def(T)
    value = operand_def(T)
    result = result_def()

    def __init__(
        self, address: SSAValue, expected: SSAValue, value: SSAValue, *, ordered: bool = False
    ):
        ordering = _ordering("seq_cst" if ordered else "monotonic")
        super().__init__(
            operands=[address, expected, value],
            result_types=[_outcome(value)],
            properties={"success_ordering": ordering, "failure_ordering": ordering},
        )

    @property
    def orderings(self) -> Sequence[str]:
        return [ORDERINGS[o.value.data] for o in (self.success_ordering, self.failure_ordering)]

    @classmethod
    def parse(cls, parser: Parser) -> "CompareExchangeOp":
        names = _parse_names(parser)
        success, failure = _parse_ordering(parser), _parse_ordering(parser)
        attributes, (pointer, type_) = parser.parse_optional_attr_dict(), _parse_types(parser)
        op = cls(*parser.resolve_operands(names, [pointer, type_, type_], parser.pos))
        op.properties |= {"success_ordering": success, "failure_ordering": failure}
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        write(printer, " ", self.operands, " ", " ".join(self.orderings))
        printer.print_op_attributes(self.attributes)
        write(printer, " : ", [self.address.type, self.value.type])

    def verify_(self) -> None:
        _require_orderings(self.success_ordering, self.failure_ordering)
        require_types("the result", self.result_types, [_outcome(self.value)])


def _outcome(value: SSAValue) -> Attribute:
    return llvm.LLVMStructType.from_type_list([value.type, i1])


def _parse_store(parser: Parser) -> Operation:
    volatile, names = parser.parse_optional_keyword("volatile"), _parse_names(parser)
    atomic = parser.parse_optional_keyword("atomic")
    ordering = _parse_ordering(parser) if atomic else _ordering("")
    dictionaries = parse_dictionary(parser, llvm.StoreOp)
    dictionaries["properties"] |= {
        "ordering": ordering,
        "volatile_": UnitAttr() if volatile else None,
    }
    operands = parser.resolve_operands(names, _parse_types(parser), parser.pos)
    return llvm.StoreOp.build(operands=operands, **dictionaries)


def _print_store(printer: Printer, op: llvm.StoreOp) -> None:
    """xDSL's syntax would make an atomic store an ordinary one."""
    write(printer, " volatile " if op.volatile_ is not None else " ", op.operands)
    if op.ordering is not None and op.ordering.value.data:
        write(printer, " atomic ", ORDERINGS[op.ordering.value.data])
    print_dictionary(printer, op, "ordering", "volatile_")
    write(printer, " : ", op.operand_types)


SYNTAX = {"llvm.store": Syntax(_parse_store, _print_store)}
