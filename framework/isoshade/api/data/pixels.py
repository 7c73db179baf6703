"""Pictures as people have them, into texels."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from isoshade.api.checks import one_of
from isoshade.api.data.arrays import Array, Values, as_values, cast, with_axis
from isoshade.backend import ALL_FORMATS, DEPTH, Format
from isoshade.errors import Error, shown
from isoshade.pictures.textures import texture_data
from isoshade.tensors.elements import UNORM8
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.sharing import TensorSharing

_CHANNELS = {1: "r", 2: "rg", 3: "rgba", 4: "rgba"}
_SUFFIXES = {"uint8": "8", "bool": "8", "float16": "16f", "int32": "32i", "uint32": "32u"}
_COLOR_FORMATS = [name for name in ALL_FORMATS if name != DEPTH.name]
_INTEGER_FORMAT = re.compile(r"(r|rg|rgb|rgba)(8|16|32)(i|u|ui|uint)")


def color_format(name: str) -> Format:
    """The format of that name. For one that is not known, the error suggests one that holds its numbers."""
    if isinstance(name, str) and (asked := _INTEGER_FORMAT.fullmatch(name)):
        known = f"{'rgba' if asked[1] == 'rgb' else asked[1]}{asked[2]}{asked[3][0]}"
        if known != name:
            raise Error(f"unknown format {shown(name)}; use {known!r}")
    return ALL_FORMATS[one_of(name, "format", _COLOR_FORMATS)]


def layered(sharing: TensorSharing | None, picture: Any, format: Format | None, layers: bool) -> Values:
    """A picture, or a stack of them, as (layers, height, width, channels)."""
    array = as_values(sharing, texture_data(picture, format, layers), "a texture's array")
    given = array.shape
    array = array if layers else with_axis(array, 0)
    array = with_axis(array, 3) if array.ndim == 3 else array
    if array.ndim != 4 or array.shape[3] not in _CHANNELS or array.dtype.names:
        axes = "layers, height, width" if layers else "height, width"
        hint = ""
        if not layers and len(given) in (3, 4) and not array.dtype.names:
            hint = '; for a stack of pictures or a volume, give `kind="array"`, "cube" or "3d"'
            if len(given) == 3 and given[0] in _CHANNELS:
                hint += "; if the channels come first, pass `np.moveaxis(array, 0, -1)`"
        raise Error(f"a texture must have the shape ({axes}), and up to 4 channels, not {given}{hint}")
    return array


def natural_format(array: Values) -> Format:
    return ALL_FORMATS[_CHANNELS[array.shape[-1]] + _SUFFIXES.get(array.dtype.name, "32f")]


def texels(array: Values, format: Format) -> Values:
    """`array` in a format. Floats and bools fill 8 bits from 0 to 1; alpha is opaque; grey fills RGB.

    A tensor is only checked here. `copy_texels` converts it as it is written.
    """
    channels = array.shape[-1]
    if channels != format.channels and (format.channels != 4 or channels == 2):
        raise Error(f"an array with {channels} channels does not fit the format {format.name}")
    if isinstance(array, Tensor):
        return array
    if format.is_unorm and array.dtype.kind in "fb":
        array = _in_8_bits(array, format)
    array = cast(array, np.dtype(format.dtype), "a texture's array")
    if format is DEPTH and array.size and not (array.min() >= 0 and array.max() <= 1):
        raise Error(f"depths run from 0 to 1, but a texture's array holds {array.min()} to {array.max()}")
    if channels == format.channels:
        return array
    filled = np.empty((*array.shape[:-1], 4), format.dtype)
    for channel in range(3):  # far quicker than one assignment with an inner loop of three
        filled[..., channel] = array[..., channel % channels]
    filled[..., 3] = 255 if format.is_unorm else 1
    return filled


def copy_texels(sharing: TensorSharing, tensor: Tensor, box: Tensor, format: Format) -> None:
    """Does on the device what `texels` does on the host, into a box of an image."""
    if tensor.shape[3] != box.shape[3]:
        sharing.converter.fill(box.box((0, 0, 0, 3), (*box.shape[:3], 1)), 255 if format.is_unorm else 1)
        box = box.box((), (*box.shape[:3], 3))
        tensor = tensor.broadcast(box.shape)
    sharing.copy(tensor, box.read_as(UNORM8) if format.is_unorm and tensor.dtype.kind in "fb" else box)


def _in_8_bits(array: Array, format: Format) -> Array:
    codes: Array = np.rint(cast(array, np.dtype(np.float32), "a texture's array").clip(-1, 2) * 255)
    if codes.size and not (codes.min() >= 0 and codes.max() <= 255):
        outside = array[~((codes >= 0) & (codes <= 255))].flat[0]
        raise Error(
            f"a texture's array holds {outside}, but floats fill {format.name} from 0 to 1; "
            "scale or clip them, or use a float format"
        )
    return codes.astype(np.uint8)


_ENCODED = np.arange(256) / 255
SRGB_TO_LINEAR = np.where(_ENCODED <= 0.04045, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4).astype(
    "f4"
)


def shown_extent(extent: tuple[int, ...]) -> str:
    return "x".join(map(str, extent if extent[2] != 1 else extent[:2]))
