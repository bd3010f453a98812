"""One package a source language, and the kit that they share.

A language's `__init__` lists its files in reading order. The same job has the same name in each:
`syntax`, `tokens`, `parser`, `types`, `core` for the typed tree, `checker`, `lowering` and
`entries`. A stage that takes several files is a folder.
"""

from gpuopt.support.registry import lazy_table

ALL_FRONTENDS = lazy_table(
    __name__,
    {
        "clop": "clop:CLOPFrontend",
        "dfssl": "dfssl:DFSSLFrontend",
        "fugl": "fugl:FuGLFrontend",
        "hywar": "hywar:HywarFrontend",
        "opencl": "opencl:OpenCLFrontend",
        "polycute": "polycute:PolycuteFrontend",
    },
)

EXTENSIONS = {"cl": "opencl", "pc": "polycute"}
"""Those that are not the name of their language. Here, they cost no import."""
