"""The steps from source to output, which the Python API and the commands put together."""

from collections.abc import Iterable
from io import BytesIO, StringIO
from typing import TYPE_CHECKING, TypeGuard

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.targets.mlir import MLIRTarget
from xdsl.utils.exceptions import DiagnosticException, ParseError, VerifyException
from xdsl.utils.frontend import Frontend
from xdsl.utils.target import Target

from gpuopt.registry import find_passes
from gpuopt.schedule import arrange
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

if TYPE_CHECKING:
    from gpuopt.targets.target import CodeTarget


def parse(ctx: Context, frontend: Frontend, data: bytes, file: str) -> ModuleOp:
    try:
        module = frontend.parse(ctx, BytesIO(data), file)
    except ParseError as error:
        # A plug-in may be built on xDSL's parser rather than on our kit.
        raise CompileError(error.msg, Position(*error.span.get_location())) from None
    if not isinstance(module, ModuleOp):
        raise TypeError(f"it should return a ModuleOp, not {module!r}")
    return module


def expand(passes: Iterable[ModulePass]) -> list[ModulePass]:
    """The passes, with each named pipeline replaced by those that it stands for."""
    return [step.pass_ for step in arrange(passes)]


def apply_pass(ctx: Context, pass_: ModulePass, module: ModuleOp) -> None:
    try:
        pass_.apply(ctx, module)
    except VerifyException:
        raise  # It has built an invalid op, which is its own fault.
    except DiagnosticException as error:
        raise CompileError(f"pass '{pass_.name}' failed: {error}") from error


def passes_for(target: Target) -> list[ModulePass]:
    """What takes a front end's IR to the form that `target` prints."""
    return find_passes(target.pipeline()) if _is_code_target(target) else []


def render(ctx: Context, target: Target, module: ModuleOp) -> bytes:
    try:
        if _is_code_target(target):
            return target.render(module)
        output = StringIO()
        target.emit(ctx, module, output)
    except DiagnosticException as error:
        raise CompileError(f"target '{target.name}' failed: {error}") from error
    return output.getvalue().encode(errors="surrogateescape")


def is_binary(target: Target) -> bool:
    return _is_code_target(target) and target.binary


def _is_code_target(target: Target) -> TypeGuard["CodeTarget"]:
    if isinstance(target, MLIRTarget):
        return False
    from gpuopt.targets.target import CodeTarget

    return isinstance(target, CodeTarget)
