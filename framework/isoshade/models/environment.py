"""Light from all around: a sky over a darker ground, one colour, or a panorama."""

from math import pi, tau
from typing import Any

import numpy as np

import isoshade as iso
from isoshade import vec2, vec3
from isoshade.models.materials import srgb_to_linear
from isoshade.models.model import Array
from isoshade.models.tensors import for_numpy

_SKY, _GROUND = (0.55, 0.55, 0.55), (0.2, 0.2, 0.2)
_WIDTH = 512  # of the sharpest level of a panorama
# The mipmaps for roughness 1/4, 1/2, 3/4 and 1, and the power of the cosine that each is blurred with.
_BLURS = {2: 128, 3: 8, 4: 2, 5: 1}


def gradient_light(sky: vec3, ground: vec3, direction: vec3, roughness: float) -> vec3:
    """What a white metal shows in this direction. At roughness 1, it is what a matte surface shows."""
    horizon = 0.05 + 0.95 * roughness
    return iso.mix(ground, sky, iso.clamp(0.5 + 0.5 * direction.y / horizon, 0.0, 1.0))


def panorama_light(panorama: iso.Texture2D, direction: vec3, roughness: float) -> vec3:
    """The same for a panorama, whose middle is towards -z."""
    longitude, latitude = iso.atan2(direction.x, -direction.z), iso.asin(iso.clamp(direction.y, -1.0, 1.0))
    level = min(8 * roughness, 1 + 4 * roughness)
    return panorama.sample(vec2(0.5 + longitude / tau, 0.5 - latitude / pi), level=level).rgb


def environment_inputs(device: iso.Device, environment: Any) -> dict[str, Any]:
    """The shaders' `sky` and `ground`, or else their `panorama`."""
    if environment is None:
        return {"sky": _SKY, "ground": _GROUND}
    if isinstance(environment, int | float) or np.shape(environment) == (3,):
        color = tuple(np.broadcast_to(for_numpy(environment), 3).tolist())
        return {"sky": color, "ground": color}
    pixels = device.texture(environment).read()
    if pixels.shape[2] < 3:
        raise iso.Error("the environment must be a colour or a colour picture")
    light = srgb_to_linear(pixels[..., :3] / 255) if pixels.dtype == np.uint8 else pixels[..., :3]
    panorama = device.texture(_resized(light, _WIDTH), wrap=("repeat", "clamp"), mipmaps=True)
    coarse = _resized(light, 64).reshape(-1, 3)
    sources = _directions(64)
    solid_angles = np.sqrt(1 - sources[:, 1] ** 2)
    for level, power in _BLURS.items():
        width = _WIDTH >> level
        weights = np.maximum(_directions(width) @ sources.T, 0) ** power * solid_angles
        blurred = weights @ coarse / weights.sum(axis=1, keepdims=True)
        panorama.write(blurred.reshape(width // 2, width, 3), level=level)
    return {"panorama": panorama}


def _resized(light: Array, width: int) -> Array:
    from PIL import Image

    planes = (Image.fromarray(light[..., channel].astype(np.float32)) for channel in range(3))
    return np.dstack(
        [np.asarray(plane.resize((width, width // 2), Image.Resampling.BOX)) for plane in planes]
    )


def _directions(width: int) -> Array:
    """Where each texel of a panorama lies, row after row."""
    down, around = (np.indices((width // 2, width)).reshape(2, -1) + 0.5) * (tau / width)
    ring = np.sin(down)
    return np.column_stack([-ring * np.sin(around), np.cos(down), ring * np.cos(around)])
