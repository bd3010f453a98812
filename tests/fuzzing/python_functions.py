"""Reads a mutant as Python functions, the last of which is a DFSSL program.

Python executes none of it. The functions are made from their code, without their decorators,
defaults and annotations, and no name that they can see reaches a C library.
"""

import ast
import json
import linecache
import math
import warnings
from functools import cache
from types import CodeType, FunctionType

import numpy as np

from gpuopt import dfssl
from gpuopt.dfssl import Buffer, In, Kernel, KernelContainer, Out, f32, f64, i32
from gpuopt.dfssl.gathering import describe
from gpuopt.request import Request
from gpuopt.support.errors import CompileError

from .programs import translate
from .seeds import ROOT

_FILE = "<mutant>"
_NUMBERS = {name: getattr(dfssl, name) for name in dfssl.__all__ if name[1:].isdigit()}
_TYPES = _NUMBERS | {f"Buffer[{name}]": Buffer[type_] for name, type_ in _NUMBERS.items()}
_TYPES |= {"bool": bool, "str": str}


@cache
def _globals():
    names = set(dfssl.__all__) - {"lib", "include", "LibFun", "LibSym", "program"}
    container = KernelContainer(ROOT / "tests/dfssl/kernels.cl")
    return {name: getattr(dfssl, name) for name in names} | {
        "__name__": "mutant",
        "math": math,
        "np": np,
        "KERNELS": container,
        "add": Kernel(container, "add")(In, In, Out),
        "WEIGHTS": (0.5, 0.25, 2.0),
        "PRIMES": [2, 3, 5, 7],
        "KERNEL": np.array([1, 2, 1], f32),
    }


def read_functions(data):
    text = data.decode(errors="replace").replace("\r", "")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            codes = [c for c in compile(tree, _FILE, "exec").co_consts if isinstance(c, CodeType)]
    except (SyntaxError, ValueError):
        return "not Python"
    nodes = {(n.name, n.lineno): n for n in tree.body if isinstance(n, ast.FunctionDef)}
    codes = [code for code in codes if (code.co_name, code.co_firstlineno) in nodes]
    # The imports in a program are made when it is compiled.
    if not codes or any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(tree)):
        return "left out"

    linecache.cache[_FILE] = len(text), None, [f"{line}\n" for line in text.split("\n")], _FILE
    namespace = dict(_globals())
    for code in codes:
        namespace[code.co_name] = function = FunctionType(code, namespace)
    parameters = ast.walk(nodes[code.co_name, code.co_firstlineno].args)
    function.__annotations__ = {p.arg: _type_of(p) for p in parameters if isinstance(p, ast.arg)}
    try:
        description, _ = describe(dfssl.program(function))
    except CompileError as error:
        assert error.position
        return "refused"
    source = json.dumps(description | {"same": {}}).encode()
    return translate(Request(_FILE, source, "dfssl", None, None, None, True, False), text.encode())


def _type_of(parameter):
    usual = Buffer[i32] if parameter.arg.endswith("s") else f64 if parameter.arg in "xy" else i32
    return _TYPES.get(parameter.annotation and ast.unparse(parameter.annotation), usual)
