import json
from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from isoshade import plugins
from isoshade_numpy.raster import shapes
from support.command_line import isoshade, refusal, succeeds
from support.sample_scenes import FLAT, Watched, WatchedDriver, distinct_colors
from support.spoilt_backend import spoilt

MARKUP = '<b title="x">é & </table>'

# Its reference is wrong in the pixel (2, 1), by 100 levels.
MISMATCHED = f"""\
import numpy as np
from isoshade.testing import At, Probe, Reference

print("chatter")
WRONG = np.full((3, 5, 4), (51, 102, 0, 255), np.uint8)
WRONG[1, 2, 2] = 100
EXPECT = [At(0, Reference(lambda: WRONG), Probe((0, 0), (0,), because={MARKUP!r}))]
""" + FLAT.replace("size=(5, 3)", f"size=(5, 3), name={MARKUP!r}, expect=EXPECT")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.attributes, self.pictures = [], [], []
        self.feed(path.read_text("utf-8"))

    def handle_data(self, data):
        self.text.append(data)

    def handle_starttag(self, tag, attributes):
        self.attributes += [name for name, _ in attributes]
        if tag == "img":
            data = dict(attributes)["src"].removeprefix("data:image/png;base64,")
            self.pictures.append(np.asarray(Image.open(BytesIO(b64decode(data, validate=True)))))


class Renamed(WatchedDriver):
    def __init__(self, real):
        super().__init__(real)
        self.info = self.info._replace(adapter=self.info.adapter._replace(name=f"device {MARKUP}"))


@pytest.fixture
def mismatch(workdir):
    """Runs parity on a failing scene, on a real back end and a renamed copy of it."""
    (workdir / "bad.py").write_text(MISMATCHED, "utf-8")
    with plugins.added(Watched("numpy", Renamed)):
        yield lambda *more: isoshade("parity", "bad.py", "--backend", "numpy", "--backend=watched", *more)


def test_the_page_stands_alone_and_shows_pictures_differences_and_names_as_text(workdir, mismatch):
    assert mismatch("--report", "new/report").exit_code == 1
    [file] = (workdir / "new/report").iterdir()
    page = Page(file)
    assert file.name == "index.html"
    assert {MARKUP, f"device {MARKUP}", "Parity: 0 passed, 2 failed, 0 skipped"} <= set(page.text)
    assert any(text.endswith(f"because {MARKUP}") for text in page.text)
    assert set(page.attributes) == {"lang", "charset", "class", "tabindex", "src", "alt"}
    picture, from_reference, _, _, from_other_backend = page.pictures
    assert distinct_colors(picture) == {(51, 102, 0, 255)}
    assert np.argwhere(from_reference).tolist() == [[1, 2]]
    assert not from_other_backend.any()


def test_json_is_all_that_reaches_standard_output(mismatch):
    result = mismatch("--json")
    data = json.loads(result.stdout)
    assert (result.exit_code, data["ok"], data["failed"]) == (1, False, 2)
    assert "chatter" in result.stderr
    assert data["backends"]["watched"]["device"] == f"device {MARKUP}"
    last = data["results"][-1]
    assert (last["scene"], last["backend"], last["verdict"], len(last["failures"])) == (
        MARKUP,
        "watched",
        "failed",
        2,
    )
    assert last["comparisons"] == [
        {
            "time": 0,
            "against": "the computed reference",
            "differing_pixels": 1,
            "edge_pixels": 0,
            "worst": 100,
        },
        {"time": 0, "against": "numpy", "differing_pixels": 0, "edge_pixels": 0, "worst": 0},
    ]


def test_a_passing_run_of_an_integer_scene_reports_both_ways(workdir, backend):
    source = "import isoshade as iso\nids = iso.Scene(lambda device: id, size=(2, 2), format='r32i')"
    (workdir / "ids.py").write_text(source)
    assert json.loads(succeeds("parity", "ids.py", "--backend", backend, "--json", "--report", "."))["ok"]
    assert len(Page(workdir / "index.html").pictures) == 1


def test_a_report_that_cannot_be_written_is_one_message(workdir):
    (workdir / "file").write_text("precious")
    message = refusal("parity", "rgb", "--backend", "numpy", "--report", "file/report")
    assert message.startswith(f"cannot write {workdir / 'file/report/index.html'}: ")
    assert (workdir / "file").read_text() == "precious"


def on_a_coarse_grid(monkeypatch, declared):
    """Parity, on a numpy back end that rounds vertices to 1/16 of a pixel and declares so many bits."""
    snapped = shapes._snapped
    monkeypatch.setattr(shapes, "_snapped", lambda *arguments: np.rint(snapped(*arguments) / 16) * 16)
    with spoilt(info=lambda info: info._replace(subpixel_bits=declared)):
        return isoshade("parity", "spin", "--backend", "spoilt", "--json", "--report", ".")


def test_a_coarse_grid_is_allowed_for_if_it_is_declared_and_the_reports_say_so(workdir, monkeypatch):
    assert on_a_coarse_grid(monkeypatch, 8).exit_code == 1
    result = on_a_coarse_grid(monkeypatch, 4)
    assert result.exit_code == 0
    note = "it declares 4 sub-pixel bits, so vertices are allowed to round to 1/16 of a pixel"
    assert note in result.stderr and note in Page(workdir / "index.html").text
    assert json.loads(result.stdout)["backends"]["spoilt"]["subpixel_bits"] == 4
