"""What each of the named ops of `linalg` computes.

Subscripts are written as for `einsum`. A capital letter is a dimension that a window slides along:
in the first operand, it stands for `position * stride + offset * dilation`; in the second, for the
offset; and in the output, for the position.
"""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir.affine import AffineDimExpr, AffineExpr, AffineMap


class Formula(NamedTuple):
    subscripts: str
    """Empty for an elementwise op, whose operands have the output's rank or none."""
    function: str
    """Of the elements: see `linalg_bodies`."""
    reduced: str = ""
    """The letters of the reductions, if their loops are not in the order of the subscripts."""

    def loops(self) -> tuple[str, list[str]]:
        """The letters of the parallel loops, and then of the reductions."""
        inputs, output = self.subscripts.split("->")
        letters = dict.fromkeys(self.reduced or inputs)
        return output, [x for x in letters if x.isupper() or x not in f"{output},"]

    def maps(self, strides: Sequence[int], dilations: Sequence[int]) -> list[AffineMap]:
        output, reduced = self.loops()
        windows = [letter for letter in output if letter.isupper()]

        def subscript(letter: str, operand: int) -> AffineExpr:
            if letter not in reduced:
                return AffineDimExpr(output.index(letter))
            offset = AffineDimExpr(len(output) + reduced.index(letter))
            if letter not in windows or operand == 1:
                return offset
            position, axis = AffineDimExpr(output.index(letter)), windows.index(letter)
            return position * strides[axis] + offset * dilations[axis] if operand == 0 else position

        return [
            AffineMap(len(output) + len(reduced), 0, tuple(subscript(x, number) for x in letters))
            for number, letters in enumerate(self.subscripts.replace("->", ",").split(","))
        ]


_PRODUCTS = {
    "dot": "k,k->",
    "matvec": "mk,k->m",
    "vecmat": "k,kn->n",
    "matmul": "mk,kn->mn",
    "matmul_transpose_a": "km,kn->mn",
    "matmul_transpose_b": "mk,nk->mn",
    "batch_matvec": "bmk,bk->bm",
    "batch_vecmat": "bk,bkn->bn",
    "batch_matmul": "bmk,bkn->bmn",
    "batch_matmul_transpose_a": "bkm,bkn->bmn",
    "batch_matmul_transpose_b": "bmk,bnk->bmn",
    "batch_reduce_matmul": "bmk,bkn->mn",
    "mmt4d": "mkiq,nkjq->mnij",
    "batch_mmt4d": "bmkiq,bnkjq->bmnij",
    "conv_1d": "W,W->W",
    "conv_2d": "HW,HW->HW",
    "conv_3d": "DHW,DHW->DHW",
    "conv_1d_ncw_fcw": "ncW,fcW->nfW",
    "conv_1d_nwc_wcf": "nWc,Wcf->nWf",
    "conv_2d_nchw_fchw": "ncHW,fcHW->nfHW",
    "conv_2d_ngchw_fgchw": "ngcHW,fgcHW->ngfHW",
    "conv_2d_ngchw_gfchw": "ngcHW,gfcHW->ngfHW",
    "conv_2d_nhwc_fhwc": "nHWc,fHWc->nHWf",
    "conv_2d_nhwc_hwcf": "nHWc,HWcf->nHWf",
    "conv_3d_ndhwc_dhwcf": "nDHWc,DHWcf->nDHWf",
    "depthwise_conv_1d_ncw_cw": "ncW,cW->ncW",
    "depthwise_conv_1d_nwc_wc": "nWc,Wc->nWc",
    "depthwise_conv_1d_nwc_wcm": "nWc,Wcm->nWcm",
    "depthwise_conv_2d_nchw_chw": "ncHW,cHW->ncHW",
    "depthwise_conv_2d_nhwc_hwc": "nHWc,HWc->nHWc",
    "depthwise_conv_2d_nhwc_hwcm": "nHWc,HWcm->nHWcm",
    "depthwise_conv_3d_ncdhw_cdhw": "ncDHW,cDHW->ncDHW",
    "depthwise_conv_3d_ndhwc_dhwc": "nDHWc,DHWc->nDHWc",
    "depthwise_conv_3d_ndhwc_dhwcm": "nDHWc,DHWcm->nDHWcm",
}
_QUANTIZED = (
    *("quantized_matmul", "quantized_batch_matmul", "conv_2d_ngchw_gfchw_q"),
    *("conv_2d_nhwc_fhwc_q", "conv_2d_nhwc_hwcf_q", "conv_3d_ndhwc_dhwcf_q"),
    *("depthwise_conv_2d_nhwc_hwc_q", "depthwise_conv_2d_nhwc_hwcm_q"),
)
"""Products that also take a scalar zero point for each factor."""
_ALL_POOLS = ("sum", "max", "min", "max_unsigned", "min_unsigned")
_POOLS = {
    "ncW,W->ncW": _ALL_POOLS[:2],
    "ncHW,HW->ncHW": _ALL_POOLS[:2],
    "nWc,W->nWc": _ALL_POOLS,
    "nHWc,HW->nHWc": _ALL_POOLS,
    "nDHWc,DHW->nDHWc": _ALL_POOLS[:3],
}
UNARY = (
    *("exp", "log", "abs", "ceil", "floor", "negf", "reciprocal"),
    *("round", "sqrt", "rsqrt", "square", "tanh", "erf"),
)
_ELEMENTWISE = (
    *UNARY,
    *("add", "sub", "mul", "div", "div_unsigned", "max", "min", "powf", "select"),
    *("fill", "copy", "elemwise_unary", "elemwise_binary"),
)


def _with_zero_points(name: str) -> str:
    return _PRODUCTS[name.removeprefix("quantized_").removesuffix("_q")].replace("->", ",,->")


FORMULAS = {
    **{name: Formula(subscripts, "product") for name, subscripts in _PRODUCTS.items()},
    "conv_3d_ncdhw_fcdhw": Formula("ncDHW,fcDHW->nfDHW", "product", reduced="DHWc"),
    **{name: Formula(_with_zero_points(name), "product") for name in _QUANTIZED},
    **{
        f"pooling_{subscripts.split(',')[0].lower()}_{kind}": Formula(subscripts, f"pool_{kind}")
        for subscripts, kinds in _POOLS.items()
        for kind in kinds
    },
    **{name: Formula("", name) for name in _ELEMENTWISE},
}
