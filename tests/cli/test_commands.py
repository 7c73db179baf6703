import os
import stat

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade import plugins
from isoshade.backend import API_VERSION, Backend, hookimpl
from isoshade.userfiles.running import run_file
from support.command_line import isoshade, python, refusal, succeeds
from support.sample_scenes import FLAT, distinct_colors


@pytest.fixture(autouse=True)
def flat(workdir):
    (workdir / "flat.py").write_text(FLAT)
    return workdir / "flat.py"


def test_render_takes_a_time_a_size_a_back_end_and_a_device(backend):
    succeeds(
        "render",
        "flat.py",
        "--time",
        0.6,
        "--size",
        "7x9",
        "--backend",
        backend,
        "--device",
        0,
        "-o",
        "a.png",
    )
    image = Image.open("a.png")
    assert (image.size, distinct_colors(image)) == ((7, 9), {(51, 102, 153, 255)})


def test_a_device_may_go_by_a_part_of_its_name(device):
    part = device.info.adapter.name[:6]
    assert device.info.adapter.name in succeeds(
        "parity", "rgb", "--backend", device.backend, "--device", part
    )


@pytest.mark.parametrize("suffix", ["png", "PNG", "webp", "tiff", "tga", "bmp", "ppm", "jpg"])
def test_the_suffix_chooses_the_format(suffix):
    succeeds("render", "flat.py", "-o", f"a.{suffix}")
    image = Image.open(f"a.{suffix}")
    assert image.format == Image.registered_extensions()[f".{suffix.lower()}"]
    assert np.abs(np.asarray(image)[..., :3] - np.array([51, 102, 0])).max() <= (2 if suffix == "jpg" else 0)


@pytest.mark.parametrize(
    ("format", "shown"), [("rgba32f", (51, 102, 255, 255)), ("rg16f", (51, 102, 0)), ("r8", (51,))]
)
def test_other_formats_are_clamped_in_a_picture_and_exact_in_an_array(flat, format, shown):
    flat.write_text(FLAT.replace("size=(5, 3)", f"size=(5, 3), format={format!r}"))
    for name in "a.png", "a.npy":
        succeeds("render", "flat.py", "--time", 7, "-o", name)
    assert distinct_colors(np.atleast_3d(Image.open("a.png"))) == {shown}
    assert np.array_equal(np.load("a.npy"), run_file(flat).flat.render(7))


@pytest.mark.needs("posix")
def test_replacing_a_file_follows_its_link_and_keeps_its_permissions(workdir):
    (workdir / "real.png").touch(0o640)
    (workdir / "link.png").symlink_to("real.png")
    succeeds("render", "flat.py", "-o", "link.png")
    assert (workdir / "link.png").is_symlink()
    assert Image.open("real.png").size == (5, 3)
    assert stat.S_IMODE(os.stat("real.png").st_mode) == 0o640


@pytest.mark.needs("posix")
def test_a_pipe_is_written_to_and_not_replaced(workdir):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    succeeds("compile", "flat.py:shade", "-o", "pipe")
    assert os.read(reader, 8) == b"#version"
    os.close(reader)
    assert (workdir / "pipe").is_fifo()


@pytest.mark.parametrize("target", ["ir", "glsl", "spirv"])
def test_compile_gives_what_the_library_gives(flat, workdir, target):
    code = iso.compile(run_file(flat).shade, target)
    code = code if target == "spirv" else code.encode()
    succeeds("compile", "flat.py:shade", "--to", target, "-o", "code")
    assert (workdir / "code").read_bytes() == code
    assert isoshade("compile", "flat.py", "--to", target).stdout_bytes.rstrip(b"\n") == code.rstrip(b"\n")


def test_scenes_lists_names_sizes_and_summaries():
    lines = [line.split(maxsplit=2) for line in succeeds("scenes").splitlines()]
    assert ["spin", "256x256", "A triangle that turns by one radian a second."] in lines
    assert len(lines) == len(plugins.scenes())


def test_parity_passes(backends):
    report = succeeds("parity", "spin", "rgb", *(f"--backend={name}" for name in backends))
    assert report.endswith(f"{2 * len(backends)} passed, 0 failed, 0 skipped\n")


def test_parity_exits_with_1_on_a_difference_and_goes_on_to_the_next_scene(flat, backend):
    expect = "expect=[At(0, Probe((1, 1), (51, 102, 9)))]"
    flat.write_text("from isoshade.testing import At, Probe\n" + FLAT.replace("size=(5, 3)", expect))
    result = isoshade("parity", "flat.py", "rgb", "--backend", backend)
    assert result.exit_code == 1
    assert "at time 0, pixel (1, 1) is (51, 102, 0, 255) and should be (51, 102, 9)" in result.stdout
    assert result.stdout.endswith("1 passed, 1 failed, 0 skipped\n")


def test_parity_that_checks_nothing_fails(flat, backend):
    flat.write_text(FLAT.replace("(5, 3)", "(1 << 20, 1)"))
    result = isoshade("parity", "flat.py", "--backend", backend)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "0 passed, 0 failed, 1 skipped")


class Unavailable:
    @hookimpl
    def isoshade_backends(self):
        def refuse(*arguments):
            raise iso.BackendUnavailable("install the toy")

        return [Backend("toy", API_VERSION, refuse, refuse)]


def test_parity_passes_over_an_unavailable_back_end_unless_it_was_named():
    with plugins.added(Unavailable()):
        assert "toy: unavailable\n  install the toy" in succeeds("parity", "rgb")
        assert "install the toy" in refusal("parity", "rgb", "--backend", "toy")


def test_help_loads_no_plugin_driver_or_image_library():
    result = python("-X", "importtime", "-m", "isoshade", "--help")
    assert "parity" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"PIL", "vulkan", "moderngl", "isoshade_gallery", "importlib.metadata"}
