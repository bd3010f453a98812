# RUN: gpu-run %s --device interp --verify-diagnostics

import numpy as np

from gpuopt import clop

n, x = 4, np.zeros(4, np.int32)
clop.run("""
    NDRange(i : 0 .. n) {
        x[i] = missing;  // expected-error {{missing}}
    }
""")
