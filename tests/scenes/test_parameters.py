"""A scene's parameters, by every way of setting them."""

from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from typing import Annotated, Literal

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade import mat2, vec3
from isoshade.testing import At, Probe, assert_scene
from support.command_line import refusal, succeeds

Quality = Enum("Quality", "low high")
ORIGIN, UNIT = vec3(0), mat2(1)
NUMPY = {"backend": "numpy", "size": (1, 1)}


def levels(device):
    def draw(frame, red: "Annotated[int, iso.Slider(0, 255)]" = 1, pose: mat2 = UNIT):
        frame.target.clear((red / 255, pose[1][0] / 255, frame.time / 255, 1))

    return draw


def received(**params):
    seen = {}

    def draw(
        frame,
        radius: Annotated[float, iso.Slider(0, 1)] = 0.3,
        count: int = 1,
        on: bool = False,
        mode: Literal["fast", "exact"] = "fast",
        quality: Quality = Quality.low,
        at: vec3 = ORIGIN,
        cell: iso.ivec2 | None = None,
        label: str = "",
        anything=None,
    ):
        seen.update(locals())

    iso.scene(lambda device: draw).render(params=params, **NUMPY)
    return seen


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("radius", 2, 2.0),
        ("count", np.int64(-3), -3),
        ("on", np.True_, True),
        ("mode", "exact", "exact"),
        ("quality", "high", Quality.high),
        ("at", np.arange(3), vec3(0, 1, 2)),
        ("cell", [1, 2], iso.ivec2(1, 2)),
        ("cell", None, None),
        ("anything", {1}, {1}),
    ],
)
def test_a_value_arrives_as_the_annotated_type(name, given, expected):
    value = received(**{name: given})[name]
    assert type(value) is type(expected) and value == expected


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"raduis": 1}, "no parameter 'raduis'; did you mean 'radius'"),
        ({"radius": "1"}, "`radius` must be a finite number"),
        ({"count": 1.5}, "`count` must be a whole number"),
        ({"on": "yes"}, "`on` must be True or False"),
        ({"mode": "exat"}, "did you mean 'exact'"),
        ({"at": (1, 2)}, "`at` must be of the type vec3"),
        ({"cell": (0.5, 1)}, "`cell` must be of the type"),
        ({"label": 1}, "`label` must be of the type str"),
    ],
)
def test_a_wrong_name_or_type_is_refused(params, message):
    with pytest.raises(iso.Error, match=message):
        received(**params)


def test_wrong_declarations_are_refused():
    def no_default(frame, radius: float): ...
    def clock(frame, time: float = 0): ...
    def text_on_a_slider(frame, name: Annotated[str, iso.Slider(0, 1)] = ""): ...

    for draw, message in {no_default: "no default", clock: "frame.time", text_on_a_slider: "Slider"}.items():
        with pytest.raises(iso.Error, match=message):
            iso.scene(lambda device, draw=draw: draw).render(**NUMPY)
    with pytest.raises(iso.Error, match="from low to high"):
        iso.Slider(1, 0)


@pytest.mark.parametrize("workers", [False, True])
def test_each_frame_has_its_own_values_even_from_one_array(workers):
    def moments():
        pose = np.zeros((2, 2))
        for number in range(3):
            pose[0, 1] = 10 + number
            yield {"pose": pose, "time": number}
        yield {"red": 9}
        yield 7

    with ThreadPoolExecutor(1) as pool:
        options = {"executor": pool, "ahead": 8} if workers else {}
        frames = iso.scene(levels).frames(moments(), params={"red": 5}, **options, **NUMPY)
        found = [pixels[0, 0, :3].tolist() for pixels in frames]
    assert found == [[5, 10, 0], [5, 11, 1], [5, 12, 2], [9, 0, 0], [5, 0, 7]]


def test_an_expectation_sets_parameters():
    expect = [At(0, Probe((0, 0), (200,)), params={"red": 200})]
    assert_scene(iso.scene(size=(1, 1), expect=expect)(levels), "numpy")
    with pytest.raises(AssertionError, match="should be"):
        assert_scene(iso.scene(size=(1, 1), expect=[At(0, Probe((0, 0), (200,)))])(levels), "numpy")


def test_the_command_line_reads_values_by_their_types(workdir):
    (workdir / "a.py").write_text(
        "import isoshade as iso\n"
        "@iso.scene(size=(1, 1))\n"
        "def a(device):\n"
        "    def draw(frame, tint: iso.vec3, label: str = '', on: bool = False):\n"
        "        frame.target.clear((*tint, on and label == '1=2'))\n"
        "    return draw\n"
    )
    options = "a.py", "--backend", "numpy", "--set", "tint=1,0,0.2"
    succeeds("render", *options, "--set", "label=1=2", "--set", "on=yes", "-o", "a.npy")
    assert np.load("a.npy").ravel().tolist() == [255, 0, 51, 255]
    succeeds("record", *options, "--frames", 1, "-o", "%d.png")
    assert Image.open("0.png").getpixel((0, 0)) == (255, 0, 51, 0)
    assert "did you mean 'label'" in refusal("render", *options, "--set", "lable=1", "-o", "a.npy")
    assert "NAME=VALUE" in refusal("render", *options, "--set", "on", "-o", "a.npy")


def test_a_scene_with_a_step_is_run_up_to_its_time():
    seen = []
    scene = iso.scene(step=0.1)(lambda device: lambda frame: seen.append((frame.index, frame.time, frame.dt)))
    scene.render(0.25, **NUMPY)
    assert np.allclose(seen, [(0, 0, 0), (1, 0.1, 0.1), (2, 0.2, 0.1), (3, 0.25, 0.05)])
    scene.render(0.1 + 0.2, **NUMPY)
    assert seen[-1][0] == 3
    with pytest.raises(iso.Error, match="1,000,000 steps"):
        scene.render(1e9, **NUMPY)
    with ThreadPoolExecutor(1) as pool, pytest.raises(iso.Error, match="keeps state"):
        scene.frames([0], executor=pool)


@pytest.mark.parametrize(("fps", "steps"), [(2, [0, 5, 10, 15]), (4.5, [0, 2, 4, 7]), (25, [0, 0, 1, 1])])
def test_a_clip_of_a_scene_with_a_step_takes_every_step(tmp_path, fps, steps):
    @iso.scene(size=(1, 1), step=0.1)
    def counter(device):
        return lambda frame: frame.target.clear(frame.index / 255)

    counter.record(tmp_path / "%d.png", frames=4, fps=fps, **NUMPY)
    assert [Image.open(tmp_path / f"{n}.png").getpixel((0, 0))[0] for n in range(4)] == steps
