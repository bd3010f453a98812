"""Loading and calling compiled programs.

`function` is the way in. A call's arguments are split into leaves (`arguments`, `records`, `text`),
taken from other libraries (`interchange`) and given their types (`conversion`), or lent to be
written (`lending`). The C core in `native/` runs the program, which prints through `output`.
`results`, `filling` and `failures` turn what comes back into Python values and errors.
"""
