"""The comments of `--verify-diagnostics`. tests/lit/tools/diagnostics has them in each language."""

import pytest

from gpuopt.support.errors import Error, InternalError
from gpuopt.support.remarks import Remark
from gpuopt.support.source import Position
from gpuopt.tools.expectations import Diagnostic, collect_diagnostics, verify_diagnostics


def complaints(text, *diagnostics, remarks=(), all_remarks=False):
    """Each diagnostic is a kind, a line and a message."""
    actual = [Diagnostic(k, n and Position("p.x", n, 1), m) for k, n, m in diagnostics]
    errors = verify_diagnostics({"p.x": text.encode()}, actual, remarks, all_remarks)
    return [error.message for error in errors]


@pytest.mark.parametrize(
    ("text", "line", "message", "other"),
    [
        ("x // expected-error {{a.c}}", 1, "an a.c here", "an abc here"),
        ("// expected-error@+1{{bad}}\r\nx\r\n", 2, "bad", "good"),
        ("x\r// expected-error @-1 {{bad}}", 1, "bad", "good"),
        ("/* expected-error {{bad}} */ int a[1][1] = {{1}};", 1, "bad", "good"),
        ("// expected-error {{near {{1}} here}}", 1, "near {{1}} here", "near {{1}} there"),
        ("// expected-error {{expected '}'}}", 1, "expected '}'", "expected ')'"),
        ("// expected-error {{in {a}}}", 1, "in {a}", "in {a"),
        ("// expected-error {{an expected-error}}", 1, "an expected-error", "an error"),
        ("// expected-error @unknown {{bad}}", None, "bad", "good"),
        ("// expected-error @p.x:7 {{bad}}", 7, "bad", "good"),
        ("// expected-error-re {{a.{{[0-9]+}}}}", 1, "a.12", "ab12"),
        ("// expected-error-re {{{{a|b}}c}}", 1, "bc", "a"),
        ("// expected-error-re {{<{{[[:digit:]]{2}}}>}}", 1, "<12>", "<1>"),
        ("{- expected-error-re {{{{^x$}}}} -}", 1, "x", "xx"),
    ],
)
def test_a_comment_is_met_only_by_its_diagnostic(text, line, message, other):
    assert complaints(text, ("error", line, message)) == []
    assert len(complaints(text, ("error", line, other))) == 2
    assert len(complaints(text, ("error", 9, message))) == 2
    assert len(complaints(text, ("error", line, message), ("error", line, message))) == 1


def test_several_comments_on_a_line_and_above_it():
    text = (
        "// expected-note @below {{c}}\n"
        "// expected-error @below {{a}} expected-error @below {{ab}}\n"
        "x\n"
        "// expected-warning @above {{d}}"
    )
    found = ("error", 3, "ab"), ("error", 3, "a"), ("note", 3, "c"), ("warning", 3, "d")
    assert complaints(text, *found) == []
    assert complaints(text, *found[1:]) == ['expected error "ab" was not produced']


def test_only_errors_must_always_be_announced():
    remarks = [Remark(Position("p.x", 1, 1), "fused"), Remark(None, "moved")]
    assert complaints("x", ("note", 1, "see"), remarks=remarks) == []
    assert len(complaints("x", remarks=remarks, all_remarks=True)) == 2
    assert complaints("expected-remark {{fused}}", remarks=remarks) == ["unexpected remark: moved"]
    with pytest.warns(UserWarning, match="still shown"):
        assert complaints("x", ("warning", 1, "still shown")) == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("// expected-error {{open", "write this as"),
        ("// expected-error @nowhere {{x}}", "write this as"),
        ("// expected-error-re {{ {{(}} }}", "no regular expression"),
    ],
)
def test_a_malformed_comment_is_an_error(text, complaint):
    (message,) = complaints(text)
    assert complaint in message


def test_no_comment_excuses_an_internal_error():
    with collect_diagnostics() as found:
        raise Error("bad")
    assert found == [("error", None, "bad")]
    with pytest.raises(InternalError), collect_diagnostics():
        raise InternalError("bad")


def test_a_plugins_errors_and_warnings(command, tmp_path):
    (tmp_path / "mine.py").write_text(
        """
import warnings
from dataclasses import dataclass
from xdsl.utils.frontend import Frontend
from gpuopt.support.errors import CompileError
from gpuopt.support.source import Position

@dataclass(frozen=True)
class Mine(Frontend):
    name = "mine"

    def parse(self, ctx, stream, file):
        warnings.warn_explicit("odd", UserWarning, file, 1)
        warnings.warn("old")
        raise CompileError("bad", Position(file, 2, 1))
"""
    )
    text = "; expected-warning {{odd}} expected-warning @unknown {{old}}\n; expected-error {{bad}}"
    (tmp_path / "p.mine").write_text(text)
    assert command("gpu-opt", "--load", "mine.py", "p.mine", "--verify-diagnostics").stderr == ""


def test_a_script_that_exits_is_still_verified(command, tmp_path):
    (tmp_path / "s.py").write_text("raise SystemExit(0)  # expected-error {{x}}\n")
    done = command("gpu-run", "s.py", "--verify-diagnostics", status=1)
    assert 's.py:1:24: error: expected error "x" was not produced' in done.stderr
