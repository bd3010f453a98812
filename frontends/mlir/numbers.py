"""Numbers that are written as their bits, which xDSL rejects or misreads."""

import re
import struct
from typing import Any

from xdsl.dialects.builtin import AnyFloat, DenseIntOrFPElementsAttr, i1
from xdsl.parser import AttrParser, Parser

from gpuopt.dialects.upstream.dense import parse_resource

_FLOAT_BITS = re.compile(r"0x([0-9A-Fa-f]{8}|[0-9A-Fa-f]{16})\b")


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
        """In a string of hexadecimal digits, MLIR packs eight `i1` into a byte."""
        start = self.pos
        self.parse_punctuation("<", " in dense attribute")
        if (digits := self.parse_optional_str_literal()) is not None:
            self.parse_punctuation(">", " in dense attribute")
            if (shaped := type) is None:
                self.parse_punctuation(":", " in dense attribute")
                shaped = self._parse_dense_literal_type()
            if shaped.element_type == i1:
                data, count = bytes.fromhex(digits[2:]), shaped.element_count()
                if data in (b"\x00", b"\xff"):
                    data *= (count + 7) // 8
                if len(data) != (count + 7) // 8:
                    self.raise_error(f"expected {count} bits", start)
                bits = [data[k // 8] >> k % 8 & 1 for k in range(count)]
                return DenseIntOrFPElementsAttr.from_list(shaped, bits)
        self._resume_from(start)
        return super().parse_dense_int_or_fp_elements_attr(type)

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
