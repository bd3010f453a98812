"""Builds the runtime's C core. Everything else about the package is in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup


def _core_files(suffix: str) -> list[str]:
    """Those in standalone/ are compiled by gpu-build, into what it builds."""
    return sorted(glob(f"runtime/native/*.{suffix}") + glob(f"runtime/native/python/*.{suffix}"))


setup(
    ext_modules=[
        Extension(
            "gpuopt.runtime._native",
            sources=_core_files("c"),
            depends=_core_files("h"),
            define_macros=[("_GNU_SOURCE", "1")],
            extra_compile_args=["-std=c11", "-O2", "-Wall", "-Wextra", "-fvisibility=hidden"],
            extra_link_args=["-pthread"],
        )
    ]
)
