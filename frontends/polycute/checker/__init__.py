"""From the syntax tree to the typed tree.

The files, in reading order:

    declarations  the structs, globals and functions of a file
    operators     the types of conversions and operators
    expressions   names, places and values
    calls         of functions, of C, and of what is built in
    statements    the body of one function
"""
