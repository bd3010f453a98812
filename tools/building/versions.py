"""Which versions of an entry point a build holds, and compiling them.

Host code is made for one kind of device, so each kind takes a compilation, and so does each CUDA
architecture. A processor takes one too if it is to do all the work. Beside a device, one
compilation serves all processors, and only LLVM runs again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp

from gpuopt.compilation import Observer
from gpuopt.dialects.kernels import arch_of
from gpuopt.passes.analysis.needs import lacking
from gpuopt.passes.gpu.legalize import LegalizeForOpenCL
from gpuopt.passes.llvm.to_llvm import HostToLLVM
from gpuopt.passes.tiling.on_host import TileOnHost
from gpuopt.request import Request
from gpuopt.schedule import Step
from gpuopt.stack import on_large_stack
from gpuopt.support.capabilities import Capabilities
from gpuopt.support.choices import Setting
from gpuopt.support.errors import CompileError
from gpuopt.support.executable import Executable
from gpuopt.support.launches import Variant
from gpuopt.support.remarks import Remark, collect_remarks
from gpuopt.targets.cubins import assemble
from gpuopt.targets.executable import describe, for_linking
from gpuopt.targets.kernels import kernels_for
from gpuopt.targets.processors import Processor, this_processor
from gpuopt.targets.ptx import OLDEST_ARCH, arch_number
from gpuopt.targets.standalone.bundle import Form, Version
from gpuopt.targets.target import LLVMIR, OpenCLC
from gpuopt.unit import Unit, device_code, lowering, quoting_sources

_USUAL_CACHE_BYTES = 256 << 10
"""What tiles take of a cache that is not known."""


class Job(NamedTuple):
    """One compilation."""

    kind: str
    request: Request
    processors: Sequence[Processor]
    """It is tuned to the first."""
    wants_cubin: bool = False


def plan_jobs(
    request: Request, device: str, archs: Sequence[str], processors: Sequence[Processor]
) -> Iterator[Job]:
    """The best first, for each kind of device. `request` is for the CPU."""
    kind, beside = device.partition(":")[0], processors[-2:]
    offloading = request._replace(by_cost=kind == "auto")
    if kind in ("cpu", "auto"):
        yield from (Job("cpu", request, [processor]) for processor in processors)
    if kind in ("cuda", "auto"):
        named = set(map(arch_number, archs))
        for number in sorted({OLDEST_ARCH, *named}, reverse=True):
            yield Job("cuda", offloading._replace(arch=f"sm_{number}"), beside, number in named)
    if kind in ("opencl", "auto"):
        yield Job("opencl", offloading._replace(capabilities=Capabilities()), beside)


def variants_for(local_sizes: Sequence[tuple[int, ...]]) -> list[Variant]:
    """Of a kernel, the fastest first. The last serves every launch."""
    fixed = [Variant(len(sizes), sizes, offset=False, ragged=False) for sizes in local_sizes]
    return [*dict.fromkeys(fixed), Variant()]


class Made(NamedTuple):
    versions: list[Version]
    remarks: list[Remark]


@on_large_stack
def compile_versions(job: Job) -> Made:
    request = job.request._replace(settings=_tuned_to(job.processors[0]))
    with quoting_sources(request), collect_remarks() as remarks:
        unit = Unit(request)
        unit.describe()
        unit.observers.append(needs := _Needs())
        unit.run(unit.steps(lowering(request)))
        target = device_code(request)
        with unit.emitting(target or LLVMIR()):
            described = describe(unit.module, target)
            hosts = [
                (p, for_linking(described, unit.module, p, request.optimize))
                for p in job.processors
            ]
            codes = list(_device_codes(job, unit.module, described))

    arch = arch_number(request.arch) if request.arch else 0
    versions = [
        Version(
            replace(host, device_code=code),
            processor.level,
            form,
            arch,
            is_optional=form is Form.CUBIN or arch > OLDEST_ARCH,
            doubles=needs.doubles,
            atomics64=needs.atomics64,
            variant=request.variant,
        )
        for form, code in codes
        for processor, host in hosts
    ]
    return Made(versions, remarks)


def _tuned_to(processor: Processor) -> tuple[Setting, ...]:
    if processor == this_processor():
        return ()
    tiles = ("vector_bytes", processor.vector_bytes), ("cache_bytes", _USUAL_CACHE_BYTES)
    return Setting(TileOnHost.name, tiles), Setting(
        HostToLLVM.name, (("masks", processor.level == 4),)
    )


def _device_codes(job: Job, module: ModuleOp, made: Executable) -> Iterator[tuple[Form, bytes]]:
    if job.request.arch is not None:
        if (kernels := kernels_for(module, "sm_")) and arch_of(kernels) != job.request.arch:
            message = f"these kernels were lowered for {arch_of(kernels)}, not {job.request.arch}"
            raise CompileError(f"{message}; build from IR that was saved earlier")
        if job.wants_cubin and made.kernels:
            yield Form.CUBIN, assemble(made.device_code, job.request.arch)
        yield Form.PTX, made.device_code
    elif job.request.capabilities is not None:
        yield Form.SPIRV, made.device_code
        yield Form.OPENCL_C, OpenCLC().render(module) if made.kernels else b""
    else:
        yield Form.HOST_ONLY, b""


class _Needs(Observer):
    """What the kernels use that not every OpenCL device has."""

    doubles = atomics64 = False

    def before(self, step: Step, module: ModuleOp) -> None:
        if isinstance(step.pass_, LegalizeForOpenCL):
            ops = [op for top in module.ops if isinstance(top, gpu.ModuleOp) for op in top.walk()]
            self.doubles = any(lacking(op, Capabilities(doubles=False)) for op in ops)
            self.atomics64 = any(lacking(op, Capabilities(atomics64=False)) for op in ops)
