"""`tensor`: the ops that xDSL lacks."""

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseArrayBase,
    IndexType,
    TensorType,
    UnrankedTensorType,
    i64,
)
from xdsl.dialects.utils import DynamicIndexList, verify_dynamic_index_list
from xdsl.dialects.utils.reshape_ops_utils import verify_reshape_like_types
from xdsl.ir import Region
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import HasParent, Pure, RecursiveMemoryEffect
from xdsl.utils.hints import isa

from gpuopt.dialects.upstream.definitions import add_verifier, extend, replace_verifier
from gpuopt.dialects.upstream.rules import verify_elements, verify_expansion, verify_regrouping
from gpuopt.dialects.upstream.scf import InParallelOp
from gpuopt.dialects.upstream.syntax import declarative
from gpuopt.dialects.verification import require, require_types


@irdl_op_definition
class GenerateOp(IRDLOperation):
    """A tensor whose elements the body computes from their indices."""

    name = "tensor.generate"
    dynamic_sizes = var_operand_def(IndexType)
    result = result_def(TensorType)
    body = region_def("single_block")

    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$dynamic_sizes $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        _verify_body(self.body, self.result.type)


@irdl_op_definition
class RankOp(IRDLOperation):
    name = "tensor.rank"
    source = operand_def(TensorType | UnrankedTensorType)
    result = result_def(IndexType)

    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class ParallelInsertSliceOp(IRDLOperation):
    """What one iteration of an `scf.forall` writes into a shared tensor."""

    name = "tensor.parallel_insert_slice"
    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    offsets = var_operand_def(IndexType)
    sizes = var_operand_def(IndexType)
    strides = var_operand_def(IndexType)
    static_offsets = prop_def(DenseArrayBase.constr(i64))
    static_sizes = prop_def(DenseArrayBase.constr(i64))
    static_strides = prop_def(DenseArrayBase.constr(i64))

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(HasParent(InParallelOp))
    assembly_format = tensor.InsertSliceOp.assembly_format
    custom_directives = (DynamicIndexList,)

    def verify_(self) -> None:
        verify_elements(self)
        statics = self.static_offsets, self.static_sizes, self.static_strides
        for static, dynamic in zip(statics, (self.offsets, self.sizes, self.strides), strict=True):
            verify_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX)


def _verify_body(body: Region, tensor_type: TensorType) -> None:
    """It gives an element for its indices."""
    indices, end = [IndexType()] * tensor_type.get_num_dims(), body.block.last_op
    require_types("the block's arguments", body.block.arg_types, indices)
    require(isinstance(end, tensor.YieldOp), "it must end in 'tensor.yield'")
    assert end is not None
    require_types("the yielded value", end.operand_types, [tensor_type.element_type])


def _verify_from_elements(op: tensor.FromElementsOp) -> None:
    type_ = op.result.type
    fits = type_.has_static_shape() and type_.element_count() == len(op.elements)
    require(fits, "it needs an operand for each element")


def _verify_reshape(op: tensor.ReshapeOp) -> None:
    """xDSL counts the elements even if some sizes are unknown."""
    source, shape, result = (value.type for value in (op.source, op.shape, op.result))
    assert isa(source, TensorType) and isa(shape, TensorType) and isa(result, TensorType)
    require_types("the result's elements", [result.element_type], [source.element_type])
    require(shape.get_shape() == (result.get_num_dims(),), "it needs a size for each dimension")
    if source.has_static_shape() and result.has_static_shape():
        require(source.element_count() == result.element_count(), "the number of elements changes")


def _verify_pad(op: tensor.PadOp) -> None:
    """xDSL wants a size to be unknown wherever its padding is."""
    source, result = op.source.type, op.result.type
    assert isa(source, TensorType)
    require_types("the result's elements", [result.element_type], [source.element_type])
    ranks = {source.get_num_dims(), result.get_num_dims(), len(op.region.block.args)}
    ranks |= {len(op.static_low), len(op.static_high)}
    require(len(ranks) == 1, "it needs two paddings and an argument for each dimension")
    for static, dynamic in (op.static_low, op.low), (op.static_high, op.high):
        unknown = static.get_values().count(DYNAMIC_INDEX)
        require(unknown == len(dynamic), "it needs an operand for each dynamic padding")
    _verify_body(op.region, result)


def _verify_expand(op: tensor.ExpandShapeOp) -> None:
    """xDSL refuses a source of rank 0."""
    source = op.src.type
    assert isa(source, TensorType)
    verify_expansion(op)
    if source.get_num_dims():
        verify_reshape_like_types(source, op.result.type, op.reassociation)


replace_verifier(tensor.ReshapeOp, _verify_reshape)
replace_verifier(tensor.PadOp, _verify_pad)
replace_verifier(tensor.ExpandShapeOp, _verify_expand)
add_verifier(tensor.CollapseShapeOp, verify_regrouping)
add_verifier(tensor.FromElementsOp, _verify_from_elements)
for _view in tensor.CastOp, tensor.ExtractSliceOp, tensor.InsertSliceOp:
    add_verifier(_view, verify_elements)

_EMPTY = "`(` $dynamic_sizes `)` attr-dict `:` type($tensor)"
SYNTAX = {"tensor.empty": declarative(tensor.EmptyOp, _EMPTY)}
DIALECT = extend(tensor.Tensor, [GenerateOp, RankOp, ParallelInsertSliceOp])
