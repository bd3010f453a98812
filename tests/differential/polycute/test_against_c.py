"""Expressions and statements mean what they do in C."""

import pytest

from .c_programs import Expressions, Statements, in_c, in_polycute


@pytest.mark.parametrize(("device", "seed"), [("interp", 0), ("cpu", 1)])
@pytest.mark.parametrize(("generator", "size"), [(Expressions, 120), (Statements, 8)])
def test_program_prints_what_it_does_in_c(generator, size, device, seed, tmp_path, command):
    text = generator(seed).program(size)
    (tmp_path / "p.c").write_text(in_c(text))
    (tmp_path / "p.pc").write_text(in_polycute(text))
    command("cc", "-w", "-fwrapv", "-ffp-contract=off", "p.c", "-lm", "-o", "p")
    expected = command(tmp_path / "p").stdout.splitlines()
    assert len(set(expected)) > 100
    found = command("gpu-run", "p.pc", "1", "--entry", "Run", "--device", device)
    assert found.stdout.splitlines() == expected
