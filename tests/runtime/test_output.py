"""What programs print, natively and through the interpreter's function."""

import io
import pickle
import signal
import subprocess
import sys
from collections import Counter
from contextlib import redirect_stdout

import numpy as np
import pytest

from gpuopt.runtime.output import finish_output, write_output
from gpuopt.support.errors import RunError


class Recorder:
    """The least that Python's own `print` asks of a stream."""

    def __init__(self):
        self.pieces = []

    def write(self, text):
        self.pieces.append(text)


class Terminal(Recorder):
    def isatty(self):
        return True


class BrokenPipe:
    def write(self, text):
        raise BrokenPipeError


@pytest.fixture(params=["native", "interpreted"])
def show(request, program):
    def interpreted(data, times=1):
        for byte in data * times:
            write_output(bytes([byte]))
        finish_output()

    def native(data, times=1):
        program("print")(np.frombuffer(data, np.uint8), times, False)

    return native if request.param == "native" else interpreted


@pytest.mark.parametrize("encoding", ["utf-8", "ascii", "latin-1"])
@pytest.mark.parametrize("data", [b"plain\n", "größe €".encode(), b"\xff\0\x80", b"cut \xe2\x82"])
def test_bytes_arrive_unchanged_and_in_order(show, data, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    with redirect_stdout(stream):
        print("before")
        show(data)
        print("after", flush=True)
    assert stream.buffer.getvalue() == b"before\n" + data + b"after\n"


def test_a_character_may_be_split_between_pieces(show):
    with redirect_stdout(io.StringIO()) as stream:
        show("€".encode(), 30_000)
        show(b"\xff\xe2")
    assert stream.getvalue() == "€" * 30_000 + "\udcff\udce2"


def test_output_is_dropped_if_python_has_no_stream(show):
    with redirect_stdout(None):
        show(b"lost")


@pytest.mark.parametrize(
    ("stream", "pieces"), [(Recorder, ["a\nba\nb"]), (Terminal, ["a\n", "ba\n", "b"])]
)
def test_only_a_terminal_gets_each_line_at_once(program, stream, pieces):
    with redirect_stdout(stream()) as recorder:
        program("print")(list(b"a\nb"), 2, False)
    assert recorder.pieces == pieces


def test_output_comes_before_the_fault(program, capsys):
    with pytest.raises(RunError):
        program("print")(list(b"so far"), 1, True)
    assert capsys.readouterr().out == "so far"


def test_threads_do_not_mix_their_writes(program, capsys):
    program("print_lines")(26 * 500)
    lines = Counter(capsys.readouterr().out.splitlines())
    assert lines == {chr(ord("a") + i) * 99: 500 for i in range(26)}


@pytest.mark.parametrize("lines", [1, 2**60])
def test_an_exception_from_the_stream_ends_the_call(program, lines):
    with redirect_stdout(BrokenPipe()), pytest.raises(BrokenPipeError):
        program("print_lines")(lines)


ENDLESS = """
import pickle, sys
from gpuopt.runtime.devices import open_device
from gpuopt.runtime.function import Function
from gpuopt.tools import gpu_run

with open(sys.argv[1], "rb") as file:
    gpu_run.load = lambda *_, f=pickle.load(file), **__: Function.load(f, open_device("cpu"))
gpu_run.main()
"""


def test_gpu_run_ends_quietly_when_its_reader_leaves(executable, tmp_path, monkeypatch):
    monkeypatch.setenv("GPUOPT_THREADS", "8")
    (tmp_path / "program").write_bytes(pickle.dumps(executable("print_lines")))
    words = [sys.executable, "-c", ENDLESS, tmp_path / "program", str(2**60)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -signal.SIGPIPE)


def test_nothing_is_printed_after_a_kernel_has_faulted(program, gpu, capsys):
    function = program("print_around_kernel", gpu)
    function([1, 2])
    with pytest.raises(RunError, match="element 1 is zero"):
        function([1, 0])
    assert capsys.readouterr().out == "before\nafter\nbefore\n"
