from itertools import count

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec4
from isoshade.backend import RenderPass
from support.host_shaders import COVER, Colored, colored, interpolated, moved, placed, solid, tinted, white
from support.interrupts import interrupted_at

RED, GREEN = [255, 0, 0, 255], [0, 255, 0, 255]


def draws_submitted(device, monkeypatch):
    """The list that gathers each `Draw` command which the driver is given."""
    seen, submit = [], device._queue.driver.submit

    def noting(commands, wait):
        seen.extend(draw for each in commands if isinstance(each, RenderPass) for draw in each.draws)
        return submit(commands, wait)

    monkeypatch.setattr(device._queue.driver, "submit", noting)
    return seen


def test_a_target_starts_as_zeros_with_depth_one(device):
    target = device.target(3, 5, depth=True)
    assert target.read().shape == (5, 3, 4)
    assert not target.read().any()
    assert (target.depth.read() == np.ones((5, 3), "f4")).all()


def test_each_draw_sees_its_array_as_it_was_at_the_call(device):
    pipeline, target = device.pipeline(colored, interpolated), device.target(2, 1)
    color = np.tile(np.float32([1, 0, 0, 1]), (3, 1))
    target.view(scissor=(0, 0, 1, 1)).draw(pipeline, position=COVER, color=color)
    color[:] = 0, 1, 0, 1
    target.view(scissor=(1, 0, 1, 1)).draw(pipeline, position=COVER, color=color)
    color[:] = 0
    assert target.read().tolist() == [[RED, GREEN]]


@pytest.mark.parametrize("rows", [3, 30_000])
def test_a_write_between_two_draws_reaches_only_the_second(device, rows):
    pipeline, target = device.pipeline(colored, interpolated), device.target(2, 1)
    values = np.tile(np.float32([1, 0, 0, 1]), (rows, 1))
    position, color = device.buffer(COVER), device.buffer(values)
    target.view(scissor=(0, 0, 1, 1)).draw(pipeline, 3, position=position, color=color)
    values[:] = 0, 1, 0, 1
    color.write(values)
    values[:] = 0
    target.view(scissor=(1, 0, 1, 1)).draw(pipeline, 3, position=position, color=color)
    assert target.read().tolist() == [[RED, GREEN]]


@pytest.mark.parametrize("rows", [3, 3000, 30_000])
def test_many_draws_with_fresh_arrays_each_keep_their_own(device, rows):
    pipeline, target = device.pipeline(colored, interpolated), device.target(100, 1)
    for _ in range(2):
        target.clear()
        for x in range(100):
            color = np.full((rows, 4), x / 255, "f4")
            target.view(scissor=(x, 0, 1, 1)).draw(pipeline, 3, position=COVER, color=color)
        assert target.read()[0, :, 0].tolist() == list(range(100))


def test_merged_draws_give_the_pixels_of_plain_ones(device, monkeypatch):
    seen = draws_submitted(device, monkeypatch)
    rows = np.random.default_rng(0).uniform(-0.2, 0.9, (300, 7)).astype("f4")
    pipeline, pictures = device.pipeline(moved, tinted, blend="alpha"), []
    for one_by_one in (False, True):
        target = device.target(64, 48)
        for row in rows:
            target.draw(pipeline, 3, place=row[:3], tint=row[3:])
            if one_by_one:
                device.flush()
        pictures.append(target.read())
    assert seen[0].instances == (300 if device.info.merge_draws else 1)
    assert len(np.unique(pictures[0].reshape(-1, 4), axis=0)) > 100
    np.testing.assert_array_equal(*pictures)


@pytest.mark.parametrize("draws_before", [0, 1])
def test_ctrl_c_in_a_draw_spoils_neither_the_draws_before_it_nor_a_long_run_after(device, draws_before):
    pipeline = device.pipeline(placed, solid, blend="add")
    target, corners = device.target(2, 1, format="rgba16f"), device.buffer(np.array(COVER, "f4"))
    left = target.view(scissor=(0, 0, 1, 1))
    for moment in count():
        target.draw(pipeline, 3, position=corners, color=(0, 0, 0, 0))  # so that it has a plan
        target.clear()
        for _ in range(draws_before):
            left.draw(pipeline, 3, position=corners, color=(1, 0, 0, 1))
        with interrupted_at(moment) as reached:
            target.draw(pipeline, 3, position=corners, color=(0, 0, 1, 1))
        for _ in range(40):
            target.draw(pipeline, 3, position=corners, color=(0, 1, 0, 1))
        pixels = target.read()[0]
        assert pixels[:, :2].tolist() == [[draws_before, 40], [0, 40]], reached
        assert pixels[:, 2].tolist() in ([1, 1], *[[0, 0]] * len(reached)), reached
        if not reached:
            break
    assert moment > 3


def test_endless_draws_reach_the_driver_without_a_read(device, monkeypatch):
    seen = draws_submitted(device, monkeypatch)
    pipeline, target = device.pipeline(moved, interpolated), device.target(2, 2)
    for _ in range(40_000):
        target.draw(pipeline, 3, place=(9, 9, 0))
    assert seen


@pytest.mark.parametrize(
    "geometry",
    [0, iso.Geometry(3, instances=0), iso.Geometry(indices=np.zeros((0, 3), int)), iso.Geometry(indirect=[])],
)
def test_nothing_to_draw_changes_nothing(device, geometry):
    target = device.target(2, 2)
    target.draw(device.pipeline(placed, white), geometry, position=COVER)
    target.draw(device.pipeline(placed, white), position=device.buffer(np.zeros((0, 2))))
    assert not target.read().any()


@pytest.mark.parametrize(
    ("geometry", "inputs", "message"),
    [
        (
            3,
            {"colour": (1, 1, 1, 1)},
            "`colour` is not an input of `placed` and `solid`; did you mean 'color'",
        ),
        (3, {}, r"a value is missing for `color` \(vec4\)"),
        (3, {"color": (1, 1, 1)}, r"`color` must be vec4, of shape \(4,\)"),
        (3, {"color": "red"}, "must hold real numbers"),
        (3, {"color": b"\0\0\0\0"}, "must hold real numbers"),
        (4, {"color": vec4(1)}, "the draw needs 4 vertices, but `position` has 3"),
        (-1, {"color": vec4(1)}, "`vertices` must be at least 0"),
        (3.0, {"color": vec4(1)}, "must be a vertex count"),
        (iso.Geometry(indices=[0, 1, 3]), {"color": vec4(1)}, "`indices` holds 3"),
        (iso.Geometry(indices=[0, 1, -1]), {"color": vec4(1)}, "`indices` holds -1"),
        (iso.Geometry(indices=[0, 1, 1.5]), {"color": vec4(1)}, "not a whole number"),
    ],
)
def test_a_refused_draw_names_the_cause_and_keeps_queued_work(device, geometry, inputs, message):
    pipeline, target, position = device.pipeline(placed, solid), device.target(1, 1), device.buffer(COVER)
    target.draw(pipeline, 3, position=position, color=(1, 0, 0, 1))
    with pytest.raises(iso.Error, match=message):
        target.draw(pipeline, geometry, position=position, **inputs)
    assert target.read().tolist() == [[RED]]


def test_an_index_buffer_is_checked_again_after_a_write(device):
    pipeline, target, position = device.pipeline(placed, white), device.target(1, 1), device.buffer(COVER)
    indices = device.buffer(np.uint16([[0, 1, 2]]))
    geometry = iso.Geometry(indices=indices)
    target.draw(pipeline, geometry, position=position)
    indices.write([[0, 1, 7]])
    with pytest.raises(iso.Error, match="`indices` holds 7"):
        target.draw(pipeline, geometry, position=position)
    assert target.read().all()


@pytest.mark.parametrize("wrap", [lambda device, array: array, iso.Device.buffer])
def test_bytes_read_as_zero_to_one_and_other_integers_as_they_are(device, wrap):
    pipeline, target = device.pipeline(colored, interpolated), device.target(1, 1, format="rgba32f")
    for dtype, expected in (("u1", [1, 0.2, 0, 1]), ("i8", [255, 51, 0, 255])):
        color = np.array([[255, 51, 0, 255]] * 3, dtype)
        target.draw(pipeline, position=COVER, color=wrap(device, color))
        np.testing.assert_allclose(target.read()[0, 0], expected, rtol=1e-6)


def test_a_default_serves_until_a_value_is_given(device):
    @iso.fragment
    def shade(level: iso.Uniform[float] = 1.0) -> vec4:
        return vec4(level)

    pipeline, target = device.pipeline(iso.fullscreen, shade), device.target(1, 1)
    for inputs, expected in (({}, 255), ({"level": 0.2}, 51), ({}, 255)):
        target.draw(pipeline, 3, **inputs)
        assert target.read()[0, 0, 0] == expected
    with pytest.raises(iso.Error, match="did you mean 'level'"):
        target.draw(pipeline, 3, levl=0.5)


def test_opengl_clip_space_turns_position_frag_coord_and_derivatives(device):
    @iso.fragment
    def shade(at: iso.FragCoord) -> vec4:
        return vec4(at.y, iso.dfdy(at.y), at.z, 1)

    target = device.target(2, 4, format="rgba32f")
    upper_half = [vec2(-9, 0), vec2(9, 0), vec2(0, 9)]
    target.draw(device.pipeline(placed, shade, clip_space="gl", cull="back"), position=upper_half)
    assert target.read()[:, 0].tolist() == [[3.5, 1, 0.5, 1], [2.5, 1, 0.5, 1], [0] * 4, [0] * 4]


@pytest.mark.parametrize("clip_space", ["vulkan", "gl"])
@pytest.mark.parametrize("samples", [1, 4])
def test_a_scissor_cuts_on_pixel_edges(device, samples, clip_space):
    @iso.fragment
    def shade(at: iso.FragCoord, level: iso.Uniform[float]) -> vec4:
        return vec4(level if at.y > 0 else 0.0)

    target = device.target(7, 8, format="r8", samples=samples, depth=True)
    pipeline = device.pipeline(iso.fullscreen, shade, clip_space=clip_space, depth_test="less_equal")
    for _ in range(40):
        target.view(scissor=(2, 1, 3, 4)).draw(pipeline, 3, level=1)
    expected = np.zeros((8, 7), bool)
    expected[1:5, 2:5] = True
    np.testing.assert_array_equal(target.read()[..., 0], expected * 255)
    np.testing.assert_array_equal(target.depth.read() < 1, expected)


def test_a_repeated_draw_converts_and_checks_each_new_array(device):
    @iso.struct
    class Corner:
        position: vec2
        number: int

    @iso.vertex
    def place(corner: Corner, table: iso.Storage[vec4]) -> Colored:
        return Colored(vec4(corner.position, 0, 1), table[corner.number])

    pipeline, target = device.pipeline(place, interpolated), device.target(1, 1)
    corners = np.zeros(3, [("number", "i8"), ("position", "f8", 2)])
    corners["position"] = COVER
    for number in range(3):
        corners["number"] = number
        target.draw(pipeline, corner=corners, table=np.eye(4, dtype="f4").T * (number + 1) / 5)
        assert target.read()[0, 0].tolist() == (np.eye(4)[number] * 51 * (number + 1)).tolist()
    corners["number"] = 2**40
    with pytest.raises(iso.Error, match="does not fit int32"):
        target.draw(pipeline, corner=corners, table=np.eye(4, dtype="f4"))


@pytest.mark.parametrize("format", ["rgba8", "rgba8_srgb"])
def test_every_8_bit_code_can_be_cleared_to_and_ties_round_up(device, format):
    target, levels = device.target(1, 1, format=format), (np.arange(256) + 0.499) / 255
    linear = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    reads = []
    for level in linear if format == "rgba8_srgb" else levels:
        target.clear((level, -1, np.nan, 0.5))
        reads.append(target.read_async())
    assert [read.result()[0, 0].tolist() for read in reads] == [[code, 0, 0, 128] for code in range(256)]


@pytest.mark.parametrize("dtype", ["u4", "i8", "u1"])
def test_new_indices_of_the_same_shape_are_drawn_and_checked(device, dtype):
    pipeline, target = device.pipeline(colored, interpolated), device.target(1, 1)
    inputs = {"position": np.float32(COVER * 2), "color": np.float32([[1, 0, 0, 1]] * 3 + [[0, 1, 0, 1]] * 3)}
    for first, expected in ((0, RED), (3, GREEN), (0, RED)):
        target.draw(pipeline, iso.Geometry(indices=np.arange(first, first + 3, dtype=dtype)), **inputs)
        assert target.read().tolist() == [[expected]]
    with pytest.raises(iso.Error, match="`indices` holds 6, but the attributes have 6 vertices"):
        target.draw(pipeline, iso.Geometry(indices=np.array([4, 5, 6], dtype)), **inputs)


def test_a_frame_that_comes_again_is_made_of_the_same_draws(device, monkeypatch):
    seen, target = draws_submitted(device, monkeypatch), device.target(4, 4)
    merged, filled = device.pipeline(moved, interpolated), device.pipeline(colored, interpolated)
    for number in range(3):
        for step in range(50):
            target.draw(merged, 3, place=(step, number, 1))
        target.draw(filled, position=np.float32(COVER), color=np.full((3, 4), number, "f4"))
        del seen[: len(seen) * (number == 1)]
        target.read()
    half = len(seen) // 2
    assert seen[:half] == seen[half:] != []
