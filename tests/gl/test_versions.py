"""OpenGL 4.0 and 4.1, as on macOS, through Mesa's overrides."""

import pytest

import isoshade as iso
from isoshade_gl import driver
from isoshade_gl.contexts.wrapper import wrap
from support.gl_kit import TESTS, painted, python, script

# Not multi_draw_indirect: in Mesa, masking it also takes away 4.0's own indirect draws.
_LATER = """base_instance clip_control compute_shader derivative_control shader_draw_parameters
shader_image_load_store shader_storage_buffer_object shading_language_420pack"""


@pytest.fixture(params=["4.0", "4.1", "4.1FC"])
def old(request, mesa):
    return {
        "MESA_GL_VERSION_OVERRIDE": request.param,
        "MESA_GLSL_VERSION_OVERRIDE": f"4{request.param[2]}0",
        "MESA_EXTENSION_OVERRIDE": " ".join(f"-GL_ARB_{name}" for name in _LATER.split()),
        "MESA_SHADER_CACHE_DISABLE": "true",
    }


@pytest.mark.parametrize("old", ["4.0", "4.1FC"], indirect=True)
def test_it_does_all_the_drawing(old):
    report = python(
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--without=checkers",
        TESTS / "gl/test_drawing.py",
        **old,
    )
    assert "passed" in report and "skipped" not in report


def test_errors_that_moderngl_leaves_behind_do_not_stop_it_opening(monkeypatch):
    def erring(context):
        wrapped = wrap(context)
        wrapped.enable_direct(0)
        return wrapped

    monkeypatch.setattr(driver, "wrap", erring)
    with iso.open("gl") as device:
        assert painted(device, 3) == 3


def test_it_declares_no_stores_and_refuses_compute_by_name(old):
    source = """
        with iso.open("gl") as device:
            print(device.info.version[:10], *sorted(device.info.capabilities))
            assert not any("store" in uses for uses in device.info.formats.values())
            assert driver_of(device)._linker.remaps_depth
            try:
                device.kernel(idle)
            except iso.Unsupported as error:
                print(error)
    """
    declared, refusal = script(source, **old).splitlines()
    always = "points lines textures depth_arrays indirect last_vertex layer_reads"
    always += " wraps_by_axis borders primitive_index region_reads"
    always += " stencil depth_textures volume_targets blend_constants centroid"
    capabilities = " ".join(sorted(always.split()))
    assert declared == f"OpenGL {old['MESA_GL_VERSION_OVERRIDE'][:3]} {capabilities}"
    assert "compute" in refusal


@pytest.mark.parametrize(("version", "batch"), [("4.1", None), ("4.3", 2)])
def test_srgb_samples_are_averaged_as_light_where_a_blit_might_not_decode_them(mesa, version, batch):
    source = f"""
        with iso.open("gl") as device:
            forbid_srgb_blits(device)
            target = device.target(1, 1, format="rgba8_srgb", samples=4, batch={batch})
            left_half = np.float32([[0, -9, 0, 1], [0, 9, 0, 1], [-9, 0, 0, 1]])
            target.draw(device.pipeline(place, paint), point=left_half, color=(1, 0.2, 0, 0.4))
            print(np.abs(target.read().astype(int) - (188, 89, 0, 51)).max())
    """
    assert int(script(source, MESA_GL_VERSION_OVERRIDE=version)) <= 1


def test_clip_control_is_used_where_it_is_an_extension(mesa):
    source = "print(driver_of(iso.open('gl'))._linker.remaps_depth)"
    assert script(source, MESA_GL_VERSION_OVERRIDE="4.1") == "False"


def test_an_older_one_is_unavailable(mesa):
    source = """
        try:
            iso.open("gl")
        except iso.BackendUnavailable as error:
            print(error)
    """
    assert "no OpenGL 4.0 or later" in script(source, MESA_GL_VERSION_OVERRIDE="3.3")


@pytest.mark.parametrize("old", ["4.0", "4.1FC"], indirect=True)
def test_a_loop_that_is_ended_early_is_an_error_without_storage_buffers(old):
    test = TESTS / "compiler" / "test_loop_limit.py"
    # glslang does not know that the extension for atomic counters allows them a `binding`.
    options = "-p", "no:cacheprovider", "--without=checkers", "--backend=gl"
    report = python("-m", "pytest", "-q", *options, test, "-k", "a_draw_that_runs_out", **old)
    assert "2 passed" in report or "no limit on loops" in report
