import itertools
import multiprocessing
import os
import signal
import threading
import traceback
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade import plugins
from isoshade.scenes.loading import find_scene
from isoshade_gallery.spin import spin
from support.command_line import python
from support.sample_scenes import FLAT, Watched, clock

TIMES = [0.1 * n for n in range(24)]


def processes(count):
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


@pytest.fixture(scope="module")
def pool():
    with processes(2) as executor:
        yield executor


def test_a_process_pool_draws_the_same_frames_in_order(pool, device):
    spread = list(spin.frames(TIMES, size=(40, 30), backend=device.backend, executor=pool))
    assert np.array_equal(spread, list(spin.frames(TIMES, size=(40, 30), backend=device)))


def test_a_recording_may_use_an_executor(pool, workdir):
    clock.record("a.apng", frames=9, executor=pool)
    assert Image.open("a.apng").n_frames == 9


def test_each_worker_keeps_one_device_and_frames_know_their_place(backend):
    watched = Watched(backend)
    with plugins.added(watched), ThreadPoolExecutor(3) as threads:
        for _ in range(2):
            frames = clock.frames(range(0, 60, 2), backend="watched", executor=threads)
            assert [pixels[0, 0, :3].tolist() for pixels in frames] == [
                [2 * n, min(2 * n, 2), n] for n in range(30)
            ]
    assert 1 <= len(watched.drivers) <= 3
    iso.open(backend).close()  # which sweeps up the devices of threads that have ended
    assert all(driver.closed for driver in watched.drivers)


class Counting(ThreadPoolExecutor):
    submitted = 0

    def submit(self, function, *arguments):
        self.submitted += 1
        return super().submit(function, *arguments)


def test_work_in_flight_is_bounded():
    with Counting(1) as executor:
        frames = clock.frames(itertools.count(), size=(128, 128), executor=executor, ahead=5)
        assert executor.submitted == 0
        for taken in range(1, 20):
            next(frames)
            assert executor.submitted == taken + 4


# Structs, helpers from a sibling, and names that only annotations use.
TRAVELLER = """\
from __future__ import annotations

import isoshade as iso
from isoshade import vec2, vec3, vec4
from palette import Tint, tint


@iso.struct
class Input:
    uv: vec2


@iso.fragment
def shade(v: Input, blue: iso.Uniform[float]) -> vec4:
    chosen: Tint = tint(blue)
    color: vec3 = chosen.color
    return vec4(color, v.uv.x * 0 + 1)


""" + FLAT[FLAT.index("@iso.scene") :]

PALETTE = """\
import isoshade as iso


@iso.struct
class Tint:
    color: iso.vec3


def tint(blue):
    return Tint(iso.vec3(0.2, 0.4, blue))
"""


def test_a_file_and_its_siblings_reach_workers_that_cannot_read_them(pool, workdir):
    list(clock.frames(TIMES, executor=pool))  # the workers start before the folder is on the path
    files = {workdir / "traveller.py": TRAVELLER, workdir / "palette.py": PALETTE}
    for path, source in files.items():
        path.write_text(source)
    frames = find_scene("traveller.py").frames([0.2, 0.6], executor=Erasing(pool, files))
    assert [pixels[0, 0].tolist() for pixels in frames] == [[51, 102, 51, 255], [51, 102, 153, 255]]


class Erasing:
    def __init__(self, executor, files):
        self.executor, self.files = executor, files

    def submit(self, *call):
        for path in self.files:
            path.unlink(missing_ok=True)
        return self.executor.submit(*call)


SCRIPT = """
if __name__ == "__main__":
    import multiprocessing, sys
    from concurrent.futures import ProcessPoolExecutor

    here = flat.render(0.6, backend=sys.argv[1])
    with ProcessPoolExecutor(2, multiprocessing.get_context(sys.argv[2])) as pool:
        frames = flat.frames([0.2, 0.6], backend=sys.argv[1], executor=pool)
        print([bool((there == here).all()) for there in frames])
"""


@pytest.mark.parametrize("start", [pytest.param("fork", marks=pytest.mark.needs("linux")), "spawn"])
def test_a_scripts_own_scene_runs_in_workers_after_it_has_run_at_home(workdir, backend, start):
    (workdir / "main.py").write_text(TRAVELLER + SCRIPT)
    (workdir / "palette.py").write_text(PALETTE)
    done = python("main.py", backend, start)
    with iso.open(backend) as device:
        on_hardware = device.info.adapter.hardware
    if start == "fork" and on_hardware:
        assert "BackendUnavailable: this process was forked" in done.stderr
    else:
        assert done.stdout == "[False, True]\n", done.stderr


def test_a_workers_error_arrives_whole(pool, workdir):
    (workdir / "bad.py").write_text(FLAT.replace("0.4, blue", "0.4, bleu"))
    with pytest.raises(iso.ShaderError, match=r"(?s)bleu.*bad\.py:7:"):
        next(find_scene("bad.py").frames(TIMES, executor=pool))


def test_what_cannot_travel_is_refused(pool, backend):
    lock = threading.Lock()
    with pytest.raises(iso.Error, match=r"cannot be sent to a worker: .*lock"):
        next(iso.Scene(lambda device: lock.locked).frames(TIMES, executor=pool))
    with iso.open(backend) as device, pytest.raises(iso.Error, match="give `backend=` a name"):
        clock.frames(TIMES, backend=device, executor=pool)


def test_a_pool_that_loses_a_worker_says_so():
    with processes(1) as doomed, pytest.raises(iso.Error, match="a worker died"):
        next(iso.Scene(lambda device: os._exit(1)).frames(TIMES, executor=doomed))


@pytest.mark.needs("extras", "posix")
def test_a_dask_cluster_delivers_every_frame_though_a_worker_is_killed_in_mid_frame(tmp_path):
    from distributed import Client, LocalCluster

    marker = tmp_path / "killed"

    @iso.scene(size=(64, 48), format=spin.format)
    def fatal(device):
        draw_spin = spin(device)

        def draw(frame):
            if frame.index == 9 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            draw_spin(frame)

        return draw

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster) as client:
        frames = list(fatal.frames(TIMES, executor=client.get_executor()))
        [images] = fatal.frames([0], images=["color"], executor=client.get_executor())
    assert marker.exists()
    assert np.array_equal(frames, list(spin.frames(TIMES, size=fatal.size)))
    assert all(pixels.flags.writeable for pixels in [*frames, images["color"]])


def failing_at(index, error):
    def draw(frame):
        frame.target.clear((frame.index / 255, 0, 0, 1))
        if frame.index == index:
            raise error()

    return iso.Scene(lambda device: draw, size=(2, 2))


def until_failure(frames, error, message):
    indices = []
    with pytest.raises(error, match=message) as caught:
        for pixels in frames:
            indices.append(pixels[0, 0, 0])
    return indices, caught.value


@pytest.mark.parametrize("index", [0, 3, 70])
@pytest.mark.parametrize("threads", [False, True])
def test_the_frames_before_a_failure_arrive(pool, threads, index):
    scene = failing_at(index, lambda: KeyError("gone"))
    with ThreadPoolExecutor(2) as own:
        frames = scene.frames(range(200), backend="numpy", executor=own if threads else pool)
        indices, error = until_failure(frames, KeyError, "gone")
    assert indices == list(range(index))
    assert "raise error()" in "".join(traceback.format_exception(error))


def test_the_frames_before_an_error_that_cannot_travel_arrive(pool):
    class Local(Exception):
        def __init__(self, what, when):
            super().__init__(f"{what} at {when}")

    frames = failing_at(3, lambda: Local("lost", 3)).frames(range(9), backend="numpy", executor=pool)
    assert until_failure(frames, iso.Error, "Local: lost at 3")[0] == [0, 1, 2]


@pytest.mark.parametrize("count", [3, 64, 70])
def test_the_frames_before_a_bad_time_arrive(pool, count):
    frames = failing_at(-1, None).frames([*range(count), float("nan"), 1], backend="numpy", executor=pool)
    assert until_failure(frames, iso.Error, "a time")[0] == list(range(count))
