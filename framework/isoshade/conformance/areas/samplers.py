"""Wraps that differ by axis, borders, and anisotropy."""

import numpy as np

import isoshade as iso
from isoshade import vec2, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise
from isoshade.conformance.rig import Probed, canvas, probe, sample_2d


@iso.fragment
def _sample_volume(v: Probed, image: iso.Texture3D) -> vec4:
    return image.sample(v.at.xyz)


@iso.fragment
def _compare(v: Probed, image: iso.DepthTexture) -> vec4:
    return vec4(image.compare(v.at.xy, v.at.z))


@case("wraps_by_axis")
def each_axis_has_its_own_wrap(device: iso.Device) -> None:
    texels = noise(4, 4, 4).astype(np.float32)
    image = device.texture(texels, kind="3d", filter="nearest", wrap=("repeat", "clamp", "mirror"))
    got = probe(device, _sample_volume, [(1.3, 1.3, 1.3), (-0.3, -0.3, -0.3)], image=image)
    expect("the texels", got[:, 0], [texels[2, 3, 1], texels[1, 0, 2]])


@case("borders", each=["transparent", "white"])
def a_border_is_filtered_like_a_texel(device: iso.Device, border: str) -> None:
    image = device.texture(np.full((2, 2, 4), 51, np.uint8), wrap=("border", "repeat"))
    image = image.sampled(border="white") if border == "white" else image
    got = probe(device, sample_2d, [(0.5, 3), (1, 0.5), (0, 0.5), (2, 0.5), (-1e6, 0.5)], image=image)
    beyond, between = float(border == "white"), (0.2 + (border == "white")) / 2
    expect("across the edge", got.T, [0.2, between, between, beyond, beyond], 1.5 / 255)


@case("borders")
def a_white_border_casts_no_shadow(device: iso.Device) -> None:
    target = canvas(device, None, depth=True)
    target.clear(depth=0.25)
    image = target.depth.sampled(wrap="border", border="white")
    got = probe(device, _compare, [(0.5, 0.5, 0.5), (0.5, 1, 0.5), (0.5, 2, 0.5)], image=image)
    expect("the lit share", got[:, 0], [0, 0.5, 1], 1.5 / 255)


@iso.fragment
def _stretched(v: Probed, image: iso.Texture2D) -> vec4:
    return image.sample_gradient(v.at.xy, vec2(v.at.z, 0), vec2(0, v.at.w))


@iso.fragment
def _floor(uv: vec2, image: iso.Texture2D) -> vec4:
    return image.sample(uv * vec2(0.5, 4))


@case("textures")
def anisotropy_blurs_only_along_the_long_side(device: iso.Device) -> None:
    texels = noise(16, 16).astype(np.float32) / 255
    image = device.texture(texels, mipmaps=True, wrap="repeat", anisotropy=8)
    rows = np.array([(2.5, 8, 1, 8), (8, 5.5, 4, 0.5), (2.5, 3.5, 1, 1), (3, 8, 1, 16)]) / 16
    means = [each.mean() for each in (texels[4:12, 2], texels[5, 6:10], texels[3, 2], texels[:, 2:4])]
    expect("given gradients", probe(device, _stretched, rows, image=image)[:, 0], means, 2 / 255)
    target = canvas(device)
    target.draw(device.pipeline(iso.fullscreen, _floor), 3, image=image)
    expect("derivatives", target.read()[:2, :, 0], texels.reshape(2, 8, 16).mean(axis=1)[:, :8], 2 / 255)
