"""Meshes and point clouds, as arrays on the host."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

import isoshade as iso
from isoshade.models.materials import Material, srgb_to_linear
from isoshade.models.tensors import for_numpy

Array: TypeAlias = NDArray[Any]

_GREY = Material(color=(0.6, 0.6, 0.6))
_WHITE = Material()
_MOST_SIZES_AWAY = 10_000  # there, float32 has steps of about a thousandth of the size


class Part:
    """Triangles of one material, or points if there are no faces. Faces of four corners are split in two.

    With no normals, faces are flat. `uv` has (0, 0) at the top left of a picture, and may hold a second set.
    `colors` are sRGB if they are integers from 0 to 255, and linear if they are floats.
    """

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike | None = None,
        *,
        normals: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        uv: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        material: Material | None = None,
        name: str = "",
    ) -> None:
        self.name = name
        self.material = material or (_GREY if colors is None else _WHITE)
        self.vertices = _rows(vertices, "vertices", (3,)).astype(np.float64)
        count = len(self.vertices)
        if not (finite := np.isfinite(self.vertices).all(axis=1)).all():
            raise iso.Error(f"vertex {finite.argmin()} is not finite: {self.vertices[finite.argmin()]}")
        self.faces = None if faces is None else self._triangles(_rows(faces, "faces", (3, 4)))
        self.normals = None if normals is None else self._mended(_rows(normals, "normals", (3,), count))
        self.tangents = None if tangents is None else _rows(tangents, "tangents", (4,), count)
        self.uv = None if uv is None else _rows(uv, "uv", (2, 4), count)
        self.colors = None if colors is None else _linear_rgba(_rows(colors, "colors", (3, 4), count))
        if self.material.maps and self.uv is None:
            raise iso.Error(f"the material has a {next(iter(self.material.maps))}, so the mesh needs uv")

    def __len__(self) -> int:
        """The count of triangles, or of points."""
        return len(self.vertices if self.faces is None else self.faces)

    def face_normals(self) -> Array:
        """Unit vectors, by the counter-clockwise rule. A face with no area has zeros."""
        a, b, c = np.moveaxis(self.vertices[self.faces], 1, 0)
        return unit(np.cross(b - a, c - a))

    def _triangles(self, faces: Array) -> Array:
        if faces.dtype.kind not in "iu":
            raise iso.Error(f"faces must be integers, not {faces.dtype}")
        if (missing := faces[(faces < 0) | (faces >= len(self.vertices))]).size:
            raise iso.Error(f"a face names vertex {missing[0]}, but there are {len(self.vertices)} vertices")
        if faces.shape[1] == 3:
            return faces.astype(np.int64)
        # A quad with a dent must be cut through the dent, or one half would lie outside it.
        a, b, c, d = np.moveaxis(self.vertices[faces], 1, 0)
        is_dented = (np.cross(b - a, c - a) * np.cross(c - a, d - a)).sum(axis=1, keepdims=True) < 0
        faces = np.where(is_dented, np.roll(faces, 1, axis=1), faces)
        return faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3).astype(np.int64)

    def _mended(self, given: Array) -> Array | None:
        """Programs write zeros or NaN for a normal that they lack. The faces around it then supply it."""
        normals = unit(np.nan_to_num(given.astype(np.float64), posinf=0, neginf=0))
        known = normals.any(axis=1, keepdims=True)
        if self.faces is not None and not known.all():
            sums = np.zeros_like(normals)
            np.add.at(sums, self.faces, self.face_normals()[:, None])
            normals = np.where(known, normals, unit(sums))
        return normals if known.any() else None


class Model:
    """One thing with a pose and an instance number. The arguments are those of its only `Part`."""

    parts: tuple[Part, ...]

    def __init__(self, vertices: ArrayLike, faces: ArrayLike | None = None, **details: Any) -> None:
        self._keep([Part(vertices, faces, **details)])

    @classmethod
    def from_parts(cls, parts: Iterable[Part]) -> Self:
        model = cls.__new__(cls)
        model._keep(parts)
        return model

    def _keep(self, parts: Iterable[Part]) -> None:
        self.parts = tuple(part for part in parts if len(part))
        if not self.parts:
            raise iso.Error("the model has no triangles and no points")

    def moved(self, offset: ArrayLike) -> Self:
        """The same model with `offset` added to its vertices, in 64 bits."""
        [step] = _rows(np.atleast_2d(for_numpy(offset)), "offset", (3,), 1)
        parts = [copy(part) for part in self.parts]
        for part in parts:
            part.vertices = part.vertices + step
        return self.from_parts(parts)

    @cached_property
    def vertices(self) -> Array:
        """Those of all the parts."""
        return np.concatenate([part.vertices for part in self.parts])

    @cached_property
    def faces(self) -> Array:
        """The rows that the `face` image numbers, as indices of `vertices`. A point is all three corners."""
        faces, start = [], 0
        for part in self.parts:
            own = np.arange(len(part)).repeat(3).reshape(-1, 3) if part.faces is None else part.faces
            faces.append(own + start)
            start += len(part.vertices)
        return np.concatenate(faces)

    @cached_property
    def bounds(self) -> Array:
        """The least and the greatest corner of the box around it."""
        return np.array([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    @property
    def center(self) -> Array:
        center: Array = self.bounds.mean(axis=0)
        return center

    @cached_property
    def radius(self) -> float:
        """Of the sphere about `center` that holds it."""
        return float(np.linalg.norm(self.vertices - self.center, axis=1).max())


def check_near_origin(models: Sequence[Model]) -> None:
    """A scan in a map's coordinates would lose its shape in a device's 32 bits."""
    corners = np.concatenate([model.bounds for model in models])
    if 0 < (size := np.ptp(corners, axis=0).max()) < (far := abs(corners).max()) / _MOST_SIZES_AWAY:
        raise iso.Error(
            f"the models are {size:g} wide but lie {far:g} from the origin, which 32 bits cannot draw: "
            "use `model.moved(-model.center)`, and move the cameras by as much"
        )


def _rows(value: ArrayLike, what: str, widths: tuple[int, ...], count: int | None = None) -> Array:
    wanted = f"{what} must be {count or 'some'} rows of {' or '.join(map(str, widths))} numbers"
    try:
        rows = np.asarray(for_numpy(value)).copy()
    except ValueError:
        raise iso.Error(f"{wanted}, but the rows differ in length") from None
    except (TypeError, RuntimeError) as error:  # a tensor that is on a GPU, or requires a gradient
        raise iso.Error(f"{wanted}: {error}") from None
    is_table = rows.dtype.kind in "iuf" and rows.ndim == 2 and rows.shape[1] in widths
    if not is_table or count not in (None, len(rows)):
        raise iso.Error(f"{wanted}, not {rows.dtype} of the shape {rows.shape}")
    return rows


def unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    units: Array = vectors / np.where(lengths > 0, lengths, 1)
    return units


def _linear_rgba(colors: Array) -> Array:
    if colors.dtype.kind != "f":
        colors = srgb_to_linear(colors / (65535 if colors.dtype == np.uint16 else 255))
    return np.pad(colors, ((0, 0), (0, 4 - colors.shape[1])), constant_values=1).astype(np.float32)
