"""One package a source language, and the kit that they share."""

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
