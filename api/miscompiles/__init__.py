"""Finds the first pass that changes what a program does with a given input.

stages       the IR after each pass, ready to interpret
outcomes     runs one stage on a copy of the input, and keeps all that it gives and prints
differences  tells two outcomes apart, allowing what the semantics allow
checker      puts these together, ahead of each call
"""

from gpuopt.miscompiles.checker import PassChecker, checker_for

__all__ = ["PassChecker", "checker_for"]
