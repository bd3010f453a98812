"""Generated FuGL programs must print what a model in plain Python prints, and leak nothing.

The model's arrays are tuples, so nothing in it is ever shared or changed in place. Each piece of a
program is made as text and as meaning at once. In reading order:

    model           types, values, variables and scopes
    expressions     what gives a value
    statements      what changes variables and prints
    devices         kernels and `gpu` arrays
    programs        functions, and whole programs that end soon, some of them with a fault
"""

from .programs import generate as generate
