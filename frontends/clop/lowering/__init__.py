"""From the typed tree to IR.

The files, in reading order:

    expressions  `A[r, c]` and `reduce!`
    launch       the parallel op around the body
    overlaps     arrays that lie partly in one that is written
"""
