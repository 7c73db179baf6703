"""How a surface reflects light. These are plain functions: call them, or give `Renderer` one of your own.

Everything is in the world's frame, directions have length 1, and colours are linear.
"""

from collections.abc import Callable, Sequence
from math import pi
from typing import TypeAlias

import isoshade as iso
from isoshade import vec2, vec3

_DIELECTRIC_REFLECTANCE = 0.04
_LEAST_ROUGHNESS = 0.05  # a perfect mirror would show a light as a point of infinite brightness


@iso.struct
class SurfacePoint:
    """One point of a model, with its maps applied."""

    position: vec3
    normal: vec3  # on the side that is seen
    to_eye: vec3
    uv: vec2
    color: vec3
    metallic: float
    roughness: float
    occlusion: float
    emissive: vec3


@iso.struct
class Incident:
    """What arrives from one light, after its fall-off and its shadow."""

    to_light: vec3
    irradiance: vec3  # on a surface that faces the light


@iso.struct
class Ambient:
    """What arrives from the environment, as the colours that two white surfaces would show."""

    diffuse: vec3  # a matte one
    specular: vec3  # a metal one of the surface's roughness


Shade: TypeAlias = Callable[[SurfacePoint, Sequence[Incident], Ambient], vec3]


def unlit(surface: SurfacePoint, lights: Sequence[Incident], ambient: Ambient) -> vec3:
    """The base colour alone."""
    return surface.color


def lambert(surface: SurfacePoint, lights: Sequence[Incident], ambient: Ambient) -> vec3:
    """Matte shading, which looks the same from every side."""
    received = ambient.diffuse * surface.occlusion
    for light in lights:
        received += light.irradiance * (max(iso.dot(surface.normal, light.to_light), 0.0) / pi)
    return surface.color * received + surface.emissive


def metallic_roughness(surface: SurfacePoint, lights: Sequence[Incident], ambient: Ambient) -> vec3:
    """glTF's model: a matte base under a GGX highlight, which a metal tints."""
    matte = surface.color * (1 - surface.metallic)
    head_on = iso.mix(vec3(_DIELECTRIC_REFLECTANCE), surface.color, surface.metallic)
    seen = iso.clamp(iso.dot(surface.normal, surface.to_eye), 1e-4, 1.0)

    # A rough surface has no mirror-like rim.
    mirrored = _fresnel(head_on, iso.max(head_on, 1 - surface.roughness), seen)
    total = (matte * ambient.diffuse * (1 - mirrored) + ambient.specular * mirrored) * surface.occlusion
    for light in lights:
        lit = max(iso.dot(surface.normal, light.to_light), 0.0)
        halfway = direction_of(light.to_light + surface.to_eye)
        mirrored = _fresnel(head_on, vec3(1), iso.dot(halfway, surface.to_eye))
        highlight = _ggx(surface.roughness, iso.dot(surface.normal, halfway), lit, seen)
        total += (matte * (1 - mirrored) * (1 / pi) + mirrored * highlight) * light.irradiance * lit
    return total + surface.emissive


def direction_of(vector: vec3) -> vec3:
    """Unlike `normalize`, it takes zero to zero."""
    return vector * iso.inversesqrt(max(iso.dot(vector, vector), 1e-36))


def _fresnel(head_on: vec3, grazing: vec3, cosine: float) -> vec3:
    """Schlick's approximation of the share of light that is mirrored."""
    return iso.mix(head_on, grazing, (1 - cosine) ** 5)


def _ggx(roughness: float, aligned: float, lit: float, seen: float) -> float:
    """The density of the facets that mirror the light to the eye, times Smith's share that is not hidden.

    The last three arguments are the cosines between the normal and the halfway vector, light and eye.
    """
    width = max(roughness, _LEAST_ROUGHNESS) ** 4
    spread = max(1 - aligned * aligned, 0.0) + aligned * aligned * width
    hiding = lit * iso.sqrt(iso.mix(seen * seen, 1.0, width)) + seen * iso.sqrt(
        iso.mix(lit * lit, 1.0, width)
    )
    return width / (2 * pi * spread * spread * hiding)
