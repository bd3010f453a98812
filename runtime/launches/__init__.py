"""Launching a kernel from Python, as OpenCL's host does.

launcher    a call: its arguments, the variant of the code that they need, and running that
ranges      `global_size`, `local_size` and `global_offset`
pointers    arrays, and what to do when they are the same
addresses   where they lie, for a kernel that compares pointers
layouts     C's layouts as NumPy's types, and putting values into them
"""
