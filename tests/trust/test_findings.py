"""What random use and review found, and kinds of fault that no other test covers on every back end."""

import numpy as np
import pytest

import isoshade as iso
from isoshade.backend import Dispatch
from support.host_shaders import COVER, doubled, placed, solid, white
from support.spoilt_backend import spoilt
from trust.shaders import stamp


def test_only_its_own_passes_change_a_multisampled_target(device):
    """Each pass resolves the whole of it again, which would undo any other change."""
    target = device.target(2, 2, samples=4)
    for image in (target["color"], target["color"].sampled(wrap="repeat")):
        for change in (
            lambda image: image.write(np.ones((2, 2, 4))),
            lambda image: image.target(),
            lambda image: device.kernel(stamp).run((2, 2), image=image, value=1, levels=2, unit=1.0),
        ):
            with pytest.raises(iso.Error, match="an image of a multisampled target"):
                change(image)
    assert not target.read().any()


def test_a_released_view_is_refused_though_a_like_one_is_in_use(device):
    target, pipeline, corners = device.target(2, 2), device.pipeline(placed, white), device.buffer(COVER)
    released, kept = (target.view(scissor=(0, 0, 1, 1)) for _ in range(2))
    released.release()
    kept.draw(pipeline, position=corners)
    with pytest.raises(iso.Error, match="this view has been released"):
        released.draw(pipeline, position=corners)


def test_indices_are_checked_whatever_the_scissor(device):
    nowhere = device.target(2, 2).view(scissor=(0, 0, 0, 0))
    with pytest.raises(iso.Error, match="`indices` holds 3"):
        nowhere.draw(device.pipeline(placed, white), iso.Geometry(indices=[0, 1, 3]), position=COVER)


@pytest.mark.parametrize("option", ["depth_write", "exact"])
def test_a_word_is_not_taken_for_true(device, option):
    with pytest.raises(iso.Error, match=f"`{option}` must be True or False, not 'no'"):
        device.pipeline(placed, white, **{option: "no"})


@iso.compute(workgroup=100)
def extremes(id: iso.GlobalId, least: iso.Storage[int]) -> None:
    if id.x < 0 or id.x > 2**31 - 4:
        iso.atomic_add(least, 0, 1)


def test_no_invocation_runs_with_an_id_that_has_wrapped(backend):
    def only_the_last(commands):
        dispatches = [each for each in commands if isinstance(each, Dispatch)]
        return [each for each in commands if each not in dispatches[:-1]]

    with spoilt(backend, batch=only_the_last), iso.open("spoilt") as device:
        counted = device.buffer([0])
        device.kernel(extremes).run(2**31 - 1, least=counted)
        assert counted.read().tolist() == [2]


@pytest.mark.parametrize("size", [0, (0, 4), (4, 0), (2**31 - 1, 2**31 - 1, 0)])
def test_no_invocations_change_nothing(device, size):
    result = device.buffer([1.0, 2.0])
    device.kernel(doubled).run(size, source=[5.0, 5.0], result=result)
    assert result.read().tolist() == [1, 2]


def test_an_unread_input_is_fine_and_an_undeclared_one_suggests_the_nearest(device):
    @iso.fragment
    def still(time: iso.Uniform[float]) -> iso.vec4:
        return iso.vec4(1)

    target, pipeline = device.target(1, 1), device.pipeline(iso.fullscreen, still)
    target.draw(pipeline, 3, time=1.0)
    with pytest.raises(iso.Error, match="did you mean 'time'"):
        target.draw(pipeline, 3, tiem=1.0)
    assert target.read().all()


def test_an_srgb_target_is_resolved_in_linear_light(device):
    target = device.target(1, 1, format="rgba8_srgb", samples=4)
    left_half = [[0, -9], [-9, 0], [0, 9]]
    target.draw(device.pipeline(placed, solid), position=left_half, color=(1, 1, 1, 1))
    assert np.abs(target.read()[0, 0] - np.array([187.5, 187.5, 187.5, 127.5])).max() <= 1


@iso.struct
class Numbered:
    position: iso.Position
    number: int


def test_an_int_varying_on_a_strip_is_the_first_vertex(device):
    @iso.vertex
    def numbered(index: iso.VertexIndex, position: iso.vec2) -> Numbered:
        return Numbered(iso.vec4(position, 0, 1), 10 + index)

    @iso.fragment
    def shown(number: int) -> int:
        return number

    target = device.target(4, 1, format="r32i")
    strip = [(x, y) for x in (-1, 0, 1) for y in (-1, 1)]
    target.draw(device.pipeline(numbered, shown, topology="triangle_strip"), position=strip)
    assert target.read().ravel().tolist() == [10, 11, 12, 13]


@pytest.mark.parametrize("samples", [1, 4])
def test_no_fragment_outside_the_scissor_stores(device, samples):
    @iso.fragment
    def note(coord: iso.FragCoord, seen: iso.Storage[int]) -> iso.vec4:
        seen[8 * int(coord.y) + int(coord.x)] = 1
        return iso.vec4(1)

    seen, expected = device.buffer(np.zeros((8, 8), "i4")), np.zeros((8, 8))
    view = device.target(8, 8, samples=samples).view(scissor=(2, 3, 3, 2))
    view.draw(device.pipeline(iso.fullscreen, note), 3, seen=seen)
    expected[3:5, 2:5] = 1
    np.testing.assert_array_equal(seen.read(), expected)
