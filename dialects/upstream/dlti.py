"""`dlti`: the data layout that a module imported from C or LLVM carries, in MLIR 19's syntax."""

from collections.abc import Sequence

from xdsl.dialects import dlti
from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from gpuopt.dialects.upstream.definitions import extend
from gpuopt.dialects.upstream.syntax import write


@irdl_attr_definition
class SpecificationAttr(ParametrizedAttribute):
    name = "dlti.dl_spec"
    entries: ArrayAttr[Attribute]

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        entries = parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parser.parse_attribute)
        return [ArrayAttr(entries)]

    def print_parameters(self, printer: Printer) -> None:
        write(printer, "<", self.entries.data, ">")


DIALECT = extend(dlti.DLTI, [], [SpecificationAttr])
