"""Calls that several processes make together, through MPI. Only `communicator` imports mpi4py.

opening        from a user's communicator to its `Ranks`
communicator   the collectives, and how a failure on one rank reaches all
hosts          a rank's share of its machine
calls          a function that takes and returns blocks
"""
