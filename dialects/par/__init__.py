"""`par`: regions that may run in parallel, on buffers. Running one in order is always legal."""

from xdsl.ir import Dialect

from gpuopt.dialects.par.locks import (
    AtomicOp,
    Change,
    ChangeAttr,
    LockedOp,
    ReleaseOp,
    TakeOp,
    UpdateOp,
    WantOp,
)
from gpuopt.dialects.par.loops import (
    ChunksOp,
    CompactOp,
    Fold,
    ForOp,
    HistogramOp,
    Loop,
    OrderedOp,
    ReduceOp,
    ScanOp,
    ThreadsOp,
    YieldIfOp,
    YieldOp,
)
from gpuopt.dialects.par.tasks import Scope, SpawnOp, SyncOp, WantsTasksOp

__all__ = [
    "AtomicOp",
    "Change",
    "ChangeAttr",
    "ChunksOp",
    "CompactOp",
    "Fold",
    "ForOp",
    "HistogramOp",
    "LockedOp",
    "Loop",
    "OrderedOp",
    "Par",
    "ReduceOp",
    "ReleaseOp",
    "ScanOp",
    "Scope",
    "SpawnOp",
    "SyncOp",
    "TakeOp",
    "ThreadsOp",
    "UpdateOp",
    "WantOp",
    "WantsTasksOp",
    "YieldIfOp",
    "YieldOp",
]

Par = Dialect(
    "par",
    [
        ForOp,
        ReduceOp,
        ScanOp,
        CompactOp,
        HistogramOp,
        ChunksOp,
        OrderedOp,
        ThreadsOp,
        SpawnOp,
        SyncOp,
        WantsTasksOp,
        AtomicOp,
        ReleaseOp,
        TakeOp,
        WantOp,
        LockedOp,
        UpdateOp,
        YieldOp,
        YieldIfOp,
    ],
    [ChangeAttr],
)
