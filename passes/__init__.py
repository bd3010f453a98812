"""The passes, grouped by stage. `pipelines` is the table of contents."""

from gpuopt.support.registry import lazy_table

ALL_PASSES = lazy_table(
    __name__,
    {
        "optimize": "pipelines:Optimize",
        "lower-to-cpu": "pipelines:LowerToCPU",
        "lower-to-cuda": "pipelines:LowerToCUDA",
        "select-entry": "functions.select_entry:SelectEntry",
        "seal-entries": "functions.seal_entries:SealEntries",
        "split-tuples": "functions.split_tuples:SplitTuples",
        "lift-lambdas": "functions.lift_lambdas:LiftLambdas",
        "specialize": "functions.specialize:Specialize",
        "defunctionalize": "functions.defunctionalize:Defunctionalize",
        "inline": "functions.inline:Inline",
        "tail-calls-to-loops": "functions.tail_calls:TailCallsToLoops",
        "simplify": "scalar.simplify:Simplify",
        "drop-checks": "scalar.drop_checks:DropChecks",
        "fast-math": "scalar.fast_math:FastMath",
        "infer-associativity": "arrays.infer_associativity:InferAssociativity",
        "hoist-invariants": "arrays.hoist_invariants:HoistInvariants",
        "to-traversals": "arrays.traversals:ToTraversals",
        "fuse": "arrays.fuse:Fuse",
        "bufferize": "memory.bufferize:Bufferize",
        "place": "memory.place:Place",
        "hoist-acquires": "memory.hoist_acquires:HoistAcquires",
        "free-buffers": "memory.free_buffers:FreeBuffers",
        "par-to-threads": "cpu.to_threads:ParToThreads",
        "par-to-loops": "cpu.to_loops:ParToLoops",
        "expand-math": "cpu.expand_math:ExpandMath",
        "collapse-loops": "gpu.collapse_loops:CollapseLoops",
        "par-to-kernels": "gpu.to_kernels:ParToKernels",
        "gpu-to-nvvm": "llvm.to_nvvm:GPUToNVVM",
        "host-to-llvm": "llvm.to_llvm:HostToLLVM",
    },
)
