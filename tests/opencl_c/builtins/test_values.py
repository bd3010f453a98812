"""The functions that only compute, on edge values, within the errors that OpenCL allows."""

from functools import cache

import numpy as np
import pytest

import gpuopt

from .. import pocl
from .cases import FLOATS, KERNELS, Case
from .exact import corrected
from .kernels import LENGTH, arrays_for, operands, results_in, source_of

GROUP = (24,)
EITHER_ZERO = ("min", "max", "fmin", "fmax", "tgamma")
EITHER_ZERO_ON_POCL = (*EITHER_ZERO, "sinpi", "cospi", "tanpi")


@cache
def expected_of(cases):
    arrays = arrays_for(cases)
    pocl.compiled(source_of(cases))("test", (LENGTH,), GROUP, *arrays)
    results = results_in(arrays, cases)
    return [corrected(c, operands(c.element)[0], r) for c, r in zip(cases, results, strict=True)]


@np.errstate(all="ignore")
def is_near(case, found, expected, either_zero):
    if found.dtype.kind != "f":
        return found == expected
    info = np.finfo(found.dtype)
    # The specification sets no bound for `lgamma`, whose results near its roots are inexact.
    least = 1 if case.is_moderate or case.call.startswith("lgamma") else 0
    size = np.clip(abs(expected), least, info.max / 2)
    # An infinity is one step beyond the greatest number.
    finite = np.clip(found, -info.max, info.max) if case.ulps else found
    near = (found == expected) | (abs(finite - expected) <= case.ulps * np.spacing(size))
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


@pytest.mark.thorough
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


def scalar(call, element, result=None, ulps=0):
    return Case(call, element, 1, result or element, 1, ulps)


IN_LANES = {
    "floats": (
        *(scalar(call, t) for call in ("ldexp(x, n)", "frexp(x, &e)") for t in FLOATS),
        scalar("nextafter(x, y)", "float"),
        scalar("length((float2)(x, y))", "float", ulps=4),
    ),
    "integers": (
        *(scalar(call, t) for call in ("mad_sat(x, y, z)", "clz(x)") for t in ("long", "ulong")),
        *(
            scalar(f"convert_{to}_sat(x)", t, to)
            for to in ("uchar", "int", "ulong")
            for t in FLOATS
        ),
        scalar("sin(x)", "float", ulps=4),
    ),
}


@pytest.mark.thorough
@pytest.mark.parametrize("kernel", IN_LANES)
def test_in_lockstep(kernel):
    """Only a short kernel runs in lanes."""
    cases = IN_LANES[kernel]
    program, arrays = gpuopt.compile(source_of(cases), "opencl", device="cpu"), arrays_for(cases)
    program["test"](*arrays, global_size=(LENGTH,), local_size=(48,))
    assert any("lockstep" in str(remark) for remark in program.remarks)
    found = results_in(arrays, cases)
    assert not list(complaints(cases, found, expected_of(cases), LENGTH, EITHER_ZERO))
