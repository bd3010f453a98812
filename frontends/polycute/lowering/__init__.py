"""From the typed tree to IR.

The files, in reading order:

    representation  how values of each type lie in the IR
    arithmetic      conversions and operators; `constants` evaluates those that the checker needs
    memory          how values lie in buffers, and are read, written, copied and locked
    functions       who calls whom, and calls
    expressions     places and values, with `printing`
    statements      the body of one function, with `flow` for its jumps
    wants           the locks that an `atomic` takes on entry, with `foresight`
"""
