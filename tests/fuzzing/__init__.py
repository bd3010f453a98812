"""Every reader of text or data, on mutated input: it succeeds, or says what is wrong and where.

    seeds       the examples, and the programs in the other tests
    mutator     changes them token by token, for a `population`
    programs    reads a mutant as a program, with `python_functions`
    values      reads it as an argument
    targets     pairs seeds with readers
    __main__    the long run, in which coverage guides each `worker`

A mutant is compiled, but never run.
"""
