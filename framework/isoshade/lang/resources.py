"""Buffers, textures and images as a shader sees them. On the CPU, any object with these methods will do."""

from collections.abc import Iterator
from typing import Protocol, SupportsIndex, TypeVar

from isoshade.lang.values import ivec2, ivec3, ivec4, uvec4, vec2, vec3, vec4

__all__ = [
    "DepthTexture",
    "DepthTextureArray",
    "DepthTextureCube",
    "Image2D",
    "Image3D",
    "IntImage2D",
    "IntTexture2D",
    "Storage",
    "Texture2D",
    "Texture3D",
    "TextureArray",
    "TextureCube",
    "UintImage2D",
    "UintTexture2D",
]

_Element = TypeVar("_Element")
_At = TypeVar("_At", contravariant=True)
_Slope = TypeVar("_Slope", contravariant=True)
_Whole = TypeVar("_Whole")
_Texel = TypeVar("_Texel", covariant=True)


class Storage(Protocol[_Element]):
    """A buffer: an array whose length is known only at run time."""

    def __getitem__(self, index: SupportsIndex, /) -> _Element: ...
    def __setitem__(self, index: SupportsIndex, value: _Element, /) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_Element]: ...


class _Filtered(Protocol[_At, _Slope]):
    def sample(self, uv: _At, *, level: float | None = None, bias: float | None = None) -> vec4:
        """The filtered colour. The mip level is `level`, else that of the derivatives plus `bias`."""
        ...

    def sample_gradient(self, uv: _At, dx: _Slope, dy: _Slope) -> vec4:
        """The filtered colour, given how `uv` changes from one pixel to the next."""
        ...


class _Texels(Protocol[_Whole, _Texel]):
    def fetch(self, xy: _Whole, level: int = 0) -> _Texel:
        """One texel, unfiltered. Out of range, the nearest."""
        ...

    def size(self, level: int = 0) -> _Whole:
        """The number of texels each way."""
        ...


class Texture2D(_Filtered[vec2, vec2], _Texels[ivec2, vec4], Protocol):
    """A picture. (0, 0) is the top left."""


class TextureArray(_Filtered[vec3, vec2], _Texels[ivec3, vec4], Protocol):
    """Pictures of one size. The third coordinate is the layer's number."""


class Texture3D(_Filtered[vec3, vec3], _Texels[ivec3, vec4], Protocol):
    """A volume."""


class TextureCube(_Filtered[vec3, vec3], Protocol):
    """Six square faces, sampled by direction."""

    def size(self, level: int = 0) -> ivec2:
        """The number of texels each way in one face."""
        ...


class IntTexture2D(_Texels[ivec2, ivec4], Protocol):
    """A picture of ints, which cannot be filtered."""


class UintTexture2D(_Texels[ivec2, uvec4], Protocol):
    """A picture of uints, which cannot be filtered."""


class DepthTexture(Protocol):
    """A depth image, for shadows. To read the depths themselves, declare a `Texture2D`."""

    def compare(self, uv: vec2, z: float) -> float:
        """The filtered share of the texels at `uv` for which `z <= depth`."""
        ...

    def size(self, level: int = 0) -> ivec2:
        """The number of texels each way."""
        ...


class DepthTextureArray(Protocol):
    """Depth images of one size, as for cascades of shadows. The third coordinate is the layer's number."""

    def compare(self, uv: vec3, z: float) -> float:
        """The filtered share of the texels at `uv` for which `z <= depth`."""
        ...

    def size(self, level: int = 0) -> ivec3:
        """The number of texels each way, and of layers."""
        ...


class DepthTextureCube(Protocol):
    """Six depth images, found by direction, as for the shadows of a point light."""

    def compare(self, uv: vec3, z: float) -> float:
        """The filtered share of the texels in the direction `uv` for which `z <= depth`."""
        ...

    def size(self, level: int = 0) -> ivec2:
        """The number of texels each way in one face."""
        ...


class _Image(Protocol[_Whole, _Element]):
    def load(self, xy: _Whole) -> _Element:
        """One texel. Out of range, the nearest."""
        ...

    def store(self, xy: _Whole, value: _Element) -> None:
        """Sets one texel. Out of range, does nothing."""
        ...

    def size(self) -> _Whole:
        """The number of texels each way."""
        ...


class Image2D(_Image[ivec2, vec4], Protocol):
    """A picture that a shader may store to."""


class Image3D(_Image[ivec3, vec4], Protocol):
    """A volume that a shader may store to."""


class IntImage2D(_Image[ivec2, ivec4], Protocol):
    """A picture of ints that a shader may store to."""


class UintImage2D(_Image[ivec2, uvec4], Protocol):
    """A picture of uints that a shader may store to."""
