"""Whole kernels in the styles of Rodinia, PolyBench and SHOC, against an OpenCL driver's results.

hosts       a kernel file under the driver's own compiler, and under ours
programs    for each file in `kernels/`, the host code that launches it
"""
