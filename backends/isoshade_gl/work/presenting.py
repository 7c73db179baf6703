"""Shows an image in the driver's window."""

from contextlib import ExitStack

import moderngl

from isoshade.backend import ALL_FORMATS
from isoshade_gl.contexts import WindowSurface
from isoshade_gl.device.state import ContextState
from isoshade_gl.objects.images import Image
from isoshade_gl.raw import enums as GL


class Presenter:
    def __init__(self, state: ContextState, screen: WindowSurface) -> None:
        self._state, self._screen = state, screen
        self._plain: tuple[Image, moderngl.Buffer] | None = None
        self._cleanup = ExitStack()

    def present(self, image: Image) -> None:
        """The one place where the picture is flipped, as a window's row 0 is at the bottom."""
        state, gl, spec = self._state, self._state.gl, image.spec
        width, height = self._screen.size()
        if not width or not height:
            return
        if spec.format.srgb and not state.blits_srgb:
            image = self._plain_copy(image)
        if state.queued_writes:  # a blit may be done as a plain copy
            state.queued_writes.before_read(image.name)
        state.read_from(image.framebuffer)
        state.draw_to(0)
        state.unmask()
        filter = GL.NEAREST if (width, height) == (spec.width, spec.height) else GL.LINEAR
        gl.Disable(GL.FRAMEBUFFER_SRGB)  # stored values are shown as they are
        try:
            gl.BlitFramebuffer(
                0, 0, spec.width, spec.height, 0, height, width, 0, GL.COLOR_BUFFER_BIT, filter
            )
        finally:
            gl.Enable(GL.FRAMEBUFFER_SRGB)
        self._screen.swap()

    def close(self) -> None:
        self._plain = None
        self._cleanup.close()

    def _plain_copy(self, image: Image) -> Image:
        """The same bytes in an image that is not sRGB. They go through a buffer, and stay on the device."""
        spec = image.spec._replace(format=ALL_FORMATS["rgba8"], levels=1)
        if self._plain is None or self._plain[0].spec != spec:
            self.close()
            buffer = self._state.mgl.buffer(reserve=spec.width * spec.height * spec.format.texel_size)
            self._cleanup.callback(buffer.release)
            self._plain = Image(self._state, self._cleanup, spec), buffer
        copy, buffer = self._plain
        image.read_into(buffer, 0, 0, None)
        copy.write_from(buffer, 0, 0, (0, 0, 0), (spec.width, spec.height, 1))
        return copy
