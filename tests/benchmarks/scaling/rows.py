"""Which features go through which interfaces, and along which axes."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from . import features
from .features import Work
from .interfaces import api, record, scene, show, widget, window


class Row(NamedTuple):
    feature: str
    axis: str
    interface: Callable
    make: Callable
    small: Work
    raster: str | None

    @property
    def name(self):
        return f"{self.feature}-{self.axis}-{self.interface.__name__}"

    @property
    def baseline(self):
        """The row that does the same work through the API."""
        return self._replace(interface=api)

    def work(self, scale):
        amount = max(round(getattr(self.small, self.axis) * scale), 1)
        return replace(self.small, **{self.axis: amount})


def _rows(feature, make, raster, *sweeps):
    """A sweep is an axis, the small `Work`, and the interfaces to play beside the API."""
    return [
        Row(feature, axis, interface, make, small, raster)
        for axis, small, *interfaces in sweeps
        for interface in (api, *interfaces)
    ]


THUMBNAIL = 3_000  # pixels

_ALL = [
    *_rows(
        "kernels",
        features.kernels,
        "kernels",
        ("pixels", Work(17_000), scene, record, window, widget),
        ("triangles", Work(THUMBNAIL, triangles=53_000)),
        ("objects", Work(THUMBNAIL, triangles=300, objects=37)),
    ),
    *_rows(
        "batches",
        features.batches,
        None,
        ("pictures", Work(THUMBNAIL, triangles=700, pictures=37), scene, window),
        ("pixels", Work(17_000)),
    ),
    *_rows(
        "tensors",
        features.tensors,
        None,
        ("pixels", Work(), scene, window),
        ("triangles", Work(THUMBNAIL, triangles=53_000)),
    ),
    *_rows(
        "models",
        features.model_file,
        None,
        ("pixels", Work(17_000), scene, record, window, widget),
        ("triangles", Work(THUMBNAIL, triangles=17_000)),
    ),
    *_rows(
        "labels",
        features.model_labels,
        None,
        ("pictures", Work(THUMBNAIL, triangles=700, pictures=13)),
        ("objects", Work(THUMBNAIL, triangles=300, objects=7)),
    ),
    *_rows(
        "shadertoy",
        features.shadertoy,
        None,
        ("pixels", Work(), scene, record, show, window, widget),
        ("frames", Work(THUMBNAIL, frames=97), record),
    ),
    *_rows(
        "gradients",
        features.draw_gradients,
        "kernels",
        ("pixels", Work(5_000, pictures=1), widget),
        ("triangles", Work(THUMBNAIL, triangles=17_000, pictures=1)),
    ),
    *_rows("simulation", features.compute_gradients, None, ("steps", Work(THUMBNAIL, steps=37))),
]
ROWS = {row.name: row for row in _ALL}
