"""Builds the runtime's C core. Everything else about the package is in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup

setup(
    ext_modules=[
        Extension(
            "gpuopt.runtime._native",
            sources=sorted(glob("runtime/native/**/*.c", recursive=True)),
            depends=sorted(glob("runtime/native/**/*.h", recursive=True)),
            define_macros=[("_GNU_SOURCE", "1")],
            extra_compile_args=["-std=c11", "-O2", "-Wall", "-Wextra", "-fvisibility=hidden"],
            extra_link_args=["-pthread"],
        )
    ]
)
