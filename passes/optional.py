"""The passes that `optimize=False` leaves out of the named pipelines.

Each only saves time or memory. Those that remain lower the program, keep a promise of its language
(a tail call needs no stack, an append copies nothing), or let a loop become a kernel.
"""

_SCALARS = """split-private-arrays hoist-loads widen-indices prove-ranges hoist-checks
    version-checks unroll-recursion"""
_TASKS = """lock-updates while-to-for prune-tasks updates-to-reductions remove-copies
    find-independent-loops prune-locks"""
_FUSION = """hoist-invariants fuse recompute-temporaries fuse-kernels merge-guards forward-stores
    drop-temporaries fuse-siblings chain-scans merge-launches"""
_MEMORY = """outline-changes reuse-buffers forward-copies keep-on-stack skip-zeroing
    skip-transfers"""
_NESTS = """order-nests foresee-products nests-to-groups tile-wavefronts tile-on-device tile-on-host
    collapse-loops unroll-short-rows form-teams share-reductions promote-sums interchange-loops
    spread-nests"""
_KERNELS = """batch-accesses defer-checks batch-turns coarsen-groups join-accesses share-kernels
    spread-private-arrays budget-registers"""
_HOST = """merge-groups skip-idle-items share-accesses tally-updates search-backwards lockstep
    reduce-in-rounds unroll-and-jam"""

OPTIONAL = frozenset(
    " ".join([_SCALARS, _TASKS, _FUSION, _MEMORY, _NESTS, _KERNELS, _HOST]).split()
)
