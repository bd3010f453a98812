"""The reference for a program is the same function, run by Python on NumPy arrays."""

from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import gpuopt
from gpuopt import dfssl


@pytest.fixture(autouse=True)
def _no_leaks(nothing_outlives_a_test):
    pass


class _Plain(np.ndarray):
    """An array with what a buffer adds to one."""

    def __add__(self, start):
        return self[start:]

    def map(self, function):
        for i in range(len(self)):
            self[i] = function(self[i])

    @staticmethod
    def alloc(type_, n):
        return np.zeros(n, type_).view(_Plain)


def _as_lists(value):
    if isinstance(value, tuple | list):
        return list(map(_as_lists, value))
    if isinstance(value, np.ndarray):
        return str(value.dtype), _as_lists(value.tolist())
    if isinstance(value, float | np.floating):
        return isinstance(
            value, np.float32
        ), f"{value:.{6 if isinstance(value, np.float32) else 13}g}"
    return value.item() if isinstance(value, np.generic) else value


def _outcome(function, arguments):
    try:
        result = function(*arguments)
    except SystemExit as stop:
        result = "exit", stop.code
    return _as_lists([result, *(x for x in arguments if isinstance(x, np.ndarray))])


@pytest.fixture
def agrees(device, monkeypatch):
    """Checks the results and the arrays that a function leaves, for each set of arguments."""

    def in_python(function, arguments):
        types = [
            function.__annotations__[name]
            for name in function.__code__.co_varnames[: len(arguments)]
        ]
        given = [
            x.copy().view(_Plain) if isinstance(x, np.ndarray) else type_(x)
            for x, type_ in zip(arguments, types, strict=True)
        ]
        with monkeypatch.context() as patch, np.errstate(all="ignore"):
            patch.setitem(function.__globals__, "Task", lambda *_: lambda *_: nullcontext())
            patch.setitem(function.__globals__, "Buffer", _Plain)
            return _outcome(function, given)

    def check(function, *argument_sets):
        compiled = dfssl.program(function).compile(device)
        for arguments in argument_sets:
            given = [x.copy() if isinstance(x, np.ndarray) else x for x in arguments]
            assert _outcome(compiled, given) == in_python(function, arguments), arguments

    return check


@pytest.fixture(scope="session")
def marked():
    """Checks that an error says these words at the line with the comment `# here`."""

    def check(error, words):
        assert words in error.message, error
        lines = Path(error.position.file).read_text().splitlines()
        assert lines[error.position.line - 1].endswith("# here"), error
        assert lines[error.position.line - 1].strip()[:40] in str(error)

    return check


@pytest.fixture(scope="session")
def refused(marked):
    """Decorates a function that must not compile."""

    def check(words, function):
        with pytest.raises(gpuopt.CompileError) as caught:
            dfssl.program(function).compile("interp")
        marked(caught.value, words)

    return lambda words: lambda function: check(words, function)


@pytest.fixture
def load_module(tmp_path):
    """Imports Python source from a file of the test's own."""

    def load(source, name="module"):
        (path := tmp_path / f"{name}.py").write_text(source, encoding="utf-8")
        exec(compile(source, path, "exec"), namespace := {})
        return SimpleNamespace(**namespace)

    return load
