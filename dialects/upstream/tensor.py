"""`tensor`: the ops that xDSL lacks."""

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DenseArrayBase, IndexType, TensorType, UnrankedTensorType, i64
from xdsl.dialects.utils import DynamicIndexList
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
from xdsl.traits import Pure, RecursiveMemoryEffect
from xdsl.utils.hints import isa

from gpuopt.dialects.upstream.definitions import extend, replace_verifier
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
    assembly_format = tensor.InsertSliceOp.assembly_format
    custom_directives = (DynamicIndexList,)


def _verify_reshape(op: tensor.ReshapeOp) -> None:
    """xDSL counts the elements even if some sizes are unknown."""
    source, shape, result = (value.type for value in (op.source, op.shape, op.result))
    assert isa(source, TensorType) and isa(shape, TensorType) and isa(result, TensorType)
    require_types("the result's elements", [result.element_type], [source.element_type])
    require(shape.get_shape() == (result.get_num_dims(),), "it needs a size for each dimension")
    if source.has_static_shape() and result.has_static_shape():
        require(source.element_count() == result.element_count(), "the number of elements changes")


replace_verifier(tensor.ReshapeOp, _verify_reshape)

_EMPTY = "`(` $dynamic_sizes `)` attr-dict `:` type($tensor)"
SYNTAX = {"tensor.empty": declarative(tensor.EmptyOp, _EMPTY)}
DIALECT = extend(tensor.Tensor, [GenerateOp, RankOp, ParallelInsertSliceOp])
