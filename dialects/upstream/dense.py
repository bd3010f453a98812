"""Prints `dense<...>` constants, two kinds of which xDSL would change."""

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, i1
from xdsl.printer import Printer


def print_elements(printer: Printer, dense: DenseIntOrFPElementsAttr) -> None:
    """xDSL takes 0.0 and -0.0 for one value, and gives an `i1` a byte where MLIR gives a bit."""
    data, size = dense.data.data, dense.get_element_type().compile_time_size
    uniform = data == data[:size] * len(dense)
    if uniform or not (dense.get_element_type() == i1 or dense.is_splat()):
        dense.print_without_type(printer)
    else:
        with printer.delimited("dense<", ">"):
            dense._print_dense_list(dense.get_values(), dense.get_shape(), printer)
