"""Every pipeline, each built on the one before: the table of contents of the compiler.

The named pipelines come first, and then their stages, in the order in which those run.

A pass leaves alone what is already past it, so a pipeline also takes IR saved after any pass.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.passes import ModulePass

from gpuopt.passes.arrays.extend_in_place import ExtendInPlace
from gpuopt.passes.arrays.fuse import Fuse
from gpuopt.passes.arrays.hoist_invariants import HoistInvariants
from gpuopt.passes.arrays.infer_associativity import InferAssociativity
from gpuopt.passes.arrays.order_effects import OrderEffects
from gpuopt.passes.arrays.recompute import RecomputeTemporaries
from gpuopt.passes.bounds.prove_ranges import ProveRanges
from gpuopt.passes.cpu.expand_math import ExpandMath
from gpuopt.passes.cpu.interchange import InterchangeLoops
from gpuopt.passes.cpu.lockstep import Lockstep
from gpuopt.passes.cpu.promote_sums import PromoteSums
from gpuopt.passes.cpu.reduce_in_rounds import ReduceInRounds
from gpuopt.passes.cpu.search_backwards import SearchBackwards
from gpuopt.passes.cpu.share_accesses import ShareAccesses
from gpuopt.passes.cpu.spread_nests import SpreadNests
from gpuopt.passes.cpu.tally_updates import TallyUpdates
from gpuopt.passes.cpu.to_loops import ParToLoops
from gpuopt.passes.cpu.to_threads import ParToThreads
from gpuopt.passes.cpu.unroll_and_jam import UnrollAndJam
from gpuopt.passes.cpu.version_checks import VersionChecks
from gpuopt.passes.functions.defunctionalize import Defunctionalize
from gpuopt.passes.functions.inline import Inline
from gpuopt.passes.functions.lift_lambdas import LiftLambdas
from gpuopt.passes.functions.promote_cells import PromoteCells
from gpuopt.passes.functions.seal_entries import SealEntries
from gpuopt.passes.functions.specialize import Specialize
from gpuopt.passes.functions.split_tuples import SplitTuples
from gpuopt.passes.functions.tail_calls import TailCallsToLoops
from gpuopt.passes.functions.unroll_recursion import UnrollRecursion
from gpuopt.passes.fusion.drop_temporaries import DropTemporaries
from gpuopt.passes.fusion.forward_stores import ForwardStores
from gpuopt.passes.fusion.fuse_kernels import FuseKernels
from gpuopt.passes.fusion.fuse_siblings import FuseSiblings
from gpuopt.passes.fusion.merge_guards import MergeGuards
from gpuopt.passes.gpu.batch_accesses import BatchAccesses
from gpuopt.passes.gpu.budget_registers import BudgetRegisters
from gpuopt.passes.gpu.chain_scans import ChainScans
from gpuopt.passes.gpu.collapse_loops import CollapseLoops
from gpuopt.passes.gpu.legalize import LegalizeForOpenCL
from gpuopt.passes.gpu.merge_launches import MergeLaunches
from gpuopt.passes.gpu.private_arrays import SpreadPrivateArrays
from gpuopt.passes.gpu.share_kernels import ShareKernels
from gpuopt.passes.gpu.share_reductions import ShareReductions
from gpuopt.passes.gpu.to_kernels import ParToKernels
from gpuopt.passes.gpu.to_portable_kernels import SPARE_BYTES, ParToPortableKernels
from gpuopt.passes.groups.batch_turns import BatchTurns
from gpuopt.passes.groups.coarsen_groups import CoarsenGroups
from gpuopt.passes.groups.converge_barriers import ConvergeBarriers
from gpuopt.passes.groups.defer_checks import DeferChecks
from gpuopt.passes.groups.expand_reductions import ExpandGroupReductions
from gpuopt.passes.groups.from_nests import NestsToGroups
from gpuopt.passes.groups.join_accesses import JoinAccesses
from gpuopt.passes.groups.merge_groups import MergeGroups
from gpuopt.passes.groups.poll_faults import PollFaults
from gpuopt.passes.groups.skip_idle_items import SkipIdleItems
from gpuopt.passes.groups.to_kernels import GroupsToKernels
from gpuopt.passes.groups.to_loops import GroupsToLoops
from gpuopt.passes.llvm.to_llvm import HostToLLVM
from gpuopt.passes.llvm.to_nvvm import GPUToNVVM
from gpuopt.passes.llvm.to_spirv import GPUToSPIRV
from gpuopt.passes.memory.bound_arrays import BoundArrays
from gpuopt.passes.memory.bufferize import Bufferize
from gpuopt.passes.memory.expand_fields import ExpandFields
from gpuopt.passes.memory.expand_temporaries import ExpandTemporaries
from gpuopt.passes.memory.forward_copies import ForwardCopies
from gpuopt.passes.memory.free_buffers import FreeBuffers
from gpuopt.passes.memory.hoist_acquires import HoistAcquires
from gpuopt.passes.memory.keep_on_stack import KeepOnStack
from gpuopt.passes.memory.order_nests import OrderNests
from gpuopt.passes.memory.outline_changes import OutlineChanges
from gpuopt.passes.memory.own_arrays import OwnArrays
from gpuopt.passes.memory.place import Place
from gpuopt.passes.memory.reuse_buffers import ReuseBuffers
from gpuopt.passes.memory.skip_transfers import SkipTransfers
from gpuopt.passes.memory.skip_zeroing import SkipZeroing
from gpuopt.passes.memory.split_private_arrays import SplitPrivateArrays
from gpuopt.passes.named_pipeline import Pipeline
from gpuopt.passes.scalar.expand_formats import ExpandFormats
from gpuopt.passes.scalar.hoist_checks import HoistChecks
from gpuopt.passes.scalar.simplify import Simplify
from gpuopt.passes.tasks.guard_offloads import GuardOffloads
from gpuopt.passes.tasks.hoist_loads import HoistLoads
from gpuopt.passes.tasks.independent_loops import FindIndependentLoops
from gpuopt.passes.tasks.lock_updates import LockUpdates
from gpuopt.passes.tasks.promote_variables import PromoteVariables
from gpuopt.passes.tasks.prune_locks import PruneLocks
from gpuopt.passes.tasks.prune_tasks import PruneTasks
from gpuopt.passes.tasks.reductions import UpdatesToReductions
from gpuopt.passes.tasks.remove_copies import RemoveCopies
from gpuopt.passes.tasks.spawns_to_loops import SpawnsToLoops
from gpuopt.passes.tasks.while_to_for import WhileToFor
from gpuopt.passes.tasks.widen_indices import WidenIndices
from gpuopt.passes.teams.form_teams import FormTeams
from gpuopt.passes.teams.short_rows import UnrollShortRows
from gpuopt.passes.tiling.foresee import ForeseeProducts
from gpuopt.passes.tiling.on_device import TileOnDevice
from gpuopt.passes.tiling.on_host import TileOnHost
from gpuopt.passes.upstream.affine import ImportAffine
from gpuopt.passes.upstream.arithmetic import ImportArith
from gpuopt.passes.upstream.branches import ImportBranches
from gpuopt.passes.upstream.calls import ImportCalls
from gpuopt.passes.upstream.deallocation import ImportDeallocation
from gpuopt.passes.upstream.globals import ImportGlobals
from gpuopt.passes.upstream.inline_calls import InlineMemRefCalls
from gpuopt.passes.upstream.launches import ImportLaunches
from gpuopt.passes.upstream.linalg import ImportLinalg
from gpuopt.passes.upstream.memrefs import ImportMemRefs
from gpuopt.passes.upstream.refuse_unsupported import RefuseUnsupported
from gpuopt.passes.upstream.structured import ImportSCF
from gpuopt.passes.upstream.tensors import ImportTensors
from gpuopt.passes.upstream.work_items import ImportWorkItems
from gpuopt.passes.wavefronts.tile_wavefronts import TileWavefronts
from gpuopt.passes.wavefronts.waves import WavefrontsToLoops
from gpuopt.support.capabilities import Capabilities


@dataclass(frozen=True)
class ImportUpstream(Pipeline):
    """From upstream MLIR to the IR that a front end would give. It leaves such IR alone."""

    name = "import-upstream"

    def passes(self) -> Sequence[ModulePass]:
        return [
            RefuseUnsupported(),
            ImportDeallocation(),
            ImportBranches(),
            ImportLaunches(),
            ImportTensors(),
            ImportArith(),  # Before the loops, whose own arithmetic needs no further checks.
            ImportLinalg(),
            ImportAffine(),
            ImportSCF(),
            InlineMemRefCalls(),
            ImportWorkItems(),
            ImportCalls(),
            ImportGlobals(),
            ImportMemRefs(),
        ]


@dataclass(frozen=True)
class Optimize(Pipeline):
    """From a front end's IR to first-order functions over fused traversals."""

    name = "optimize"

    def passes(self) -> Sequence[ModulePass]:
        return [*_first_order(), *_loops_and_values(), *_tasks(), *_arrays()]


@dataclass(frozen=True)
class LowerToCPU(Pipeline):
    """To the `llvm` dialect, with parallel loops on threads."""

    name = "lower-to-cpu"

    def passes(self) -> Sequence[ModulePass]:
        return [
            Optimize(),
            *_buffers(FuseKernels(), FuseSiblings()),
            Place(),
            SkipTransfers(),
            ProveRanges(),
            HoistChecks(),  # Once widened, more indices move in even steps.
            TileWavefronts(),
            *_lifetimes(),
            *_host(),
        ]


@dataclass(frozen=True)
class LowerToCUDA(Pipeline):
    """To the `llvm` dialect, with parallel loops as kernels for an NVIDIA GPU."""

    name = "lower-to-cuda"

    arch: str = "sm_90"
    """The GPU's architecture."""
    by_cost: bool = False
    """Whether a loop that is too small to repay its transfers stays on the host."""

    def passes(self) -> Sequence[ModulePass]:
        shared_bytes = (64 if self.arch == "sm_75" else 96) << 10
        return [
            Optimize(),
            RecomputeTemporaries(),
            *_buffers(FuseKernels(), FuseSiblings()),
            *_offloading(Place(offload=True), NestsToGroups(), by_cost=self.by_cost),
            TileWavefronts(1024, shared_bytes, warps=True),
            *_lifetimes(),
            ChainScans(),
            *_kernels_of_loops(TileOnDevice(), ParToKernels()),
            *_kernels_of_groups(GroupsToKernels(), portable=False),
            SpreadPrivateArrays(),
            BudgetRegisters(),
            GPUToNVVM(self.arch),
            *_host(),
        ]


@dataclass(frozen=True)
class LowerToOpenCL(Pipeline):
    """To the `llvm` dialect, with parallel loops as kernels for a device with these capabilities.

    The kernels can then be printed as OpenCL C, and with `spirv`, as SPIR-V too.
    """

    name = "lower-to-opencl"

    threads: int = Capabilities().threads
    """The most items that a work-group may have."""
    local_bytes: int = Capabilities().local_bytes
    """The local memory that a work-group may use."""
    parameter_bytes: int = Capabilities().parameter_bytes
    """The room for one kernel's parameters."""
    doubles: bool = True
    """Whether the device has `f64`."""
    atomics64: bool = True
    """Whether the device has 64-bit atomics."""
    spirv: bool = True
    """Whether to translate the kernels for SPIR-V."""
    devices: int = 1
    """How many devices the program's tasks are spread over."""
    by_cost: bool = False
    """Whether a loop that is too small to repay its transfers stays on the host."""

    def passes(self) -> Sequence[ModulePass]:
        threads, local_bytes = self.threads, self.local_bytes
        limits = self.parameter_bytes, self.doubles, self.atomics64
        room = local_bytes - SPARE_BYTES
        return [
            Optimize(),
            RecomputeTemporaries(),
            *_buffers(
                FuseKernels(self.parameter_bytes, self.devices), FuseSiblings(prefixes=False)
            ),
            *_offloading(
                Place(True, *limits), NestsToGroups(min(threads, 256)), by_cost=self.by_cost
            ),
            TileWavefronts(threads, local_bytes),
            *_lifetimes(),
            *_kernels_of_loops(
                TileOnDevice(threads, room), ParToPortableKernels(threads, local_bytes)
            ),
            *_kernels_of_groups(GroupsToKernels(threads, room, votes=False), portable=True),
            SpreadPrivateArrays(min(local_bytes * 3 // 4, SpreadPrivateArrays.shared_bytes)),
            LegalizeForOpenCL(threads, local_bytes, *limits),
            *([GPUToSPIRV()] if self.spirv else []),
            *_host(),
        ]


def _first_order() -> list[ModulePass]:
    """No function is a value afterwards."""
    return [
        SealEntries(),
        SplitTuples(),  # First, so that a closure in a tuple can be known.
        LiftLambdas(),
        Specialize(),
        Defunctionalize(),
        SplitTuples(),  # The closures that were left have become tuples.
    ]


def _loops_and_values() -> list[ModulePass]:
    """Tail calls become loops, and variables the values that they hold."""
    return [
        PromoteVariables(),  # Early too, so that functions are measured by what they compute.
        Inline(),  # Before the tail calls, which may pass through helpers.
        OrderEffects(),
        Simplify(),
        TailCallsToLoops(),
        Inline(),
        Simplify(),
        SplitPrivateArrays(),
        PromoteCells(),  # After the tail calls, which further results would spoil.
        OrderEffects(heap=True),
    ]


def _tasks() -> list[ModulePass]:
    """Locks become updates, spawns parallel loops, and the updates in those reductions."""
    return [
        PromoteVariables(),
        HoistLoads(),
        LockUpdates(),
        PromoteVariables(),  # A task that no longer takes a lock can be given more by value.
        WhileToFor(),
        SpawnsToLoops(),
        PruneTasks(),
        HoistLoads(),
        UpdatesToReductions(),
        PromoteVariables(),
        PruneTasks(),
        RemoveCopies(),  # Late: through a lock, any change to an original might have shown.
        HoistLoads(),
        WidenIndices(),
        FindIndependentLoops(),
    ]


def _arrays() -> list[ModulePass]:
    """Array ops become as few traversals as they can."""
    return [InferAssociativity(), Simplify(), ExtendInPlace(), HoistInvariants(), Fuse()]


def _buffers(fuse_kernels: FuseKernels, fuse_siblings: FuseSiblings) -> list[ModulePass]:
    """Arrays get buffers, and traversals become loops. Then loops merge, and buffers are spared."""
    return [
        OwnArrays(),
        OutlineChanges(),
        Bufferize(),
        ExpandFields(),
        ExpandFormats(),
        Simplify(),  # Only now do loops no longer carry the lengths.
        fuse_kernels,
        MergeGuards(),
        ForwardStores(),
        DropTemporaries(),
        fuse_siblings,
        ReuseBuffers(),
        OrderNests(),
        BoundArrays(),
        ForeseeProducts(),
        HoistChecks(),
        ForwardCopies(),
        KeepOnStack(),
        SkipZeroing(),
    ]


def _offloading(place: Place, to_groups: NestsToGroups, *, by_cost: bool) -> list[ModulePass]:
    """Each loop goes to the host or the device."""
    return [
        ExpandTemporaries(),  # First, since a loop that needs the heap stays on the host.
        place,
        GuardOffloads(by_cost),
        SkipTransfers(),
        to_groups,
        ProveRanges(),
    ]


def _lifetimes() -> list[ModulePass]:
    """The last ops that need memory are spelt out, and each buffer learns when it is freed."""
    return [
        ExpandGroupReductions(),
        WavefrontsToLoops(),
        HoistAcquires(),
        FreeBuffers(),  # Last: where a buffer is acquired decides how long it lives.
    ]


def _kernels_of_loops(tile: TileOnDevice, to_kernels: ModulePass) -> list[ModulePass]:
    """Each pass takes the nests that it suits, and leaves the others to the next."""
    return [
        tile,
        CollapseLoops(),
        UnrollShortRows(on_device=True),
        FormTeams(),
        ShareReductions(),
        BatchAccesses(),
        to_kernels,
        MergeLaunches(),
    ]


def _kernels_of_groups(to_kernels: GroupsToKernels, *, portable: bool) -> list[ModulePass]:
    """Work-groups get more loads in flight, and faults that cannot hang them."""
    return [
        DeferChecks(),
        BatchTurns(),
        *([] if portable else [CoarsenGroups()]),
        PollFaults(),
        ConvergeBarriers(portable),
        JoinAccesses(),
        to_kernels,
        ShareKernels(),
    ]


def _host() -> list[ModulePass]:
    """What is left becomes chunks for threads, vector loops, and `llvm`."""
    return [
        PruneLocks(),
        UnrollRecursion(),
        # Nests.
        TileOnHost(),
        UnrollShortRows(),
        PromoteSums(),
        InterchangeLoops(),
        SpreadNests(),
        # Work-groups.
        ConvergeBarriers(),
        MergeGroups(),
        GroupsToLoops(),
        SkipIdleItems(),
        ShareAccesses(),
        # Threads.
        ReduceInRounds(),
        ParToThreads(),
        TallyUpdates(),
        ParToLoops(),
        # Vectors.
        SearchBackwards(),
        VersionChecks(),
        Lockstep(),
        UnrollAndJam(),
        ExpandMath(),
        HostToLLVM(),
    ]
