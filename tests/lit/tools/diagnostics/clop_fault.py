# RUN: gpu-run %s --device cpu --verify-diagnostics

import numpy as np

from gpuopt import clop

n, x = 5, np.zeros(4, np.int32)
clop.run("NDRange(i : 0 .. n) { x[i] = i; }")  # expected-error {{index 4 is out of range}}
