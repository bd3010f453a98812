"""Variables of the environment that hold a command or its options, such as `CC`."""

import os
import shlex

from gpuopt.support.errors import CompileError


def words_in(variable: str, default: str = "") -> list[str]:
    try:
        return shlex.split(os.environ.get(variable, "").strip() or default)
    except ValueError as error:
        raise CompileError(f"cannot read {variable}: {error}") from None
