"""DFSSL: Python functions that launch kernels and make tasks, compiled whole.

    @dfssl.program
    def double(xs: Buffer[f32]):
        xs.map(lambda x: 2 * x)

The language is in `gpuopt.frontends.dfssl`. The files here need no compiler:

    language    the names that a program uses, with `libraries` and `services`
    recipes     what those are outside a program
    containers  the kernels that a file has
    sources     finds the text of a function
    gathering   describes a function, with all that it reaches, by its `mentions` and their `kinds`
    watching    notices when that has changed
    programs    compiles it and calls it, with `parameters`
"""

from numpy import float32 as f32
from numpy import float64 as f64
from numpy import int8 as i8
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy import uint64 as u64

from gpuopt.dfssl.containers import Kernel, KernelContainer
from gpuopt.dfssl.language import Buffer, In, InOut, Out, Range1D, Range2D, Range3D, Task, exit
from gpuopt.dfssl.libraries import LibFun, LibSym, include, lib
from gpuopt.dfssl.programs import Compiled, Program, program
from gpuopt.dfssl.services import FileIn, rand, set_random_seed

__all__ = [
    "Buffer",
    "Compiled",
    "FileIn",
    "In",
    "InOut",
    "Kernel",
    "KernelContainer",
    "LibFun",
    "LibSym",
    "Out",
    "Program",
    "Range1D",
    "Range2D",
    "Range3D",
    "Task",
    "exit",
    "f32",
    "f64",
    "i8",
    "i16",
    "i32",
    "i64",
    "include",
    "lib",
    "program",
    "rand",
    "set_random_seed",
    "u8",
    "u16",
    "u32",
    "u64",
]
