"""Draws models with their labels: the passes of one draw, in order."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

import isoshade as iso
from isoshade.models import shaders
from isoshade.models.environment import environment_inputs
from isoshade.models.lights import (
    DirectionalLight,
    Lamp,
    LightKind,
    PointLight,
    aim,
    light_inputs,
    light_kinds,
    refuse_moving_shadows,
    tile_count,
    tile_grid,
)
from isoshade.models.materials import MAPS
from isoshade.models.model import Model, check_near_origin
from isoshade.models.placing import Arguments, Camera, Placement, facings, place, placing_inputs
from isoshade.models.replacing import Replacements, checked_color_maps, checked_vertices
from isoshade.models.shaders import IMAGES, Lighting, Variant
from isoshade.models.shading import Shade, metallic_roughness, unlit
from isoshade.models.uploading import DevicePart, Keeper, upload

# From above the camera's left shoulder, so that a model shows its shape whichever way is up.
DEFAULT_LIGHTS = (DirectionalLight((0.4, 0.6, 0.7), follows_camera=True),)
_SORTED_LAYERS = 3
_NOTHING = 1e30  # the distance of a layer where there is none
_COLOR_FORMATS = {"rgba8_srgb": 1.0, "rgba16f": 65504.0, "rgba32f": 65504.0}  # the brightest value in each


class Renderer:
    """Keeps models on a device, and draws pictures of them with labels for each pixel."""

    def __init__(
        self,
        device: iso.Device,
        models: Iterable[Model],
        size: tuple[int, int] = (640, 480),
        *,
        images: Iterable[str] = tuple(IMAGES),
        antialias: bool = False,
        background: Sequence[float] = (0, 0, 0, 0),
        environment: Any = None,
        shade: Shade = metallic_roughness,
        color_format: Literal["rgba8_srgb", "rgba16f", "rgba32f"] = "rgba8_srgb",
        shadow_size: int | None = None,
        point_size: float = 2,
    ) -> None:
        if not isinstance(device, iso.Device):
            raise iso.Error(f"a Renderer's first argument is a device, as `iso.open` gives, not {device!r}")
        if np.shape(size) != (2,):
            raise iso.Error(f"size must be (width, height), not {size!r}")
        self.device, self.size = device, size
        self._models = list(models) if isinstance(models, Iterable) else []
        if not self._models or not all(isinstance(model, Model) for model in self._models):
            raise iso.Error(f"models must be a list of one or more Model, as `load` returns, not {models!r}")
        check_near_origin(self._models)
        wanted = {images} if isinstance(images, str) else set(images)
        if not wanted or not wanted <= set(IMAGES):
            raise iso.Error(f"images must be some of {', '.join(IMAGES)}, not {images!r}")
        if color_format not in _COLOR_FORMATS:
            raise iso.Error(f"color_format must be one of {', '.join(_COLOR_FORMATS)}, not {color_format!r}")
        if np.shape(background) not in ((3,), (4,)):
            raise iso.Error(f"background must be a colour of 3 or 4 numbers, not {background!r}")
        if shadow_size is not None and not (isinstance(shadow_size, int | np.integer) and shadow_size >= 16):
            raise iso.Error(f"shadow_size must be a whole number of at least 16, not {shadow_size!r}")
        self._formats = {name: format for name, (_, format) in IMAGES.items() if name in wanted}
        if "color" in wanted:
            self._formats["color"] = color_format
        self._antialias, self._shade, self._brightest = antialias, shade, _COLOR_FORMATS[color_format]
        self._background, self._shadow_size = (*background, 1)[:4], shadow_size

        self._uploaded = upload(device, self._models)
        self._spheres = device.buffer([(*model.center, model.radius) for model in self._models])
        self._place, self._aim = device.kernel(place), device.kernel(aim)
        self._finish = device.pipeline(iso.fullscreen, shaders.finish)
        environment = environment_inputs(device, environment)
        self._has_panorama = "panorama" in environment
        self._shared = _stand_ins(device) | environment | {"point_size": point_size}
        self._pipelines: dict[object, iso.Pipeline] = {}
        self._keep = Keeper()
        self._replacements = Replacements(device, self._models, self._keep)

    def draw(
        self,
        K: Any,
        extrinsics: Any,
        poses: Any = None,
        *,
        lights: Sequence[DirectionalLight | PointLight] = DEFAULT_LIGHTS,
        visible: Any = None,
        textures: Any = None,
        vertices: Sequence[Any] | None = None,
        color_maps: Sequence[Any] | None = None,
        next_K: Any = None,
        next_extrinsics: Any = None,
        next_poses: Any = None,
    ) -> iso.Target:
        """Draws through OpenCV's camera. A leading axis on any array or tensor makes a batch.

        `poses`, `visible` and `textures` have an entry for each model. So do `vertices` and `color_maps`,
        which stand in for the model's own, unless the entry is None. The `next_` arguments are what the
        optical flow leads to. The next draw may draw over the target that is returned.
        """
        given = {"K": K, "extrinsics": extrinsics, "poses": poses, "visible": visible, "textures": textures}
        given |= {"next_K": next_K, "next_extrinsics": next_extrinsics, "next_poses": next_poses}
        arguments, kinds = Arguments(), light_kinds(lights)
        placing = placing_inputs(arguments, self._models, given)
        aiming = [light_inputs(arguments, light, f"lights[{n}]") for n, light in enumerate(lights)]
        moved = checked_vertices(arguments, self._models, vertices)
        pictures = checked_color_maps(self._models, color_maps)
        if "color" not in self._formats:
            kinds, aiming = (), []
        if tile_count(kinds):
            refuse_moving_shadows(aiming, kinds, [placing["poses"], *moved.values()], placing["extrinsics"])

        self._batch, self._facings = arguments.batch, facings(placing, len(self._models))
        target = self._target("labels", self.size, self._formats)
        self._parts, reaches = self._replacements.apply(self._uploaded, moved, pictures)
        self._prepare(placing | {"reaches": reaches}, aiming, kinds)
        if tile_count(kinds):
            self._draw_shadows(tile_count(kinds))
        self._lighting = Lighting(self._shade, kinds, self._has_panorama, self._brightest)

        cleared = {"color": self._background, "instance": -1, "face": -1}
        target.clear(depth=0, **{name: value for name, value in cleared.items() if name in self._formats})
        blended = [part for part in self._parts if part.material.alpha == "blend"]
        if "color" not in self._formats or not (self._antialias or blended):
            self._draw_parts(target, self._parts, tuple(self._formats))
            return target
        if labels := tuple(name for name in self._formats if name != "color"):
            self._draw_parts(target, self._parts, labels)
        canvas = self._target("canvas", self.size, {"color": "rgba16f"}, 4 if self._antialias else 1)
        canvas.clear(depth=0)
        self._draw_parts(canvas, [part for part in self._parts if part.material.alpha != "blend"], ("color",))
        if blended:
            self._blend(canvas, blended)
        target.draw(self._finish, 3, canvas=self._each(canvas["color"]), background=self._background)
        return target

    def _prepare(
        self, placing: dict[str, Any], aiming: list[dict[str, Any]], kinds: Sequence[LightKind]
    ) -> None:
        """Runs the kernels that work out each picture's matrices and lights."""
        pictures, tiles = self._batch or 1, tile_count(kinds)
        cameras = self._records("cameras", iso.dtype(Camera), pictures)
        placements = self._records("placements", iso.dtype(Placement), pictures * len(self._models))
        lamps = self._records("lamps", iso.dtype(Lamp), pictures * len(kinds))
        to_shadow = self._records("to_shadow", np.dtype((np.float32, (4, 4))), pictures * tiles)
        self._place.run(
            pictures, **placing, spheres=self._spheres, size=self.size, cameras=cameras, placements=placements
        )
        filled = {"cameras": cameras, "lamps": lamps, "to_shadow": to_shadow}
        for number, (kind, inputs) in enumerate(zip(kinds, aiming, strict=True)):
            own = {"lamp": (number, len(kinds)), "tiles": (kind.first_tile, kind.tiles, tiles)}
            self._aim.run(pictures, **inputs, **own, **filled, tile_size=self._tile_size)
        self._inputs = self._shared | filled | {"placements": placements}

    @property
    def _tile_size(self) -> int:
        return self._shadow_size or min(max(2 * max(self.size), 128), 2048)

    def _draw_shadows(self, tiles: int) -> None:
        size, (columns, rows) = self._tile_size, tile_grid(tiles)
        atlas = self._target("shadows", (columns * size, rows * size), None)
        atlas.clear()
        for tile in range(tiles):
            view = atlas.view(viewport=(tile % columns * size, tile // columns * size, size, size))
            self._draw_parts(view, self._parts, (), tile=(tile, tiles))
        self._inputs["shadows"] = self._each(atlas.depth)

    def _blend(self, canvas: iso.Target, parts: Sequence[DevicePart]) -> None:
        """Depth peeling: finds each pixel's nearest blended surfaces, and draws them from the back.

        Unlike a sort of the parts, this suits every camera of a batch, and surfaces that cross.
        """
        bounds = [self._shared["layer_start"]]
        for number in range(_SORTED_LAYERS):
            layer = self._target(f"layer {number}", self.size, {"distance": "r32f"})
            layer.clear(_NOTHING, depth=0)
            self._draw_parts(layer, parts, ("distance",), is_layer=True, layer_start=bounds[-1])
            bounds.append(self._each(layer["distance"]))
        bounds.append(self._shared["layer_end"])  # the last layer holds all that is left
        for start, end in reversed(list(pairwise(bounds))):
            self._draw_parts(canvas, parts, ("color",), is_layer=True, layer_start=start, layer_end=end)

    def _draw_parts(
        self,
        view: iso.Target | iso.View,
        parts: Sequence[DevicePart],
        images: tuple[str, ...],
        is_layer: bool = False,
        **inputs: Any,
    ) -> None:
        """Draws these images, or with none a shadow map."""
        for part in parts:
            if not (present := self._facings[part.instance]):
                continue
            lighting = self._lighting if "color" in images else None
            is_bare_cloud = part.features.is_points and not part.features.has_normals
            if lighting and (part.material.unlit or (is_bare_cloud and self._shade is metallic_roughness)):
                lighting = lighting._replace(shade=unlit, lights=())
            variant = Variant(part.features, images, lighting, is_layer)
            # A mirrored pose reverses the winding, so one-sided parts take a draw for each facing.
            is_culled = images and not part.material.double_sided and not part.features.is_points
            for facing in present if is_culled else (0,):
                pipeline = self._pipeline(variant, facing)
                view.draw(pipeline, part.geometry, **self._inputs | part.inputs | inputs, left_out=-facing)

    def _pipeline(self, variant: Variant, facing: int) -> iso.Pipeline:
        if (variant, facing) not in self._pipelines:
            blends = variant.is_layer and "color" in variant.images
            self._pipelines[variant, facing] = self.device.pipeline(
                shaders.vertex_shader(variant),
                shaders.fragment_shader(variant),
                topology="points" if variant.features.is_points else "triangles",
                cull=None if facing == 0 else "back" if facing > 0 else "front",
                depth_test="less" if not variant.images else "greater_equal" if blends else "greater",
                depth_write=not blends,
                blend="alpha" if blends else None,
            )
        return self._pipelines[variant, facing]

    def _each(self, image: iso.Texture) -> Any:
        return image if self._batch is None else iso.each(image)

    def _target(self, name: str, size: tuple[int, int], format: Any, samples: Any = 1) -> iso.Target:
        """The target of this name from the last draw, unless the size or the batch has changed."""
        target: iso.Target = self._keep(
            name,
            (size, self._batch),
            lambda: self.device.target(*size, format=format, depth=True, samples=samples, batch=self._batch),
        )
        return target

    def _records(self, name: str, dtype: np.dtype[Any], count: int) -> Any:
        return self._keep(name, count, lambda: self.device.buffer(np.zeros(max(count, 1), dtype)))


def _stand_ins(device: iso.Device) -> dict[str, Any]:
    """A value for each input that a pass or a part may have no use for."""
    blank = np.zeros((1, 1, 4), np.uint8)
    return dict.fromkeys((*MAPS, "given_map", "panorama"), device.texture(blank)) | {
        "color_map": device.texture(blank[None], kind="array", srgb=True),
        "shadows": device.target(1, 1, format=None, depth=True).depth,
        "layer_start": device.texture(np.zeros((1, 1), np.float32)),
        "layer_end": device.texture(np.full((1, 1), _NOTHING, np.float32)),
        "face_normals": device.buffer(np.zeros((1, 3), np.float32)),
        "sky": (0, 0, 0),
        "ground": (0, 0, 0),
        "tile": (0, 1),
    }
