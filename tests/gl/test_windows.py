"""Presenting, judged by screenshots of a real X server. Each case has a process, as a fault kills it."""

import pytest

from support.display import x_server
from support.gl_kit import script

pytestmark = pytest.mark.needs("display")

# The platform's own contexts serve Windows and macOS. Here GLX stands in for those.
either_platform = pytest.mark.parametrize("use_egl", [True, False], ids=["egl", "native"])


@pytest.fixture(scope="module")
def run():
    def run(source, use_egl=True, **environment):
        prelude = f"""
        from support.display import screen_shows
        from support.gl_window import *
        opening.USE_EGL = {use_egl}"""
        script(prelude + source, **environment)

    with x_server():
        yield run


@either_platform
def test_a_screenshot_equals_the_stored_bytes_before_and_after_a_resize(run, use_egl):
    source = """
        with window() as (handle, device):
            assert "compute" in device.info.capabilities
            for size, srgb in [((64, 48), False), ((64, 48), True), ((401, 303), True), ((17, 5), False)]:
                resize(handle, *size)
                texels = noise(*size)
                device.texture(texels, srgb=srgb).core.present()
                assert screen_shows(texels[..., :3]), size
    """
    run(source, use_egl)


def test_srgb_is_shown_as_stored_where_a_blit_might_decode_it(run, mesa):
    source = """
        with window() as (handle, device):
            forbid_srgb_blits(device)
            for shift, size in enumerate([(64, 48), (64, 48), (17, 5)]):
                resize(handle, *size)
                texels = np.roll(noise(*size), shift)
                device.texture(texels, srgb=True).core.present()
                assert screen_shows(texels[..., :3]), size
    """
    run(source, MESA_GL_VERSION_OVERRIDE="4.3")


def test_a_float_image_is_clamped_and_stretched_whatever_was_drawn_last(run):
    run("""
        with window() as (_, device):
            target, other = device.target(5, 3, format="rgba16f"), device.target(4, 4, format="rgba8_srgb")
            target.clear((7, -2, 0.2, 0))
            red = device.pipeline(place, paint, color_mask="r")
            other.view(scissor=(1, 1, 1, 1)).draw(red, point=WHOLE, color=WHITE)
            target["color"].core.present()
            assert screen_shows(np.full((48, 64, 3), (255, 0, 51)))
            other.clear((0.1, 0.1, 0.15, 1))
            assert (other.read() == (89, 89, 108, 255)).all()
    """)


def test_a_window_with_no_area_is_left_alone(run):
    run("""
        size = [64, 48]
        glfw.get_framebuffer_size = lambda _: size  # with no window manager, nothing can minimise it
        with window() as (_, device):
            texels = noise(64, 48)
            device.texture(texels).core.present()
            size[:] = 0, 0
            presenter = driver_of(device)._presenter
            presenter._screen = presenter._screen._replace(swap=None)
            device.texture(255 - texels).core.present()
            assert screen_shows(texels[..., :3])
    """)


@either_platform
def test_headless_devices_and_windows_take_turns(run, use_egl):
    source = """
        with iso.open("gl") as headless:
            assert painted(headless, 1) == 1
            for _ in range(2):
                with window() as (_, device):
                    texels = noise(64, 48)
                    texture = device.texture(texels)
                    assert (painted(device, 2), painted(headless, 3)) == (2, 3)
                    texture.core.present()
                    assert screen_shows(texels[..., :3])
                assert painted(headless, 4) == 4
    """
    run(source, use_egl)


@either_platform
def test_a_users_own_glx_window_lives_beside_a_device(run, use_egl):
    source = """
        import moderngl

        with iso.open("gl") as device:
            assert painted(device, 1) == 1
            assert glfw.init()
            glfw.make_context_current(glfw.create_window(8, 8, "own", None, None))
            buffer = moderngl.create_context().buffer(b"mine")
            assert painted(device, 2) == 2
            assert buffer.read() == b"mine"
            iso.open("gl").close()
        assert buffer.read() == b"mine"
    """
    run(source, use_egl)


def test_a_window_opens_while_a_users_egl_context_is_current(run):
    run("""
        import moderngl

        os.environ["EGL_LOG_LEVEL"] = "fatal"  # here it is the user who starts EGL
        own = moderngl.create_context(standalone=True, backend="egl")
        buffer = own.buffer(b"mine")
        with window() as (_, device), own:
            assert painted(device, 2) == 2
            assert buffer.read() == b"mine"
    """)
