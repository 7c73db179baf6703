"""The results of a parity run, as data and as one self-contained page."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from isoshade.pictures.comparing import Difference, Pixels, difference_map
from isoshade.pictures.writing import preview_png
from isoshade.testing.parity import Outcome, Shot, allowance_for

STYLE = """
:root { color-scheme: light dark; font: 14px/1.4 system-ui, sans-serif }
body { margin: 2em }
table { border-collapse: collapse }
th, td { padding: .8em; border-bottom: 1px solid #8884; text-align: left; vertical-align: top }
thead th { position: sticky; top: 0; background: Canvas }
small { display: block; max-width: 26em; font-weight: normal; opacity: .75 }
tbody th small { max-width: 13em }
pre { max-width: 44em; margin: .4em 0; white-space: pre-wrap }
.shot { display: flex; gap: .6em; margin-top: .6em }
figure { width: 140px; margin: 0; font-size: 12px; overflow-wrap: anywhere }
img { display: block; width: 100% }
img { background: repeating-conic-gradient(#999 0 25%, #ccc 0 50%) 0 0 / 1em 1em }
figure:focus { width: 512px; image-rendering: pixelated }
.passed { color: #2a9d4b } .failed { color: #e5484d } .skipped { color: #b8860b }
"""


class ParityReport(NamedTuple):
    rows: Sequence[Sequence[Outcome]]  # one for each scene, with the back ends in one order
    unavailable: Mapping[str, str]  # back ends that did not open, and why

    def counts(self) -> dict[str, int]:
        found = Counter(outcome.verdict for row in self.rows for outcome in row)
        return {"passed": found["passed"], "failed": found["failed"], "skipped": found["skipped"]}

    def ok(self) -> bool:
        """A run that checked nothing has not passed."""
        counts = self.counts()
        return counts["passed"] > 0 and not counts["failed"]

    def summary(self) -> str:
        return ", ".join(f"{count} {verdict}" for verdict, count in self.counts().items())

    def columns(self) -> Sequence[Outcome]:
        return self.rows[0] if self.rows else ()


def as_data(report: ParityReport) -> dict[str, Any]:
    """Plain values, ready for JSON."""
    backends = {
        column.backend: {
            "device": column.info.adapter.name,
            "hardware": column.info.adapter.hardware,
            "raster": column.info.raster,
            "subpixel_bits": column.info.subpixel_bits,
            "version": column.info.version,
        }
        for column in report.columns()
    }
    results = [
        {
            "scene": outcome.scene.name,
            "backend": outcome.backend,
            "verdict": outcome.verdict,
            "failures": outcome.failures,
            "unsupported": outcome.unsupported,
            "comparisons": [
                {"time": shot.moment.time, "against": other, **_measures(difference)}
                for shot in outcome.shots
                for other, difference in shot.differences
            ],
        }
        for row in report.rows
        for outcome in row
    ]
    unavailable = dict(report.unavailable)
    return {
        "ok": report.ok(),
        **report.counts(),
        "backends": backends,
        "unavailable": unavailable,
        "results": results,
    }


def _measures(difference: Difference) -> dict[str, Any]:
    worst = float(difference.levels.max())
    return {
        "differing_pixels": difference.differing,
        "edge_pixels": difference.on_edges,
        "worst": worst if isfinite(worst) else None,  # JSON has no infinity
    }


def as_page(report: ParityReport) -> str:
    page = Element("html", lang="en")
    head, body = _add(page, "head"), _add(page, "body")
    _add(head, "meta", charset="utf-8")
    _add(head, "title", f"isoshade parity: {report.summary()}")
    _add(head, "style", STYLE)
    _add(body, "h1", f"Parity: {report.summary()}", kind="passed" if report.ok() else "failed")
    _add(body, "p", "Difference maps are black where pictures agree. Click a picture to enlarge it.")
    for name, reason in report.unavailable.items():
        _add(body, "pre", f"{name} is unavailable: {reason}", kind="skipped")
    table = _add(body, "table")
    titles, rows = _add(_add(table, "thead"), "tr"), _add(table, "tbody")
    _add(titles, "th", "Scene")
    for column in report.columns():
        title = _add(titles, "th", column.backend)
        _add(title, "small", column.info.adapter.name)
        _add(title, "small", column.info.version)
        if allowance := allowance_for(column.info):
            _add(title, "small", allowance)
    for outcomes in report.rows:
        row, scene = _add(rows, "tr"), outcomes[0].scene
        _add(_add(row, "th", scene.name), "small", scene.summary)
        for outcome in outcomes:
            _fill_cell(_add(row, "td"), outcome)
    return f"<!doctype html>\n{tostring(page, 'unicode', 'html')}\n"


def _fill_cell(cell: Element, outcome: Outcome) -> None:
    _add(cell, "b", outcome.verdict, kind=outcome.verdict)
    for message in filter(None, (*outcome.failures, outcome.unsupported)):
        _add(cell, "pre", message)
    for shot in outcome.shots:
        _fill_shot(_add(cell, "div", kind="shot"), shot)


def _fill_shot(strip: Element, shot: Shot) -> None:
    _add_figure(strip, shot.picture, f"time {shot.moment.time:g}")
    for other, difference in shot.differences:
        amount = f"{difference.differing} px differ, by up to {difference.levels.max():.3g}"
        caption = f"against {other}: {amount if difference.differing else 'identical'}"
        _add_figure(strip, difference_map(difference), caption, "failed" if difference.failure else "")


def _add_figure(parent: Element, pixels: Pixels, caption: str, kind: str = "") -> None:
    figure = _add(parent, "figure", tabindex="0")
    _add(figure, "img", src=f"data:image/png;base64,{b64encode(preview_png(pixels)).decode()}", alt=caption)
    _add(figure, "figcaption", caption, kind=kind)


def _add(parent: Element, tag: str, text: str = "", kind: str = "", **attributes: str) -> Element:
    """Built as a tree, so that names and messages can only ever be text."""
    element = SubElement(parent, tag, attributes | ({"class": kind} if kind else {}))
    element.text = text
    return element
