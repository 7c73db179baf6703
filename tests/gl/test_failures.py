"""OpenGL reports failure only when asked. Each one becomes an error, leaks nothing and spoils nothing."""

import numpy as np
import pytest

import isoshade as iso
from isoshade.backend import FORMATS, ImageSpec, Surface, TargetLayout, TargetSpec
from isoshade_gl import glsl
from isoshade_gl.raw import enums as GL
from support.gl_kit import WHITE, WHOLE, census, driver_of, idle, paint, painted, place, script

RGBA8 = FORMATS["rgba8"]


@pytest.mark.parametrize(("validate", "place_named"), [("1", "at glViewport"), ("0", "running commands")])
def test_a_wrong_call_is_caught(monkeypatch, validate, place_named):
    monkeypatch.setenv("ISOSHADE_VALIDATE", validate)
    with iso.open("gl") as device:
        gl = driver_of(device)._gl
        with monkeypatch.context() as patch:
            patch.setattr(gl, "Viewport", lambda *_, real=gl.Viewport: real(0, 0, -1, -1))
            with pytest.raises(iso.Error, match=f"GL_INVALID_VALUE .*{place_named}"):
                painted(device, 1)
        assert painted(device, 2) == 2


@pytest.mark.parametrize(("code", "words"), [(GL.OUT_OF_MEMORY, "out of memory"), (GL.CONTEXT_LOST, "lost")])
def test_a_failure_while_making_an_object_leaks_nothing(monkeypatch, code, words):
    monkeypatch.setenv("ISOSHADE_VALIDATE", "0")
    with iso.open("gl") as device:
        driver = driver_of(device)
        image = driver.create_image(ImageSpec("2d", RGBA8, 4, 4))
        target = TargetSpec(TargetLayout((RGBA8,), False, 4), 4, 4, (Surface(image),), None)
        before = census(driver._context)
        with monkeypatch.context() as patch:
            patch.setattr(driver._gl, "GetError", lambda: code)
            for make in (
                lambda: driver.create_buffer(64),
                lambda: driver.create_image(ImageSpec("cube", RGBA8, 4, 4, 6, 3)),
                lambda: driver.create_target(target),
                lambda: device.kernel(idle).run(1),
            ):
                with pytest.raises(iso.Error, match=f"{words} while making"):
                    make()
        assert census(driver._context) == before
        assert painted(device, 2) == 2


@pytest.mark.needs("linux")
def test_memory_that_really_runs_out(device):
    if device.info.adapter.hardware:
        pytest.skip("a cap on this process limits only a software driver's memory")
    source = """
        import resource

        with iso.open("gl") as device:
            painted(device, 1)
            pages = int(open("/proc/self/statm").read().split()[0])
            resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (400 << 20), -1))
            driver = driver_of(device)
            for make in (lambda: driver.create_buffer(1 << 30), lambda: device.target(16000, 16000)):
                try:
                    make()
                except iso.Error as error:
                    print(error)
            print(painted(device, 2))
    """
    buffer, image, after = script(source).splitlines()
    assert "out of memory" in buffer and "out of memory" in image
    assert after == "2.0"


def test_an_incomplete_framebuffer_is_an_error(device):
    driver, depth = driver_of(device), FORMATS["depth32f"]
    as_color = Surface(driver.create_image(ImageSpec("2d", depth, 4, 4)))
    before = census(driver._context)
    with pytest.raises(iso.Error, match="cannot draw to these images"):
        driver.create_target(TargetSpec(TargetLayout((RGBA8,), False, 1), 4, 4, (as_color,), None))
    assert census(driver._context) == before


@pytest.mark.parametrize("stage", ["vertex", "fragment", "compute"])
@pytest.mark.parametrize(
    "body", ["void main() { nonsense; }", "void nonsense(); void main() { nonsense(); }"]
)
def test_a_shader_that_the_driver_refuses_gives_its_log_and_leaks_nothing(device, monkeypatch, stage, body):
    target, good, whole = device.target(1, 1), device.pipeline(place, paint), device.buffer(WHOLE)
    target.draw(good, point=whole, color=(0, 0, 0, 0))
    device.wait()
    before, real = census(driver_of(device)._context), glsl.emit

    def emit(module, *arguments, **options):
        layout = "layout(local_size_x = 1) in;" if stage == "compute" else ""
        return (
            f"#version 430\n{layout}{body}" if module.stage == stage else real(module, *arguments, **options)
        )

    monkeypatch.setattr(glsl, "emit", emit)
    with pytest.raises(iso.Error, match=r"(?s)refused a shader.*nonsense"):
        if stage == "compute":
            device.kernel(idle).run(1)
        else:
            target.draw(device.pipeline(place, paint, cull="front"), point=whole, color=WHITE)
    assert census(driver_of(device)._context) == before
    target.draw(good, point=whole, color=WHITE)
    assert np.all(target.read() == 255)
