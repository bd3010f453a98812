"""Numbers that xDSL rejects or misreads, such as those written as bits, or takes too long over."""

import re
import struct
from typing import Any

from xdsl.dialects.builtin import AnyFloat, DenseIntOrFPElementsAttr, IntegerType, i1
from xdsl.parser import AttrParser, Parser

from gpuopt.dialects.upstream.dense import parse_resource

_FLOAT_BITS = re.compile(r"0x([0-9A-Fa-f]{8}|[0-9A-Fa-f]{16})\b")
_MOST_BYTES = 1 << 30
"""Of a constant. It is held whole, even if all its elements are the same."""
_MOST_BITS = (1 << 24) - 1
"""As in MLIR."""


class NumberParser(Parser):
    class _TensorLiteralElement(AttrParser._TensorLiteralElement):
        def to_type(self, parser: AttrParser, type: Any) -> Any:
            """In a `dense`, infinities and NaNs are written so."""
            if not isinstance(type, AnyFloat) or not self.span.text.startswith("0x"):
                return super().to_type(parser, type)
            if (bits := int(self.span.text, 16)).bit_length() > type.bitwidth:
                parser.raise_error(f"these are too many bits for an {type}", self.span)
            return next(type.iter_unpack(bits.to_bytes(type.compile_time_size, "little")))

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        start = self.pos
        self.parse_punctuation("<", " in dense attribute")
        if self._current_token.text not in ("[", ">"):
            digits = self.parse_optional_str_literal()
            elements = self._parse_tensor_literal()[0] if digits is None else []
            self.parse_punctuation(">", " in dense attribute")
            if (shaped := type) is None:
                self.parse_punctuation(":", " in dense attribute")
                shaped = self._parse_dense_literal_type()
            if shaped.element_count() * shaped.element_type.compile_time_size > _MOST_BYTES:
                self.raise_error(f"this is larger than the limit of {_MOST_BYTES >> 20} MiB", start)
            if digits is None:  # One for all, which xDSL would convert once for each.
                value = elements[0].to_type(self, shaped.element_type)
                return DenseIntOrFPElementsAttr.from_list(shaped, [value])
            if shaped.element_type == i1:
                return self._unpack_bits(digits, shaped, start)
        self._resume_from(start)
        return super().parse_dense_int_or_fp_elements_attr(type)

    def _unpack_bits(self, digits: str, shaped: Any, start: int) -> DenseIntOrFPElementsAttr:
        """In a string of hexadecimal digits, MLIR packs eight `i1` into a byte."""
        data, count = bytes.fromhex(digits[2:]), shaped.element_count()
        if data in (b"\x00", b"\xff"):
            return DenseIntOrFPElementsAttr.from_list(shaped, [data[0] & 1])
        if len(data) != (count + 7) // 8:
            self.raise_error(f"expected {count} bits", start)
        bits = [data[k // 8] >> k % 8 & 1 for k in range(count)]
        return DenseIntOrFPElementsAttr.from_list(shaped, bits)

    def _parse_optional_integer_or_float_type(self) -> Any:
        start, type_ = self.pos, super()._parse_optional_integer_or_float_type()
        if isinstance(type_, IntegerType) and type_.bitwidth > _MOST_BITS:
            self.raise_error(f"an integer can have at most {_MOST_BITS} bits", start)
        return type_

    def _parse_builtin_dense_resource_attr(self) -> Any:
        return parse_resource(self)

    def _parse_resource(self, dialect_name: str, interface: Any) -> None:
        """Whoever uses a resource has read it by now. xDSL would keep it for the whole process."""
        if self.parse_optional_str_literal() is None:
            self.parse_identifier()
        self.parse_punctuation(":")
        self.parse_str_literal()

    def parse_float(self, *, allow_negative: bool = True) -> float:
        """In an `array`, xDSL prints some floats as bits, such as infinity, but reads none so."""
        if bits := _FLOAT_BITS.match(self.lexer.input.content, self.pos):
            self.parse_integer()
            raw = bytes.fromhex(bits[1])
            return float(*struct.unpack(">f" if len(raw) == 4 else ">d", raw))
        return super().parse_float(allow_negative=allow_negative)
