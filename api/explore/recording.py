"""Watches a compilation, and keeps what each stage of it did."""

import linecache
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from xdsl.dialects import gpu
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from gpuopt.compilation import Compilation, Observer
from gpuopt.explore.code import list_code
from gpuopt.explore.edits import Edit, edits_between
from gpuopt.explore.listings import Line, Lister
from gpuopt.explore.page import render_page
from gpuopt.explore.stages import Embedding, Note, Stage
from gpuopt.registry import summary_of
from gpuopt.schedule import Step
from gpuopt.support.errors import Error, InternalError
from gpuopt.support.imports import ABSENT
from gpuopt.support.remarks import Remark, add_remark, collect_remarks
from gpuopt.support.text import decode_leniently
from gpuopt.targets.target import PTX, OpenCLC

_OUTSIDE_PIPELINES = "passes"


class Recording(Observer):
    """Within `running`: make a compilation, `follow` it, run its passes, and `emit` its code."""

    def __init__(self, file: str, source: bytes) -> None:
        self.stages = [Stage("front end", "source", "", is_pass=False)]
        self._file, self._source = file, source
        self._culprit: dict[str, str] = {}
        """The Python file in which a front end, a pass or a target has crashed."""
        self._lister = Lister()
        self._lines: Sequence[Line] = ()
        self._pipelines = [_OUTSIDE_PIPELINES]
        self._remarks: list[Remark] = []
        self._noted = 0
        self._start = time.perf_counter()
        self._unlisted: ModuleOp | None = None
        """The module, while a pass is at work on it."""

    @contextmanager
    def running(self) -> Iterator[None]:
        """An error goes to the stage that is under way. It and the remarks are passed on."""
        try:
            with collect_remarks() as self._remarks:
                try:
                    yield
                except Error as error:
                    self._note_error(error)
                    raise
                finally:
                    self._note_remarks()
        finally:
            for remark in self._remarks:
                add_remark(*remark)

    def follow(self, compilation: Compilation) -> None:
        stage = self.stages[0]
        stage.seconds = time.perf_counter() - self._start
        stage.about = f"What the front end '{compilation.frontend.name}' makes of the source."
        self._list(compilation.module)
        compilation.observers.append(self)

    def before(self, step: Step, module: ModuleOp) -> None:
        # Each of these lists has two names for the pass, and two for each pipeline around it.
        self._pipelines += step.begins[:-2:2]
        options = str(step.pass_.spec()).removeprefix(step.pass_.name)
        about = f"{summary_of(type(step.pass_))} {options}".strip()
        self._begin(Stage(step.label, self._pipelines[-1], about, is_pass=True))
        del self._pipelines[len(self._pipelines) - len(step.ends[2::2]) :]
        self._unlisted = module

    def after(self, step: Step, module: ModuleOp, seconds: float) -> None:
        self.stages[-1].seconds = seconds
        self._list(module)

    def emit(self, compilation: Compilation, target: Target) -> bytes:
        """Ends the recording with the text of `target`, which it also gives."""
        stage = Stage(
            target.name, "target", summary_of(type(target)), is_pass=False, language=target.name
        )
        module = compilation.module
        has_kernels = any(isinstance(op, gpu.ModuleOp) for op in module.ops)
        if isinstance(target, PTX | OpenCLC) and not has_kernels:
            stage.about = "This program has no kernels. The target llvm-ir shows the host's code."
        self._begin(stage)
        code = compilation.render(target)
        stage.seconds = time.perf_counter() - self._start
        with compilation.emitting(target):
            stage.edits = [Edit("add", list_code(decode_leniently(code), target, module))]
        return code

    def page(self, imports: Mapping[str, bytes], embedding: Embedding | None = None) -> bytes:
        # A program may also depend on a header that is absent, or on a shared library.
        texts = {
            f: data for f, data in imports.items() if not data.startswith((ABSENT, b"\x7fELF"))
        }
        sources = {self._file: self._source, **texts}
        decoded = {file: decode_leniently(data) for file, data in sources.items()}
        return render_page(self.stages, decoded | self._culprit, embedding)

    def _begin(self, stage: Stage) -> None:
        self._note_remarks()
        self.stages.append(stage)
        self._start = time.perf_counter()

    def _list(self, module: ModuleOp) -> None:
        stage, self._unlisted = self.stages[-1], None
        lines, stage.ops = self._lister.listing(module)
        stage.edits, self._lines = edits_between(self._lines, lines), lines

    def _note_remarks(self) -> None:
        new, self._noted = dict.fromkeys(self._remarks[self._noted :]), len(self._remarks)
        ordered = sorted(new, key=lambda remark: remark.position or ("", 0, 0))
        self.stages[-1].notes += (Note("remark", message, place) for place, message in ordered)

    def _note_error(self, error: Error) -> None:
        notes = [Note("error", each.message, each.position) for each in error.with_others()]
        if isinstance(error, InternalError) and error.advice:
            notes[0] = notes[0]._replace(message=f"{error.message}\n{error.advice}")
        if isinstance(error, InternalError) and error.position and error.excerpt:
            file = error.position.file
            self._culprit[file] = "".join(linecache.getlines(file))
        self.stages[-1].notes += notes
        if self._unlisted is not None:
            with suppress(Exception):  # A pass that stops halfway may leave what cannot be printed.
                self._list(self._unlisted)
