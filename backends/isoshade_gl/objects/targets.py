"""What a pass draws to: clearing it before, and resolving its samples after."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from struct import pack

from isoshade.backend import DEPTH, Format, RenderPass, Surface, TargetSpec
from isoshade.ir import FLOAT, INT, UINT, Scalar
from isoshade_gl.device.state import ContextState
from isoshade_gl.objects.framebuffers import Attachment, create_framebuffer
from isoshade_gl.objects.images import create_texture, gl_format
from isoshade_gl.objects.resolve import FirstSample
from isoshade_gl.raw import enums as GL


class Target:
    def __init__(
        self, state: ContextState, first_sample: FirstSample, cleanup: ExitStack, spec: TargetSpec
    ) -> None:
        self._state, self._first_sample, self._cleanup = state, first_sample, cleanup
        self.area = (0, 0, spec.width, spec.height)
        self.resolves: list[Callable[[], None]] = []
        gl, formats = state.gl, spec.layout.colors
        clears: dict[Scalar, tuple[Callable[[int, int, bytes], None], str]] = {
            FLOAT: (gl.ClearBufferfv, "4f"),
            INT: (gl.ClearBufferiv, "4i"),
            UINT: (gl.ClearBufferuiv, "4I"),
        }
        self._clears = [(index, *clears[format.scalar]) for index, format in enumerate(formats)]

        def attach(surface: Surface, format: Format, index: int) -> Attachment:
            final: Attachment = surface.image.attachment(surface.level, surface.layer)
            if spec.layout.samples == 1:
                return final
            return self._multisampled(final, format, index, spec.layout.samples)

        colors = [attach(surface, formats[index], index) for index, surface in enumerate(spec.colors)]
        depth = attach(spec.depth, DEPTH, 0) if spec.depth else None
        self._framebuffer = create_framebuffer(state, cleanup, colors, depth)

    def begin(self, command: RenderPass) -> None:
        state = self._state
        state.draw_to(self._framebuffer)
        for index, clear, layout in self._clears:
            if color := command.clear_colors[index]:
                state.unmask()
                clear(GL.COLOR, index, pack(layout, *color))
        if command.clear_depth is not None:
            state.unmask()
            state.gl.ClearBufferfv(GL.DEPTH, 0, pack("f", command.clear_depth))

    def _multisampled(self, final: Attachment, format: Format, index: int, samples: int) -> Attachment:
        """An image to draw to in place of `final`, which it is resolved into."""
        state, cleanup, kind = self._state, self._cleanup, GL.TEXTURE_2D_MULTISAMPLE
        texture = create_texture(state, cleanup, kind)
        state.gl.TexImage2DMultisample(kind, samples, gl_format(format).internal, *self.area[2:], True)
        if format == DEPTH:
            into = create_framebuffer(state, cleanup, (), final)
        else:
            into = create_framebuffer(state, cleanup, (final,), None)
        if format != DEPTH and format.scalar is FLOAT:
            self.resolves.append(partial(self._average, index, into))
        else:
            self.resolves.append(partial(self._first_sample.copier(format), texture, into, self.area))
        return Attachment(kind, texture)

    def _average(self, index: int, into: int) -> None:
        state = self._state
        state.unmask()
        state.read_from(self._framebuffer)
        state.draw_to(into)
        state.gl.ReadBuffer(GL.COLOR_ATTACHMENT0 + index)
        state.gl.BlitFramebuffer(*self.area, *self.area, GL.COLOR_BUFFER_BIT, GL.NEAREST)
