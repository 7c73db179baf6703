"""Real writes fail part of the way through, by a cap on the size of files. Earlier output stays whole."""

from contextlib import contextmanager

import numpy as np
import pytest

import isoshade as iso
from isoshade.viewer.screenshots import save_screenshot
from support.command_line import refusal

resource = pytest.importorskip("resource", reason="this platform cannot cap the size of files")

NOISE = """
import numpy as np
import isoshade as iso

@iso.scene(size=(256, 256))
def noise(device):
    random = np.random.default_rng(0)
    return lambda frame: frame.target["color"].write(random.integers(0, 256, (256, 256, 4), "u1"))
"""


@contextmanager
def full_disk():
    """The cap is above the size of what pytest captures."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "old"),
    [
        ("render -o out/a.png", "a.png"),
        ("record --frames 3 -o out/a.gif", "a.gif"),
        ("record --frames 3 -o out/a.apng", "a.apng"),
        ("record --frames 3 -o out/%d.png", "0.png"),
        pytest.param("record --frames 3 -o out/a.mp4", "a.mp4", marks=pytest.mark.needs("extras")),
        ("parity --report out", "index.html"),
    ],
)
def test_a_command_says_so_and_keeps_the_old_file(workdir, command, old):
    (workdir / "noise.py").write_text(NOISE)
    (workdir / "out").mkdir()
    (workdir / "out" / old).write_bytes(b"precious")
    verb, *options = command.split()
    with full_disk():
        message = refusal(verb, "noise.py", "--backend", "numpy", *options)
    assert message.startswith("cannot write") and "File too large" in message
    assert [path.name for path in (workdir / "out").iterdir()] == [old]
    assert files_in(workdir / "out") == {old: b"precious"}


def test_a_screenshot_leaves_no_broken_file(workdir):
    with iso.open("numpy") as device:
        picture = device.texture(np.random.default_rng(0).integers(0, 256, (256, 256, 4), "u1"))
        save_screenshot(picture.read(), "noise")
        before = files_in(workdir)
        with full_disk(), pytest.raises(iso.Error, match=r"cannot write noise-002\.png: File too large"):
            save_screenshot(picture.read(), "noise")
    assert files_in(workdir) == before
