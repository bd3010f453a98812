"""The shared dialects, and the builder that writes them.

`fa`, `par` and `place` carry a program from arrays to loops to memory. The others are small, and
supply only what xDSL lacks.
"""

from gpuopt.dialects.strings import read_utf8_as_text
from gpuopt.support.registry import lazy_table

read_utf8_as_text()

ALL_DIALECTS = lazy_table(
    __name__,
    {
        "fa": "fa:FA",
        "par": "par:Par",
        "place": "place:Place",
        "fn": "fn:Fn",
        "rec": "rec:Rec",
        "check": "check:Check",
        "text": "text:Text",
        "ffi": "ffi:FFI",
        "mathx": "mathx:MathX",
        "simd": "simd:SIMD",
        "simt": "simt:SIMT",
    },
)
