"""Writes and blends colours."""

from collections.abc import Sequence

import numpy as np

from isoshade.backend import Blend, BlendFactor, BlendOperation, ColorState
from isoshade_numpy.arrays import Array, Turns, pick
from isoshade_numpy.raster.target import Attachment
from isoshade_numpy.shading.values import Value
from isoshade_numpy.texels import completed, decode, encode, saturated, whole


def write(
    attachment: Attachment,
    state: ColorState,
    constant: Sequence[float],
    addresses: Array,
    color: Value,
    overlapping: bool,
) -> None:
    """Samples that may overlap come sorted by address, and then in the order in which they were drawn."""
    format = attachment.format
    if state.blend is None:
        last = np.flatnonzero(Turns(addresses).last) if overlapping else slice(None)
        _store(attachment, state.mask, addresses[last], [pick(leaf, last) for leaf in color])
        return
    if format.is_unorm:
        color = [saturated(leaf) for leaf in color]
    # Each layer is rounded to the format before the next is blended over it.
    for layer in Turns(addresses).rounds() if overlapping else [slice(None)]:
        at, source = addresses[layer], [pick(leaf, layer) for leaf in color]
        destination = completed(decode(format, attachment.samples.take(at, axis=0)))
        blended = [
            _blend(state.blend, source, destination, constant, channel) for channel in range(format.channels)
        ]
        _store(attachment, state.mask, at, blended)


def _store(attachment: Attachment, mask: str, addresses: Array, color: Value) -> None:
    texels = encode(attachment.format, color)
    channels = [number for number in range(attachment.format.channels) if "rgba"[number] in mask]
    if len(channels) == attachment.format.channels:
        whole(attachment.samples)[addresses] = whole(texels)
    else:
        for channel in channels:
            attachment.samples[addresses, channel] = texels[:, channel]


def _blend(blend: Blend, source: Value, destination: Value, constant: Sequence[float], channel: int) -> Array:
    def scaled(value: Array, factor: BlendFactor) -> Array:
        if factor in ("zero", "one"):
            return value if factor == "one" else np.float32(0)
        color = source if "src" in factor else destination if "dst" in factor else np.array(constant, "f4")
        amount = color[3 if factor.endswith("alpha") else channel]
        return value * (1 - amount if factor.startswith("one_minus") else amount)

    operation: BlendOperation = blend.operation if channel < 3 else blend.alpha_operation
    new, old = source[channel], destination[channel]
    if operation in ("min", "max"):
        return np.fmin(new, old) if operation == "min" else np.fmax(new, old)
    new = scaled(new, blend.source if channel < 3 else blend.source_alpha)
    old = scaled(old, blend.destination if channel < 3 else blend.destination_alpha)
    return new + old if operation == "add" else new - old if operation == "subtract" else old - new
