"""A builder with the ops on records, and the ways to run what it builds."""

from contextlib import contextmanager
from functools import cache

from xdsl.dialects.builtin import FunctionType, ModuleOp, UnitAttr
from xdsl.ir import Block, Region

import gpuopt
from gpuopt import driver, registry
from gpuopt.dialects import entries, fa, ffi, fn, par, place, text
from gpuopt.dialects.builder import Builder
from gpuopt.dialects.types import i64, index


class Records(Builder):
    def new(self, count, size, shared=(), owned=(), freeable=False):
        layout = place.LayoutAttr.of(size, shared, owned)
        return self.emit(place.NewOp(self.index(count).ssa, layout, freeable=freeable))

    def null(self):
        return self.emit(place.NullOp())

    def exists(self, buffer):
        return ~self.emit(place.SameOp(buffer.ssa, self.null().ssa))

    def ask(self, kind, buffer, **options):
        return self.emit(kind(buffer.ssa, **options))

    def get(self, kind, buffer, position, type_=i64):
        return self.emit(place.LoadOp(kind, buffer.ssa, self.index(position).ssa, type_))

    def follow(self, kind, buffer, position):
        return self.get(kind, buffer, position, place.records)

    def put(self, kind, buffer, position, value, type_=i64):
        value = self.constant(value, type_) if isinstance(value, (int, float)) else value
        self.insert(place.StoreOp(kind, buffer.ssa, self.index(position).ssa, value.ssa))

    def duplicate(self, buffer, *kinds, last=False):
        copy = place.CopyOp(buffer.ssa, kinds)
        copy.last = UnitAttr() if last else None
        return self.emit(copy)

    def change(self, change, buffer, value, position=0):
        at = self.index(position).ssa
        return self.emit(par.UpdateOp(par.Change(change), buffer.ssa, at, value.ssa, "cell"))

    def c(self, name, arguments, result=None, fixed=None):
        return self.emit_all(ffi.CallOp(name, [a.ssa for a in arguments], result, fixed))

    def c_string(self, content):
        return self.emit(ffi.StringOp(content))

    @contextmanager
    def within(self, kind):
        """Builds the body of a `par.spawn` or a `par.sync`."""
        with self.inside(block := Block()):
            yield
            self.insert(par.YieldOp())
        self.insert(kind(Region(block)))

    def say(self, words):
        self.insert(text.PrintOp(self.emit(fa.StringOp(words)).ssa))

    def while_exists(self, initial, step):
        """Loop while the first of the values is not null."""

        def turn(*state):
            more = self.exists(state[0])
            return [more, *self.if_else(more, lambda: step(*state), lambda: state)]

        return self.repeat(initial, turn)


def text_of(build, parameters=(("n", index),), outside=None):
    """The IR of an entry point. `outside` has the inputs and outputs that callers see."""
    module = ModuleOp([])
    b = Records.for_module(module)
    with b.function("main", list(parameters)) as arguments:
        b.return_(*build(b, *arguments) or ())
    if outside is not None:
        function, type_ = b.previous, FunctionType.from_lists(*outside)
        names = [f"p{number}" for number in range(len(outside[0]))]
        function.attributes[entries.SIGNATURE] = entries.signature_attribute(function, names, type_)
    module.verify()
    return str(module)


def array(element, written=False):
    return fn.WrittenType(fa.ArrayType(element)) if written else fa.ArrayType(element)


def compiled(text, device):
    return gpuopt.compile(text, "mlir", device=device)


@cache
def stages(text, pipeline="lower-to-opencl{threads=4}"):
    """The distinct forms that the IR takes before it reaches LLVM, each with its author."""
    context = registry.new_context()
    module, found = driver.parse(context, registry.find_frontend("mlir"), text.encode(), "x"), {}
    for pass_ in driver.expand(registry.find_passes(pipeline)):
        pass_.apply(context, module)
        module.verify()
        if pass_.name != "host-to-llvm":
            found.setdefault(str(module), pass_.name)
    return found
