"""Compiles the reads of textures, and the reads and stores of storage images."""

import numpy as np

from isoshade import ir
from isoshade_numpy.arrays import Array, pick
from isoshade_numpy.memory import Image
from isoshade_numpy.sampling.texture import Texture
from isoshade_numpy.shading.lanes import Evaluate, Execute, Lanes
from isoshade_numpy.shading.primitives import dfdx, dfdy
from isoshade_numpy.shading.values import Value
from isoshade_numpy.texels import completed, decode, encode, whole


def texture_read(node: ir.TextureRead, arguments: list[Evaluate]) -> Evaluate:
    variable, method = node.variable, node.method

    def read_texels(lanes: Lanes) -> Value:
        image, values = lanes.wave.images[variable], [argument(lanes) for argument in arguments]
        level = values[-1][0] if variable.space is ir.Space.TEXTURE else 0
        if method == "size":
            return [sides[level].astype(np.int32) for sides in image.extents[: ir.size_of(node.type)]]
        return _fetch(image, image.address(level, *values[0]))

    def sample(lanes: Lanes) -> Value:
        return _sample(lanes.wave.textures[variable], method, *[argument(lanes) for argument in arguments])

    return read_texels if method in ("size", "fetch", "load") else sample


def _fetch(image: Image, addresses: Array) -> Value:
    return [leaf[()] for leaf in completed(decode(image.spec.format, image.texels.take(addresses, axis=0)))]


def _sample(texture: Texture, method: ir.TextureMethod, at: Value, *rest: Value) -> Value:
    if method == "compare":
        return texture.compare(at, rest[0][0])
    if not texture.has_levels:
        return texture.sample(at, np.float32(0))
    if method == "level":
        return texture.sample(at, rest[0][0])
    if method == "gradient":
        return texture.sample(at, texture.level_for(at, *rest))
    level = texture.level_for(at, [*map(dfdx, at)], [*map(dfdy, at)])
    return texture.sample(at, level + rest[0][0] if rest else level)


def image_store(node: ir.ImageStore, at: Evaluate, value: Evaluate) -> Execute:
    def run(lanes: Lanes) -> Lanes:
        mask, busy = lanes.among(lanes.real())
        if busy:
            image = lanes.wave.images[node.variable]
            storing = slice(None) if busy == lanes.count else np.flatnonzero(mask)
            addresses = image.address(0, *[pick(leaf, storing) for leaf in at(lanes)])
            texels = whole(encode(image.spec.format, [pick(leaf, storing) for leaf in value(lanes)]))
            whole(image.texels)[addresses] = texels if addresses.ndim else texels[-1]
        return lanes

    return run
