"""Numbering the places at which a program can fault."""

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, UnknownLoc
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import llvmx
from gpuopt.dialects.locations import label_of, source_location


class Sites:
    """A module's table of sites, which the passes for the device and for the host each add to."""

    def __init__(self, module: ModuleOp):
        self.module = module
        known = module.attributes.get(llvmx.SITES)
        sites = known.data if isinstance(known, ArrayAttr) else ()
        self.numbers: dict[Attribute, int] = {site: n for n, site in enumerate(sites, 1)}

    def number(self, op: Operation, message: str = "") -> int:
        site = ArrayAttr([source_location(op) or UnknownLoc(), StringAttr(message or label_of(op))])
        return self.numbers.setdefault(site, len(self.numbers) + 1)

    def commit(self) -> None:
        self.module.attributes[llvmx.SITES] = ArrayAttr(self.numbers)
