"""Generated Hywar programs must agree with a NumPy model on every device.

The model follows the manual and shares no code with the compiler. In reading order:

    signatures              the types that programs use
    values                  the model's values
    rules                   one function's Hywar text, type and NumPy meaning
    scalars, lists, folds   the tables of rules; a new function is one entry
    terms                   variables, calls, lambdas, `let` and `if`, as text and as meaning
    programs                the strategies that put terms together
    inputs                  the lengths and the values that programs run on
    oracle                  what a device may answer
    cases                   one program for each seed
"""

from .cases import generate as generate
