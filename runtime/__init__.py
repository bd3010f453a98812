"""Loading and calling compiled programs.

`function` is the way in. A call's arguments are split into leaves (`arguments`), taken from other
libraries (`interchange`) and given their types (`conversion`); the C core in `native/` runs the
program; `results` and `failures` turn what comes back into Python values and errors.
"""
