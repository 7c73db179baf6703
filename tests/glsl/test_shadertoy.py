"""Shadertoy files, and GLSL on the command line."""

from datetime import datetime

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade.scenes.loading import find_scene
from support.command_line import refusal, succeeds

PICTURE = np.arange(4 * 4 * 3, dtype=np.uint8).reshape(4, 4, 3) * 5


def toy(folder, color, before=""):
    body = f"void mainImage(out vec4 O, in vec2 U) {{ vec2 uv = U / iResolution.xy; O = vec4({color}); }}"
    (folder / "toy.glsl").write_text(f"{before}\n{body}")
    return str(folder / "toy.glsl")


def rendered(*options):
    succeeds("render", "toy.glsl", "-o", "out.npy", "--size", "4x4", *options)
    return np.load("out.npy")


def test_y_runs_up_and_the_picture_is_opaque(workdir, backend):
    toy(workdir, "(U - 0.5) / 3.0, iTime, 0")
    pixels = rendered("--time", 0.2, "--backend", backend)
    assert pixels[0, 0].tolist() == [0, 255, 51, 255]
    assert pixels[3, 1].tolist() == [85, 0, 51, 255]


def test_a_macro_named_like_a_swizzle_leaves_the_picture_alone(workdir):
    toy(workdir, "1, 0, U.x < 1.0, 1", "#define xyz zyx\n#define xy yx")
    assert rendered("--backend", "numpy")[3, 3].tolist() == [255, 0, 0, 255]


def test_a_discarded_pixel_is_opaque_black(workdir):
    (workdir / "toy.glsl").write_text("void mainImage(out vec4 O, vec2 U) { discard; }")
    assert (rendered("--backend", "numpy") == (0, 0, 0, 255)).all()


def test_a_channel_is_upright_and_repeats_and_an_empty_one_is_black(workdir, backend):
    Image.fromarray(PICTURE).save("picture.png")
    toy(
        workdir,
        "texture(iChannel2, uv + 1.0).rgb * iChannelResolution[2].x / 4.0 + texture(iChannel0, uv).rgb, 1",
    )
    assert (rendered("--channel", "2=picture.png", "--backend", backend)[..., :3] == PICTURE).all()


@pytest.mark.parametrize("pixels", [PICTURE[..., 0], PICTURE[..., 0].astype(np.uint16) * 257])
def test_a_grey_channel_is_grey(workdir, pixels):
    Image.fromarray(pixels).save("grey.png")
    toy(workdir, "texture(iChannel0, uv)")
    assert (rendered("--channel", "0=grey.png", "--backend", "numpy")[..., :3] == PICTURE[..., :1]).all()


def test_a_recording_counts_frames_and_time(workdir):
    toy(workdir, "float(iFrame) / 255.0, iTime, iTimeDelta, 1")
    succeeds("record", "toy.glsl", "-o", "%d.png", "--frames", 3, "--fps", 5, "--size", "1x1")
    last = sorted(workdir.glob("*.png"))[-1]
    assert Image.open(last).getpixel((0, 0))[:3] == (2, 102, 51)


def test_the_mouse_and_the_date(tmp_path):
    def shown(path, frames):
        with iso.open("numpy") as device:
            target, draw = device.target(1, 100, format="rgba32f"), find_scene(path)(device)
            for inputs in frames:
                draw(iso.Frame(target, **inputs))
                yield target.read()[0, 0, :3].tolist()

    down = frozenset({"mouse_left"})
    moves = [(9, 9, frozenset()), (10, 20, down), (30, 40, down), (50, 60, frozenset())]
    frames = [{"mouse": iso.Mouse(x, y), "keys": keys} for x, y, keys in moves]
    assert list(shown(toy(tmp_path, "iMouse.yzw, 1"), frames)) == [
        [0, 0, 0],
        [80, 10, 80],
        [60, 10, -80],
        [60, -10, -80],
    ]
    before = datetime.now()
    [date] = shown(toy(tmp_path, "iDate"), [{}])
    assert date in [[each.year, each.month - 1, each.day] for each in (before, datetime.now())]


@pytest.mark.parametrize(
    "before",
    [
        "#version 300 es\nprecision highp float;",
        "uniform float iTime; uniform sampler2D iChannel0;",
        "#if __VERSION__ != 300 || !defined GL_ES || !HW_PERFORMANCE\n#error not as on the site\n#endif",
    ],
)
def test_what_such_files_start_with(workdir, before):
    toy(workdir, "iTime", before)
    assert (rendered("--time", 1, "--backend", "numpy") == 255).all()


def test_errors_are_in_the_users_file(workdir):
    def message(*options):
        return refusal("render", "toy.glsl", "-o", "out.png", *options)

    toy(workdir, "iTimer")
    assert "toy.glsl:2:80" in message() and "did you mean `iTime`" in message()
    toy(workdir, "1", "void f() {")
    assert "never closed\n --> " in message() and "toy.glsl:1:10" in message()
    (workdir / "toy.glsl").write_text("void image() {}")
    assert "is not a Shadertoy file" in message()
    toy(workdir, "1")
    assert "cannot read the image none.png" in message("--channel", "0=none.png")
    assert "cannot read the image toy.glsl" in message("--channel", "0=toy.glsl")
    assert "N from 0 to 3" in message("--channel", "4=a.png")
    assert "only a Shadertoy file" in refusal("render", "spin", "-o", "out.png", "--channel", "0=a.png")


def test_compile_takes_glsl_files(workdir):
    for name in ("a.vert", "a.glsl", "a.vert.glsl"):
        (workdir / name).write_text("void main() { gl_Position = vec4(0.5); } // not a mainImage")
    code = succeeds("compile", "a.vert")
    assert "gl_Position = vec4(0.5)" in code
    assert succeeds("compile", "a.glsl", "--stage", "vertex") == succeeds("compile", "a.vert.glsl") == code
    assert "needs a stage" in refusal("compile", "a.glsl")
    assert "mainImage" in succeeds("compile", toy(workdir, "1"), "--to", "ir")
    assert "has no `#endif`" in refusal("compile", toy(workdir, "1", "#if 1"))


def tab(body):
    return f"\nvoid mainImage(out vec4 c, vec2 p) {{ {body} }}\n"


GREEN = "c = vec4(0, 1, 0, 1);"
IDIOMS = {
    "a wrapper that renames the tab's own function": "void inner(out vec4 c, vec2 p);"
    + tab("inner(c, p); c = c.grba;")
    + "#define mainImage inner"
    + tab("c = vec4(1, 0, 0, 1);"),
    "a macro for the output": "#define gl_FragColor c" + tab("gl_FragColor = vec4(0, 1, 0, 1);"),
    "macros for the words of main": tab(GREEN)
    + "".join(f"#define {word} )\n" for word in ("main", "void", "vec2", "vec3", "vec4", "gl_FragCoord")),
    "mainImage as a macro alone": "#define vec3 )\n#define mainImage(c, p) c.g = p.x * 2.",
    "a call before the definition": "vec4 again() { vec4 c; mainImage(c, vec2(1)); return c; }" + tab(GREEN),
    "an assertion that holds": tab("st_assert(p.x > 0.); st_assert(true, 2);" + GREEN),
    "the tab's own st_assert": "void st_assert(bool holds) {}" + tab("st_assert(false);" + GREEN),
    "main in a dead branch": tab(GREEN) + "#ifdef STANDALONE\nvoid main() {}\n#endif",
    "an array of a new struct": "struct S { float x; }[2] s;" + tab("s[1].x = 1.; c.g = s[1].x;"),
    "a comma after a struct": "struct S { float x; }, s, t[2];" + tab("s.x = 1.; c.g = s.x + t[1].x;"),
    "a comma after a type": "struct S { float x; }; const float, k = 1.;"
    + tab("S, s = S(k); for (float, x = s.x; c.g < 1.;) c.g += x;"),
}


@pytest.mark.parametrize("name", IDIOMS)
def test_published_idioms(workdir, name):
    (workdir / "toy.glsl").write_text(IDIOMS[name])
    assert rendered("--backend", "numpy")[3, 0].tolist() == [0, 255, 0, 255]
    assert "mainImage" in succeeds("compile", "toy.glsl", "--to", "ir")


def test_a_failed_assertion_paints_its_pixel(workdir):
    (workdir / "toy.glsl").write_text(tab("st_assert(p.y < 1.); st_assert(p.y < 2., int(p.x)); c = vec4(1);"))
    pixels = rendered("--backend", "numpy")[..., :3] // 255
    assert pixels[0].tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]
    assert pixels[2:, 3].tolist() == [[1, 0, 0], [1, 1, 1]]


def test_a_channel_by_its_newer_name(workdir):
    Image.fromarray(np.full((2, 3), 0.2, np.float32)).save("grey.tif")
    toy(workdir, "texture(iCh0.sampler, uv).b, iCh0.size.x / 255., iCh0.loaded - iCh1.loaded, 1")
    assert rendered("--backend", "numpy", "--channel", "0=grey.tif")[0, 0].tolist() == [51, 3, 255, 255]


def test_suffixes_in_capitals(workdir):
    (workdir / "TOY.GLSL").write_text(tab(GREEN))
    succeeds("render", "TOY.GLSL", "-o", "OUT.NPY", "--size", "1x1", "--backend", "numpy")
    assert np.load("OUT.NPY").ravel().tolist() == [0, 255, 0, 255]
    (workdir / "A.VERT").write_text("void main() { gl_Position = vec4(0.5); }")
    assert iso.glsl(workdir / "A.VERT").stage == "vertex"
    (workdir / "A.PY").write_text("from isoshade import fullscreen")
    assert "gl_Position" in succeeds("compile", "A.PY:fullscreen")
