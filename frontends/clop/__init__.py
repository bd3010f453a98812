"""CLOP: one OpenCL C kernel over an `NDRange`, whose free names are the host's variables.

Each stage extends that of `frontends.opencl`:

    syntax          the tree
    tokens, parser  text to tree, and the free names
    captures        the host's variables
    core            the typed tree
    checker/        the tree to the typed tree
    lowering/       the typed tree to IR
    entries         the function that the host calls
"""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from gpuopt.frontends.kit import TextFrontend


@dataclass(frozen=True)
class CLOPFrontend(TextFrontend):
    """Reads a CLOP fragment. `variables` declares its free names, as `captures` describes.

    The other options are what `-D` and `-I` give.
    """

    name = "clop"

    variables: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()

    def translate(self, text: str, file: str) -> ModuleOp:
        from gpuopt.frontends.clop.captures import read_captures
        from gpuopt.frontends.clop.checker.kernels import check
        from gpuopt.frontends.clop.entries import lower
        from gpuopt.frontends.clop.parser import parse

        fragment = parse(text, file, self.defines, self.include_dirs)
        captures = read_captures(self.variables, fragment.items[0].position)
        distinct = [capture for name, capture in captures.items() if capture.name == name]
        return lower(check(fragment, captures), distinct)
