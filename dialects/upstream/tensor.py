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

from gpuopt.dialects.upstream.definitions import extend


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


DIALECT = extend(tensor.Tensor, [GenerateOp, RankOp, ParallelInsertSliceOp])
