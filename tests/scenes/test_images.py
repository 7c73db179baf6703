"""Several images of each frame, by name."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import isoshade as iso
from isoshade import plugins
from isoshade.frames import stream
from support.sample_scenes import Watched, clock

NAMES = ("id", "depth", "color")
TIMES = [n / 32 for n in range(30)]


@iso.scene(size=(3, 2), format={"color": "rgba32f", "id": "r32i"}, depth=True)
def labelled(device):
    return lambda frame: frame.target.clear((frame.time, 0, 0, 1), id=frame.index, depth=frame.time)


def check(frames):
    assert len(frames) == len(TIMES)
    for index, (time, images) in enumerate(zip(TIMES, frames, strict=True)):
        assert tuple(images) == NAMES
        np.testing.assert_array_equal(images["id"], np.full((2, 3, 1), index, np.int32), strict=True)
        np.testing.assert_array_equal(images["depth"], np.full((2, 3), time, np.float32), strict=True)
        assert (images["color"] == (time, 0, 0, 1)).all()
        assert all(array.flags.writeable for array in images.values())


def test_each_frame_is_a_dict_of_its_own_images(device):
    check(list(labelled.frames(TIMES, images=NAMES, backend=device)))


def test_workers_return_the_images():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        check(list(labelled.frames(TIMES, images=iter(NAMES), executor=pool)))


def test_a_single_format_is_called_color(device):
    images = clock.render(0.5, images=["color"], backend=device)
    assert images.keys() == {"color"}
    assert (images["color"] == (0.5, 0, 0, 1)).all()


def test_a_colour_image_called_depth_keeps_its_name(device):
    @iso.scene(size=(1, 1), format={"color": "rgba8", "depth": "r32f"}, depth=True)
    def far(device):
        return lambda frame: frame.target.clear(depth=7)

    assert far.render(images=["depth"], backend=device)["depth"].tolist() == [[[7]]]


def test_frames_share_a_batch_by_the_bytes_of_all_their_images(monkeypatch):
    monkeypatch.setattr(stream, "BATCH_BYTES", 3 * (3 * 2) * (16 + 4 + 4))
    watched = Watched("numpy")
    with plugins.added(watched):
        list(labelled.frames(TIMES, images=NAMES, backend="watched"))
    reads = [batch.count("ReadImage") for batch in watched.drivers[0].batches if "ReadImage" in batch]
    assert reads == [3 * 3] * 10


@pytest.mark.parametrize(
    ("scene", "images", "message"),
    [
        (labelled, "id", r"a list of one or more names, such as \['color', 'id', 'depth'\], not 'id'"),
        (labelled, [], "a list of one or more names"),
        (labelled, 3, "a list of one or more names"),
        (labelled, ["colour"], "colour.*color"),
        (labelled, [["id"]], "image"),
        (clock, ["depth"], "`depth=True`"),
    ],
)
def test_wrong_names_are_refused_at_the_call(scene, images, message):
    with pytest.raises(iso.Error, match=message):
        scene.frames([0], images=images)
