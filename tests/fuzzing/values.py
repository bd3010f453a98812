"""Reads a mutant as `gpu-run` reads an argument, for parameters of every kind."""

import re
import tempfile
import warnings
import zipfile
from contextlib import redirect_stdout, suppress
from functools import cache
from io import BytesIO, StringIO

import numpy as np

import gpuopt
from gpuopt.support.errors import InputError
from gpuopt.support.launches import as_given
from gpuopt.support.signature import Array, Char, Parameter, Record, Scalar, Signature, Text, Tuple
from gpuopt.tools.values import kernels, numpy_files
from gpuopt.tools.values.arguments import read_arguments, to_leaves

_BOOL, _BYTE, _INT, _FLOAT, _DOUBLE = map(Scalar, ["bool", "uint8", "int32", "float32", "float64"])
_POINT = Record((_INT, _DOUBLE), ("x", "y"), "Point")
_PERSON = Record((Text(), Char(), _INT), ("name", "grade", "age"), "Person")
_PLAIN = [_BOOL, _INT, _FLOAT, Char(), Text(), Tuple((_BYTE, _DOUBLE)), _POINT, _PERSON, Tuple(())]
_TYPES = [
    *_PLAIN,
    *map(Array, _PLAIN),
    Array(Array(_DOUBLE)),
    Array(Record((_POINT, Array(_BOOL)), ("at", "flags"))),
    Tuple((Array(_INT), Text())),
]
_KERNEL = """
typedef struct { short x; float y; } Point;
typedef union { int i; float f; } Either;
typedef struct { Point at; Either e; uchar flags[2]; } Mixed;
kernel void k(global float2 *a, global Point *b, global Either *c, global Mixed *d, global void *e,
              int2 f, Point g, Either h, local int *i) {
    a[0].x = b->x = c->i = d->e.i = *(global int *)e = 1;
}
"""


@cache
def _kernel_parameters():
    return as_given(gpuopt.compile(_KERNEL, "opencl", device="interp").signature).parameters


def _read(word):
    outcome = "refused"
    with warnings.catch_warnings(action="error"), redirect_stdout(StringIO()):
        for parameter in (Parameter("v", type_) for type_ in _TYPES):
            with suppress(InputError):
                to_leaves(*read_arguments([word], Signature("f", (parameter,), None)), parameter)
                # Any bytes at all are text.
                outcome = outcome if parameter.type in (Text(), Array(Text())) else "accepted"
        for parameter in _kernel_parameters():
            with suppress(InputError):
                signature = Signature("k", (parameter,), None)
                arguments = kernels.read([word], signature)
                if parameter.written and arguments[0].size and arguments[0].nbytes:
                    kernels.deliver(arguments, signature, None)
    return outcome


def read_literal(data):
    """A word of a command line has no NUL. One that names a file, or asks for much, is left out."""
    word = data.replace(b"\0", b"").decode(errors="surrogateescape")
    return "left out" if re.match(r"(\w+=)?(@|zeros:.*[\d,]{7})", word) else _read(word)


def read_file(data):
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        return _read(f"@{file.name}")


def read_array(data):
    """A mutant's header has its length put right, or NumPy would read no further."""
    if data.startswith(numpy_files.MAGIC) and 10 <= (end := data.find(b"\n", 10)) < 2**16:
        data = data[:8] + (end - 9).to_bytes(2, "little") + data[10:]
    return read_file(data)


def read_archive(data):
    """Checksums stop most damage to an archive, so arrays are mutated, and then put in one."""
    if not data.startswith(numpy_files.MAGIC):
        return read_file(data)
    with zipfile.ZipFile(saved := BytesIO(), "w") as archive:
        for name, array in zip("yxz", data.split(numpy_files.MAGIC)[1:], strict=False):
            archive.writestr(f"{name}.npy", numpy_files.MAGIC + array)
    return read_file(saved.getvalue())


def _saved(save, *arrays):
    save(file := BytesIO(), *arrays)
    return file.getvalue().decode("latin-1")


def arrays():
    point = [("x", "i2"), ("y", "f4")]
    person = [("name", "U3"), ("grade", "S1"), ("age", ">i8")]
    dtypes = ["?", "u1", "i4", ">i8", "f2", "f8", "c8", "U2", "S1", "V4", "M8[s]", "u1,f8", []]
    dtypes += [point, np.dtype(point, align=True), person, [("at", point), ("flags", "?", (2,))]]
    return [_saved(np.save, np.zeros(shape, d)) for d in dtypes for shape in [(), 0, 2, (2, 2)]]


def archives():
    parts = [np.arange(2), np.ones(2), np.array(["a", "b"]), np.int8(1), np.zeros((0, 2))]
    pairs = [(a, b) for a in parts for b in parts]
    whole = [_saved(save, *pair) for save in (np.savez, np.savez_compressed) for pair in pairs[:3]]
    return [*whole, *(_saved(np.save, a) + _saved(np.save, b) for a, b in pairs)]
