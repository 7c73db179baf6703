"""The vertex and fragment shaders of every pass. A `Variant` decides which branches are compiled."""

from typing import Any, NamedTuple

import isoshade as iso
from isoshade import Storage, Texture2D, Uniform, mat4, mat4x2, vec2, vec3, vec4
from isoshade.models.environment import gradient_light, panorama_light
from isoshade.models.lights import Lamp, LightKind, incident, tile_count, tile_grid
from isoshade.models.placing import Camera, Placement
from isoshade.models.shading import Ambient, Shade, SurfacePoint, direction_of

# Each image that can be drawn, with its type in the shader and its format.
IMAGES: dict[str, tuple[type, Any]] = {
    "color": (vec4, "rgba8_srgb"),
    "distance": (float, "r32f"),
    "normal": (vec4, "rgba32f"),
    "instance": (int, "r32i"),
    "face": (int, "r32i"),
    "barycentric": (vec4, "rgba32f"),
    "flow": (vec2, "rg32f"),
}
UNKNOWN_FLOW = 1e10
_SAME_LAYER = 1.0001  # blended surfaces whose distances are within this ratio are drawn in their own order


class Features(NamedTuple):
    """What a part has."""

    is_points: bool
    has_normals: bool
    has_tangents: bool
    has_colors: bool
    has_uv: bool
    maps: frozenset[str]
    is_opaque: bool


class Lighting(NamedTuple):
    shade: Shade
    lights: tuple[LightKind, ...]
    has_panorama: bool
    brightest: float  # colours are clamped to this before their samples are averaged


class Variant(NamedTuple):
    features: Features
    images: tuple[str, ...]  # none, for a shadow map
    lighting: Lighting | None  # only where colour is drawn
    is_layer: bool  # whether it keeps to one layer of the blended surfaces


@iso.struct
class Factors:
    """A material's numbers."""

    color: vec4
    emissive: vec3
    metallic: float
    roughness: float
    normal_scale: float
    occlusion_strength: float
    alpha_cutoff: float


@iso.struct
class MapPlace:
    """Takes both sets of texture coordinates to the place in one map."""

    matrix: mat4x2
    offset: vec2

    def of(self, uv: vec4) -> vec2:
        return self.matrix @ uv + self.offset


@iso.struct
class MapPlaces:
    color_map: MapPlace
    metallic_roughness_map: MapPlace
    normal_map: MapPlace
    occlusion_map: MapPlace
    emissive_map: MapPlace


@iso.struct
class ModelPoint:
    clip: iso.Position
    size: iso.PointSize
    pixel: vec3  # its coordinates times the distance, and the distance
    next_pixel: vec3
    position: vec3
    normal: vec3
    tangent: vec4
    uv: vec4
    color: vec4


def vertex_shader(variant: Variant) -> Any:
    has, is_shadow = variant.features, not variant.images

    @iso.vertex
    def transform(
        position: vec3,
        normal: vec3,
        tangent: vec4,
        uv: vec4,
        color: vec4,
        picture: iso.BatchIndex,
        instance: Uniform[iso.ivec2],  # this model's number, and the count of all
        tile: Uniform[iso.ivec2],  # the same for a shadow map
        left_out: Uniform[int],  # the facing whose pictures another draw serves
        point_size: Uniform[float],
        placements: Storage[Placement],
        to_shadow: Storage[mat4],
    ) -> ModelPoint:
        placed = placements[picture * instance.y + instance.x]
        point = vec4(position, 1)
        world = placed.to_world @ point
        clip = to_shadow[picture * tile.y + tile.x] @ world if is_shadow else placed.to_clip @ point
        along = (placed.to_world @ vec4(tangent.xyz, 0)).xyz
        return ModelPoint(
            vec4(0, 0, -1, 1) if placed.facing in (0, left_out) else clip,
            point_size if has.is_points else 1.0,
            (placed.to_pixel @ point).xyz,
            (placed.to_next_pixel @ point).xyz,
            world.xyz,
            direction_of(placed.normal_to_world @ normal) if has.has_normals else vec3(0),
            vec4(direction_of(along), tangent.w * placed.facing) if has.has_tangents else vec4(0),
            uv if has.has_uv else vec4(0),
            color if has.has_colors else vec4(1),
        )

    return transform


def fragment_shader(variant: Variant) -> Any:
    has, lighting, images = variant.features, variant.lighting, variant.images
    # A shader may only have outputs that its target has images for.
    fields = {name: IMAGES[name][0] for name in images}
    outputs: Any = iso.struct(type("Images", (), {"__annotations__": fields})) if images else None
    chosen = tuple(list(IMAGES).index(name) for name in images)
    kinds = lighting.lights if lighting else ()
    tiles = tile_count(kinds)
    grid = tile_grid(tiles)

    @iso.fragment
    def label(
        v: ModelPoint,
        is_front: iso.FrontFacing,
        primitive: iso.PrimitiveIndex,
        weights: iso.Barycentric,
        picture: iso.BatchIndex,
        instance: Uniform[iso.ivec2],
        first_face: Uniform[int],
        factors: Uniform[Factors],
        places: Uniform[MapPlaces],
        sky: Uniform[vec3],
        ground: Uniform[vec3],
        cameras: Storage[Camera],
        placements: Storage[Placement],
        lamps: Storage[Lamp],
        to_shadow: Storage[mat4],
        face_normals: Storage[vec3],
        color_map: iso.TextureArray,
        given_map: Texture2D,  # what one draw gives in its place
        metallic_roughness_map: Texture2D,
        normal_map: Texture2D,
        occlusion_map: Texture2D,
        emissive_map: Texture2D,
        panorama: Texture2D,
        shadows: iso.DepthTexture,
        layer_start: Texture2D,
        layer_end: Texture2D,
    ) -> outputs:
        camera, placed = cameras[picture], placements[picture * instance.y + instance.x]
        to_eye = direction_of(camera.eye - v.position)
        side = 1.0 if has.is_points or is_front == (placed.facing > 0) else -1.0
        if has.has_normals:
            normal = direction_of(v.normal) * side
        elif has.is_points:
            normal = to_eye
        else:
            normal = direction_of(placed.normal_to_world @ face_normals[primitive]) * side

        base = factors.color * v.color
        if "color_map" in has.maps:
            base *= color_map.sample(vec3(places.color_map.of(v.uv), placed.texture))
        if "given_map" in has.maps:
            base *= given_map.sample(places.color_map.of(v.uv))
        color = vec4(0)
        if lighting is not None:
            bent, finish = normal, vec2(factors.roughness, factors.metallic)
            occlusion, emissive = 1.0, factors.emissive
            if "metallic_roughness_map" in has.maps:
                finish *= metallic_roughness_map.sample(places.metallic_roughness_map.of(v.uv)).gb
            if "occlusion_map" in has.maps:
                open_share = occlusion_map.sample(places.occlusion_map.of(v.uv)).r
                occlusion = iso.mix(1.0, open_share, factors.occlusion_strength)
            if "emissive_map" in has.maps:
                emissive *= emissive_map.sample(places.emissive_map.of(v.uv)).rgb
            if "normal_map" in has.maps:
                at = places.normal_map.of(v.uv)
                tangent = v.tangent if has.has_tangents else _tangent(v.position, at, normal * side)
                bent = _bent(normal * side, tangent, normal_map.sample(at).xyz, factors.normal_scale) * side
            roughness, mirrored = finish.x, iso.reflect(-to_eye, bent)
            if lighting.has_panorama:
                ambient = Ambient(
                    panorama_light(panorama, bent, 1.0), panorama_light(panorama, mirrored, roughness)
                )
            else:
                ambient = Ambient(
                    gradient_light(sky, ground, bent, 1.0), gradient_light(sky, ground, mirrored, roughness)
                )
            lights = tuple(
                incident(
                    kinds[n],
                    lamps[picture * len(kinds) + n],
                    v.position,
                    normal,
                    shadows,
                    to_shadow,
                    picture * tiles,
                    grid,
                )
                for n in range(len(kinds))
            )
            surface = SurfacePoint(
                v.position, bent, to_eye, v.uv.xy, base.rgb, finish.y, roughness, occlusion, emissive
            )
            shaded = iso.clamp(lighting.shade(surface, lights, ambient), 0.0, lighting.brightest)
            color = vec4(shaded, base.a if variant.is_layer else 1.0)

        distance = v.pixel.z
        if variant.is_layer:
            start, end = layer_start.fetch(iso.ivec2(v.clip.xy)).x, layer_end.fetch(iso.ivec2(v.clip.xy)).x
            if base.a <= 0 or not start * _SAME_LAYER < distance <= end * _SAME_LAYER:
                iso.discard()
        elif not has.is_opaque and base.a < factors.alpha_cutoff:
            iso.discard()
        if outputs is None:
            return None
        flow = v.next_pixel.xy / v.next_pixel.z - v.pixel.xy / distance
        values = (
            color,
            distance,
            vec4(direction_of(camera.rotation @ normal), 0),
            instance.x,
            first_face + primitive,
            vec4(1, 0, 0, 0) if has.is_points else vec4(weights, 0),
            flow if v.next_pixel.z > 0 else vec2(UNKNOWN_FLOW),
        )
        return outputs(*tuple(values[n] for n in chosen))

    return label


def _tangent(position: vec3, uv: vec2, normal: vec3) -> vec4:
    """A tangent as glTF's are, for a mesh that has none: along u, with the sign that turns it against v."""
    right, down, uv_right, uv_down = iso.dfdx(position), iso.dfdy(position), iso.dfdx(uv), iso.dfdy(uv)
    sign = 1.0 if uv_right.x * uv_down.y > uv_right.y * uv_down.x else -1.0
    along_u = direction_of(right * uv_down.y - down * uv_right.y) * sign
    along_v = direction_of(down * uv_right.x - right * uv_down.x) * sign
    return vec4(along_u, 1.0 if iso.dot(iso.cross(normal, along_u), along_v) < 0 else -1.0)


def _bent(normal: vec3, tangent: vec4, texel: vec3, scale: float) -> vec3:
    """The normal that a normal map's texel stands for."""
    across = direction_of(tangent.xyz - normal * iso.dot(normal, tangent.xyz))
    up = iso.cross(normal, across) * tangent.w
    lean = texel * 2 - 1
    return direction_of((across * lean.x + up * lean.y) * scale + normal * lean.z)


@iso.struct
class Finished:
    color: vec4


@iso.fragment
def finish(at: iso.FragCoord, canvas: Texture2D, background: Uniform[vec4]) -> Finished:
    """Puts premultiplied colour over the background, and gives it straight alpha."""
    drawn = canvas.fetch(iso.ivec2(at.xy))
    total = drawn + vec4(background.rgb, 1) * background.a * (1 - drawn.a)
    return Finished(vec4(total.rgb / total.a, total.a) if total.a > 0 else background)


@iso.fragment
def copy(at: iso.FragCoord, image: Texture2D) -> vec4:
    return image.fetch(iso.ivec2(at.xy))
