"""Hand-written programs and a mock device, so that the runtime is tested with no compiler."""

import ctypes
import gc
import os
import subprocess
from pathlib import Path

import llvmlite.binding as llvm
import pytest

from gpuopt.runtime import _native
from gpuopt.runtime.devices import Device, open_device
from gpuopt.runtime.drivers import Facts
from gpuopt.runtime.function import Function
from gpuopt.support.executable import Executable, Kernel, Site
from gpuopt.support.signature import Array, Parameter, Scalar, Signature, Tuple, leaves
from gpuopt.support.source import Position

HERE = Path(__file__).parent
CORE = HERE.parents[1] / "runtime" / "native"

INT, INT32, DOUBLE = Scalar("int64"), Scalar("int32"), Scalar("float64")
INTS = Array(INT32)
SIGNATURES = {
    "nothing": ({}, None),
    "subtract": ({"self": INT, "out": INT}, INT),
    "exponential": ({"x": DOUBLE}, DOUBLE),
    "zeros": ({"n": INT}, INTS),
    "null_result": ({}, INTS),
    "leak": ({}, None),
    "window": ({"n": INT, "start": INT, "count": INT}, Tuple((INTS, INTS))),
    "append": ({"n": INT}, INTS),
    "scan": ({"xs": INTS}, INTS),
    "recurse": ({"levels": INT, "chunks": INT}, INT),
    "use_stack": ({"chunks": INT}, None),
    "forever": ({"flag": INT}, None),
    "divide": ({"xs": INTS, "times": INT}, INTS),
    "sum": ({"xs": INTS, "start": INT}, INT32),
    "peek": ({"xs": INTS, "count": INT}, INT),
    "ping_pong": ({"xs": INTS}, INTS),
    "grow_zeros": ({"n": INT, "longer": INT}, INTS),
    "chain": ({"n": INT, "ending": INT}, None),
    "dirty_slots": ({"n": INT}, INT),
    "shelve": ({"n": INT}, INT),
    "own_shared": ({"xs": INTS, "start": INT, "count": INT, "both": INT}, Tuple((INTS, INTS))),
    "constant": ({"step": INT, "on_device": INT}, INTS),
    "print": ({"bytes": Array(Scalar("uint8")), "times": INT, "fault": INT}, None),
    "print_lines": ({"n": INT}, None),
    "print_around_kernel": ({"xs": INTS}, None),
    "add_reversed": ({"xs": INTS, "ys": INTS}, INT),
    "divide_in_place": ({"xs": INTS}, None),
    "swap": ({"xs": INTS, "ys": INTS}, INTS),
}
WRITTEN = {"add_reversed": ["xs"], "divide_in_place": ["xs"], "swap": ["xs", "ys"]}
KERNELS = Kernel("divide", "mm8"), Kernel("sum", "mm8")
SITES = (
    Site(Position("test.src", 1, 1), ""),
    Site(Position("test.src", 2, 5), "element {0} is zero {not a field} ({1})"),
    Site(Position("test.src", 3, 1), ""),
)


@pytest.fixture(scope="session")
def cc(tmp_path_factory):
    """Compiles C, and gives the path of the output."""

    def run(*arguments):
        output = tmp_path_factory.mktemp("cc") / "output"
        command = [os.environ.get("CC", "cc"), "-std=c11", "-D_GNU_SOURCE", "-O1", f"-I{CORE}"]
        subprocess.run([*command, *arguments, "-o", output], check=True, cwd=HERE)
        return output

    return run


@pytest.fixture(scope="session")
def executable(cc):
    """Gives an entry point of programs.c by name."""
    code = cc("-c", "-fPIC", "programs.c").read_bytes()

    def find(name, device=None):
        types, result = SIGNATURES[name]
        parameters = (Parameter(n, t, n in WRITTEN.get(name, ())) for n, t in types.items())
        signature = Signature(name, tuple(parameters), result)
        kernels = ()
        if device is not None:
            file = "kernels.cl" if device.kind == "opencl" else "kernels.ptx"
            kernels = KERNELS, (HERE / file).read_bytes()
        return Executable(signature, name, code, SITES, name == "recurse", *kernels)

    return find


@pytest.fixture(scope="session")
def program(executable):
    """Loads an entry point of programs.c, by default on the CPU."""
    return lambda name, gpu=None: Function.load(executable(name, gpu), gpu or open_device("cpu"))


@pytest.fixture(scope="session")
def mock_gpu(cc):
    library = ctypes.CDLL(cc("-shared", "-fPIC", "-pthread", "mock_device.c"))
    table = ctypes.addressof(ctypes.c_char.in_dll(library, "mock_table"))
    handle = _native.open_device(table, 0, 4, 2**30, 2**30)
    return Device("mock", "cuda", Facts("a mock"), _handles=[handle])


class Connection(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_uint64) for name in ("table", "state", "units", "bytes", "largest")
    )


@pytest.fixture(scope="session")
def set_up_in_c(cc):
    """Opens a kind's first device as a stand-alone build does, with no Python package's help."""
    sources = [CORE / f"{name}.c" for name in ("cuda", "opencl", "opencl_memory")]
    sources += CORE.glob("standalone/*_setup.c")
    library = ctypes.CDLL(cc("-shared", "-fPIC", "-pthread", *sources, "-ldl"))

    def open_first(kind):
        _, survey, _, connect = (ctypes.c_void_p * 4).in_dll(library, f"gpuopt_{kind}_driver")
        obstacle, made = ctypes.c_char_p(), Connection()
        with pytest.MonkeyPatch.context() as patch:
            patch.delenv("OPENCL_VENDOR_PATH", raising=False)
            count = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(survey)(ctypes.byref(obstacle))
        assert count, obstacle.value
        signature = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_int, ctypes.c_void_p)
        assert signature(connect)(0, ctypes.byref(made)) is None
        handle = _native.open_device(made.table, made.state, made.units, made.bytes, made.largest)
        return Device(f"{kind} in C", kind, Facts("set up in C"), _handles=[handle])

    return open_first


@pytest.fixture(
    scope="session",
    params=[
        "mock",
        "opencl",
        pytest.param("opencl in C", marks=pytest.mark.needs("libOpenCL.so.1")),
        pytest.param("cuda", marks=pytest.mark.cuda),
        pytest.param("cuda in C", marks=pytest.mark.cuda),
    ],
)
def gpu(request):
    kind, _, in_c = request.param.partition(" ")
    if in_c:
        return request.getfixturevalue("set_up_in_c")(kind)
    return request.getfixturevalue("mock_gpu") if kind == "mock" else open_device(kind)


@pytest.fixture(scope="session")
def echo():
    """Makes a function that returns its argument `xs`, of any type."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(reloc="pic")

    def make(type_, device=None):
        lines, source, target = [], 0, 0
        for _, rank in leaves(type_):
            for slot in range(1 + rank):
                lines += [
                    f"%from{source} = getelementptr ptr, ptr %in, i32 {source}",
                    f"%to{source} = getelementptr ptr, ptr %out, i32 {target}",
                    f"%slot{source} = load ptr, ptr %from{source}",
                    f"store ptr %slot{source}, ptr %to{source}",
                ]
                if rank and not slot:
                    lines.append(f"call void @gpuopt_retain(ptr %slot{source})")
                    target += 1
                source, target = source + 1, target + 1
        header = ["declare void @gpuopt_retain(ptr)", "define i32 @echo(ptr, ptr %in, ptr %out) {"]
        code = machine.emit_object(llvm.parse_assembly("\n".join([*header, *lines, "ret i32 0 }"])))
        signature = Signature("echo", (Parameter("xs", type_),), type_)
        return Function.load(
            Executable(signature, "echo", code, (), False), device or open_device("cpu")
        )

    return make


@pytest.fixture(autouse=True)
def no_memory_is_lost():
    before = _native.counters()["live_blocks"]
    yield
    if _native.counters()["live_blocks"] > before:
        gc.collect()
    assert _native.counters()["live_blocks"] <= before
