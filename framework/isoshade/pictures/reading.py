"""Reads a picture file, or a Pillow image, into an upright array that keeps all of its bits."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from isoshade.errors import Error

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels: TypeAlias = NDArray[Any]

# The TIFF tags that say what the samples mean. EXIF uses the same number for the orientation.
_BITS, _PHOTOMETRIC, _ORIENTATION, _PLANAR, _EXTRA_SAMPLES, _SAMPLE_FORMAT = 258, 262, 274, 284, 338, 339
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_PREMULTIPLIED_ALPHA, _STRAIGHT_ALPHA = 1, 2
_UNSIGNED, _SEPARATE_PLANES = 1, 2
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def is_picture(value: object) -> bool:
    """Whether `value` is a file's name or a Pillow image."""
    return isinstance(value, str | os.PathLike) or hasattr(type(value), "getbands")


def read_picture(
    source: str | os.PathLike[str] | Image, what: str = "the picture", numbers: bool = False
) -> Pixels:
    """An array of (height, width, channels), top row first: grey, red and green, RGB or RGBA.

    uint8 and uint16 run from black to white over their whole range. Other types hold plain numbers.
    With `numbers` they all do, as labels need: a palette is not looked up, and no level is stretched.
    """
    try:
        decode = _numbers_in if numbers else _from_image
        return _from_file(Path(source), decode) if isinstance(source, str | os.PathLike) else decode(source)
    except Exception as error:  # decoders raise errors of many kinds for a damaged file
        name = source if isinstance(source, str | os.PathLike) else getattr(source, "filename", "") or source
        raise Error(f"cannot read {what} {name}: {getattr(error, 'strerror', None) or error}") from None


def _from_file(path: Path, decode: Callable[[Image], Pixels]) -> Pixels:
    from PIL import Image, UnidentifiedImageError

    if path.suffix.lower() == ".npy":
        pixels = np.load(path)
        if pixels.dtype.kind not in "biuf" or pixels.ndim not in (2, 3) or np.atleast_3d(pixels).shape[2] > 4:
            raise ValueError(f"it holds {pixels.dtype} of shape {pixels.shape}, not rows of pixels")
        return np.atleast_3d(pixels)
    try:
        with Image.open(path) as image:
            return decode(image)
    except UnidentifiedImageError:
        with path.open("rb") as file:
            if file.read(4) not in _TIFF_SIGNATURES:
                raise ValueError("it is not a kind of picture that Pillow knows") from None
        return _from_scientific_tiff(path)


def _from_image(image: Image) -> Pixels:
    tags = dict(getattr(image, "tag_v2", {}))
    undecoded = bool(getattr(image, "tile", None))
    deep = max(tags.get(_BITS, (8,))) > 8
    if undecoded and deep and tags.get(_PLANAR) == _SEPARATE_PLANES and len(image.getbands()) > 1:
        return _from_scientific_tiff(image.fp)  # type: ignore[attr-defined]
    if undecoded and _ORIENTATION in tags:
        image = _reopened(image)  # Pillow garbles a turned TIFF that it maps into memory by its name
    if undecoded and (colors := _sixteen_bit_colors(image)):
        pixels, image = colors
        pixels = _as_tagged(pixels, tags)
    elif image.mode == "F" or image.mode.startswith("I"):
        pixels = _as_tagged(_deep_grey(image, tags), tags)
    elif image.mode in ("1", "L", "RGB", "RGBA") and "transparency" not in image.info:
        pixels = np.atleast_3d(np.asarray(image.convert("L") if image.mode == "1" else image))
    else:  # numpy would take a palette's numbers, or inks, for colours
        pixels = np.asarray((image.convert("LA") if image.mode == "La" else image).convert("RGBA"))
    if pixels.dtype == np.uint16 and "transparency" in image.info:
        pixels = _with_color_key(pixels, image.info["transparency"])
    # Pillow turns a TIFF upright as it decodes it, and then drops the tag.
    return _upright(pixels, image.getexif().get(_ORIENTATION))


def _numbers_in(image: Image) -> Pixels:
    white = _own_white(image)
    if image.mode == "P":
        indices = np.atleast_3d(np.asarray(image))
        return _upright(indices, image.getexif().get(_ORIENTATION))
    pixels = _from_image(image)
    return _rescaled(pixels, np.iinfo(pixels.dtype).max, white).astype(pixels.dtype) if white else pixels


def _own_white(image: Any) -> int | None:
    """The greatest number of a file whose levels are stretched to 8 or 16 bits as they are read."""
    if getattr(image, "tag_v2", {}).get(_BITS) == (12,):
        return 4095
    for decoder, _, _, arguments in getattr(image, "tile", None) or ():
        if decoder.startswith("ppm") and image.mode != "1":
            return int(arguments[-1])
        if match := re.match(
            r"L;([24])", str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)
        ):
            return (1 << int(match[1])) - 1
    return None


def _deep_grey(image: Image, tags: dict[int, Any]) -> Pixels:
    pixels = np.atleast_3d(np.asarray(image))
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format == "PPM"):
        return pixels.astype(np.uint16)
    if image.mode == "I" and tags and tags.get(_SAMPLE_FORMAT, (_UNSIGNED,))[0] == _UNSIGNED:
        return pixels.view(np.uint32)
    return pixels


def _sixteen_bit_colors(image: Any) -> tuple[Pixels, Image] | None:
    """All 16 bits of a PNG, TIFF or PPM in colour, with a decoded copy of the image. None for other files.

    Pillow has no mode for these, and keeps the high byte of each sample. Decoding the file a second time
    as if it had the other byte order gives the low bytes.
    """
    decoder, _, _, arguments = image.tile[0]
    layout, *rest = arguments if isinstance(arguments, tuple) and arguments else (arguments,)
    if decoder == "ppm" and layout == "RGB" and rest[0] > 255:
        pixels, decoded = _both_bytes(image, "RGB", "B", "raw")
        return _rescaled(pixels, rest[0]), decoded
    if decoder == "ppm_plain" and layout == "RGB" and rest[0] > 255:
        image.fp.seek(image.tile[0][2])
        words = re.sub(rb"#.*", b"", image.fp.read()).split()[: 3 * image.width * image.height]
        pixels = np.array(words, int).reshape(image.height, image.width, 3)
        return _rescaled(pixels, rest[0]), _reopened(image)
    if layout == "LA;16B":  # its four bytes fit the four channels of one pass
        decoded = _decoded_as(image, "RGBA")
        return np.asarray(decoded).view(">u2").astype(np.uint16)[..., [0, 0, 0, 1]], decoded
    if match := re.fullmatch("(RGB[AXa]?);16([BLN])", str(layout)):
        return _both_bytes(image, match[1].upper(), sys.byteorder[0].upper() if match[2] == "N" else match[2])
    return None


def _both_bytes(image: Image, bands: str, order: str, decoder: str | None = None) -> tuple[Pixels, Image]:
    high, low = (
        _decoded_as(image, f"{bands};16{each}", decoder) for each in ("BL" if order == "B" else "LB")
    )
    return np.asarray(high).astype(np.uint16) << 8 | np.asarray(low), high


def _reopened(image: Any) -> Image:
    from PIL import Image

    copy = Image.open(image.fp)
    copy.seek(image.tell())
    return copy


def _decoded_as(image: Image, layout: str, decoder: str | None = None) -> Image:
    """Decodes the image's file anew, with another of Pillow's raw modes."""
    copy: Any = _reopened(image)
    for number, tile in enumerate(copy.tile):
        name, box, offset, arguments = tile
        arguments = (layout, *arguments[1:]) if isinstance(arguments, tuple) and not decoder else layout
        fields = decoder or name, box, offset, arguments
        copy.tile[number] = tile._make(fields) if hasattr(tile, "_make") else fields  # named from Pillow 11
    copy.load()
    decoded: Image = copy
    return decoded


def _from_scientific_tiff(file: Any) -> Pixels:
    """The kinds that Pillow refuses or misreads: floats in colour, doubles, and deep separate planes."""
    import tifffile
    from PIL import Image

    with tifffile.TiffFile(file, offset=0) as tiff:
        page = tiff.pages.first
        if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB) or page.samplesperpixel > 4:
            raise ValueError("its channels are not grey, RGB or RGBA")
        if page.axes not in ("YX", "YXS", "SYX") or page.dtype is None or page.dtype.kind not in "iuf":
            raise ValueError("it does not hold rows of real numbers")
        if Image.MAX_IMAGE_PIXELS and page.imagewidth * page.imagelength > 2 * Image.MAX_IMAGE_PIXELS:
            raise ValueError(f"it has more than {2 * Image.MAX_IMAGE_PIXELS:,} pixels")
        pixels = np.atleast_3d(np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray())
        tags = {_PHOTOMETRIC: page.photometric, _EXTRA_SAMPLES: page.extrasamples}
        return _upright(_as_tagged(pixels, tags), page.tags.valueof(_ORIENTATION))


def _as_tagged(pixels: Pixels, tags: dict[int, Any]) -> Pixels:
    """Applies the TIFF tags that Pillow applies only to samples of 8 bits."""
    extra = next(iter(tags.get(_EXTRA_SAMPLES, ())), None)
    if pixels.shape[2] == 2 and extra in (_PREMULTIPLIED_ALPHA, _STRAIGHT_ALPHA):
        pixels = pixels[..., [0, 0, 0, 1]]
    if pixels.dtype == np.uint16 and tags.get(_BITS) == (12,):
        pixels = _rescaled(pixels, 4095)
    if pixels.dtype == np.uint16 and tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        pixels = np.concatenate([~pixels[..., :3], pixels[..., 3:]], axis=2)
    if extra == _PREMULTIPLIED_ALPHA and pixels.shape[2] == 4:
        color, alpha = pixels[..., :3], pixels[..., 3:]
        if pixels.dtype == np.uint16:
            color = _rescaled(color, np.maximum(alpha, 1))
        elif pixels.dtype.kind == "f":
            color = color / np.where(alpha == 0, 1, alpha)
        pixels = np.concatenate([color, alpha], axis=2)
    return pixels


def _rescaled(pixels: Pixels, white: Any, new_white: int = 65535) -> Pixels:
    levels: Pixels = np.rint(pixels * (new_white / white)).clip(0, new_white)
    return levels.astype(np.uint16)


def _with_color_key(pixels: Pixels, key: Any) -> Pixels:
    """A PNG may name one colour that is transparent."""
    alpha = np.where((pixels == key).all(axis=2, keepdims=True), 0, 65535).astype(np.uint16)
    return np.concatenate([np.broadcast_to(pixels, (*pixels.shape[:2], 3)), alpha], axis=2)


def _upright(pixels: Pixels, orientation: object) -> Pixels:
    """The orientation, from 1 to 8, says along which sides the first row and the first column lie."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def as_fractions(pixels: Pixels) -> Pixels:
    """8- and 16-bit levels as floats from 0 to 1. Plain numbers stay as they are."""
    if pixels.dtype not in (np.uint8, np.uint16):
        return pixels
    return pixels / np.float32(np.iinfo(pixels.dtype).max)


def as_rgba(pixels: Pixels) -> Pixels:
    """Grey fills red, green and blue. A missing blue is 0, and a missing alpha is opaque."""
    channels = pixels.shape[2]
    if channels == 4:
        return pixels
    filled = np.zeros((*pixels.shape[:2], 4), pixels.dtype)
    for channel in range(2 if channels == 2 else 3):
        filled[..., channel] = pixels[..., channel % channels]
    filled[..., 3] = np.iinfo(pixels.dtype).max if pixels.dtype in (np.uint8, np.uint16) else 1
    return filled
