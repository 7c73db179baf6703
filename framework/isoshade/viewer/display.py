"""Turns a picture of any format, on any device, into one that the presenting device can show."""

from isoshade.api import Device, Pipeline, Target, Texture
from isoshade.backend import ALL_FORMATS, DEPTH
from isoshade.frontend.python import fragment, fullscreen
from isoshade.ir import FLOAT, INT, UINT, Scalar, Shader
from isoshade.lang import FragCoord, IntTexture2D, Texture2D, UintTexture2D, Uniform, ivec2, vec4


def _color(texel: vec4, grey: bool) -> vec4:
    return vec4(texel.rrr if grey else texel.rgb, 1)


@fragment
def _from_floats(at: FragCoord, picture: Texture2D, grey: Uniform[bool]) -> vec4:
    return _color(picture.fetch(ivec2(at.xy)), grey)


@fragment
def _from_ints(at: FragCoord, picture: IntTexture2D, grey: Uniform[bool]) -> vec4:
    return _color(vec4(picture.fetch(ivec2(at.xy))) / 255, grey)


@fragment
def _from_uints(at: FragCoord, picture: UintTexture2D, grey: Uniform[bool]) -> vec4:
    return _color(vec4(picture.fetch(ivec2(at.xy))) / 255, grey)


_SHADERS: dict[Scalar, Shader] = {FLOAT: _from_floats, INT: _from_ints, UINT: _from_uints}


class Display:
    """One channel is grey, as in a saved picture. Integers are levels from 0 to 255."""

    def __init__(self, presenter: Device) -> None:
        self._device = presenter
        self._pipelines: dict[Scalar, Pipeline] = {}
        self._copy: Texture | None = None
        self._colors: Target | None = None

    def prepare(self, picture: Texture) -> Texture:
        if picture.device is not self._device:
            picture = self._copied(picture)
        format = ALL_FORMATS[picture.format]
        if format.scalar is FLOAT and format.channels > 1:
            return picture
        if format.scalar not in self._pipelines:
            self._pipelines[format.scalar] = self._device.pipeline(fullscreen, _SHADERS[format.scalar])
        if self._colors is None or self._colors.size != picture.size:
            self._colors = self._device.target(*picture.size)
        unfiltered = picture.sampled(filter="nearest")  # not every format can be filtered
        self._colors.draw(self._pipelines[format.scalar], 3, picture=unfiltered, grey=format.channels == 1)
        return self._colors["color"]

    def _copied(self, picture: Texture) -> Texture:
        """Through host memory: the way to a window for a back end that cannot present."""
        pixels, format = picture.read(), "r32f" if picture.format == DEPTH.name else picture.format
        if self._copy and (self._copy.size, self._copy.format) == (picture.size, format):
            self._copy.write(pixels)
        else:
            self._copy = self._device.texture(pixels, format=format, filter="nearest")
        return self._copy
