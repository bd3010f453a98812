"""When gpuopt was imported. A file that has changed since may differ from the code that runs."""

from time import time_ns

NANOSECONDS = time_ns()
