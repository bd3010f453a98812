"""Loops over a rectangle whose points depend on each other, wave by wave."""

from collections.abc import Sequence
from enum import auto

from xdsl.dialects.builtin import DenseArrayBase, IndexType, i64
from xdsl.dialects.utils import EnumAttribute
from xdsl.ir import Region, SpacedOpaqueSyntaxAttribute, SSAValue
from xdsl.irdl import irdl_attr_definition, irdl_op_definition, operand_def, opt_prop_def, prop_def
from xdsl.utils.str_enum import StrEnum

from gpuopt.dialects.par.loops import SPACE, Placed, YieldOp
from gpuopt.dialects.types import index
from gpuopt.dialects.verification import require, require_region


class Waves(StrEnum):
    ANTIDIAGONAL = auto()
    """A wave is the points whose row and column have the same sum."""
    HORIZONTAL = auto()
    """A wave is a row."""


@irdl_attr_definition
class WavesAttr(EnumAttribute[Waves], SpacedOpaqueSyntaxAttribute):
    """Which points of a `par.wavefront` form a wave."""

    name = "par.waves"


@irdl_op_definition
class WavefrontOp(Placed):
    """Runs the body for each row and column, from 0, one wave after another.

    No point may touch what another one of its wave writes, except by an `update`. `tile` suggests
    a height and a width for tiles. If `rows` or `columns` is below 1, nothing runs.
    """

    name = "par.wavefront"
    rows = operand_def(IndexType)
    columns = operand_def(IndexType)
    waves = prop_def(WavesAttr)
    tile = opt_prop_def(DenseArrayBase.constr(i64))

    assembly_format = (
        "$waves $rows `,` $columns (`tile` $tile^)? " + SPACE + "attr-dict-with-keyword $body"
    )

    def __init__(
        self,
        waves: Waves,
        rows: SSAValue,
        columns: SSAValue,
        body: Region,
        tile: Sequence[int] | None = None,
    ):
        hint = None if tile is None else DenseArrayBase.from_list(i64, tile)
        properties = {"waves": WavesAttr(waves), "tile": hint}
        super().__init__(operands=[rows, columns], regions=[body], properties=properties)

    def verify_(self) -> None:
        require_region("body", self.body, [index, index], YieldOp, [])
        sides = self.tile.get_values() if self.tile else (1, 1)
        require(len(sides) == 2 and min(sides) > 0, "a tile has a positive height and width")
