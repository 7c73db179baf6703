"""The faults that compute rasterisers are known for. Whatever is drawn may cost time, and never pixels."""

import gc

import numpy as np
import pytest

import isoshade as iso
from isoshade import mat4, vec2, vec3, vec4
from isoshade.raster import driver, memory
from isoshade.raster.planning import plan, regions
from isoshade.raster.planning.launches import PlannedDispatch
from support.glsl_cases import chain_of_calls
from support.soups import at_pixels, label, place, soup

pytestmark = pytest.mark.with_cpu


@iso.vertex
def plain(point: vec4) -> vec4:
    return point


@iso.vertex
def seen_by(point: vec3, camera: iso.Uniform[mat4]) -> vec4:
    return camera @ vec4(point, 1)


@iso.fragment
def one() -> float:
    return 1.0


def layers(device, size, vertex, geometry=None, **inputs):
    """How many fragments each pixel gets."""
    target = device.target(*size, format="r32f")
    target.draw(device.pipeline(vertex, one, blend="add"), geometry, **inputs)
    return target.read()[..., 0]


def covered(device, size, vertex, geometry=None, **inputs):
    """The same by the opaque kernels, which can only say whether there are any."""
    target = device.target(*size, format="r32f")
    target.draw(device.pipeline(vertex, one), geometry, **inputs)
    return target.read()[..., 0]


def grid_faces(rows, columns):
    first = np.arange((rows + 1) * (columns + 1)).reshape(rows + 1, -1)[:-1, :-1].reshape(-1, 1)
    return (first + np.array([0, 1, columns + 1, columns + 1, 1, columns + 2])).reshape(-1, 3)


def closed_surface(rng, divisions):
    """A lumpy ball whose seam and poles share their vertices exactly."""
    down, around = np.meshgrid(
        np.linspace(0, np.pi, divisions + 1), np.linspace(0, 2 * np.pi, divisions + 1), indexing="ij"
    )
    points = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)], axis=-1)
    points *= rng.uniform(1, 1.5, (*down.shape, 1))
    points[:, -1], points[0], points[-1] = points[:, 0], (0, 1, 0), (0, -1, 0)
    return points.reshape(-1, 3), iso.Geometry(indices=grid_faces(divisions, divisions))


@pytest.mark.parametrize("divisions", [4, 9, 60])
def test_a_camera_inside_a_mesh_sees_each_pixel_exactly_once(device, divisions):
    rng = np.random.default_rng(divisions)
    points, faces = closed_surface(rng, divisions)
    blended, opaque = device.pipeline(seen_by, one, blend="add"), device.pipeline(seen_by, one)
    target = device.target(211, 157, format="r32f")
    for degrees in (20, 90, 150, 170):
        turn = np.eye(4)
        turn[:3, :3] = np.linalg.qr(rng.normal(size=(3, 3)))[0]
        zoom = 1 / np.tan(np.radians(degrees / 2))
        camera = np.array([[zoom, 0, 0, 0], [0, zoom, 0, 0], [0, 0, 0.5, -1e-4], [0, 0, 1, 0]]) @ turn
        for pipeline in (blended, opaque):
            target.clear()
            target.draw(pipeline, faces, point=points, camera=camera)
            assert np.unique(target.read()).tolist() == [1]


@pytest.mark.parametrize("reach", [3, 300, 1e4, 1e9, 1e30])
def test_a_fan_that_reaches_past_the_guard_band_has_no_pinholes(device, reach):
    rng = np.random.default_rng(0)
    angles = np.sort(np.r_[rng.uniform(0, 2 * np.pi, 40), np.arange(8) * np.pi / 4])
    rim = np.c_[np.cos(angles), np.sin(angles)] * np.where(np.arange(48) % 3, reach, 3)[:, None]
    points = np.c_[np.r_[[[0, 0]], rim] + (0.1, -0.2), np.full(49, 0.5), np.ones(49)]
    faces = iso.Geometry(indices=[(0, 1 + n, 1 + (n + 1) % 48) for n in range(48)])
    for count in (layers, covered):
        assert np.unique(count(device, (256, 192), plain, faces, point=points)).tolist() == [1]


def test_a_floor_is_kept_up_to_the_near_plane(device, judge):
    floor = np.array([(-900, 1, -900), (900, 1, -900), (-900, 1, 900), (900, 1, 900)])
    camera = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1.001, -2], [0, 0, 1, 0]])
    inputs = {"point": floor, "camera": camera}
    ours, theirs = (
        covered(each, (64, 64), seen_by, iso.Geometry(indices=grid_faces(1, 1)), **inputs)
        for each in (device, judge)
    )
    assert np.flatnonzero(ours.all(axis=1)).tolist() == list(range(32, 48))
    assert (ours == theirs).all()


@pytest.mark.parametrize(("shift", "columns"), [(0, 4), (1 / 256, 3)])
def test_the_eighth_sub_pixel_bit_counts(device, shift, columns):
    left = 0.5 + shift
    corners = [(left, -1), (4, -1), (left, 9), (left, 9), (4, -1), (4, 9)]
    assert covered(device, (8, 8), plain, point=at_pixels(corners, 8)).sum() == 8 * columns


@iso.vertex
def heaped(index: iso.VertexIndex, side: iso.Uniform[float]) -> vec4:
    return vec4(vec2(index % 3 == 1, index % 3 == 2) * side - 1, 0.5, 1)


def test_a_heap_in_one_tile_loses_no_primitive(device):
    count = 1_000_000 if device.info.adapter.hardware else 100_000
    found = layers(device, (64, 64), heaped, 3 * count, side=5 / 32)
    assert found[0, 0] == count and found.sum() == 10 * count


@iso.struct
class Numbered:
    position: iso.Position
    number: int


@iso.vertex
def one_for_each_pixel(index: iso.VertexIndex, side: iso.Uniform[int]) -> Numbered:
    number = index // 3
    corner = vec2(number % side, number // side) + vec2(index % 3 == 1, index % 3 == 2) * 1.25
    return Numbered(vec4(corner * (2 / side) - 1, 0.5, 1), number)


@iso.fragment
def numbered(v: Numbered) -> int:
    return v.number


def test_tens_of_millions_of_triangles_each_get_their_pixel(device):
    side = 8192 if device.info.adapter.hardware else 256
    target = device.target(side, side, format="r32i", depth=True)
    target.draw(device.pipeline(one_for_each_pixel, numbered, depth_test="less"), 3 * side * side, side=side)
    assert np.array_equal(target.read().ravel(), np.arange(side * side))


def test_one_triangle_over_the_widest_target(device):
    side = device.info.limits.image_size
    size = side, side if device.info.adapter.hardware else 24
    target = device.target(*size, format="r8")
    target.draw(device.pipeline(iso.fullscreen, one), 3)
    assert target.read().min() == 255


@pytest.fixture
def cramped(backend, device, monkeypatch):
    """A device with so little scratch memory that every way of coping is needed."""
    monkeypatch.setattr(regions, "VISIBILITY_BYTES", 16 << 10)
    monkeypatch.setattr(plan, "BIN_BYTES", 1)
    monkeypatch.setattr(plan, "VERTEX_BYTES", 8 << 10)
    monkeypatch.setattr(memory, "_LEAST_BYTES", 16)
    with iso.open(backend, raster="kernels") as opened:
        yield opened


@pytest.mark.parametrize("blend", [None, "alpha"])
@pytest.mark.parametrize("indirect", [False, True])
def test_scarce_memory_changes_no_byte(device, cramped, blend, indirect):
    vertices = soup(9000, reach=1.2)
    centres = vertices["point"][::3].repeat(3, axis=0)
    vertices["point"] = (
        centres + (vertices["point"] - centres) * np.tile([0.02] * 27 + [0.4] * 3, 300)[:, None]
    )
    commands = [iso.DrawCommand(3000, 1, 6000), iso.DrawCommand(0, 5, 0), iso.DrawCommand(6000, 1, 0)]

    def drawn(on):
        target = on.target(100, 70, format={"color": "rgba8", "label": "r32i"}, depth=True)
        target.clear()
        pipeline = on.pipeline(place, label, depth_test="less", blend=blend)
        target.draw(pipeline, iso.Geometry(indirect=commands) if indirect else None, **vertices)
        return [image.read().tobytes() for image in (target["color"], target["label"], target.depth)]

    assert drawn(cramped) == drawn(device)


@pytest.mark.parametrize(("key_pictures", "least", "at_once"), [(0, 1, 1), (0, 3, 3), (4, 3, 4), (0, 9, 7)])
def test_a_batch_in_slices_gives_the_same_bytes(backend, device, monkeypatch, key_pictures, least, at_once):
    points = soup(60)["point"][:, :3]
    cameras = np.array([np.diag([0.3 + 0.1 * n, 1, 1, 1]) for n in range(7)])

    def drawn(on):
        target = on.target(20, 10, format="r32f", depth=True, batch=7)
        target.clear()
        target.draw(on.pipeline(seen_by, one, depth_test="less"), point=points, camera=iso.each(cameras))
        return target.depth.read()

    def noting_slices(*arguments):
        found = list(regions.slices_of(*arguments))
        lengths.extend(len(each[0].pictures) for each in found)
        return iter(found)

    expected, lengths = drawn(device), []
    sizes = {"key_bytes": key_pictures * 20 * 10 * regions.KEY_BYTES, "least_pictures": least}
    monkeypatch.setattr(driver, "machine_for", lambda info: regions.machine_for(info)._replace(**sizes))
    monkeypatch.setattr(plan, "slices_of", noting_slices)
    with iso.open(backend, raster="kernels") as sliced:
        assert np.array_equal(drawn(sliced), expected)
    assert max(lengths) == at_once
    assert len({picture.tobytes() for picture in expected}) == 7


@iso.vertex
def costly(point: vec4, rounds: iso.Uniform[int]) -> vec4:
    for _ in range(rounds):
        point = point.yxzw
    return point


@pytest.mark.parametrize("leaf", ["return a;", "return a + dFdx(a);", "if (a < 0.0) discard; return a;"])
def test_the_longest_chain_of_calls_is_linked(device, leaf):
    main = "uniform float u; out vec4 color; void main() { color = vec4(f126(u)); }"
    target = device.target(1, 1, format="r32f")
    target.draw(device.pipeline(iso.fullscreen, iso.glsl(chain_of_calls(leaf) + main, "fragment")), 3, u=4)
    assert target.read().item() == 130


def test_the_longest_chain_of_calls_is_linked_in_a_kernel_with_an_image(device):
    main = """layout(r32f) uniform image2D sums; layout(local_size_x = 1) in;
    void main() { imageStore(sums, ivec2(0), vec4(f126(imageLoad(sums, ivec2(0)).x))); }"""
    sums = device.texture(np.full((1, 1), 4, "f4"))
    device.kernel(iso.glsl(chain_of_calls("return a;") + main, "compute")).run(1, sums=sums)
    assert sums.read().item() == 130


def test_a_costly_vertex_shader_is_run_in_parts_that_fit(cramped, judge):
    points = at_pixels(np.random.default_rng(0).integers(0, 64, (900, 2)), 64)
    ours, theirs = (layers(each, (64, 64), costly, point=points, rounds=3) for each in (cramped, judge))
    assert ours.max() > 20 and (ours == theirs).all()


def test_plans_with_many_launches_do_not_pile_up(cramped, monkeypatch):
    """Each new clear colour makes a plan, which here has a launch for every other row."""
    monkeypatch.setattr(driver, "_MOST_PLANNED", 1000)
    target, pipeline = cramped.target(1024, 400, format="r32f"), cramped.pipeline(plain, one)
    points = cramped.buffer(at_pixels([(0, 0), (3, 0), (0, 3)], 400))

    def frame(number):
        target.clear(vec4(number))
        target.draw(pipeline, point=points)
        cramped.wait()

    frame(0)
    before = sum(type(each) is PlannedDispatch for each in gc.get_objects())
    for number in range(1, 20):
        frame(number)
    assert sum(type(each) is PlannedDispatch for each in gc.get_objects()) - before < 1200


def test_ten_thousand_draws_take_a_few_launches(device, monkeypatch):
    launches, inner = [], device.driver._driver
    submit = inner.submit
    monkeypatch.setattr(inner, "submit", lambda work, wait: launches.extend(work) or submit(work, wait))
    target, pipeline = device.target(100, 100, format="r32f"), device.pipeline(plain, one, blend="add")
    corners = np.array([(0, 0), (1.5, 0), (0, 1.5)])
    buffers = [device.buffer(at_pixels(corners + divmod(n, 100), 100)) for n in range(10_000)]
    device.wait()
    launches.clear()
    for buffer in buffers:
        target.draw(pipeline, point=buffer)
    assert np.unique(target.read()).tolist() == [1]
    assert 0 < len(launches) < 200
