"""What textures hold: uploads, updates and mipmaps; `fetch` and `size`; storage images."""

import numpy as np

import isoshade as iso
from isoshade import ir, ivec2, ivec3, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import ONE_LEVEL, expect, from_srgb, noise, to_srgb
from isoshade.conformance.rig import WHITE, Probed, box, canvas, flat_color, inside, place, probe, red


@iso.fragment
def _copy(pixel: iso.FragCoord, image: iso.Texture2D) -> vec4:
    return image.fetch(ivec2(pixel.xy))


@case("textures", each=[1, 2, 3, 4])
def odd_sizes_have_no_skew(device: iso.Device, channels: int) -> None:
    pipeline = device.pipeline(iso.fullscreen, _copy)
    for width, height in ((1, 1), (3, 5), (255, 257)):
        texels = noise(height, width, channels).astype(np.uint8)
        target = device.target(width, height)
        target.draw(pipeline, 3, image=device.texture(texels))
        got = target.read()
        expect(f"a {width}x{height} texture", got[..., :channels], texels)
        expect("the channels that it lacks", got[..., channels:], (0, 0, 0, 255)[channels:])


@iso.fragment
def _fetch_2d(v: Probed, image: iso.Texture2D) -> vec4:
    return vec4(image.fetch(ivec2(v.at.xy), int(v.at.w)).x * 255, image.size(int(v.at.w)), 1)


@iso.fragment
def _fetch_array(v: Probed, image: iso.TextureArray) -> vec4:
    return vec4(image.fetch(ivec3(v.at.xyz), int(v.at.w)).x * 255, image.size(int(v.at.w)))


@iso.fragment
def _fetch_3d(v: Probed, image: iso.Texture3D) -> vec4:
    return vec4(image.fetch(ivec3(v.at.xyz), int(v.at.w)).x * 255, image.size(int(v.at.w)))


_FETCH: dict[str, ir.Shader] = {"2d": _fetch_2d, "array": _fetch_array, "3d": _fetch_3d}


@case("textures", each=_FETCH)
def fetch_and_size_at_any_place_and_level(device: iso.Device, kind: ir.ImageKind) -> None:
    """Out of range, both take the nearest."""
    layers = {"2d": (1, 1, 1, 1), "array": (5, 5, 5, 5), "3d": (5, 2, 1, 1)}[kind]
    levels = [noise(count, max(6 >> n, 1), 11 >> n, 1).astype(np.uint8) for n, count in enumerate(layers)]
    image = device.texture(levels[0][0] if kind == "2d" else levels[0], kind=kind, mipmaps=True)
    for number, texels in enumerate(levels):
        image.write(texels[0] if kind == "2d" else texels, level=number)
    asked = np.r_[noise(60, 4, below=7) - 1, [(10**9,) * 4, (-(10**9),) * 4, (10**9, 0, 0, 0)]]
    wanted = []
    for x, y, z, level in asked:
        texels = levels[np.clip(level, 0, 3)][..., 0]
        wanted.append((texels[tuple(np.clip((z, y, x), 0, np.array(texels.shape) - 1))], *texels.shape[::-1]))
    expect("the texel and the size", probe(device, _FETCH[kind], asked, image=image), wanted, 0.01)


@iso.fragment
def _cube_size(v: Probed, image: iso.TextureCube) -> vec4:
    return vec4(image.size(int(v.at.x)), 0, 0)


@case("textures")
def size_of_a_cube(device: iso.Device) -> None:
    image = device.texture(np.zeros((6, 4, 4, 4), np.uint8), kind="cube", mipmaps=True)
    expect("each level's size", probe(device, _cube_size, [0, 1, 2], image=image)[:, :2], [[4], [2], [1]])


@case("textures", each=["2d", "array", "3d", "cube"])
def a_part_can_be_replaced(device: iso.Device, kind: ir.ImageKind) -> None:
    texels, part = noise(6, 5, 5, 4).astype(np.uint8), noise(2, 2, 3, 4).astype(np.uint8)
    first = 0 if kind == "2d" else slice(None)
    texture = device.texture(texels[3 if kind == "2d" else first], kind=kind)
    texture.write(part[first], at=(1, 2) if kind == "2d" else (1, 2, 3))
    texels[3:5, 2:4, 1:4] = part
    expect("the texels", texture.read(), texels[3] if kind == "2d" else texels)


@case("textures", each=["linear", "srgb"])
def mipmaps_are_means_in_linear_light(device: iso.Device, encoding: str) -> None:
    texels, srgb = noise(4, 8, 4).astype(np.uint8), encoding == "srgb"
    texture = device.texture(texels, mipmaps=True, srgb=srgb)
    for level, (height, width) in enumerate([(4, 8), (2, 4), (1, 2), (1, 1)]):
        blocks = (from_srgb(texels) if srgb else texels).reshape(height, 4 // height, width, 8 // width, 4)
        mean = blocks.mean(axis=(1, 3))
        expect(f"level {level}", texture.read(level), to_srgb(mean) if srgb else mean, ONE_LEVEL)


@case("textures")
def mipmaps_follow_writes_and_draws(device: iso.Device) -> None:
    texture = device.texture(np.zeros((8, 8, 4), np.uint8), mipmaps=True)
    texture.write(np.full((4, 4, 4), 255, np.uint8), at=(4, 4))
    expect("the last level after a write", texture.read(3), 255 / 4, ONE_LEVEL)
    texture.target().draw(flat_color(device), at=box(0, 0, 4, 8), color=WHITE)
    texture.build_mipmaps()
    expect("the last level after a draw", texture.read(3), 255 * 3 / 4, ONE_LEVEL)


@iso.compute
def _number_voxels(id: iso.GlobalId, volume: iso.Image3D) -> None:
    volume.store(id, vec4(id, iso.dot(iso.vec3(volume.size()), iso.vec3(100, 10, 1))))


@case("images")
def a_3d_storage_image(device: iso.Device) -> None:
    volume = device.texture(np.zeros((2, 3, 5, 4), np.float32), kind="3d")
    device.kernel(_number_voxels).run((5, 3, 2), volume=volume)
    z, y, x = np.mgrid[:2, :3, :5]
    expect("each voxel's place, and the size", volume.read(), np.stack(np.broadcast_arrays(x, y, z, 532), -1))


@iso.compute
def _double(id: iso.GlobalId, image: iso.Image2D) -> None:
    image.store(id.xy, image.load(id.xy) * 2 + 1)


@case("images")
def draws_and_kernels_share_an_image(device: iso.Device) -> None:
    first, second, kernel = canvas(device, "r32f"), canvas(device), device.kernel(_double)
    first.draw(flat_color(device), at=box(1, 0, 3, 5), color=WHITE)
    kernel.run((8, 8), image=first)
    kernel.run((8, 8), image=first)
    first.draw(flat_color(device), at=box(7, 0, 8, 8), color=WHITE)
    second.draw(device.pipeline(iso.fullscreen, _copy), 3, image=first["color"].sampled(filter="nearest"))
    wanted = np.where(inside(7, 0, 8, 8), 1, 3 + 4 * inside(1, 0, 3, 5))
    expect("a draw, two kernels, a draw and a fetch", red(second), wanted)


@iso.fragment
def _mirror(pixel: iso.FragCoord, image: iso.Image2D) -> vec4:
    image.store(ivec2(pixel.yx), vec4(1))
    return vec4(0)


@case("fragment_stores")
def a_fragment_shader_stores_to_an_image(device: iso.Device) -> None:
    image = canvas(device)
    canvas(device).draw(device.pipeline(place, _mirror), at=box(1, 0, 4, 5), image=image)
    expect("the transposed box, with nothing from helper invocations", red(image), inside(0, 1, 5, 4))
