"""Distribution over ranks. In reading order:

distribute   the pass
steps        the ops that all ranks go through together
reach        which elements of an array a part of a traversal reads
plan         which traversals are shared, and which arrays are split
blocks       split arrays while the pass runs
boundary     what entry points take and return
traversals   a rank's share of a traversal, and the collectives that follow it
tidying      fewer collectives, and the remarks on what is gathered
"""
