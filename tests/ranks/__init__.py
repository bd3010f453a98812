"""Distributed runs. Starting MPI is slow, so one launch goes through many cases.

cases        programs, their arguments, and what NumPy makes of those
blocks       cutting arguments, and putting results together
scenarios    what the ranks of a launch do; the `test_` files start them
"""
