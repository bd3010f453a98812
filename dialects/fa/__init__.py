"""`fa`: functional arrays.

An array is an immutable value. Its elements may be scalars, tuples, closures or arrays, so rank is
nesting, and inner arrays may differ in length. An op over several arrays stops at the shortest.

A region whose value is never used need not run, though it may fault. One that prints or changes a
variable from outside runs in order: `order-effects` makes it a loop before any pass could tell.

Front ends write `map`, `filter`, `reduce`, `scan`, `histogram` and the views. Fusion restates them
as *traversals*, the ops whose names start with `generate`: one loop over an index, whose body reads
arrays with `extract` and hands elements to one consumer.

`update` and `append` give a new array too, but take constant time where the old one is not needed
again. `forall` is a loop of updates that may all happen at once.
"""

from xdsl.ir import Dialect

from gpuopt.dialects.fa.changes import (
    AppendOp,
    Change,
    ExtendOp,
    ForAllOp,
    OwnOp,
    ReserveOp,
    UpdateOp,
)
from gpuopt.dialects.fa.core import (
    ArrayType,
    YieldIfOp,
    YieldOp,
    array_type,
    element_of,
    rank_and_leaf,
)
from gpuopt.dialects.fa.primitives import (
    FilterOp,
    Fold,
    HistogramOp,
    MapOp,
    Primitive,
    ReduceOp,
    ScanOp,
)
from gpuopt.dialects.fa.traversals import (
    FoldTraversal,
    GenerateHistogramOp,
    GenerateOp,
    GenerateReduceOp,
    GenerateScanOp,
    Traversal,
)
from gpuopt.dialects.fa.views import (
    ConcatOp,
    ExtractOp,
    LengthOp,
    LiteralOp,
    ReverseOp,
    SliceOp,
    StringOp,
    TransposeOp,
    WidthOp,
)

__all__ = [
    "FA",
    "AppendOp",
    "ArrayType",
    "Change",
    "ConcatOp",
    "ExtendOp",
    "ExtractOp",
    "FilterOp",
    "Fold",
    "FoldTraversal",
    "ForAllOp",
    "GenerateHistogramOp",
    "GenerateOp",
    "GenerateReduceOp",
    "GenerateScanOp",
    "HistogramOp",
    "LengthOp",
    "LiteralOp",
    "MapOp",
    "OwnOp",
    "Primitive",
    "ReduceOp",
    "ReserveOp",
    "ReverseOp",
    "ScanOp",
    "SliceOp",
    "StringOp",
    "TransposeOp",
    "Traversal",
    "UpdateOp",
    "WidthOp",
    "YieldIfOp",
    "YieldOp",
    "array_type",
    "element_of",
    "rank_and_leaf",
]

FA = Dialect(
    "fa",
    [
        LiteralOp,
        StringOp,
        LengthOp,
        WidthOp,
        ExtractOp,
        SliceOp,
        ReverseOp,
        ConcatOp,
        TransposeOp,
        UpdateOp,
        AppendOp,
        ExtendOp,
        ReserveOp,
        OwnOp,
        ForAllOp,
        MapOp,
        FilterOp,
        ReduceOp,
        ScanOp,
        HistogramOp,
        GenerateOp,
        GenerateReduceOp,
        GenerateScanOp,
        GenerateHistogramOp,
        YieldOp,
        YieldIfOp,
    ],
    [ArrayType],
)
