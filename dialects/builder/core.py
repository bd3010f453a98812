"""Where the builder inserts, and with which source location."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Self, TypeVar

from xdsl.dialects.builtin import FileLineColLoc, LocationAttr, ModuleOp, UnknownLoc
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from gpuopt.dialects.locations import source_location, to_location
from gpuopt.support.source import Position

OpT = TypeVar("OpT", bound=Operation)


class Cursor:
    def __init__(self, point: InsertPoint, location: LocationAttr | None = None):
        self.point = point
        self.location: LocationAttr = location or UnknownLoc()
        self._constants: dict[Hashable, SSAValue] = {}
        """Constants that are visible from the insertion point, kept so that the IR stays small."""

    @classmethod
    def for_module(cls, module: ModuleOp) -> Self:
        return cls(InsertPoint.at_end(module.body.block))

    @classmethod
    def before(cls, op: Operation) -> Self:
        """A builder for ops that stand in for `op`, and so take its location."""
        return cls(InsertPoint.before(op), source_location(op) or op.location)

    @classmethod
    def after(cls, op: Operation) -> Self:
        return cls(InsertPoint.after(op), source_location(op) or op.location)

    def insert(self, op: OpT) -> OpT:
        """Insert `op`, and give it the current location unless it has one."""
        if isinstance(op.location, UnknownLoc):
            op.location = self.location
        if self.point.insert_before is None:
            self.point.block.add_op(op)
        else:
            self.point.block.insert_op_before(op, self.point.insert_before)
        return op

    @property
    def previous(self) -> Operation | None:
        """The op just before the insertion point."""
        following = self.point.insert_before
        return following.prev_op if following else self.point.block.last_op

    @contextmanager
    def located(self, where: Position | Operation) -> Iterator[None]:
        """Give the ops built in the `with` block this position, or that of this op."""
        outer = self.location
        if isinstance(where, Operation):
            self.location = source_location(where) or outer
        else:
            self.location = to_location(where)
        try:
            yield
        finally:
            self.location = outer

    @property
    def source_location(self) -> FileLineColLoc | None:
        return self.location if isinstance(self.location, FileLineColLoc) else None

    @contextmanager
    def at(self, point: InsertPoint) -> Iterator[None]:
        """Insert somewhere else for the length of the `with` block."""
        with self._moved(point, {}):
            yield

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Fill a block of an op that is, or will next be, inserted at the current point."""
        visible = self._constants if len(self._constants) < 64 else {}
        with self._moved(InsertPoint.at_end(block), dict(visible)):
            yield

    @contextmanager
    def _moved(self, point: InsertPoint, constants: dict[Hashable, SSAValue]) -> Iterator[None]:
        outer = self.point, self._constants
        self.point, self._constants = point, constants
        try:
            yield
        finally:
            self.point, self._constants = outer
