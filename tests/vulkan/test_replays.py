"""A batch that is replayed gives the bytes of one that is recorded anew."""

import re
from itertools import count

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec4
from isoshade_vulkan.device.api import OutOfMemory
from isoshade_vulkan.objects import descriptors, pipelines
from isoshade_vulkan.objects.targets import Target
from isoshade_vulkan.work import replays
from isoshade_vulkan.work.recording import Recording
from support.drivers import innermost
from support.host_shaders import COVER, colored, interpolated, looked_up, moved, placed, solid, tinted
from support.interrupts import interrupted_at

FRAMES = 14


@iso.compute
def grown(id: iso.GlobalId, values: iso.Storage[float], step: iso.Uniform[float]) -> None:
    values[id.x] = values[id.x] * 0.5 + step


@iso.fragment
def blended(
    uv: vec2, first: iso.Uniform[iso.mat4], second: iso.Uniform[iso.mat4], k: iso.Uniform[float]
) -> vec4:
    return (first + second * k) @ vec4(uv, 0, 1)


def triangle(number):
    return {"place": (number / 40 - 0.5, -0.3, 0.4), "tint": (1, number / 50, 0.5, 0.6)}


def uniforms(device):
    one, other = (device.pipeline(moved, tinted, blend=blend) for blend in ("alpha", "add"))
    large, target = device.pipeline(iso.fullscreen, blended, blend="add"), device.target(33, 20)

    def frame(number):
        target.clear((0.1, 0, 0, 1))
        for pipeline, draws in ((one, 3), (other, 1), (one, 40)):
            for step in range(draws):
                target.draw(pipeline, 3, **triangle(number + step))
        target.draw(large, 3, first=np.eye(4) / 9, second=np.eye(4)[::-1], k=number / 99)
        return [target.read()]

    return frame


def written_data(device):
    paint, show = device.pipeline(colored, interpolated), device.pipeline(iso.fullscreen, looked_up)
    position, texture = device.buffer(np.float32(COVER)), device.texture(np.zeros((3, 5, 4), "u1"))
    painted, shown = device.target(9, 7), device.target(5, 3)

    def frame(number):
        random = np.random.default_rng(number)
        position.write(np.float32(COVER) + number / 20)
        texture.write(random.integers(0, 255, (3, 5, 4), "u1"))
        painted.draw(paint, position=position, color=random.random((3, 4), "f4"))
        shown.draw(show, 3, image=texture)
        return [painted.read_async(), shown.read()]

    return frame


def kernels(device):
    kernel, values = device.kernel(grown), device.buffer(np.arange(20_000, dtype="f4"))

    def frame(number):
        for step in range(3):
            kernel.run(20_000, values=values, step=number + step)
        return [values.read_async()]

    return frame


def streams(device, size=(161, 129), **options):
    pipeline = device.pipeline(moved, tinted, blend="alpha", depth_test="less")
    target = device.target(*size, depth=True, **options)

    def frame(number):
        reads = []
        for step in range(4):
            target.clear((0, 0.2, 0, 1), depth=None if step == 3 else 1)  # the last builds on the one before
            target.draw(pipeline, 3, **triangle(4 * number + step))
            reads += target.read_async(), target.depth.read_async()
        return reads

    return frame


def feedback(device):
    """The images' layouts differ from one frame to the next, as some frames are read again."""
    show, paint = device.pipeline(iso.fullscreen, looked_up), device.pipeline(moved, tinted, blend="alpha")
    first, second = device.target(16, 16), device.target(16, 16)

    def frame(number):
        first.draw(paint, 3, **triangle(number))
        second.draw(show, 3, image=first)
        device.flush()
        return [first.read()] if number % 5 == 4 else [second.read()]

    return frame


PROGRAMS = {
    "uniforms": uniforms,
    "written data": written_data,
    "kernels": kernels,
    "a stream": streams,
    "a multisampled stream": lambda device: streams(device, samples=4),
    "a large stream": lambda device: streams(device, (520, 510)),
    "feedback": feedback,
}


def results(program):
    found = []
    with iso.open("vulkan") as device:
        frame = program(device)
        for number in range(FRAMES):
            reads = frame(number)
            device.flush()
            found += [np.array(read.result() if isinstance(read, iso.Readback) else read) for read in reads]
            del reads
    return found


def counting(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: (calls.append(given), function(*given))[1])
    return calls


@pytest.fixture
def sent(monkeypatch):
    """Gathers the replays, which begin as soon as they can."""
    monkeypatch.setattr(replays, "LEAST_PARTS", 0)
    return counting(monkeypatch, Recording, "apply_final_layouts")


def assert_as_plain(program, monkeypatch):
    replayed = results(program)
    monkeypatch.setattr(replays.Replays, "send", lambda *_: False)
    plain = results(program)
    assert len({array.tobytes() for array in plain}) >= FRAMES
    for got, expected in zip(replayed, plain, strict=True):
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("kind", ["native", "built for compute"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_no_bit_changes(pose_as, monkeypatch, sent, kind, name):
    pose_as(kind)
    assert_as_plain(PROGRAMS[name], monkeypatch)
    assert sent


def test_frames_that_only_their_reads_see_go_to_spare_targets(pose_as, monkeypatch, sent):
    pose_as("discrete")
    spares, recordings = counting(monkeypatch, Target, "spare"), counting(monkeypatch, Recording, "end")
    results(streams)
    assert len(spares) == 2 * len(recordings) > 0


def test_a_replay_records_nothing(pose_as, spy, sent):
    pose_as("discrete")
    with iso.open("vulkan") as device:
        driver = device._queue.driver
        spy.watch(innermost(driver).device)
        frame = uniforms(device)
        for number in range(FRAMES):
            frame(number)
        spy.calls.clear()
        frame(0)
        assert spy.calls["submit"] == 1
        assert not spy.calls["begin"]


def test_a_recordings_descriptor_sets_are_never_rewritten(kind, monkeypatch, sent):
    def program(device):
        kernel, values = device.kernel(grown), device.buffer(np.zeros(4, "f4"))
        others = [device.buffer(np.zeros(4, "f4")) for _ in range(8)]

        def frame(number):
            for other in others[: number % 2 * number]:
                kernel.run(4, values=other, step=-1)
                device.wait()
            kernel.run(4, values=values, step=number)
            return [values.read()]

        return frame

    monkeypatch.setattr(descriptors, "REMEMBERED", 2)
    monkeypatch.setattr("isoshade_vulkan.driver._SHORT_KERNEL_NODES", 0)  # so its uniforms are in the set
    assert_as_plain(program, monkeypatch)
    assert sent


def test_objects_may_be_released_while_replays_are_in_flight(kind, sent):
    with iso.open("vulkan") as device:
        alive = []
        for lap in range(3):
            pipeline, target = device.pipeline(placed, solid), device.target(4, 4)
            corners = device.buffer(COVER)
            for number in range(FRAMES):
                target.draw(pipeline, position=corners, color=(number / 255, lap / 255, 0, 1))
                device.flush()
            last = target.read_async()
            del pipeline, target, corners
            assert (last.result() == (FRAMES - 1, lap, 0, 255)).all()
            del last
            device.wait()
            alive.append(sum(isinstance(each, Recording) and bool(each._cleanups) for (each,) in sent))
        assert sent
        assert alive == [0, 0, 0]


@pytest.mark.parametrize("method", ["__init__", "stage", "end"])
def test_a_frame_is_drawn_as_usual_when_there_is_no_memory_to_record_it(monkeypatch, sent, method):
    def exhausted(*_):
        raise OutOfMemory("none is left")

    monkeypatch.setattr(Recording, method, exhausted)
    assert_as_plain(written_data, monkeypatch)
    assert not sent


def test_a_long_shader_is_not_compiled_again(monkeypatch, sent):
    monkeypatch.setattr(pipelines, "QUICK_CODE_BYTES", 100)
    variants = counting(monkeypatch, pipelines.Pipeline, "compile_replayable")
    results(uniforms)
    assert not variants
    assert not sent


def test_a_long_kernel_is_replayed_without_being_compiled_again(monkeypatch, sent):
    monkeypatch.setattr("isoshade_vulkan.driver._SHORT_KERNEL_NODES", 5)
    variants = counting(monkeypatch, pipelines.Pipeline, "compile_replayable")
    with iso.open("vulkan") as device:
        kernel, values, expected = device.kernel(grown), device.buffer([0.0]), 0
        for number in range(FRAMES):
            kernel.run(1, values=values, step=number)
            expected = expected / 2 + number
            assert values.read()[0] == expected
    assert sent
    assert not variants


@pytest.mark.parametrize("spoiler", ["release", "layout", "shapes"])
def test_recordings_that_do_not_pay_are_made_less_often(monkeypatch, sent, spoiler):
    monkeypatch.setattr(replays, "MOST_RECORDINGS", 2)
    made = counting(monkeypatch, Recording, "end")
    with iso.open("vulkan") as device:
        show, target, other = device.pipeline(iso.fullscreen, looked_up), *[device.target(4, 4) for _ in "ab"]
        for number in range(90):
            target.clear(number % 3 / 2 if spoiler == "shapes" else 1)
            device.wait()
            if spoiler == "release" and number % 3 == 2:
                device.buffer([0.0])
            elif spoiler == "layout" and number % 2:
                other.clear(number / 255)
                other.draw(show, 3, image=target)
            elif spoiler == "layout":
                kept = target.read()  # noqa: F841
            device.wait()
        assert 0 < len(made) <= 5
        sent.clear()
        for _ in range(60):
            target.clear(1)
            device.wait()
        assert len(sent) > 10


class Stream:
    """Frames whose recording has a write, a descriptor set, a spare target and changes of layout."""

    def __init__(self, device):
        self.device, self.show = device, device.pipeline(iso.fullscreen, looked_up)
        self.texture = device.texture(np.zeros((1, 1, 4), "u1"))
        self.target = device.target(128, 128)

    def check(self, *values):
        for value in values:
            self.texture.write(np.full((1, 1, 4), value, "u1"))
            reads = []
            for _ in range(2):
                self.target.clear()
                self.target.draw(self.show, 3, image=self.texture)
                reads.append(self.target.read_async())
            self.device.flush()
            assert all((read.result() == value).all() for read in reads)

    def forget(self):
        self.device.buffer([0.0])
        self.device.wait()


@pytest.fixture
def stream(pose_as, monkeypatch, sent, spy):
    """After `forget`, its second frame is recorded."""
    pose_as("discrete")
    monkeypatch.setattr(replays, "LEAST_REPEATS", 2)
    monkeypatch.setattr(replays, "CAUTION", 1)
    made = Stream(iso.open("vulkan"))
    made.check(1, 2, 3)
    return made


def test_ctrl_c_at_any_moment_of_a_recording_or_a_replay(stream, sent):
    for moment in count(0, 7):
        stream.forget()
        stream.check(1)
        with interrupted_at(moment) as reached:
            stream.check(2, 3)
        sent.clear()
        stream.check(4, 5, 6, 7, 8)
        assert sent, reached
        if not reached:
            break
    assert moment > 500
    try:
        stream.device.close()
    except iso.Error as error:  # Ctrl-C can land between making a Vulkan object and noting it down
        assert set(re.findall(r"VUID-\w+", str(error))) == {"VUID-vkDestroyDevice"}


def test_memory_running_out_at_any_call_of_a_recording_or_a_replay(stream, spy):
    driver = stream.device._queue.driver
    spy.watch(innermost(driver).device)
    fallible, refused = ("vkCreate", "vkAllocate", "vkBind", "vkMap"), 0
    for failing in count():
        stream.forget()
        stream.check(1)
        calls = count()
        spy.result_for = lambda name, calls=calls, failing=failing: (
            spy.VK_ERROR_OUT_OF_DEVICE_MEMORY
            if (name.startswith(fallible) or name in ("begin", "end", "submit", "reset_fences"))
            and next(calls) == failing
            else None
        )
        try:
            stream.check(2, 3)
        except OutOfMemory:
            refused += 1
        spy.result_for = lambda _: None
        stream.check(4, 5, 6)
        if next(calls) <= failing:
            break
    stream.device.close()
    assert failing > 2 * refused > 0
    assert spy.alive() == 0
