"""The vertices and colour maps that one draw gives in place of the models' own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

import isoshade as iso
from isoshade.models import deforming
from isoshade.models.materials import Map, Material
from isoshade.models.model import Model, Part
from isoshade.models.placing import Arguments
from isoshade.models.uploading import DevicePart, Keeper


def checked_vertices(arguments: Arguments, models: Sequence[Model], given: Any) -> dict[int, Any]:
    return {
        number: arguments.take(value, f"vertices[{number}]", models[number].vertices.shape, np.float32)
        for number, value in _by_model(given, "vertices", len(models))
    }


def checked_color_maps(models: Sequence[Model], given: Any) -> dict[int, Any]:
    pictures = dict(_by_model(given, "color_maps", len(models)))
    for number, picture in pictures.items():
        shape = tuple(getattr(picture, "shape", ()))
        if len(shape) != 3 or shape[2] not in (3, 4):
            found = f"the shape {shape}" if shape else type(picture).__name__
            raise iso.Error(f"color_maps[{number}] must be an array of (height, width, 3 or 4), not {found}")
        if any(part.uv is None for part in models[number].parts):
            raise iso.Error(f"color_maps[{number}] is given, so that model needs uv")
    return pictures


def _by_model(given: Any, what: str, count: int) -> Iterator[tuple[int, Any]]:
    if given is not None and (not isinstance(given, list | tuple) or len(given) != count):
        raise iso.Error(f"{what} must be a list with an array or None for each of the {count} models")
    return ((number, value) for number, value in enumerate(given or ()) if value is not None)


class Replacements:
    def __init__(self, device: iso.Device, models: Sequence[Model], keep: Keeper) -> None:
        self._device, self._models, self._keep = device, models, keep
        self._kernel: Callable[[Any], iso.Kernel] = cache(device.kernel)
        self._normal_inputs = cache(partial(deforming.normal_inputs, device))
        self._unmeasured = np.full(len(models), deforming.NO_REACH, np.int32)
        self._resting = device.buffer(self._unmeasured)

    def apply(
        self, parts: Sequence[DevicePart], vertices: Mapping[int, Any], color_maps: Mapping[int, Any]
    ) -> tuple[Sequence[DevicePart], iso.Buffer]:
        """The parts for this draw, and how far each model reaches."""
        if not vertices and not color_maps:
            return parts, self._resting
        reaches: iso.Buffer = self._keep("reaches", None, partial(self._device.buffer, self._unmeasured))
        reaches.write(self._unmeasured)
        new: list[DevicePart] = []
        for number, model in enumerate(self._models):
            given, picture, first = vertices.get(number), color_maps.get(number), 0
            if given is not None:
                count = int(np.prod(given.shape[:-1]))
                self._kernel(deforming.measure).run(
                    count, vertices=given, center=model.center, model=number, reaches=reaches
                )
            texture = None if picture is None else self._texture(number, picture)
            for source in model.parts:
                part = parts[len(new)]
                if given is not None:
                    rows = first, len(source.vertices), len(model.vertices)
                    moved = self._moved(f"part {len(new)}", source, part, given, rows, count // rows[2])
                    # Its own tangents would not turn with the faces. The shader derives others from uv.
                    features = part.features._replace(has_tangents=False)
                    part = part._replace(features=features, inputs=part.inputs | moved)
                new.append(part if texture is None else _painted(part, texture))
                first += len(source.vertices)
        return new, reaches

    def _moved(
        self, name: str, source: Part, part: DevicePart, given: Any, rows: tuple[int, int, int], pictures: int
    ) -> dict[str, Any]:
        def buffer(role: str, length: int) -> Any:
            shape = (pictures, length, 3) if pictures > 1 else (length, 3)
            return self._keep(f"{role} of {name}", shape, lambda: self._device.buffer(np.zeros(shape, "f4")))

        count = rows[1]
        moved = {"position": buffer("position", count)}
        self._kernel(deforming.take_positions).run(pictures * count, vertices=given, rows=rows, **moved)
        if source.faces is not None and source.normals is None:
            moved["face_normals"] = buffer("face_normals", len(source))
            self._kernel(deforming.find_face_normals).run(
                pictures * len(source), **moved, count=count, faces=part.geometry.indices
            )
        elif source.faces is not None:
            moved["normal"] = buffer("normal", count)
            self._kernel(deforming.turn_normals).run(pictures * count, **moved, **self._normal_inputs(source))
        return {role: iso.each(each) if pictures > 1 else each for role, each in moved.items()}

    def _texture(self, number: int, picture: Any) -> iso.Texture:
        format = "rgba32f" if "float" in str(picture.dtype) else "rgba8_srgb"
        mipmaps = all(_map_of(part.material).mipmaps for part in self._models[number].parts)
        texture: iso.Texture = self._keep(
            f"color map {number}",
            (tuple(picture.shape), format),
            lambda: self._device.texture(np.zeros(picture.shape, np.uint8), format=format, mipmaps=mipmaps),
        )
        texture.write(picture)
        return texture


def _map_of(material: Material) -> Map:
    return material.maps.get("color_map") or Map(None)


def _painted(part: DevicePart, texture: iso.Texture) -> DevicePart:
    own = _map_of(part.material)
    return part._replace(
        features=part.features._replace(maps=part.features.maps - {"color_map"} | {"given_map"}),
        inputs=part.inputs | {"given_map": texture.sampled(filter=own.filter, wrap=own.wrap)},
    )
