"""Proving bounds on the integers of a parallel op, so that its checks and wraps can go.

Each stage builds on those before:

    polynomials, conditions     the terms of a claim, and what the host must test for it to hold
    facts, prover, scopes       eliminating counters from a claim; it knows no ops
    integers, branches          arithmetic and conditionals, as polynomials and facts
    variables, analysis         loops, by induction
    odds, plans                 which checks go, and on what condition
    guards, versions            the host's test, and the choice between two versions
    widening, narrowing         cheaper indices, for the host and for a device
    prove_ranges                the pass
"""
