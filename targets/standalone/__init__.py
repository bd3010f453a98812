"""The C and C++ around compiled code, which make it an executable or a library.

The files, in reading order:

    bundle       all the code that goes into one build
    imports      the C functions that it takes from libraries
    c_text       writing C
    image        a bundle, as tables for the runtime
    c_interface  a library's functions in C
    cpp_header   and in C++
"""
