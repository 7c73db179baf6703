"""Puts the parts of models on a device, as the inputs of their draws."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import isoshade as iso
from isoshade import mat4x2, vec2, vec3, vec4
from isoshade.models.materials import MAPS, Map, Material
from isoshade.models.model import Model, Part
from isoshade.models.shaders import Factors, Features, MapPlace, MapPlaces
from isoshade.models.tensors import for_numpy


class DevicePart(NamedTuple):
    instance: int
    material: Material
    features: Features
    geometry: iso.Geometry
    inputs: dict[str, Any]


class Keeper:
    """Holds resources from one draw to the next, each under a name, for as long as its key stays the same."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, Any]] = {}

    def __call__(self, name: str, key: object, make: Callable[[], Any]) -> Any:
        if name not in self._kept or self._kept[name][0] != key:
            self._kept.pop(name, None)  # its memory is freed before the new one's is taken
            self._kept[name] = key, make()
        return self._kept[name][1]


def upload(device: iso.Device, models: Sequence[Model]) -> list[DevicePart]:
    """A part or a picture that is used several times is uploaded once."""
    textures: dict[object, iso.Texture] = {}
    first_uses: dict[Part, DevicePart] = {}
    parts = []
    for instance, model in enumerate(models):
        first_face = 0
        for part in model.parts:
            if part not in first_uses:
                first_uses[part] = _upload_part(device, part, textures)
            inputs = first_uses[part].inputs | {"instance": (instance, len(models)), "first_face": first_face}
            parts.append(first_uses[part]._replace(instance=instance, inputs=inputs))
            first_face += len(part)
    return parts


def _upload_part(device: iso.Device, part: Part, textures: dict[object, iso.Texture]) -> DevicePart:
    material, maps, count = part.material, part.material.maps, len(part.vertices)
    features = Features(
        is_points=part.faces is None,
        has_normals=part.normals is not None,
        has_tangents=part.tangents is not None and "normal_map" in maps,
        has_colors=part.colors is not None,
        has_uv=part.uv is not None,
        maps=frozenset(maps),
        is_opaque=material.alpha == "opaque",
    )
    uv = None if part.uv is None else np.tile(part.uv, 2)[:, :4]
    arrays = {"position": part.vertices, "normal": part.normals, "tangent": part.tangents}
    arrays |= {"uv": uv, "color": part.colors}
    if part.faces is not None and part.normals is None:
        arrays["face_normals"] = part.face_normals()
    # A draw needs a value for every attribute, even one that this part's shader never reads.
    inputs: dict[str, Any] = {name: device.buffer(x) for name, x in arrays.items() if x is not None}
    inputs = (
        dict.fromkeys(("tangent", "uv", "color"), device.buffer(np.zeros((count, 4), np.float32))) | inputs
    )
    inputs.setdefault("normal", inputs["position"])

    inputs["factors"] = Factors(
        vec4(*(*material.color, 1)[:4]),
        vec3(*material.emissive),
        material.metallic,
        material.roughness,
        material.normal_scale,
        material.occlusion_strength,
        material.alpha_cutoff,
    )
    inputs["places"] = MapPlaces(*(_place(maps.get(name, Map(None))) for name in MAPS))
    inputs |= {name: _texture(device, name, each, textures) for name, each in maps.items()}
    geometry = iso.Geometry(count) if part.faces is None else iso.Geometry(indices=device.buffer(part.faces))
    return DevicePart(0, material, features, geometry, inputs)


def _place(map: Map) -> MapPlace:
    along_u, along_v, offset = (vec2(*column) for column in np.asarray(for_numpy(map.transform)).T.tolist())
    unused = vec2(0), vec2(0)
    columns = (along_u, along_v, *unused) if map.uv_set == 0 else (*unused, along_u, along_v)
    return MapPlace(mat4x2(*columns), offset)


def _texture(device: iso.Device, name: str, map: Map, textures: dict[object, iso.Texture]) -> iso.Texture:
    is_array, is_color = name == "color_map", name in ("color_map", "emissive_map")
    key = id(map.image), is_array, is_color, map.mipmaps
    if key not in textures:
        textures[key] = device.texture(
            _layers(map) if is_array else map.image,
            kind="array" if is_array else "2d",
            format="rgba8_srgb" if is_color else None,
            mipmaps=map.mipmaps,
        )
    return textures[key].sampled(filter=map.filter, wrap=map.wrap)


def _layers(map: Map) -> Any:
    """An array or a tensor gains an axis, and so stays where it is."""
    return map.image[None] if hasattr(map.image, "shape") else list(map.images)
