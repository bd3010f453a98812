"""The macros that every program starts with."""

import math
import sys

EXTENSIONS = (
    "cl_khr_fp64",
    "cl_khr_byte_addressable_store",
    *(
        f"cl_khr_{atomics}_{level}_atomics"
        for atomics in ("global_int32", "local_int32", "int64")
        for level in ("base", "extended")
    ),
)

_CONSTANTS = {
    "M_E": math.e,
    "M_LOG2E": math.log2(math.e),
    "M_LOG10E": 0.4342944819032518,
    "M_LN2": math.log(2),
    "M_LN10": math.log(10),
    "M_PI": math.pi,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 1 / math.pi,
    "M_2_PI": 2 / math.pi,
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
}
_FLOAT_FACTS = ("DIG", "MANT_DIG", "MAX_10_EXP", "MAX_EXP", "MIN_10_EXP", "MIN_EXP", "RADIX")
_FLOAT = (6, 24, 38, 128, -37, -125, 2)

PREDEFINED = {
    "__OPENCL_VERSION__": "120",
    "__OPENCL_C_VERSION__": "120",
    "CL_VERSION_1_0": "100",
    "CL_VERSION_1_1": "110",
    "CL_VERSION_1_2": "120",
    "CL_VERSION_2_0": "200",
    "CL_VERSION_3_0": "300",
    "__ENDIAN_LITTLE__": "1",
    **dict.fromkeys(EXTENSIONS, "1"),
    **dict.fromkeys(
        ("kernel_exec(n, type)", "__kernel_exec(n, type)"),
        "__kernel __attribute__((work_group_size_hint(n, 1, 1), vec_type_hint(type)))",
    ),
    "NULL": "0",
    "CLK_LOCAL_MEM_FENCE": "1",
    "CLK_GLOBAL_MEM_FENCE": "2",
    "CHAR_BIT": "8",
    **dict.fromkeys(("CHAR_MAX", "SCHAR_MAX"), "127"),
    **dict.fromkeys(("CHAR_MIN", "SCHAR_MIN"), "(-128)"),
    "UCHAR_MAX": "255",
    "SHRT_MAX": "32767",
    "SHRT_MIN": "(-32768)",
    "USHRT_MAX": "65535",
    **dict.fromkeys(("INT_MAX", "FP_ILOGBNAN"), "0x7fffffff"),
    **dict.fromkeys(("INT_MIN", "FP_ILOGB0"), "(-0x7fffffff - 1)"),
    "UINT_MAX": "0xffffffffU",
    "LONG_MAX": "0x7fffffffffffffffL",
    "LONG_MIN": "(-0x7fffffffffffffffL - 1)",
    "ULONG_MAX": "0xffffffffffffffffUL",
    **dict.fromkeys(("FLT_MAX", "MAXFLOAT"), "0x1.fffffep127f"),
    "FLT_MIN": "0x1p-126f",
    "FLT_EPSILON": "0x1p-23f",
    "DBL_MAX": "0x1.fffffffffffffp1023",
    "DBL_MIN": "0x1p-1022",
    "DBL_EPSILON": "0x1p-52",
    **{f"FLT_{fact}": f"({value})" for fact, value in zip(_FLOAT_FACTS, _FLOAT, strict=True)},
    **{f"DBL_{fact}": f"({getattr(sys.float_info, fact.lower())})" for fact in _FLOAT_FACTS},
    **dict.fromkeys(("INFINITY", "HUGE_VALF"), "__infinity"),
    "HUGE_VAL": "((double)__infinity)",
    "NAN": "__nan",
    **{name: repr(value) for name, value in _CONSTANTS.items()},
    **{f"{name}_F": f"{value!r}f" for name, value in _CONSTANTS.items()},
}
