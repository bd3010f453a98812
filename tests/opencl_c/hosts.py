"""Launching our kernels as the reference's are launched, and comparing the results."""

import numpy as np

import gpuopt

from .pocl import Local


def ours(path, defines, include_dirs, device):
    program = gpuopt.load(path, device=device, defines=defines, include_dirs=include_dirs)

    def launch(name, global_size, local_size, *arguments, offset=None):
        given = [a.elements if isinstance(a, Local) else a for a in arguments]
        program[name](*given, global_size=global_size, local_size=local_size, global_offset=offset)

    return launch


def assert_agree(actual, wanted):
    if wanted.dtype.names:
        for field in wanted.dtype.names:
            assert_agree(actual[field], wanted[field])
    elif wanted.dtype.kind == "f":
        assert np.isfinite(wanted).all()
        within = 2e-5 if wanted.dtype == np.float32 else 1e-12
        np.testing.assert_allclose(actual, wanted, within, within * np.abs(wanted).mean())
    else:
        np.testing.assert_array_equal(actual, wanted)
