"""Mipmaps that are made on the device have the very bytes of those that the host makes at an upload."""

import numpy as np

import isoshade as iso
from isoshade import vec4
from isoshade.backend import FORMATS
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise
from isoshade.conformance.rig import WHITE, Probed, box, canvas, flat_color, probe

_LAYERS = {"2d": (), "array": (3,), "3d": (7,)}


@case("textures", each=[("rgba8_srgb", "2d"), ("r8", "array"), ("rg16f", "3d"), ("rgba32f", "2d")])
def a_rebuild_changes_nothing(device: iso.Device, form: tuple[str, iso.ir.ImageKind]) -> None:
    format, kind = FORMATS[form[0]], form[1]
    words = noise(*_LAYERS[kind], 12, 94, format.channels, below=2**24)
    texels = (words if format.is_unorm else words / 2**17 - 64).astype(format.dtype)
    texture = device.texture(texels, kind=kind, format=format.name, mipmaps=True)
    uploaded = [texture.read(level) for level in range(texture.levels)]
    for level in range(1, texture.levels):
        texture.write(np.zeros_like(uploaded[level]), level=level)
    texture.build_mipmaps()
    for level, wanted in enumerate(uploaded):
        expect(f"level {level}", texture.read(level), wanted)


@iso.fragment
def _at_level(v: Probed, image: iso.Texture2D) -> vec4:
    return image.sample(v.at.xy, level=v.at.z)


@case("textures", each=[1, 4])
def of_a_target(device: iso.Device, samples: int) -> None:
    target, places = canvas(device, "rgba16f", samples=samples, mipmaps=True), [(0.25, 0.5, 2), (0.5, 0.5, 3)]
    expect("at first", probe(device, _at_level, places, image=target), 0)
    target.draw(flat_color(device), at=box(0, 0, 2, 8), color=WHITE)
    target["color"].build_mipmaps()
    expect("after a draw", probe(device, _at_level, places, image=target)[:, 0], [0.5, 0.25])
