# RUN: gpu-run %s --device interp --verify-diagnostics

from gpuopt import dfssl
from gpuopt.dfssl import i32


@dfssl.program
def twice(n: i32):
    # expected-error @below {{missing}}
    return n + missing  # noqa: F821


twice(1)
