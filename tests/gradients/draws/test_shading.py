"""Gradients within primitives, where the picture is a smooth function of the inputs."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import Storage, Uniform, mat4, vec2, vec3, vec4
from support.picture_differences import assert_matches_differences

# It reaches past the picture on all sides, so no edge of it is seen.
WALL = np.array([[-2, -2.2, 0.3, 1], [9, -3, 0.9, 1.5], [-4, 13, 0.8, 2]])


@iso.struct
class Shaded:
    position: iso.Position
    uv: vec2
    linear: iso.NoPerspective[float]
    flat: iso.Flat[float]
    label: int


@iso.vertex
def placed(at: vec4, uv: vec2, index: iso.VertexIndex, camera: Uniform[mat4]) -> Shaded:
    return Shaded(camera @ at, uv, uv.x, uv.y, index + 1)


@iso.struct
class Images:
    color: vec4
    more: vec2
    label: int


@iso.fragment
def everything(v: Shaded, at: iso.FragCoord, shares: iso.Barycentric, table: Storage[float]) -> Images:
    slope = iso.fwidth(v.uv.x * v.uv.y) * 20
    color = vec4(iso.sin(v.uv * 3) * table[v.label], v.linear * v.flat, slope)
    return Images(color, vec2(at.z * at.w, shares.y * table[int(at.x) % 3]), v.label)


def test_attributes_uniforms_and_buffers_through_every_kind_of_varying(device, random):
    pipeline = device.pipeline(placed, everything, depth_test="less")
    target = device.target(24, 16, format={"color": "rgba32f", "more": "rg32f", "label": "r32i"}, depth=True)

    def picture(at, uv, camera, table):
        target.clear()
        target.draw(pipeline, at=at, uv=uv, camera=camera, table=table)
        return target["color"], target["more"], target.depth

    arguments = WALL, random.random((3, 2)), np.eye(4), np.array([1.0, 2, 3])
    assert_matches_differences(picture, arguments, [0.05, 0.01, 0.01, 0.1])
    behind_the_eye = np.array([[-2, -1.5, 0.3, 1], [9, -2, 0.9, 1.5], [-9, 13, 0.2, -0.5]])
    assert_matches_differences(picture, (behind_the_eye, *arguments[1:]), [0.02, 0.01, 0.005, 0.1])


@iso.struct
class Mapped:
    position: iso.Position
    uv: vec2


@iso.vertex
def mapped(at: vec4, uv: vec2) -> Mapped:
    return Mapped(at, uv)


@iso.fragment
def textured(v: Mapped, image: iso.Texture2D) -> vec4:
    return image.sample(v.uv) + image.fetch(iso.ivec2(v.uv * 0), 1) * 0.1


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((37, 50, 3), {"mipmaps": True, "wrap": "repeat"}),
        ((64, 64), {"mipmaps": True, "wrap": "mirror", "anisotropy": 4}),
    ],
)
def test_texels_and_coordinates_through_mipmaps(device, shape, options, random):
    pipeline, target = device.pipeline(mapped, textured), device.target(24, 16, format="rgba32f")
    rows, columns = np.indices(shape[:2]) / np.reshape(shape[:2], (2, 1, 1))
    waves = np.sin(2 * np.pi * rows) + np.cos(2 * np.pi * columns)

    def picture(texels, uv):
        target.draw(pipeline, at=WALL, uv=uv, image=device.texture(texels, **options))
        return target

    texels = (waves.T + 0.02 * random.random(shape).T).T
    uv = np.array([[0, 0], [9, 0.5], [0.3, 5]])
    assert_matches_differences(picture, (texels, uv), [0.1, 0.003], tolerance=0.02)


@iso.fragment
def from_all_kinds(
    uv: vec2,
    cube: iso.TextureCube,
    volume: iso.Texture3D,
    labels: iso.IntTexture2D,
    fixed: iso.Texture2D,
    turn: Uniform[float],
) -> vec4:
    around = cube.sample(vec3(iso.cos(uv.x * 6 + turn), uv.y * 4 - 2, iso.sin(uv.x * 6 + turn)))
    inside = volume.sample(vec3(uv, turn), level=0.5) * float(labels.fetch(iso.ivec2(uv * 2)).x)
    return around + inside + fixed.sample(uv * turn)


def test_cubes_volumes_and_constant_textures_of_narrow_formats(device, random):
    pipeline, target = (
        device.pipeline(iso.fullscreen, from_all_kinds),
        device.target(16, 16, format="rgba32f"),
    )
    labels = device.texture(np.array([[1, 2], [3, 4]]), format="r8i")
    fixed = device.texture(random.integers(0, 255, (3, 3, 4), np.uint8), srgb=True)

    def picture(faces, cells, turn):
        cube, volume = device.texture(faces, kind="cube"), device.texture(cells, kind="3d", mipmaps=True)
        target.draw(pipeline, 3, cube=cube, volume=volume, labels=labels, fixed=fixed, turn=turn)
        return target

    arguments = random.random((6, 3, 3, 4)), random.random((4, 3, 5, 2)), 0.43
    assert_matches_differences(picture, arguments, [0.1, 0.1, 0.002])


@iso.vertex
def by_picture(at: vec4, uv: vec2, shift: iso.PerInstance[vec2], zoom: Uniform[float]) -> Mapped:
    return Mapped(at, uv * zoom + shift)


@iso.fragment
def tinted(v: Mapped, image: iso.Texture2D, tints: Storage[vec4], number: iso.BatchIndex) -> vec4:
    return image.sample(v.uv) * tints[len(tints) - 1 + number] * (number + 1)


def test_a_batch_with_every_kind_of_input_for_each_picture(device, monkeypatch, random):
    monkeypatch.setattr("isoshade.gradients.draws.backward.ROUND_WORDS", 72)  # two pictures at a time
    pipeline, target = device.pipeline(by_picture, tinted), device.target(12, 8, format="rgba32f", batch=3)

    def pictures(uv, shift, zoom, layers, tints):
        image = device.texture(layers, kind="array")
        own = {"uv": uv, "zoom": zoom, "image": image, "tints": tints}
        geometry = iso.Geometry(3, indices=np.array([0, 0, 0, 2, 0, 1]), first=3)
        target.draw(pipeline, geometry, at=WALL, shift=shift, **{name: iso.each(own[name]) for name in own})
        return target

    shapes = (3, 3, 2), (2, 2), (3,), (3, 2, 2, 4), (3, 2, 4)
    arguments = [random.uniform(0.2, 0.5, shape) for shape in shapes]
    assert_matches_differences(pictures, arguments, [0.003, 0.003, 0.003, 0.1, 0.1])


@iso.fragment
def squared(uv: vec2, image: iso.Texture2D) -> vec4:
    return image.sample(uv * 0.9) ** 2


@iso.compute
def doubled(at: iso.GlobalId, given: Storage[vec2], out: Storage[vec2]) -> None:
    out[at.x] = given[at.x] * 2 + out[at.x] * 0.5


def test_passes_kernels_and_writes_in_a_chain(device, random):
    first, second = device.pipeline(mapped, textured), device.pipeline(iso.fullscreen, squared)
    kernel, coordinates = device.kernel(doubled), device.buffer(np.zeros((3, 2)))
    scene = device.target(16, 12, format="rgba32f", mipmaps=True)
    small, image = device.target(6, 5, format="rgba32f"), device.texture(np.zeros((4, 4, 4)))

    def picture(uv, texels, patch):
        image.write(texels)
        coordinates.write(np.zeros((3, 2)))
        scene.clear(0.5)
        for scissor in (0, 0, 10, 12), (6, 2, 8, 8):  # the buffer and the texture change between the draws
            kernel.run(3, given=uv, out=coordinates)
            scene.view(scissor=scissor).draw(first, at=WALL, uv=coordinates, image=image)
            image.write(patch, at=(1, 1))
        scene["color"].build_mipmaps()
        small.draw(second, 3, image=scene)
        scene.view(viewport=(2, 1, 5, 6)).draw(second, 3, image=small)
        return scene, small

    arguments = np.array([[0, 0], [1, 0.1], [0.1, 1.2]]), random.random((4, 4, 4)), random.random((2, 3))
    assert_matches_differences(picture, arguments, [0.0001, 0.02, 0.02])  # few pixels cross a texel


VERTEX = """#version 330
in vec4 at;
in vec3 color;
out vec3 shade;
flat out float last;
void main() { gl_Position = at; shade = color; last = color.r; }
"""
FRAGMENT = """#version 330
in vec3 shade;
flat in float last;
uniform sampler2D drawn;
out vec4 color;
void main() {
    vec4 before = texture(drawn, shade.xy) * gl_FragCoord.y;
    color = vec4(shade * last * (gl_FrontFacing ? 1.0 : 3.0), dFdy(shade.z) * 50.0) + before;
}
"""


def test_glsl_in_the_clip_space_of_opengl_with_fields_of_a_buffer(device, random):
    shaders = iso.glsl(VERTEX, "vertex"), iso.glsl(FRAGMENT, "fragment")
    pipeline, target = device.pipeline(*shaders, clip_space="gl"), device.target(12, 10, format="rgba32f")
    drawn = device.target(2, 2, format="rgba32f")
    fields = np.zeros(3, [("pad", "i4"), ("at", "f4", 4)])
    fields["at"] = WALL
    vertices = device.buffer(fields)

    def picture(color, texels):
        drawn["color"].write(texels)
        target.draw(pipeline, at=vertices["at"], color=color, drawn=drawn)
        return target

    assert_matches_differences(
        picture, (random.uniform(0.3, 0.7, (3, 3)), random.random((2, 2, 4))), [0.01, 0.1]
    )


def test_a_multisampled_target(device, random):
    pipeline = device.pipeline(mapped, textured, depth_test="less")
    target = device.target(48, 48, format="rgba32f", depth=True, samples=4)
    small = np.array([[-0.7, -0.6, 0.2, 1], [0.8, -0.3, 0.3, 1], [0.1, 0.9, 0.1, 1]])
    black, uv = device.texture(np.zeros((2, 2, 4))), np.array([[0, 0], [1, 0], [0, 1.0]])

    def picture(texels, at=small):
        target.clear()
        target.draw(pipeline, at=WALL, uv=uv, image=black)
        target.draw(pipeline, at=at, uv=uv, image=device.texture(texels))
        return target

    # A pixel is shaded once, at its centre, for all the samples that a triangle covers.
    texels = random.random((40, 40, 4))
    pixels, pullback = iso.vjp(picture, texels)
    weights = random.normal(size=pixels.shape)
    assert np.array_equal(pixels, picture(texels).read())
    assert (pullback(weights)[0] * texels).sum() == pytest.approx((weights * pixels).sum(), abs=0.01)

    pixels, pullback = iso.vjp(lambda at: picture(np.ones((2, 2, 4)), at), small)
    growth = (pullback(np.ones_like(pixels))[0] * small)[:, :2].sum()
    assert growth == pytest.approx(2 * pixels.sum(), rel=0.02)
