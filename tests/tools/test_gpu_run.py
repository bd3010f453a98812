"""`gpu-run` as a process."""

import json
import signal
import subprocess

import numpy as np
import pytest

SCALE = "let xs :: [Double], k :: Double in map (* k) xs"
DIVIDE = "let xs :: [Int]\nin map (div 100) xs"


@pytest.fixture
def run(command, tmp_path):
    def run(source, *words, status=0, name="p.hywar", **options):
        (tmp_path / name).write_text(source)
        return command("gpu-run", name, *words, status=status, **options)

    return run


@pytest.mark.thorough
def test_negative_numbers_are_not_options_and_options_may_stand_anywhere(run, device):
    assert run(SCALE, "[1,-2]", "--device", device, "-1e3").stdout == "[-1000.0, 2000.0]\n"
    assert run(SCALE, "--fast-math", "[1]", "-.5", "--unchecked").stdout == "[-0.5]\n"
    assert run(SCALE, "--", "[1]", "-inf").stdout == "[-inf]\n"


def test_arguments_from_files_and_standard_input(run, tmp_path):
    np.save(tmp_path / "xs.npy", np.arange(3))
    assert run(SCALE, "k=@-", "@xs.npy", input="factor\n2\n").stdout == "[0.0, 2.0, 4.0]\n"


@pytest.mark.thorough
def test_tuples_in_and_out(run, tmp_path, device):
    source = r"let ps :: [(Int, Float)] in map (\(n, x) -> (x, n > 1)) ps"
    words = ["[(1, 0.1), (2, 3)]", "--device", device]
    assert run(source, *words).stdout == "[(0.1, false), (3.0, true)]\n"
    assert run(source, *words, "-o", "out.npy").stdout == ""
    expected = np.array([(0.1, False), (3, True)], "f4,?")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), expected, strict=True)


@pytest.mark.thorough
def test_another_entry_prints_even_if_it_is_called_main(run):
    source = "let main :: Int -> Int, main x = x + 1 in 0"
    assert run(source, "--entry", "main", "41").stdout == "42\n"
    assert "no function 'mian'" in run(source, "--entry", "mian", status=1).stderr


@pytest.mark.thorough
def test_an_integer_from_main_is_the_exit_status(run):
    source = "func.func @main(%x: i32) -> i32 {\n  func.return %x : i32\n}"
    assert run(source, "7", name="p.mlir", status=7).stdout == ""


@pytest.mark.thorough
def test_a_fault_is_quoted_and_still_profiled(run, tmp_path, device):
    (tmp_path / "out.npy").write_text("old")
    words = ["[0]", "--device", device, "--profile-json", "profile.json", "-o", "out.npy"]
    done = run(DIVIDE, *words, status=1)
    assert done.stderr.startswith("p.hywar:2:")
    assert "\nin map (div 100) xs\n" in done.stderr
    assert (tmp_path / "out.npy").read_text() == "old"
    report = json.loads((tmp_path / "profile.json").read_text())
    assert set(report) == {"launches", "bytes_to_device", "bytes_to_host", "kernel_seconds"}


@pytest.mark.thorough
def test_reports_stay_out_of_the_result(run):
    source = r"let xs :: [Int] in reduce (-) xs"
    done = run(source, "[5, 2]", "--remarks", "--profile", "--device", "cpu")
    assert done.stdout == "3\n"
    assert "p.hywar:1:20: remark: " in done.stderr
    assert "launches: 0\n" in done.stderr


@pytest.mark.thorough
def test_a_bad_data_file_is_quoted(run, tmp_path):
    (tmp_path / "xs.csv").write_text("n\n1\n2x\n")
    message = "xs.csv:3:1: error: argument 'xs': '2x' is not a number\n2x\n^\n"
    assert run(DIVIDE, "@xs.csv", status=1).stderr == message


@pytest.mark.parametrize("words", [[], ["p.hywar", "--devce", "cpu"], ["p.hywar", "-o", "out.csv"]])
def test_wrong_usage_exits_2(command, words):
    assert "usage:" in command("gpu-run", *words, status=2).stderr


def test_devices(command, run):
    assert command("gpu-run", "--list-devices").stdout.startswith("cpu ")
    assert "cuda:63" in run(DIVIDE, "[1]", "--device", "cuda:63", status=1).stderr


@pytest.mark.thorough
def test_ctrl_c_stops_a_program_that_never_ends(tmp_path):
    source = tmp_path / "p.hywar"
    source.write_text(
        "let xs :: [Int], spin n = if n == 1 then n else spin (n + 2) in spin (reduce (-) xs)"
    )
    words = ["gpu-run", source, "[4, 2]", "--remarks", "--device", "cpu"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "remark" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=60) == -signal.SIGINT
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
