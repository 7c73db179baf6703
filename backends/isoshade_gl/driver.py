"""The driver: owns a context and its objects, and runs batches of commands in it."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar

import moderngl

from isoshade.backend import (
    Adapter,
    Command,
    Copier,
    Dispatch,
    Handle,
    ImageSpec,
    PipelineSpec,
    Present,
    Program,
    ReadBuffer,
    ReadImage,
    RenderPass,
    TargetSpec,
    WriteBuffer,
    WriteImage,
)
from isoshade.errors import BackendUnavailable, Error
from isoshade_gl.contexts import Context, WindowSurface, describe
from isoshade_gl.contexts.wrapper import wrap
from isoshade_gl.device import conventions
from isoshade_gl.device.info import driver_info
from isoshade_gl.device.queued_writes import QueuedWrites
from isoshade_gl.device.state import ContextState
from isoshade_gl.objects.images import Image
from isoshade_gl.objects.programs import Kernel, Linker, Pipeline
from isoshade_gl.objects.resolve import ResolveShaders
from isoshade_gl.objects.targets import Target
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import Functions
from isoshade_gl.work.copies import run_copy
from isoshade_gl.work.drawing import Drawer
from isoshade_gl.work.presenting import Presenter
from isoshade_gl.work.reads import PendingReads, Read, Reader
from isoshade_gl.work.staging import StagingBuffers
from isoshade_gl.work.uniforms import Uniforms
from isoshade_gl.work.writes import Writer

_WRITES = (WriteBuffer, WriteImage)
_Object = TypeVar("_Object")
_DYNAMIC_BYTES = 16 << 20  # on NVIDIA, a larger buffer is written and read faster if it is static


class GlDriver:
    """Every method enters the context first, and raises any OpenGL error before it leaves."""

    def __init__(self, context: Context, adapter: Adapter, screen: WindowSurface | None = None) -> None:
        self._context, self._screen = context, screen
        self._objects: dict[Handle, ExitStack] = {}  # each with what destroys it
        self._cleanup = ExitStack()
        with ExitStack() as failure:
            failure.callback(context.release)
            description = describe(context, GL.VERSION)
            with context:
                self._start(adapter, description)
            failure.pop_all()

    def _start(self, adapter: Adapter, description: str) -> None:
        self._mgl = mgl = wrap(self._context)
        self.version: int = mgl.version_code
        if self.version < 400:
            raise BackendUnavailable(f"{adapter.name} has OpenGL {description}, and 4.0 is needed")
        validate = os.environ.get("ISOSHADE_VALIDATE", "") not in ("", "0")
        self._gl = gl = Functions(self._context.load_opengl_function, validate)
        with suppress(Error):  # moderngl asks for things that 4.1 lacks, and clears only one error flag
            gl.check("in moderngl")
        self.info = driver_info(gl, adapter, self.version, description)
        conventions.adopt(gl, mgl)
        self._state = state = ContextState(gl, mgl, self.info.limits)
        if "wait_for_drawn_images" in self.info.needed_workarounds:
            state.queued_writes = QueuedWrites(gl)
        self._linker = Linker(state, self.info.needed_workarounds)
        self._resolvers = ResolveShaders(state, self._linker, self._cleanup)
        self._uniforms = Uniforms(state)
        self._drawer = Drawer(state, self._uniforms)
        self._staging, copier = StagingBuffers(state, adapter.hardware), Copier()
        self._reader = Reader(state, self._staging, copier)
        self._writer = Writer(state, self._staging, copier)
        for part in (state, self._uniforms, self._staging, copier, self._reader):
            self._cleanup.callback(part.close)
        self._presenter = Presenter(state, self._screen) if self._screen else None
        if self._presenter:
            self._cleanup.callback(self._presenter.close)
        gl.check("while starting")

    def create_buffer(self, size: int) -> moderngl.Buffer:
        def create(cleanup: ExitStack) -> moderngl.Buffer:
            # llvmpipe makes a write wait for the fragments that read a buffer only if it was allocated
            # as a storage buffer. Mesa reallocates a buffer only if its usage hint changes.
            reallocate = not self.info.adapter.hardware and "storage" in self.info.capabilities
            buffer = self._mgl.buffer(reserve=size, dynamic=not reallocate and size <= _DYNAMIC_BYTES)
            cleanup.callback(buffer.release)
            if reallocate:
                self._gl.BindBuffer(GL.SHADER_STORAGE_BUFFER, buffer.glo)
                self._gl.BufferData(GL.SHADER_STORAGE_BUFFER, size, None, GL.DYNAMIC_DRAW)
            return buffer

        return self._create(f"a buffer of {size:,} bytes", create)

    def create_image(self, spec: ImageSpec) -> Image:
        what = f"a {spec.width}x{spec.height} {spec.format.name} image"
        return self._create(what, lambda cleanup: Image(self._state, cleanup, spec))

    def create_target(self, spec: TargetSpec) -> Target:
        what = f"a {spec.width}x{spec.height} target"
        return self._create(what, lambda cleanup: Target(self._state, self._resolvers, cleanup, spec))

    def create_pipeline(self, spec: PipelineSpec) -> Pipeline:
        self._reader.waits_are_short = False
        return self._create("a pipeline", lambda cleanup: Pipeline(self._linker, cleanup, spec))

    def create_kernel(self, program: Program) -> Kernel:
        self._reader.waits_are_short = False
        return self._create("a kernel", lambda cleanup: Kernel(self._linker, cleanup, program))

    def submit(self, commands: Sequence[Command], wait: bool) -> Callable[[], None] | None:
        reader, pending = self._reader, PendingReads()
        with self._context:
            try:
                if reader.deferring:
                    reader.run_deferred()
                reads = self._run(commands, pending)
                if not reads and not reader.unfinished and all(type(each) in _WRITES for each in commands):
                    unfinished = False  # OpenGL has copied the writes' data, so there is nothing to wait for
                else:
                    unfinished = reader.end_batch(reads, pending, wait)
                self._gl.check("while running commands")
            except BaseException:
                self._state.forget()
                reader.discard(pending)
                raise
        return partial(self._finish, pending) if unfinished else None

    def release(self, handle: Handle) -> None:
        if handle in self._objects:  # a host block is not
            with self._context:
                try:
                    self._destroy(handle)
                except BaseException:
                    self._state.forget()
                    raise
                self._gl.check("while releasing an object")

    def close(self) -> None:
        try:
            with self._context, self._cleanup:
                self._gl.Finish()
                for handle in reversed(list(self._objects)):
                    self._destroy(handle)
        finally:
            self._mgl.release()  # and with it the context

    def _create(self, what: str, create: Callable[[ExitStack], _Object]) -> _Object:
        cleanup = ExitStack()
        with self._context:
            try:
                handle = create(cleanup)
                self._gl.check(f"while making {what}")
            except BaseException:
                self._state.forget()
                cleanup.close()
                raise
        self._objects[handle] = cleanup
        return handle

    def _destroy(self, handle: Handle) -> None:
        self._drawer.forget()
        self._objects.pop(handle).close()

    def _run(self, commands: Sequence[Command], pending: PendingReads) -> list[Read]:
        """Runs all but the reads that end the batch, which it returns."""
        reads: list[Read] = []
        offset = self._uniforms.upload(commands)
        for command in commands:
            if isinstance(command, (ReadImage, ReadBuffer)):
                reads.append(command)
                continue
            while reads:
                self._reader.read(reads.pop(), pending)
            if isinstance(command, RenderPass):
                offset = self._drawer.render_pass(command, offset)
            elif isinstance(command, WriteBuffer):
                self._writer.write_buffer(command)
            elif isinstance(command, Dispatch):
                offset = self._drawer.dispatch(command, offset)
            elif isinstance(command, WriteImage):
                self._writer.write_image(command)
            elif isinstance(command, Present):
                assert self._presenter, "only a window's driver is sent Present"
                self._presenter.present(command.image)
            else:
                run_copy(self._state, command)
        return reads

    def _finish(self, pending: PendingReads) -> None:
        with self._context:
            try:
                self._reader.finish(pending)
            except (Error, moderngl.Error) as error:
                self._reader.discard(pending)  # its blocks are about to be put to other uses
                self._gl.check("while reading results")
                raise Error(str(error)) from None
            except BaseException:
                self._state.forget()
                raise
