"""Making one kernel of several, and then taking out the traffic between its parts.

The first pass decides, and the other three build on it:

    launches, runs      what a kernel's launch is, and which launches are neighbours
    gaps                whether the host's code between them may run first
    drafts              their bodies, one after the other, in one launch
    owners, chains      whether each element is touched by one item only, and on what condition
    spellings           one value for the ids and guards that the kernels spell differently
    fuse_kernels        the first pass
    turns, merge_guards one conditional, or one loop, for all the parts
    forward_stores      values go from part to part in registers
    drop_temporaries    a buffer that nothing reads any more is not written
"""
