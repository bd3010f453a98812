"""`vector`: `print` of punctuation and strings too."""

from xdsl.dialects import vector
from xdsl.dialects.builtin import StringAttr
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_operand_def,
    opt_prop_def,
    prop_def,
)

from gpuopt.dialects.upstream.definitions import extend
from gpuopt.dialects.upstream.keywords import Keyword


@irdl_attr_definition
class PunctuationAttr(Keyword):
    name = "vector.punctuation"
    WORDS = ("no_punctuation", "newline", "comma", "open", "close")


@irdl_op_definition
class PrintOp(IRDLOperation):
    """Prints a value followed by punctuation, or a string, or only punctuation."""

    name = "vector.print"
    source = opt_operand_def()
    punctuation = prop_def(PunctuationAttr, default_value=PunctuationAttr("newline"))
    stringLiteral = opt_prop_def(StringAttr)

    assembly_format = (
        "($source^ `:` type($source))? (`str` $stringLiteral^)? (`punctuation` $punctuation^)? "
        "attr-dict"
    )


DIALECT = extend(vector.Vector, [PrintOp], [PunctuationAttr])
