"""Making one kernel of several, and then taking out the traffic between its parts.

`fuse-kernels` decides, and three more passes build on it:

    launches, runs      what a kernel's launch is, and which launches are neighbours
    gaps                whether the host's code between them may run first
    drafts              their bodies, one after the other, in one launch
    owners, chains      whether each element is touched by one item only, and on what condition
    spellings           one value for the ids and guards that the kernels spell differently
    fuse_kernels        the first pass
    turns, merge_guards one conditional, or one loop, for all the parts
    forward_stores      values go from part to part in registers
    drop_temporaries    a buffer that nothing reads any more is not written

The loops that array ops have become are merged apart from all that:

    fillers             which loops only read arrays and fill new ones
    fuse_siblings       one loop for those that go through the same array
"""
