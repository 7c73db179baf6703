"""Saving files under a running window."""

import os
import py_compile

import pytest
from PIL import Image

from support.display import xdotool
from support.live import plain

pytestmark = pytest.mark.needs("display")

SMALL = ("--size", "32x24")


def save(path, text):
    """As many editors do, by renaming a finished file."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(text)
    draft.replace(path)


def complaint(live, change):
    """What is printed in answer to a change."""
    before = len(live.errors)
    change()
    return live.until(lambda: "Error: " in (said := live.errors[before:]) and said.endswith("\n") and said)


def test_good_and_broken_saves(show, tmp_path, backend):
    scene = tmp_path / "scene.py"
    scene.write_text(plain(10))
    live = show("scene.py", *SMALL, "--backend", backend)
    live.shows_red(10)
    scene.write_text(plain(20, draw="print(frame.index)"))
    live.shows_red(20)
    assert live.out.startswith("0\n")
    broken = {
        "SyntaxError: '(' was never closed\n --> ": plain(99, top="("),
        "nowhere": plain("nowhere"),
        "KeyError: 'set-up'\n  --> ": plain(99, setup="{}['set-up']"),
        "KeyError: 'draw'\n  --> ": plain(99, draw="frame.target.clear(1); {}['draw']"),
        "SystemExit: 3": plain(99, top="raise SystemExit(3)"),
        "defines no scene": "",
        "cannot read": None,
    }
    for message, text in broken.items():
        said = complaint(live, scene.unlink if text is None else lambda text=text: save(scene, text))
        assert message in said
        drawn = len(live.out)
        live.until(lambda drawn=drawn: len(live.out) > drawn)  # the last good one runs on
        live.shows_red(20)
    assert live.title.endswith("error: see the terminal")
    save(scene, plain(30))
    live.shows_red(30)
    live.until(lambda: "error" not in live.title)
    errors = live.escape()
    assert sum(line.startswith("Error: ") for line in errors.splitlines()) == len(broken)
    assert "Traceback" not in errors


def test_a_later_failure_goes_back_a_version_or_waits_for_a_save(show, tmp_path):
    scene, fragile = tmp_path / "scene.py", "assert 'x' not in frame.keys"
    save(scene, plain(10, draw=fragile))
    live = show("scene.py", *SMALL)
    live.shows_red(10)
    assert fragile in complaint(live, lambda: xdotool("key", "x"))
    save(scene, plain(20))
    live.shows_red(20)
    save(scene, plain(30, draw=fragile))
    live.shows_red(30)
    complaint(live, lambda: xdotool("key", "x"))
    live.shows_red(20)
    xdotool("key", "space")
    live.until(lambda: "paused" in live.title)
    save(scene, plain(40))
    live.shows_red(40)
    assert live.escape().count("Error: AssertionError") == 2


def test_imported_modules(show, tmp_path):
    """They lie in a package with no __init__.py, in a folder that the scene puts on the path."""
    top = "import sys; sys.path.insert(0, '../code'); from looks import colors"
    scene, colors = tmp_path / "scenes" / "scene.py", tmp_path / "code" / "looks" / "colors.py"
    colors.parent.mkdir(parents=True)
    save(colors, "RED = 10")
    py_compile.compile(colors)
    save(scene, plain("colors.RED", top=f"import os; os.chdir({str(scene.parent)!r}); {top}"))
    live = show("scenes/scene.py", *SMALL)
    live.shows_red(10)

    first = colors.stat()
    for level in (20, 30):  # the same size and time, to which bytecode is blind
        colors.write_text(f"RED = {level}")
        os.utime(colors, ns=(first.st_atime_ns, first.st_mtime_ns))
        live.shows_red(level)

    extra = colors.with_name("extra.py")
    assert "No module named 'looks.extra'" in complaint(live, lambda: save(colors, "from .extra import RED"))
    assert "extra.py:1:7" in complaint(live, lambda: save(extra, "RED = oops"))
    save(extra, "RED = 40")
    live.shows_red(40)
    assert "looks.extra" in complaint(live, extra.unlink)
    save(extra, "RED = 50")
    live.shows_red(50)


SHOW = "show(size=(32, 24))"
SCRIPTS = {
    "unguarded": (f"print('before')\nplain.{SHOW}\nprint('after')", 3),
    "guarded": (f"if __name__ == '__main__':\n    print('before')\n    plain.{SHOW}\n    print('after')", 1),
    "made in main": (
        f"if __name__ == '__main__':\n    print('before')\n"
        f"    iso.Scene(plain.setup).{SHOW}\n    print('after')",
        3,
    ),
}


@pytest.mark.parametrize("style", SCRIPTS)
def test_a_script_that_shows_its_own_scene(run, tmp_path, style):
    bottom, runs = SCRIPTS[style]
    script, colors = tmp_path / "script.py", tmp_path / "colors.py"
    save(colors, "RED = 10")
    save(script, plain("RED", top="from colors import RED", bottom=bottom))
    live = run(script)
    live.shows_red(10)
    save(colors, "RED = 20")
    live.shows_red(20)
    assert "script.py:2:1" in complaint(live, lambda: save(script, plain(99, top="oops", bottom=bottom)))
    save(script, plain(30, bottom=bottom))
    live.shows_red(30)
    assert xdotool("search", "--onlyvisible", "--pid", live.process.pid) == live.window
    live.escape()
    assert live.out == "before\n" * runs + "after\n"


def test_the_second_of_two_shows_reloads_as_itself(run, tmp_path):
    bottom = f"iso.Scene(lambda device: lambda frame: None).show(frames=1)\nprint('second')\nplain.{SHOW}"
    save(tmp_path / "script.py", plain(10, bottom=bottom))
    live = run("script.py", until="second")
    live.shows_red(10)
    save(tmp_path / "script.py", plain(20, bottom=bottom))
    live.shows_red(20)


def test_a_scene_from_a_module_reloads_without_its_caller(run, tmp_path):
    save(tmp_path / "mine.py", plain(10))
    live = run("-c", f"import mine; print('once'); mine.plain.{SHOW}")
    live.shows_red(10)
    save(tmp_path / "mine.py", plain(20))
    live.shows_red(20)
    assert "no longer has a scene" in complaint(live, lambda: save(tmp_path / "mine.py", ""))
    assert live.out == "once\n"


def test_a_module_run_from_a_package_keeps_its_relative_imports(run, tmp_path):
    save(tmp_path / "art" / "colors.py", "RED = 10")
    save(tmp_path / "art" / "main.py", plain("RED", top="from .colors import RED", bottom=f"plain.{SHOW}"))
    live = run("-m", "art.main")
    live.shows_red(10)
    save(tmp_path / "art" / "colors.py", "RED = 20")
    live.shows_red(20)


def test_the_command_ignores_a_files_own_call_to_show(show, tmp_path):
    save(tmp_path / "scene.py", plain(10, bottom="plain.show(size=(50, 50), frames=1); print('loaded')"))
    live = show("scene.py", *SMALL)
    live.shows_red(10)
    assert xdotool("getwindowgeometry", live.window).endswith("32x24")
    assert live.out == "loaded\n"


def test_a_shadertoy_file_reloads_with_its_includes_and_images(show, tmp_path):
    def toy(include):
        return f'#include "{include}"\nvoid mainImage(out vec4 c, vec2 p) {{ c = vec4(RED, 0, 0, 0); }}'

    save(tmp_path / "toy.glsl", toy("red.glsl"))
    save(tmp_path / "red.glsl", "#define RED 10. / 255.")
    Image.new("L", (1, 1), 30).save(tmp_path / "grey.png")
    live = show("toy.glsl", *SMALL, "--channel", "1=grey.png")
    live.shows_red(10)
    save(tmp_path / "red.glsl", "#define RED 20. / 255.")
    live.shows_red(20)
    assert "cannot read" in complaint(live, lambda: save(tmp_path / "toy.glsl", toy("new.glsl")))
    live.shows_red(20)
    save(tmp_path / "new.glsl", "#define RED texture(iChannel1, p).g")
    live.shows_red(30)
    Image.new("L", (1, 1), 40).save(tmp_path / "grey.png")
    live.shows_red(40)
    assert "Traceback" not in live.escape()


def test_a_scene_reloads_when_the_picture_of_a_texture_is_saved(show, tmp_path):
    Image.new("L", (1, 1), 30).save(tmp_path / "grey.png")
    setup = "red = device.texture('grey.png').read()[0, 0, 0] / 255"
    save(tmp_path / "scene.py", plain(10, setup=setup, draw="frame.target.clear((red, 0, 0, 1)); return"))
    live = show("scene.py", *SMALL, "--raster", "driver")
    live.shows_red(30)
    Image.new("L", (1, 1), 40).save(tmp_path / "grey.png")
    live.shows_red(40)
