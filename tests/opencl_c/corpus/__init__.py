"""Whole kernels in the styles of Rodinia, PolyBench and SHOC, against PoCL's results.

programs    for each file in `kernels/`, the host code that launches it
"""
