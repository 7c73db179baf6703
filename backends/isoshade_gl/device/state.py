"""A shadow of the context's state, so that only changes reach the driver."""

from collections.abc import Hashable
from struct import pack

import moderngl

from isoshade.backend import Bindings, Limits, Rect, Sampler
from isoshade_gl.device.queued_writes import QueuedWrites
from isoshade_gl.device.settings import OPAQUE, Call, Settings, settings, stencil_mask
from isoshade_gl.device.vertex_array import VertexArray
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import Functions, generate, names

_UNKNOWN: Rect = (0, 0, -1, -1)
_WRAPS = {
    "clamp": GL.CLAMP_TO_EDGE,
    "repeat": GL.REPEAT,
    "mirror": GL.MIRRORED_REPEAT,
    "border": GL.CLAMP_TO_BORDER,
}


class ContextState:
    """Callers on the hot path compare with the public attributes first, and save themselves a call."""

    def __init__(self, gl: Functions, mgl: moderngl.Context, limits: Limits) -> None:
        self.gl, self.mgl = gl, mgl
        self.spare_unit = limits.textures  # no user's program samples it
        plain = settings(gl, [OPAQUE] * limits.color_images)
        # A clear obeys the stencil's mask too.
        self._plain = plain._replace(calls=(*plain.calls, stencil_mask(gl, GL.FRONT, 255)))
        self.has_storage = limits.buffers > 0
        # Before 4.4, whether a blit decodes or encodes sRGB depends on the version and the driver.
        self.blits_srgb: bool = mgl.version_code >= 440
        self._samplers: dict[Sampler, int] = {}
        self.vertex_array = VertexArray(gl)
        self.queued_writes: QueuedWrites | None = None  # only for a driver that needs that workaround
        self.forget()

    def forget(self) -> None:
        """Assumes nothing from here on: for when a batch has stopped at an unknown point."""
        self.settings: Settings | None = None
        self.bindings: Bindings | None = None
        self.viewport = _UNKNOWN
        self.scissor: Rect | None = _UNKNOWN
        self.program = -1
        self.vertex_array.forget()
        self._masked = True
        self._drawing = self._reading = self._unit = -1
        self._calls: dict[Hashable, Call] = {}
        self._buffers: dict[int, object] = {}
        self._textures: dict[int, object] = {}
        self._filters: dict[int, Sampler] = {}
        self._images: dict[int, object] = {}

    def use(self, program: int) -> None:
        self.gl.UseProgram(program)
        self.program = program

    def apply(self, wanted: Settings) -> None:
        calls = self._calls
        for key, call in wanted.calls:
            if calls.get(key) != call:
                call[0](*call[1])
                calls[key] = call
        self.settings = wanted
        self._masked |= wanted.masks

    def unmask(self) -> None:
        """Lets a clear or a blit reach every sample and channel."""
        if self._masked:
            self.apply(self._plain)
            self._masked = False
        if self.scissor:
            self.set_scissor(None)

    def set_viewport(self, viewport: Rect) -> None:
        self.gl.Viewport(*viewport)
        self.viewport = viewport

    def set_scissor(self, scissor: Rect | None) -> None:
        if scissor is None:
            self.gl.Disable(GL.SCISSOR_TEST)
        else:
            self.gl.Enable(GL.SCISSOR_TEST)
            self.gl.Scissor(*scissor)
        self.scissor = scissor

    def draw_to(self, framebuffer: int) -> None:
        if framebuffer != self._drawing:
            self.gl.BindFramebuffer(GL.DRAW_FRAMEBUFFER, framebuffer)
            self._drawing = framebuffer

    def read_from(self, framebuffer: int) -> None:
        if framebuffer != self._reading:
            self.gl.BindFramebuffer(GL.READ_FRAMEBUFFER, framebuffer)
            self._reading = framebuffer

    def delete_framebuffer(self, framebuffer: int) -> None:
        self._drawing = self._reading = -1  # its name will be used again
        self.gl.DeleteFramebuffers(1, names(framebuffer))

    def bind_spare(self, target: int, texture: int) -> None:
        """Binds a texture where it disturbs no program."""
        if self._unit != self.spare_unit:
            self._activate(self.spare_unit)
        self.gl.BindTexture(target, texture)

    def bind(self, bindings: Bindings) -> None:
        """Each resource goes to the unit that is its position in the program's list."""
        gl = self.gl
        for unit, part in enumerate(bindings.buffers):
            if self._buffers.get(unit) != part:
                if self.has_storage:
                    part.buffer.bind_to_storage_buffer(unit, offset=part.offset, size=part.size)
                else:  # the one buffer that comes even so is the counter of `llvmpipe_loops`
                    gl.BindBufferBase(GL.ATOMIC_COUNTER_BUFFER, unit, part.buffer.glo)
                self._buffers[unit] = part
        for unit, (image, sampler) in enumerate(bindings.textures):
            if self._textures.get(unit) is not image:
                if unit != self._unit:
                    self._activate(unit)
                gl.BindTexture(image.target, image.name)
                self._textures[unit] = image
            if self._filters.get(unit) != sampler:
                gl.BindSampler(unit, self._samplers.get(sampler) or self._create_sampler(sampler))
                self._filters[unit] = sampler
        for unit, image in enumerate(bindings.images):
            if self._images.get(unit) is not image:
                layered = image.target == GL.TEXTURE_3D
                gl.BindImageTexture(unit, image.name, 0, layered, 0, GL.READ_WRITE, image.format.internal)
                self._images[unit] = image
        self.bindings = bindings

    def close(self) -> None:
        self.vertex_array.close()
        self.gl.DeleteSamplers(len(self._samplers), names(*self._samplers.values()))

    def _activate(self, unit: int) -> None:
        self.gl.ActiveTexture(GL.TEXTURE0 + unit)
        self._unit = unit

    def _create_sampler(self, sampler: Sampler) -> int:
        name = self._samplers[sampler] = generate(self.gl.GenSamplers)
        linear = sampler.filter == "linear"
        s, t, r = (_WRAPS[wrap] for wrap in sampler.wraps)
        parameters = {
            GL.TEXTURE_MAG_FILTER: GL.LINEAR if linear else GL.NEAREST,
            GL.TEXTURE_MIN_FILTER: GL.LINEAR_MIPMAP_LINEAR if linear else GL.NEAREST_MIPMAP_NEAREST,
            GL.TEXTURE_COMPARE_MODE: GL.COMPARE_REF_TO_TEXTURE if sampler.compare else GL.NONE,
            GL.TEXTURE_COMPARE_FUNC: GL.LEQUAL,
            GL.TEXTURE_WRAP_S: s,
            GL.TEXTURE_WRAP_T: t,
            GL.TEXTURE_WRAP_R: r,
        }
        self.gl.SamplerParameterfv(name, GL.TEXTURE_BORDER_COLOR, pack("4f", *sampler.border_color))
        for parameter, value in parameters.items():
            self.gl.SamplerParameteri(name, parameter, value)
        return name
