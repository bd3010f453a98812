"""Passes that each go wrong in one way. Tests load this file as a user would."""

from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import FloatAttr, IntegerAttr
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.utils.target import Target


class Rewrite(ModulePass):
    def apply(self, ctx, op):
        for each in list(op.walk()):
            self.rewrite(each)


class TimesToPlus(Rewrite):
    """Turns products into sums."""

    name = "times-to-plus"

    def rewrite(self, op):
        if isinstance(op, arith.MuliOp):
            Rewriter.replace_op(op, arith.AddiOp(*op.operands))


@dataclass(frozen=True)
class Replace(Rewrite):
    """Replaces one constant by another."""

    name = "replace"

    old: int | float = 0
    new: int | float = 0

    def rewrite(self, op):
        if isinstance(op, arith.ConstantOp) and op.value.value.data == self.old:
            make = FloatAttr if isinstance(op.value, FloatAttr) else IntegerAttr
            op.properties["value"] = make(self.new, op.result.type)


class Crash(ModulePass):
    name = "crash"

    def apply(self, ctx, op):
        op.body.block.first_op.detach()
        raise KeyError("lost")


class Behead(ModulePass):
    name = "behead"

    def apply(self, ctx, op):
        op.body.block.first_op.body.block.last_op.detach()


@dataclass(frozen=True)
class Mute(Target):
    name = "mute"

    def emit(self, ctx, module, output):
        output.write(None)
