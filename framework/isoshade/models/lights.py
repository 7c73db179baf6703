"""Directional and point lights, and their shadow maps."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np

import isoshade as iso
from isoshade import Storage, Uniform, mat3, mat4, vec2, vec3, vec4
from isoshade.models.placing import Arguments, Camera
from isoshade.models.shading import Incident, direction_of
from isoshade.models.tensors import is_hidden

MOST_LIGHTS = 64  # each has code of its own in the shader

_MARGIN = 3  # texels at the edge of a shadow map, which the filter may read but no point falls on
_OFFSET = 2  # texels by which a point is lifted off its surface, so that it does not shade itself


@dataclass(frozen=True, eq=False)
class DirectionalLight:
    """Light that travels along `direction`. At an intensity of pi, white that faces it shows as white."""

    direction: Any
    color: Any = (1, 1, 1)
    intensity: Any = 2.0
    _: KW_ONLY
    shadows: bool = False
    follows_camera: bool = False  # whether the direction is in OpenCV's camera frame


@dataclass(frozen=True, eq=False)
class PointLight:
    """Light from `position`. Its `intensity` is divided by the square of the distance."""

    position: Any
    color: Any = (1, 1, 1)
    intensity: Any = 2.0
    _: KW_ONLY
    shadows: bool = False
    follows_camera: bool = False


class LightKind(NamedTuple):
    """What a shader is compiled for. All shadow maps are tiles of one depth image."""

    is_point: bool
    first_tile: int
    tiles: int


@iso.struct
class Lamp:
    """One light in one picture."""

    vector: vec3  # a point light's position, or the direction towards a directional one
    strength: vec3
    texel: float  # the width of a shadow map's texel; for a point light, at a distance of 1


def light_kinds(lights: Sequence[DirectionalLight | PointLight]) -> tuple[LightKind, ...]:
    if not isinstance(lights, Sequence):
        raise iso.Error(f"lights must be a list, not {lights!r}")
    if len(lights) > MOST_LIGHTS:
        raise iso.Error(f"there are {len(lights):,} lights, past the limit of {MOST_LIGHTS}")
    kinds: list[LightKind] = []
    for light in lights:
        if not isinstance(light, DirectionalLight | PointLight):
            raise iso.Error(f"a light must be a DirectionalLight or a PointLight, not {light!r}")
        is_point = isinstance(light, PointLight)
        kinds.append(LightKind(is_point, tile_count(kinds), (6 if is_point else 1) if light.shadows else 0))
    return tuple(kinds)


def tile_count(kinds: Sequence[LightKind]) -> int:
    return sum(kind.tiles for kind in kinds)


def tile_grid(tiles: int) -> tuple[int, int]:
    """The columns and rows of the depth image."""
    columns = max(ceil(sqrt(tiles)), 1)
    return columns, ceil(tiles / columns)


def light_inputs(arguments: Arguments, light: DirectionalLight | PointLight, name: str) -> dict[str, Any]:
    field = "position" if isinstance(light, PointLight) else "direction"
    vectors = arguments.take(getattr(light, field), f"{name}.{field}", (3,))
    if field == "direction" and not is_hidden(vectors) and not np.any(vectors, axis=1).all():
        raise iso.Error(f"{name}.direction must not be zero")
    return {
        "vectors": vectors,
        "colors": arguments.take(light.color, f"{name}.color", (3,)),
        "intensities": arguments.take(light.intensity, f"{name}.intensity", ()),
        "is_point": field == "position",
        "follows_camera": bool(light.follows_camera),
    }


def refuse_moving_shadows(
    aiming: Sequence[dict[str, Any]], kinds: Sequence[LightKind], casters: Sequence[Any], view: Any
) -> None:
    """A comparison with a shadow map is a step, so the edge of a shadow that moves would get no gradient."""
    for number, (inputs, kind) in enumerate(zip(aiming, kinds, strict=True)):
        causes = *casters, inputs["vectors"], view if inputs["follows_camera"] else None
        if kind.tiles and any(isinstance(each, iso.Argument) for each in causes):
            raise iso.Error(
                f"the shadows of lights[{number}] move with an argument, and have no gradient; "
                "leave `shadows` off while you fit poses, vertices or where that light is"
            )


@iso.compute
def aim(
    at: iso.GlobalId,
    vectors: Storage[vec3],
    colors: Storage[vec3],
    intensities: Storage[float],
    is_point: Uniform[bool],
    follows_camera: Uniform[bool],
    lamp: Uniform[iso.ivec2],  # this one's number, and the count of all
    tiles: Uniform[iso.ivec3],  # its first, the count of its own, and the count of all
    tile_size: Uniform[float],
    cameras: Storage[Camera],
    lamps: Storage[Lamp],
    to_shadow: Storage[mat4],
) -> None:
    """Fills in one light for each picture, with its matrices from the world to each tile's clip space."""
    picture = at.x
    camera, vector = cameras[picture], vectors[picture]
    if follows_camera:
        vector = iso.inverse(camera.rotation) @ vector + (camera.eye if is_point else vec3(0))
    if not is_point:
        vector = -direction_of(vector)
    zoom = 1 - 2 * _MARGIN / tile_size
    texel = 2 / (zoom * tile_size) * (1.0 if is_point else camera.radius)
    lamps[picture * lamp.y + lamp.x] = Lamp(vector, colors[picture] * intensities[picture], texel)
    for tile in range(tiles.y):
        matrix = _cube_face(vector, tile, camera, zoom) if is_point else _parallel(vector, camera, zoom)
        to_shadow[picture * tiles.z + tiles.x + tile] = matrix


def _looking(along: vec3, eye: vec3) -> mat4:
    """A view whose z is the distance along a direction."""
    across = iso.normalize(iso.cross(along, vec3(0, 1, 0) if abs(along.y) < 0.9 else vec3(1, 0, 0)))
    turn = iso.transpose(mat3(across, iso.cross(along, across), along))
    return mat4(vec4(turn[0], 0), vec4(turn[1], 0), vec4(turn[2], 0), vec4(-(turn @ eye), 1))


def _parallel(to_light: vec3, scene: Camera, zoom: float) -> mat4:
    s = zoom / scene.radius
    lens = mat4(vec4(s, 0, 0, 0), vec4(0, s, 0, 0), vec4(0, 0, s / 2, 0), vec4(0, 0, 0.5, 1))
    return lens @ _looking(-to_light, scene.center)


def _cube_face(position: vec3, face: int, scene: Camera, zoom: float) -> mat4:
    """The faces are +x, -x, +y, -y, +z and -z."""
    axis = vec3(iso.equal(iso.ivec3(face // 2), iso.ivec3(0, 1, 2))) * (1 - 2 * (face % 2))
    away = iso.distance(position, scene.center)
    far = 1.01 * (away + scene.radius)
    near = max((away - scene.radius) / 2, far / 2000)
    depth = far / (far - near)
    lens = mat4(vec4(zoom, 0, 0, 0), vec4(0, zoom, 0, 0), vec4(0, 0, depth, 1), vec4(0, 0, -depth * near, 0))
    return lens @ _looking(axis, position)


def incident(
    kind: LightKind,
    lamp: Lamp,
    position: vec3,
    normal: vec3,
    shadows: iso.DepthTexture,
    to_shadow: Storage[mat4],
    first_matrix: int,
    grid: tuple[int, int],
) -> Incident:
    """What reaches a point from one light. `first_matrix` is where the picture starts in `to_shadow`."""
    to_light, strength, texel = lamp.vector, lamp.strength, lamp.texel
    if kind.is_point:
        away = max(iso.distance(lamp.vector, position), 1e-18)
        to_light, strength, texel = (
            (lamp.vector - position) * (1 / away),
            strength * (1 / away**2),
            texel * away,
        )
    if kind.tiles:
        lifted = position + (normal * _OFFSET + to_light) * texel
        tile = kind.first_tile + (_face_towards(lifted - lamp.vector) if kind.is_point else 0)
        strength *= _lit_share(shadows, to_shadow[first_matrix + tile] @ vec4(lifted, 1), tile, grid)
    return Incident(to_light, strength)


def _face_towards(direction: vec3) -> int:
    size = abs(direction)
    axis = 0 if size.x >= max(size.y, size.z) else 1 if size.y >= size.z else 2
    return 2 * axis + int(direction[axis] < 0)


def _lit_share(shadows: iso.DepthTexture, clip: vec4, tile: int, grid: tuple[int, int]) -> float:
    """The mean of four filtered comparisons, which softens the edge over three texels."""
    point = clip.xyz / clip.w
    corner = vec2(tile % grid[0], tile // grid[0])
    uv, step = (corner + point.xy * 0.5 + 0.5) / vec2(*grid), 0.5 / vec2(shadows.size())
    taps = (vec2(-1, -1), vec2(1, -1), vec2(-1, 1), vec2(1, 1))
    return sum(shadows.compare(uv + tap * step, min(point.z, 1.0)) for tap in taps) / 4
