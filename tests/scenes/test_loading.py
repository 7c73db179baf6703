import json
import os
import sys
from pathlib import Path

import pytest

import isoshade as iso
from isoshade.scenes.loading import find_scene
from support.sample_scenes import FLAT

SIZED_BY_SIBLING = "from common import SIZE\n" + FLAT.replace("(5, 3)", "SIZE")


def test_a_reference_is_a_registered_name_or_a_file_with_an_optional_name(workdir):
    file = str(workdir / ("b c.py" if os.name == "nt" else "a:b c.py"))  # there the drive has the colon
    Path(file).write_text(FLAT)
    assert find_scene("spin").name == "spin"
    assert find_scene(file).name == find_scene(f"{file}:flat").name == "flat"


def test_each_file_imports_its_own_siblings(workdir):
    for width in 1, 2:
        (workdir / str(width)).mkdir()
        (workdir / str(width) / "common.py").write_text(f"SIZE = {width}, 1")
        (workdir / str(width) / "picture.py").write_text(SIZED_BY_SIBLING)
    assert [find_scene(f"{width}/picture.py").size[0] for width in (1, 2, 1)] == [1, 2, 1]


def test_a_file_is_not_main_and_displaces_no_module_of_its_name(workdir):
    (workdir / "json.py").write_text(FLAT + "assert __name__ != '__main__'\n")
    assert find_scene("json.py").name == "flat"
    assert sys.modules["json"] is json


def test_a_files_own_scene_goes_before_an_imported_one(workdir):
    (workdir / "own.py").write_text("from isoshade_gallery.spin import spin\n" + FLAT + "alias = flat\n")
    (workdir / "borrowed.py").write_text("from isoshade_gallery.spin import spin\n")
    assert find_scene("own.py").name == "flat"
    assert find_scene("borrowed.py").name == "spin"


def test_a_changed_file_is_read_again(workdir, device):
    for green in 0.4, 0.8:
        (workdir / "changing.py").write_text(FLAT.replace("0.4", str(green)))
        assert find_scene("changing.py").render(backend=device)[0, 0, 1] == round(255 * green)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("spinn", "there is no scene named 'spinn': did you mean 'spin'?"),
        ("absent.py", "cannot read absent.py: No such file or directory"),
        ("empty.py", "empty.py defines no scene"),
        ("two.py", "two.py has more than one scene; add one of :flat, :other"),
        ("two.py:flap", "two.py has no scene named 'flap': did you mean 'flat'?"),
        ("two.py:shade", "'shade' in two.py is not a scene: choose from 'flat', 'other'"),
    ],
)
def test_a_bad_reference_says_what_there_is(workdir, reference, message):
    (workdir / "empty.py").touch()
    (workdir / "two.py").write_text(FLAT + "other = iso.scene(flat.setup)\n")
    with pytest.raises(iso.Error) as raised:
        find_scene(reference)
    assert str(raised.value) == message
