"""Telling upstream's IR from our own, with which it shares `func`, `arith`, `scf` and `memref`.

In ours, every check is an op. Upstream's has yet to be given them, so the two must not be confused.
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Attribute, Operation

from gpuopt.dialects import ALL_DIALECTS, entries
from gpuopt.passes.rewriting import error

_THEIR_DIALECTS = ("affine", "linalg", "tensor", "bufferization", "index")
_THEIR_OPS = ("scf.parallel", "scf.forall", "scf.index_switch", "scf.execute_region", "gpu.launch")
_NEUTRAL_DIALECTS = ("mathx",)
GUEST_DIALECTS = ("check", "text", "ffi", *_NEUTRAL_DIALECTS)
"""Ours whose ops on numbers may stand in upstream's IR."""


def is_upstream(module: ModuleOp) -> bool:
    """Raises an error if it has both what only upstream's IR may have, and what only ours may."""
    ops = list(module.walk())
    theirs = next(filter(_is_theirs, ops), None)
    is_likely = theirs is not None or any(map(_is_entry_with_memrefs, module.ops))
    allowed = GUEST_DIALECTS if is_likely else _NEUTRAL_DIALECTS
    ours = next((name for op in ops for name in _names_of_ours(op, allowed)), None)
    if theirs is not None and ours is not None:
        why = "a module is either upstream MLIR or gpuopt's own IR"
        raise error(theirs, f"'{theirs.name}' cannot be mixed with '{ours}': {why}")
    for op in module.ops if ours is not None else ():
        if isinstance(op, func.FuncOp) and len(op.body.blocks) > 1:
            raise error(op, f"beside '{ours}', a function can have only one block; use 'scf'")
    return ours is None


def types_in(op: Operation) -> list[Attribute]:
    """Those of the values that `op` defines."""
    blocks = (block for region in op.regions for block in region.blocks)
    return [*op.result_types, *(type_ for block in blocks for type_ in block.arg_types)]


def _is_theirs(op: Operation) -> bool:
    return op.dialect_name() in _THEIR_DIALECTS or op.name in _THEIR_OPS


def _is_entry_with_memrefs(op: Operation) -> bool:
    if not isinstance(op, func.FuncOp) or not entries.is_public(op):
        return False
    return any(isinstance(type_, MemRefType) for type_ in op.function_type.inputs)


def _names_of_ours(op: Operation, allowed: tuple[str, ...]) -> list[str]:
    names = [op.name] * (op.dialect_name() not in allowed)
    names += (*op.attributes, *(type_.name for type_ in types_in(op)))
    return [name for name in names if name.partition(".")[0] in ALL_DIALECTS]
