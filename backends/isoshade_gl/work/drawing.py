"""Runs passes and dispatches."""

from collections.abc import Callable
from ctypes import c_void_p
from functools import partial
from typing import TypeAlias

from isoshade.backend import BufferRange, Dispatch, Draw, RenderPass
from isoshade_gl.device.info import COMPUTE_VERSION
from isoshade_gl.device.state import ContextState
from isoshade_gl.device.vertex_array import VertexInputs
from isoshade_gl.raw import enums as GL
from isoshade_gl.work.points import PointDrawer
from isoshade_gl.work.uniforms import Uniforms

_INDIRECT_STRIDE = 20
_MOST_PREPARED = 4096

# A draw's vertex inputs, the bytes of its record to bind, the step to the next record, and the call.
_Prepared: TypeAlias = tuple[VertexInputs, int, int, Callable[[], None]]


class Drawer:
    """Each method takes the offset of its first uniform record, and returns that of the next one's."""

    def __init__(self, state: ContextState, uniforms: Uniforms) -> None:
        self._state, self._gl, self._uniforms = state, state.gl, uniforms
        self._prepared: dict[Draw, _Prepared] = {}
        self._points = PointDrawer(state)
        self._drawn = True  # whether any pass has run since the last barrier

    def render_pass(self, command: RenderPass, offset: int) -> int:
        state, target, uniforms = self._state, command.target, self._uniforms
        self._drawn = True
        if state.queued_writes:
            state.queued_writes.before_pass(command.draws, target.textures)
        target.begin(command)
        last, stores = None, False
        for draw in command.draws:
            if draw is not last:
                last, pipeline = draw, draw.pipeline
                if pipeline.stores and not stores:  # the draws of one pass need no barrier between them
                    stores = True
                    self._gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
                inputs, size, stride, render = self._prepared.get(draw) or self._prepare(draw)
                if pipeline.program != state.program:
                    state.use(pipeline.program)
                if inputs != state.vertex_array.inputs:
                    state.vertex_array.fetch(inputs)
                if pipeline.settings is not state.settings:
                    state.apply(pipeline.settings)
                if draw.bindings != state.bindings:
                    state.bind(draw.bindings)
                if draw.viewport != state.viewport:
                    state.set_viewport(draw.viewport)
                scissor = None if draw.scissor == target.area else draw.scissor
                if scissor != state.scissor:
                    state.set_scissor(scissor)
            if size:
                uniforms.bind(0, offset, size)
                offset += stride
            render()
        if stores:
            self._gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
        for resolve in target.resolves:
            resolve()
        return offset

    def dispatch(self, command: Dispatch, offset: int) -> int:
        state, kernel = self._state, command.kernel
        if command.bindings is not state.bindings:
            state.bind(command.bindings)
        if kernel.program != state.program:
            state.use(kernel.program)
        size, stride, _ = self._uniforms.slots[kernel.record_size]
        if size:
            self._uniforms.bind(0, offset, size)
        if (counts := command.indirect) is None:
            self._between_barriers(self._gl.DispatchCompute, *command.groups)
        else:
            self._gl.BindBuffer(GL.DISPATCH_INDIRECT_BUFFER, counts.buffer.glo)
            self._between_barriers(self._gl.DispatchComputeIndirect, counts.offset)
        return offset + stride

    def forget(self) -> None:
        """Comes before any object is destroyed."""
        self._prepared.clear()
        self._state.vertex_array.forget()

    def _prepare(self, draw: Draw) -> _Prepared:
        gl, pipeline, indices = self._gl, draw.pipeline, draw.indices
        inputs = VertexInputs.of(pipeline.attributes, draw.attributes, indices)
        render: Callable[[], None]
        if draw.indirect:
            render = partial(self._draw_indirect, pipeline.mode, bool(indices), draw.indirect)
        elif indices:
            start = c_void_p(indices.offset + 4 * draw.first)
            render = partial(
                gl.DrawElementsInstanced, pipeline.mode, draw.count, GL.UNSIGNED_INT, start, draw.instances
            )
        else:
            render = partial(gl.DrawArraysInstanced, pipeline.mode, draw.first, draw.count, draw.instances)
        if pipeline.mode == GL.POINTS:
            render = partial(self._points.draw, pipeline.point_scale, draw.viewport, render)
        if len(self._prepared) >= _MOST_PREPARED:
            self._prepared.clear()
        size, stride, _ = self._uniforms.slots[pipeline.record_size]
        prepared = self._prepared[draw] = inputs, size, stride, render
        return prepared

    def _between_barriers(self, run: Callable[..., None], *arguments: int) -> None:
        """OpenGL orders everything itself but a shader's stores, which need a barrier on each side."""
        if self._drawn:
            self._gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
        run(*arguments)
        self._gl.MemoryBarrier(GL.ALL_BARRIER_BITS)
        self._drawn = False

    def _draw_indirect(self, mode: int, indexed: bool, records: BufferRange) -> None:
        gl, (buffer, start, size) = self._gl, records
        gl.BindBuffer(GL.DRAW_INDIRECT_BUFFER, buffer.glo)
        if self._state.mgl.version_code < COMPUTE_VERSION:
            for offset in range(start, start + size, _INDIRECT_STRIDE):
                if indexed:
                    gl.DrawElementsIndirect(mode, GL.UNSIGNED_INT, offset)
                else:
                    gl.DrawArraysIndirect(mode, offset)
        elif indexed:
            gl.MultiDrawElementsIndirect(
                mode, GL.UNSIGNED_INT, start, size // _INDIRECT_STRIDE, _INDIRECT_STRIDE
            )
        else:
            gl.MultiDrawArraysIndirect(mode, start, size // _INDIRECT_STRIDE, _INDIRECT_STRIDE)
