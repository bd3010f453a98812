from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.ir import Attribute, Operation

from gpuopt.dialects.builder import Builder, Value, unwrap
from gpuopt.dialects.regions import nested_ops
from gpuopt.dialects.types import bit_width, i1, i8, i64, index, is_float
from gpuopt.passes.rewriting import error, replace
from gpuopt.passes.upstream.nests import operator_named
from gpuopt.passes.upstream.stage import ImportPass, given


@dataclass(frozen=True)
class ImportArith(ImportPass):
    """Give `arith`, `math` and `index` the meaning that every device shares, in the ops we use.

    A division by zero faults. Integers wrap, whatever their flags promise, and shift counts are
    taken modulo the width.

        %q = arith.divui %a, %b : i32

    becomes

        %nonzero = arith.cmpi ne, %b, %zero : i32
        check.that %nonzero, "division by zero"
        %q = arith.divui %a, %b : i32
    """

    name = "import-arith"

    def convert(self, module: ModuleOp) -> None:
        for op in nested_ops(module):
            if op.dialect_name() in ("arith", "math", "index"):
                if "overflowFlags" in op.properties:
                    op.properties["overflowFlags"] = arith.IntegerOverflowAttr("none")
                if (mode := given(op, "roundingmode")) is not None and mode.value.data != 0:
                    raise error(
                        op, f"'{op.name}' is only supported with rounding to the nearest even"
                    )
                b = Builder.before(op)
                if (values := _expand(b, op, b.values(op.operands))) is not None:
                    replace(op, unwrap(values))


def _expand(b: Builder, op: Operation, operands: Sequence[Value]) -> Sequence[Value] | None:
    dialect, _, name = op.name.partition(".")
    if dialect == "index":
        if not operands:
            number = 64 if name == "sizeof" else given(op, "value").value.data
            return [b.constant(number, op.result_types[0])]
        if name == "cmp":
            left, right = op.operands
            return [b.emit(arith.CmpiOp(left, right, str(given(op, "pred").data)))]
        name = _INDEX_NAMES.get(name, f"{name}i")
    if name in _CASTS:
        return [_CASTS[name](operands[0], op.result_types[0])]
    if name == "cmpi" and operands[0].type == i1:
        wide = unwrap(_signed(operand, i8) for operand in operands)
        return [b.emit(arith.CmpiOp(wide[0], wide[1], given(op, "predicate").value.data))]
    if name in _ON_BITS and operands[0].type == i1:
        return _ON_BITS[name](*operands)
    if name in _EXPANSIONS:
        values = _EXPANSIONS[name](b, *operands)
        return [values] if isinstance(values, Value) else values
    return [_plain(name, *operands)] if dialect == "index" else None


def _plain(name: str, x: Value, y: Value) -> Value:
    return operator_named(name)(x, y)


def _signed(x: Value, type_: Attribute) -> Value:
    """Unlike `Value.to`, it takes a true `i1` for -1, and truncates to one."""
    if type_ == i1:
        return (x.to(i8) & 1).ne(0)
    return (-x.to(i8) if x.type == i1 else x).to(type_)


def _unsigned(x: Value, type_: Attribute) -> Value:
    if x.type == i1 or bit_width(type_) <= bit_width(x.type):
        return _signed(x, i1) if type_ == i1 else x.to(type_)
    wide = IntegerType(bit_width(type_))
    return x.builder.emit(arith.ExtUIOp(x.ssa, wide)).to(type_)


def _to_float(x: Value, type_: Attribute) -> Value:
    if x.type == i1:
        return x.to(type_)
    return x.builder.emit(arith.UIToFPOp.create(operands=[x.ssa], result_types=[type_]))


def _from_float(x: Value, type_: Attribute) -> Value:
    if type_ == i1:
        return x >= 1
    return x.builder.emit(arith.FPToUIOp.create(operands=[x.ssa], result_types=[type_]))


def _divisor(b: Builder, y: Value) -> Value:
    b.check(y.ne(0), "division by zero")
    return y


def _ceiling(b: Builder, x: Value, y: Value) -> Value:
    quotient = b.quot(x, y)
    rest = x - quotient * y
    return quotient + (rest.ne(0) & ((rest ^ y) >= 0)).to(x.type)


def _unsigned_ceiling(b: Builder, x: Value, y: Value) -> Value:
    quotient = _plain("divui", x, _divisor(b, y))
    return quotient + (quotient * y).ne(x).to(x.type)


def _on_words(b: Builder, name: str, *operands: Value) -> Value:
    """An op of `math` or `mathx` that takes no `index`."""
    type_ = operands[0].type
    return b.math(name, *(x.to(i64) if type_ == index else x for x in operands)).to(type_)


def _raised(b: Builder, base: Value, exponent: Value) -> Value:
    """To the magnitude of the exponent, by squaring."""

    def step(product: Value, square: Value, bits: Value) -> list[Value]:
        product = b.select((bits & 1).ne(0), product * square, product)
        return [product, square * square, _plain("shrui", bits, b.constant(1, i64))]

    start = [b.constant(1, base.type), base, abs(_signed(exponent, i64))]
    return b.while_(start, lambda *values: [values[2].ne(0), *values], step)[0]


def _power(b: Builder, base: Value, exponent: Value) -> Value:
    power, is_negative = _raised(b, base, exponent), _signed(exponent, i64) < 0
    if is_float(base.type):
        return b.select(is_negative, 1 / power, power)
    b.check(~is_negative | base.ne(0), "division by zero")
    return b.select(is_negative & abs(base).ne(1), 0, power)


def _bit_quotient(x: Value, y: Value) -> list[Value]:
    x.builder.check(y, "division by zero")
    return [x]


_INDEX_NAMES = {"casts": "index_cast", "castu": "index_castui"}
_CASTS: dict[str, Callable[[Value, Attribute], Value]] = {
    **dict.fromkeys(("extsi", "trunci", "index_cast", "sitofp"), _signed),
    **dict.fromkeys(("extui", "index_castui"), _unsigned),
    "uitofp": _to_float,
    "fptoui": _from_float,
    "fptosi": lambda x, type_: x <= -1 if type_ == i1 else x.to(type_),
    "bitcast": lambda x, type_: x.builder.bitcast(x, type_),
}
_EXPANSIONS: dict[str, Callable[..., Value | Sequence[Value]]] = {
    "divsi": Builder.quot,
    "remsi": Builder.rem,
    "floordivsi": Builder.div,
    "ceildivsi": _ceiling,
    "divui": lambda b, x, y: _plain("divui", x, _divisor(b, y)),
    "remui": lambda b, x, y: _plain("remui", x, _divisor(b, y)),
    "ceildivui": _unsigned_ceiling,
    "shli": lambda b, x, y: x << y,
    "shrsi": lambda b, x, y: x >> y,
    "shrui": lambda b, x, y: _plain("shrui", x, y & bit_width(x.type) - 1),
    "addui_extended": lambda b, x, y: [x + y, b.in_range(~x, y)],
    "mulsi_extended": lambda b, x, y: [x * y, _on_words(b, "mulhisi", x, y)],
    "mului_extended": lambda b, x, y: [x * y, _on_words(b, "mulhiui", x, y)],
    "remf": lambda b, x, y: b.math("fmod", x, y),
    "absi": lambda b, x: abs(x),
    "ctpop": lambda b, x: _on_words(b, "ctpop", x),
    "ctlz": lambda b, x: _on_words(b, "ctlz", x),
    "cttz": lambda b, x: _on_words(b, "ctpop", ~x & (x - 1)),
    "ipowi": _power,
    "fpowi": _power,
}
_ON_BITS: dict[str, Callable[..., Sequence[Value]]] = {
    **dict.fromkeys(("addi", "subi"), lambda x, y: [x ^ y]),
    **dict.fromkeys(("muli", "minui", "maxsi"), lambda x, y: [x & y]),
    **dict.fromkeys(("maxui", "minsi"), lambda x, y: [x | y]),
    **dict.fromkeys(("shli", "shrsi", "shrui", "absi", "ctpop"), lambda x, *count: [x]),
    **dict.fromkeys(("ctlz", "cttz"), lambda x: [~x]),
    **dict.fromkeys(("divsi", "divui", "floordivsi", "ceildivsi", "ceildivui"), _bit_quotient),
    **dict.fromkeys(("remsi", "remui"), lambda x, y: [x ^ _bit_quotient(x, y)[0]]),
    **dict.fromkeys(("mulsi_extended", "mului_extended"), lambda x, y: [x & y, x ^ x]),
    "addui_extended": lambda x, y: [x ^ y, x & y],
    "ipowi": lambda x, y: [_bit_quotient(x, x | ~y)[0] | ~y],
}
"""Some devices have only logic for an `i1`."""
