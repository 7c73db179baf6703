"""Kernels that fill, copy and resolve texels, with one invocation for each texel of each layer."""

from isoshade import ir
from isoshade.backend import DEPTH
from isoshade.lang import uvec4
from isoshade.raster.kernels.memory import Address, group_id, group_number, local_id, offset_by
from isoshade.raster.kernels.texels import Codec

THREADS = 128


def fill(codec: Codec, texel: uvec4, address: Address, count: int) -> None:
    if _index() < count:
        codec.store(_layer(codec, address, count), _index(), texel)


def copy(
    codec: Codec, source: Address, destination: Address, count: int, width: int, row: int, layer: int
) -> None:
    """Spreads packed rows of `width` over rows of `row` texels, in layers of `layer` texels."""
    index = _index()
    if index < count:
        texel = codec.load(_layer(codec, source, count), index, changing=False)
        codec.store(_layer(codec, destination, layer), index // width * row + index % width, texel)


def gather(codec: Codec, source: Address, destination: Address, count: int, width: int, row: int) -> None:
    """Packs rows of `width`, out of rows of `row` texels."""
    index = _index()
    if index < count:
        codec.store(
            destination, index, codec.load(source, index // width * row + index % width, changing=False)
        )


def resolve(codec: Codec, samples: Address, surface: Address, count: int) -> None:
    """The mean of four samples in linear light, or the first for integers and depth."""
    index = _index()
    if index < count:
        own = _layer(codec, samples, 4 * count)
        a, b, c, d = [codec.load(own, number * count + index, changing=False) for number in range(4)]
        if codec.format.scalar is ir.FLOAT and codec.format.name != DEPTH.name and not a == b == c == d:
            quarters = [codec.decode(texel) * 0.25 for texel in (a, b, c, d)]
            a = codec.encode((quarters[0] + quarters[1]) + (quarters[2] + quarters[3]))
        codec.store(_layer(codec, surface, count), index, a)


def _index() -> int:
    return group_number() * THREADS + local_id.x


def _layer(codec: Codec, address: Address, texels: int) -> Address:
    return offset_by(address, offset_by(0, group_id.z, texels), codec.format.texel_size)
