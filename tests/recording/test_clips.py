import errno
import itertools
import os
import signal
import subprocess
import sys
import tempfile
from fractions import Fraction
from math import tau
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageSequence

import isoshade as iso
from isoshade.recording import clip, encoders
from isoshade_gallery.spin import spin
from support.command_line import isoshade
from support.sample_scenes import FLAT, clock

NAMES = ["a.gif", "a.apng", "%03d.png", pytest.param("a.mp4", marks=pytest.mark.needs("extras"))]


def read(path, mode="RGBA"):
    """Each frame's pixels, and its milliseconds."""
    with Image.open(path) as image:
        assert image.info["loop"] == 0
        frames = [
            (np.asarray(frame.convert(mode)), frame.info["duration"])
            for frame in ImageSequence.Iterator(image)
        ]
    return np.array([pixels for pixels, _ in frames]), [duration for _, duration in frames]


def turn(device, frames, size):
    return np.array(list(spin.frames((tau * n / frames for n in range(frames)), size=size, backend=device)))


def test_by_default_spin_is_one_seamless_turn_of_four_seconds(workdir, device):
    result = isoshade("record", "spin", "--size", "65x47", "--backend", device.backend, "-o", "spin.gif")
    assert (result.exit_code, result.output) == (0, "")
    pixels, durations = read("spin.gif", "RGB")
    errors = np.abs(pixels.astype(int) - turn(device, 120, (65, 47))[..., :3])
    assert errors.mean(axis=(1, 2, 3)).max() < 1
    assert (pixels[:, 0, 0] == (89, 89, 108)).all(), "the background flickers"
    assert np.abs(np.cumsum(durations) - np.arange(1, 121) * 1000 / 30).max() <= 5
    assert sum(durations) == 4000


@pytest.mark.parametrize(("name", "fps"), [("a.png", 30), ("a.APNG", 59.94), ("a.apng", 0.3)])
def test_an_animated_png_is_lossless_and_exactly_timed(workdir, device, name, fps):
    pixels, durations = read(spin.record(name, frames=7, fps=fps, size=(33, 21), backend=device))
    assert np.array_equal(pixels, turn(device, 7, (33, 21)))
    assert durations == pytest.approx([1000 / fps] * 7, rel=1e-9)


def test_without_a_period_frames_are_a_frame_time_apart(workdir, device):
    clock.record("new/folder/100%-%03d.png", frames=6, fps=5, backend=device)
    files = sorted((workdir / "new/folder").iterdir())
    assert [file.name for file in files] == [f"100%-00{n}.png" for n in range(6)]
    assert [Image.open(file).getpixel((0, 0))[0] for file in files] == [0, 51, 102, 153, 204, 255]


@pytest.mark.parametrize("name", ["a.gif", "a.apng"])
@pytest.mark.parametrize("colors", [[(1, 0, 0)], [(1, 0, 0), (1, 0, 0), (0, 0, 1)]])
def test_plain_and_repeated_frames_are_kept(workdir, device, name, colors):
    plain = iso.Scene(lambda device: lambda frame: frame.target.clear((*colors[frame.index], 1)), size=(1, 1))
    pixels, _ = read(plain.record(name, frames=len(colors), backend=device), "RGB")
    assert np.array_equal(pixels[:, 0, 0], 255 * np.array(colors))


@pytest.mark.needs("extras")
@pytest.mark.parametrize(("size", "fps"), [((160, 120), Fraction(30)), ((161, 121), Fraction(30000, 1001))])
def test_mp4_keeps_size_times_and_colours(workdir, device, size, fps):
    import av

    with av.open(os.fspath(spin.record("a.mp4", frames=12, fps=fps, size=size, backend=device))) as container:
        frames = list(container.decode(video=0))
        assert container.streams.video[0].average_rate == fps
    assert [frame.pts * frame.time_base for frame in frames] == [n / fps for n in range(12)]
    pixels = np.array([frame.to_ndarray(format="rgb24") for frame in frames], int)
    expected = turn(device, 12, size)[..., :3]
    assert pixels.shape == expected.shape
    assert np.abs(pixels - expected).mean() < 3
    # Saturated colours show a mismatch of colour matrices, by 20 levels or so.
    green = expected[..., 1] > 220
    assert np.abs((pixels - expected)[green & (expected.min(axis=3) > 50)].mean(axis=0)).max() < 8


@pytest.mark.needs("extras")
def test_mp4_stores_the_luma_that_its_tag_promises(workdir, device):
    import av

    green = iso.Scene(lambda device: lambda frame: frame.target.clear((0, 1, 0, 1)), size=(16, 16))
    with av.open(os.fspath(green.record("a.mp4", frames=1, backend=device))) as container:
        [frame] = container.decode(video=0)
    assert frame.colorspace == 1  # BT.709, in which green weighs 0.7152
    assert bytes(frame.planes[0])[0] == pytest.approx(16 + 219 * 0.7152, abs=1)


def test_mp4_names_its_extra_when_that_is_missing(workdir, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(iso.Error, match=r"extra isoshade\[mp4\].*pip install av"):
        spin.record("a.mp4")
    assert list(workdir.iterdir()) == []


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("failure", [KeyboardInterrupt, FileNotFoundError])
def test_a_failed_recording_leaves_only_the_old_file(workdir, backends, name, failure):
    def draw(frame):
        if frame.index == 60:
            raise failure

    old = workdir / name.replace("%03d", "000")
    old.write_text("precious")
    with pytest.raises(failure):
        iso.Scene(lambda device: draw, size=(16, 16)).record(name, backend=backends[0])
    assert list(workdir.iterdir()) == [old]
    assert old.read_text() == "precious"


def test_a_full_disk_is_an_error_that_keeps_the_old_file(workdir, device, monkeypatch):
    def write(self, index, encoded):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(encoders.Gif, "write", write)
    (workdir / "a.gif").write_text("precious")
    with pytest.raises(iso.Error, match=r"cannot write .*a\.gif: No space left"):
        clock.record("a.gif", backend=device)
    assert [path.read_text() for path in workdir.iterdir()] == ["precious"]


def test_a_forbidden_folder_is_tried_once(workdir, monkeypatch):
    """On Windows `os.access` calls every folder writable, and `tempfile` then tries again for days."""
    tries = []

    def refuse(path, *_):
        tries.append(path)
        assert len(tries) == 1
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(os, "mkdir", refuse)
    monkeypatch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    with pytest.raises(iso.Error, match=r"cannot write .*a\.gif: Access is denied"):
        clock.record("a.gif", backend="numpy")


def test_drafts_are_in_a_private_folder_unless_the_output_would_then_stay_private(workdir, monkeypatch):
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode: modes.append(mode) or mkdir(path, mode))
    clock.record("a.gif", frames=1, backend="numpy")
    assert set(modes) == {0o777 if os.name == "nt" else 0o700}


@pytest.mark.parametrize("name", NAMES)
def test_frames_are_written_while_later_ones_are_drawn(workdir, monkeypatch, name):
    kind = clip._encoder_for(workdir / name)
    drawn, leads, write = [], [], kind.write

    def pictures():
        for index in range(200):
            drawn.append(index)
            yield np.full((16, 16, 4), index, np.uint8)

    def noting_write(self, index, encoded):
        leads.append(drawn[-1] - index)
        write(self, index, encoded)

    monkeypatch.setattr(kind, "write", noting_write)
    clip.write_clip(encoders.ClipSpec(workdir / name, 200, 30, (16, 16)), pictures(), progress=False)
    assert len(leads) == 200
    assert 0 < max(leads) < 2 * clip.MOST_THREADS


@pytest.mark.needs("posix")
def test_a_terminal_shows_progress_and_termination_tidies_up(workdir):
    (workdir / "flat.py").write_text(FLAT)
    screen, terminal = os.openpty()
    command = [
        sys.executable,
        "-B",
        "-m",
        "isoshade",
        "record",
        "flat.py",
        "--frames",
        "999999",
        "-o",
        "a.gif",
    ]
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        outputs = itertools.accumulate(os.read(screen, 1000) for _ in itertools.count())
        next(shown for shown in outputs if b"5/999999" in shown)
        process.send_signal(signal.SIGTERM)
        with pytest.raises(OSError):  # how a terminal says that the program has gone
            list(outputs)
    os.close(screen)
    assert process.returncode == 1
    assert [path.name for path in workdir.iterdir()] == ["flat.py"]


def test_ctrl_c_while_numbered_files_take_their_names_leaves_one_whole_clip(workdir, monkeypatch):
    for index in range(3):
        (workdir / f"{index}.png").write_text("old")
    publish, calls = encoders.publish, itertools.count()

    def interrupted(draft, path):
        if next(calls) == 1:
            raise KeyboardInterrupt
        publish(draft, path)

    monkeypatch.setattr(encoders, "publish", interrupted)
    with pytest.raises(KeyboardInterrupt):
        clock.record("%d.png", frames=3, backend="numpy")
    assert [path.read_bytes()[:4] for path in workdir.iterdir()] == [b"\x89PNG"] * 3


def test_a_set_up_that_changes_folder_does_not_move_the_clip(workdir):
    (workdir / "assets").mkdir()
    moving = iso.Scene(lambda device: os.chdir("assets") or clock(device), size=(4, 4))
    assert moving.record("a.gif", frames=2, backend="numpy").path.samefile(workdir / "a.gif")
