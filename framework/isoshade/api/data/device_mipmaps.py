"""The mipmaps of a texture that came from a tensor: the host's arithmetic, as kernels."""

from collections.abc import Callable
from functools import cache
from math import prod

import numpy as np

from isoshade import lang
from isoshade.api.data.mipmaps import encoded
from isoshade.api.data.pixels import SRGB_TO_LINEAR
from isoshade.backend import FORMATS, Dispatch
from isoshade.errors import Unsupported
from isoshade.operations import INT_MAX
from isoshade.raster.kernels.memory import Address, group_number, local_id, read_float, store_float
from isoshade.raster.utilities import NO_BINDINGS, groups_for
from isoshade.runtime.encoder import Encoder
from isoshade.tensors.conversion import THREADS
from isoshade.tensors.elements import FLOAT32
from isoshade.tensors.numbers import NumberCodec, codec_of
from isoshade.tensors.sharing import TensorSharing
from isoshade.tensors.views import Tensor

_TO_LINEAR = tuple(SRGB_TO_LINEAR.tolist())


def build_levels(
    sharing: TensorSharing, encoder: Encoder, levels: list[Tensor], is_3d: bool, srgb: bool
) -> None:
    """Each level is packed (layers, height, width, channels). All but the first are made anew."""

    def run(function: Callable[..., None], known: tuple[object, ...], *numbers: int) -> None:
        kernel, packer = sharing.utilities.kernel(function, THREADS, *known)
        groups = groups_for(numbers[-1], THREADS, 1)
        sharing.exchange.run([Dispatch(kernel, packer.pack(*numbers), NO_BINDINGS, groups)])

    above, codec = levels[0], codec_of(levels[0].element)
    if above.size > INT_MAX:
        raise Unsupported(
            f"mipmaps from a tensor are for fewer than 2**31 numbers, and this has {above.size:,}"
        )
    for level in levels[1:]:
        for axis in range(0 if is_3d else 1, 3):
            length, inner = above.shape[axis], prod(above.shape[axis + 1 :])
            if length > 1:
                shape = (*above.shape[:axis], length // 2, *above.shape[axis + 1 :])
                means = sharing.in_buffer(encoder.reserve(4 * prod(shape)), FLOAT32, shape)
                known = codec_of(above.element), srgb and above is levels[0]
                run(_halve, known, above.address, means.address, length, inner, means.size)
                above = means
        run(_encode, (codec, _thresholds() if srgb else ()), above.address, level.address, level.size)


def _halve(
    codec: NumberCodec, srgb: bool, source: Address, means: Address, length: int, inner: int, count: int
) -> None:
    index = group_number() * THREADS + local_id.x
    if index >= count:
        return
    half, row = length >> 1, index // inner
    at = row % half
    first = (row // half * length + 2 * at) * inner + index % inner
    a, b = _linear(codec, srgb, source, first), _linear(codec, srgb, source, first + inner)
    mean = a * 0.5 + b * 0.5
    if length & 1:
        c = _linear(codec, srgb, source, first + 2 * inner)
        mean = (a * float(half - at) + b * float(half) + c * float(at + 1)) / float(length)
    store_float(means, index, mean)


def _linear(codec: NumberCodec, srgb: bool, source: Address, index: int) -> float:
    bits = codec.read(source, index)
    if srgb:
        return float(bits) / 255.0 if index & 3 == 3 else _TO_LINEAR[int(bits)]
    return codec.as_float(bits)


def _encode(
    codec: NumberCodec, thresholds: tuple[float, ...], means: Address, level: Address, count: int
) -> None:
    index = group_number() * THREADS + local_id.x
    if index >= count:
        return
    mean = read_float(means, index)
    if codec.kind == "f":
        codec.write(level, index, codec.bits_of(mean))
        return
    if len(thresholds) > 0:
        code = 0
        for bit in range(7, -1, -1):
            if mean >= thresholds[code | 1 << bit]:
                code |= 1 << bit
        mean = min(mean, 1.0) * 255 if index & 3 == 3 else float(code)
    # Floats from 2**23 on are whole numbers, so the sum rounds, and leaves the level in the low bits.
    codec.write(level, index, lang.float_bits_to_uint(mean + 2.0**23) & 255)


@cache
def _thresholds() -> tuple[float, ...]:
    """The least linear value that the host encodes as each sRGB level, found one bit at a time."""
    below, levels = np.zeros((256, 4), np.uint32), np.arange(256)[:, None]
    for bit in range(29, -1, -1):
        tried = below | np.uint32(1 << bit)
        below = np.where(encoded(tried.view(np.float32), FORMATS["rgba8_srgb"]) < levels, tried, below)
    return tuple((below[:, 0] + np.uint32(1)).view(np.float32).tolist())
