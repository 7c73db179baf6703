"""Textures. moderngl's cannot be sRGB arrays or float depth, or have empty levels."""

from contextlib import ExitStack
from ctypes import c_void_p
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

import moderngl

from isoshade.backend import DEPTH, Format, ImageSpec, Rect
from isoshade.ir import FLOAT
from isoshade_gl.device.state import ContextState
from isoshade_gl.objects.framebuffers import Attachment, create_framebuffer
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import generate, names

Triple: TypeAlias = tuple[int, int, int]

_TARGETS = {
    "2d": GL.TEXTURE_2D,
    "array": GL.TEXTURE_2D_ARRAY,
    "3d": GL.TEXTURE_3D,
    "cube": GL.TEXTURE_CUBE_MAP,
}

# For each type of channel: OpenGL's name for it, and the formats of 1, 2 and 4 channels.
_CHANNELS = {
    "unorm8": (GL.UNSIGNED_BYTE, (GL.R8, GL.RG8, GL.RGBA8)),
    "int8": (GL.BYTE, (GL.R8I, GL.RG8I, GL.RGBA8I)),
    "uint8": (GL.UNSIGNED_BYTE, (GL.R8UI, GL.RG8UI, GL.RGBA8UI)),
    "int16": (GL.SHORT, (GL.R16I, GL.RG16I, GL.RGBA16I)),
    "uint16": (GL.UNSIGNED_SHORT, (GL.R16UI, GL.RG16UI, GL.RGBA16UI)),
    "float16": (GL.HALF_FLOAT, (GL.R16F, GL.RG16F, GL.RGBA16F)),
    "float32": (GL.FLOAT, (GL.R32F, GL.RG32F, GL.RGBA32F)),
    "int32": (GL.INT, (GL.R32I, GL.RG32I, GL.RGBA32I)),
    "uint32": (GL.UNSIGNED_INT, (GL.R32UI, GL.RG32UI, GL.RGBA32UI)),
}


class GlFormat(NamedTuple):
    internal: int
    channels: int
    type: int


@cache
def gl_format(format: Format, stencil: bool = False) -> GlFormat:
    if format == DEPTH:
        return GlFormat(
            GL.DEPTH32F_STENCIL8 if stencil else GL.DEPTH_COMPONENT32F, GL.DEPTH_COMPONENT, GL.FLOAT
        )
    type, internals = _CHANNELS["unorm8" if format.is_unorm else format.dtype]
    floats, integers = (GL.RED, GL.RG, GL.RGBA), (GL.RED_INTEGER, GL.RG_INTEGER, GL.RGBA_INTEGER)
    column = (1, 2, 4).index(format.channels)
    internal = GL.SRGB8_ALPHA8 if format.srgb else internals[column]
    return GlFormat(internal, (floats if format.scalar is FLOAT else integers)[column], type)


def create_texture(state: ContextState, cleanup: ExitStack, target: int) -> int:
    """A texture with no storage yet, bound to the spare unit."""
    name = generate(state.gl.GenTextures)
    cleanup.callback(state.gl.DeleteTextures, 1, names(name))
    state.bind_spare(target, name)
    return name


class Image:
    def __init__(self, state: ContextState, cleanup: ExitStack, spec: ImageSpec) -> None:
        self._state, self._cleanup = state, cleanup
        self.spec = spec
        self._area = 0, 0, spec.width, spec.height
        self.format = gl_format(spec.format, spec.stencil)
        self.target = _TARGETS[spec.kind]
        self.name = create_texture(state, cleanup, self.target)
        gl = state.gl
        # Image loads and stores need a complete texture, and under a linear filter integers are not.
        gl.TexParameteri(self.target, GL.TEXTURE_MIN_FILTER, GL.NEAREST_MIPMAP_NEAREST)
        gl.TexParameteri(self.target, GL.TEXTURE_MAG_FILTER, GL.NEAREST)
        gl.TexParameteri(self.target, GL.TEXTURE_MAX_LEVEL, spec.levels - 1)
        internal, channels, type = self.format
        for level in range(spec.levels):
            width, height, layers = spec.extent(level)
            if spec.kind in ("array", "3d"):
                gl.TexImage3D(self.target, level, internal, width, height, layers, 0, channels, type, None)
            else:
                for face in map(self._face, range(layers)):
                    gl.TexImage2D(face, level, internal, width, height, 0, channels, type, None)

    def attachment(self, level: int, layer: int) -> Attachment:
        return Attachment(self._face(layer), self.name, level, layer)

    @cached_property
    def framebuffer(self) -> int:
        """One that holds the first level of a 2d image."""
        return self._create_framebuffer(self._cleanup, 0, 0)

    def write(self, level: int, origin: Triple, extent: Triple, address: int) -> None:
        """Fills a box from host memory, or from that offset in the bound pixel buffer."""
        gl, (x, y, first), (width, height, layers) = self._state.gl, origin, extent
        _, channels, type = self.format
        self._state.bind_spare(self.target, self.name)
        if self.spec.kind in ("array", "3d"):
            gl.TexSubImage3D(self.target, level, x, y, first, width, height, layers, channels, type, address)
            return
        for layer in range(layers):
            start = address + layer * width * height * self.spec.format.texel_size
            gl.TexSubImage2D(self._face(first + layer), level, x, y, width, height, channels, type, start)

    def write_from(
        self, buffer: moderngl.Buffer, offset: int, level: int, origin: Triple, extent: Triple
    ) -> None:
        try:
            self._state.gl.BindBuffer(GL.PIXEL_UNPACK_BUFFER, buffer.glo)
            self.write(level, origin, extent, offset)
        finally:
            self._state.gl.BindBuffer(GL.PIXEL_UNPACK_BUFFER, 0)

    def read(self, level: int, layers: range | None, address: int, region: Rect | None = None) -> None:
        """Copies some layers of a level, or all, or a region of one, to host memory."""
        state = self._state
        if level or self.target != GL.TEXTURE_2D:
            self._read_layers(level, layers, address, region)
            return
        if state.queued_writes:
            state.queued_writes.before_read(self.name)
        _, channels, type = self.format
        x, y, width, height = region or self._area
        state.read_from(self.framebuffer)  # on NVIDIA, two to three times as fast as GetTexImage
        state.gl.ReadPixels(x, y, width, height, channels, type, c_void_p(address))

    def read_into(
        self,
        buffer: moderngl.Buffer,
        offset: int,
        level: int,
        layers: range | None,
        region: Rect | None = None,
    ) -> None:
        try:
            self._state.gl.BindBuffer(GL.PIXEL_PACK_BUFFER, buffer.glo)
            if region:
                self.read(level, layers, offset, region)
            else:
                self._read_layers(level, layers, offset, None)
        finally:
            self._state.gl.BindBuffer(GL.PIXEL_PACK_BUFFER, 0)

    def _read_layers(self, level: int, layers: range | None, address: int, region: Rect | None) -> None:
        gl, (width, height, count) = self._state.gl, self.spec.extent(level)
        _, channels, type = self.format
        layers = layers or range(count)
        if self._state.queued_writes:
            self._state.queued_writes.before_read(self.name)
        self._state.bind_spare(self.target, self.name)
        if len(layers) == count and self.spec.kind != "cube" and not region:
            gl.GetTexImage(self.target, level, channels, type, c_void_p(address))
            return
        for number, layer in enumerate(layers):
            start = c_void_p(address + number * width * height * self.spec.format.texel_size)
            if self.spec.kind == "cube" and not region:
                gl.GetTexImage(self._face(layer), level, channels, type, start)
                continue
            with ExitStack() as cleanup:  # before 4.5, only a framebuffer gives one layer alone
                self._state.read_from(self._create_framebuffer(cleanup, level, layer))
                gl.ReadPixels(*region or (0, 0, width, height), channels, type, start)

    def _create_framebuffer(self, cleanup: ExitStack, level: int, layer: int) -> int:
        attachment = self.attachment(level, layer)
        if self.spec.format == DEPTH:
            return create_framebuffer(self._state, cleanup, (), attachment)
        return create_framebuffer(self._state, cleanup, (attachment,), None)

    def _face(self, layer: int) -> int:
        return GL.TEXTURE_CUBE_MAP_POSITIVE_X + layer if self.spec.kind == "cube" else self.target
