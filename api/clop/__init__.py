"""CLOP: kernels in a Python program, which use its variables by name.

    clop.run("NDRange(i : 0 .. n) { y[i] += a * x[i]; }")

The language is in `gpuopt.frontends.clop`. The files here need no compiler:

    sources     finds a fragment's free names
    scopes      finds their values
    kinds       what each value is to the compiler
    fragments   compiles a fragment once for each set of kinds
    shortcuts   makes the usual call quickly
    literals    finds a fragment's text in the Python source, for messages, with `strings`
    programs    what `compile` gives
"""

import sys
from collections.abc import Mapping

from gpuopt.clop.fragments import fragment_of
from gpuopt.clop.literals import Literal
from gpuopt.clop.programs import Program
from gpuopt.clop.scopes import capture
from gpuopt.options import Passes, options_in
from gpuopt.preprocessing import Defines, Folders
from gpuopt.support.errors import Error

__all__ = ["Program", "compile", "run"]


def run(
    source: str,
    variables: Mapping[str, object] | None = None,
    *,
    device: str | None = None,
    checks: bool = True,
    fast_math: bool = False,
    optimize: bool = True,
    defines: Defines = None,
    include_dirs: Folders = None,
    passes: Passes = (),
    check_passes: bool = False,
    check_races: bool = False,
    autotune: bool = False,
) -> None:
    """Run a fragment, which changes the arrays that it writes in place.

    A free name is looked up in `variables`, then in the caller's locals, in the attributes of its
    `self`, and in its globals.
    """
    options = options_in(locals())
    try:
        fragment = fragment_of(source, defines, include_dirs)
        values = capture(fragment.outline.names, variables, sys._getframe(1))
        fragment.run(values, options)
    except Error as error:
        raise Literal(source, sys._getframe(1)).relocate(error).with_traceback(None) from None


def compile(
    source: str,
    variables: Mapping[str, object] | None = None,
    *,
    device: str | None = None,
    checks: bool = True,
    fast_math: bool = False,
    optimize: bool = True,
    defines: Defines = None,
    include_dirs: Folders = None,
    passes: Passes = (),
    check_passes: bool = False,
    check_races: bool = False,
    autotune: bool = False,
) -> Program:
    """Compile a fragment for the values that `run` would give it, and do not run it yet."""
    options = options_in(locals())
    literal = Literal(source, sys._getframe(1))
    with literal.relocating():
        fragment = fragment_of(source, defines, include_dirs)
        values = capture(fragment.outline.names, variables, sys._getframe(1))
        return Program(fragment, values, options, literal)
