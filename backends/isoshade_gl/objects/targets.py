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
from isoshade_gl.objects.resolve import ResolveShaders
from isoshade_gl.raw import enums as GL


class Target:
    def __init__(
        self, state: ContextState, resolvers: ResolveShaders, cleanup: ExitStack, spec: TargetSpec
    ) -> None:
        self._state, self._resolvers, self._cleanup = state, resolvers, cleanup
        self.area = (0, 0, spec.width, spec.height)
        self._pictures, self._stencil = spec.pictures, spec.layout.stencil
        self.textures: list[int] = [each.image.name for each in (*spec.colors, spec.depth) if each]
        self.resolves: list[Callable[[], None]] = []
        gl, formats = state.gl, spec.layout.colors
        clears: dict[Scalar, tuple[Callable[[int, int, bytes], None], str]] = {
            FLOAT: (gl.ClearBufferfv, "4f"),
            INT: (gl.ClearBufferiv, "4i"),
            UINT: (gl.ClearBufferuiv, "4I"),
        }
        self._clears = [(index, *clears[format.scalar]) for index, format in enumerate(formats)]

        def attach(surface: Surface, format: Format) -> Attachment:
            final: Attachment = surface.image.attachment(surface.level, surface.layer)
            if spec.pictures > 1:
                final = final._replace(layer=None)
            if spec.layout.samples == 1:
                return final
            return self._multisampled(final, format, spec.layout.samples)

        colors = [attach(surface, format) for surface, format in zip(spec.colors, formats, strict=True)]
        depth = attach(spec.depth, DEPTH) if spec.depth else None
        self._framebuffer = create_framebuffer(state, cleanup, colors, depth, self._stencil)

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
        if command.clear_stencil is not None:
            state.unmask()
            state.gl.ClearBufferiv(GL.STENCIL, 0, pack("i", command.clear_stencil))

    def _multisampled(self, final: Attachment, format: Format, samples: int) -> Attachment:
        """An image to draw to in place of `final`, which it is resolved into."""
        state, cleanup, layered = self._state, self._cleanup, final.layer is None
        kind = GL.TEXTURE_2D_MULTISAMPLE_ARRAY if layered else GL.TEXTURE_2D_MULTISAMPLE
        texture, (_, _, width, height) = create_texture(state, cleanup, kind), self.area
        internal = gl_format(format, self._stencil).internal
        if layered:
            state.gl.TexImage3DMultisample(kind, samples, internal, width, height, self._pictures, True)
        else:
            state.gl.TexImage2DMultisample(kind, samples, internal, width, height, True)
        own = Attachment(kind, texture, 0, None if layered else 0)
        if format != DEPTH and format.scalar is FLOAT and (state.blits_srgb or not format.srgb):
            # A blit takes one layer. It rounds as a plain target's does, which a shader might not.
            for layer in range(self._pictures):
                source = self._color_framebuffer(own._replace(layer=layer))
                into = self._color_framebuffer(final._replace(layer=layer) if layered else final)
                self.resolves.append(partial(self._average, source, into))
        else:
            into = (
                create_framebuffer(state, cleanup, (), final)
                if format == DEPTH
                else self._color_framebuffer(final)
            )
            copy = self._resolvers.resolver(format, layered)
            self.resolves.append(partial(copy, texture, into, self.area, self._pictures))
        return own

    def _color_framebuffer(self, attachment: Attachment) -> int:
        return create_framebuffer(self._state, self._cleanup, (attachment,), None)

    def _average(self, source: int, into: int) -> None:
        state = self._state
        state.unmask()
        state.read_from(source)
        state.draw_to(into)
        state.gl.BlitFramebuffer(*self.area, *self.area, GL.COLOR_BUFFER_BIT, GL.NEAREST)
