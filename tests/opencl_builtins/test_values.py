"""The functions that only compute, on edge values, within the errors that OpenCL allows."""

from functools import cache

import numpy as np
import pytest

import gpuopt

from .cases import KERNELS, Case
from .exact import corrected
from .kernels import LENGTH, arrays_for, operands, results_in, source_of
from .pocl import run_on_pocl

GROUP = (24,)
EITHER_ZERO = ("min", "max", "fmin", "fmax", "tgamma")
EITHER_ZERO_ON_POCL = (*EITHER_ZERO, "sinpi", "cospi", "tanpi")


@cache
def expected_of(cases):
    results = results_in(run_on_pocl(source_of(cases), arrays_for(cases), (LENGTH,), GROUP), cases)
    return [corrected(c, operands(c.element)[0], r) for c, r in zip(cases, results, strict=True)]


@np.errstate(all="ignore")
def is_near(case, found, expected, either_zero):
    if found.dtype.kind != "f":
        return found == expected
    info = np.finfo(found.dtype)
    size = np.clip(abs(expected), 1 if case.is_moderate else 0, info.max / 2)
    near = (found == expected) | (abs(found - expected) <= case.ulps * np.spacing(size))
    takes_either_zero = case.is_moderate or case.call.startswith(either_zero)
    near &= (np.signbit(found) == np.signbit(expected)) | takes_either_zero
    return near | (np.isnan(found) & np.isnan(expected))


def complaints(cases, found, expected, items, either_zero):
    for case, got, wanted in zip(cases, found, expected, strict=True):
        count = min(items * case.count, LENGTH)
        if len(wrong := np.flatnonzero(~is_near(case, got[:count], wanted[:count], either_zero))):
            k = wrong[0]
            at = k if case.count == case.width else slice(k // case.count * case.width, None)
            given = operands(case.element)[3 * case.is_moderate :][:3, at].reshape(3, -1)
            shown = given[:, : case.width].tolist(), int(operands("int")[1, k])
            yield f"{case}: {len(wrong)} wrong; {shown} gave {got[k]!r}, not {wanted[k]!r}"


@pytest.mark.parametrize("kernel", KERNELS)
def test_against_pocl(device, kernel):
    cases, items = KERNELS[kernel], 48 if device == "interp" else LENGTH
    arrays = arrays_for(cases)
    program = gpuopt.compile(source_of(cases), "opencl", device=device, checks=False)
    program["test"](*arrays, global_size=(items,), local_size=GROUP)
    either_zero = EITHER_ZERO_ON_POCL if device == "opencl" else EITHER_ZERO
    wrong = list(
        complaints(cases, results_in(arrays, cases), expected_of(tuple(cases)), items, either_zero)
    )
    assert not wrong, "\n".join(wrong)


IN_LANES = ("ldexp", "remquo", "tgamma", "rootn", "tanpi", "normalize", "mad_sat", "clz")


def test_functions_in_lockstep():
    """Only a short kernel runs in lanes."""
    every = [case for cases in KERNELS.values() for case in cases]
    cases = [next(case for case in every if case.call.startswith(name)) for name in IN_LANES]
    cases = [case._replace(width=1, count=1) for case in cases]
    cases += [Case("mul_hi(x, y)", element, 1, element, 1) for element in ("long", "ulong")]
    program, arrays = gpuopt.compile(source_of(cases), "opencl", device="cpu"), arrays_for(cases)
    program["test"](*arrays, global_size=(LENGTH,), local_size=(48,))
    assert any("lockstep" in str(remark) for remark in program.remarks)
    found = results_in(arrays, cases)
    assert not list(complaints(cases, found, expected_of(tuple(cases)), LENGTH, EITHER_ZERO))
