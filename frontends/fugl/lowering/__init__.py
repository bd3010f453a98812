"""From the typed tree to IR.

The files, in reading order:

    representation  how values of each type lie in the IR
    expressions     functions and their bodies
    primitives      the functions of the prelude that have no body
    equality        comparing values of any type
    printing        showing them
    tables          long literals, as data
"""
