"""xDSL's rewrite patterns, applied so that source locations survive."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern

from gpuopt.dialects.locations import source_location


def apply_patterns(module: ModuleOp, *patterns: RewritePattern) -> None:
    """Apply the patterns until none matches. New ops take the location of the op that matched."""
    PatternRewriteWalker(_FirstMatch(patterns)).rewrite_module(module)


@dataclass
class _FirstMatch(RewritePattern):
    """Unlike xDSL's greedy applier, it leaves unused ops alone: one of them may have to fault."""

    patterns: Sequence[RewritePattern]

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        location = source_location(op) or op.location
        inserted: list[Operation] = []
        rewriter.operation_insertion_handler.append(inserted.append)
        for pattern in self.patterns:
            pattern.match_and_rewrite(op, rewriter)
            if rewriter.has_done_action:
                break
        rewriter.operation_insertion_handler.pop()
        for new in (inner for outer in inserted for inner in outer.walk()):
            if isinstance(new.location, UnknownLoc):
                new.location = location
