"""Primitives in the picture: snapped, culled, and ready to have values interpolated across them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from isoshade import ir
from isoshade.backend import PipelineSpec, Rect
from isoshade.ir import Builtin
from isoshade_numpy.arrays import Array, pick
from isoshade_numpy.raster.clipping import GUARD_BAND
from isoshade_numpy.raster.vertices import Mesh
from isoshade_numpy.shading.values import Value
from isoshade_numpy.texels import saturated

# The standard places of a pixel's samples, as (x, y), for each number of them.
SAMPLES = {
    1: np.array([(0.5, 0.5)]),
    4: np.array([(0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875)]),
}
PIXEL = 256  # positions are whole numbers of these parts of a pixel, held in float64


class Shapes:
    """Arrays go by corner, then by primitive."""

    def __init__(self, mesh: Mesh, spec: PipelineSpec, viewport: Rect) -> None:
        *position, w = mesh.positions
        x, y = (
            _snapped(position[axis] / w, viewport[axis], viewport[axis + 2])[mesh.corners] for axis in (0, 1)
        )
        shown = (w > 0)[mesh.corners].all(axis=0)
        self.front: Array = np.True_
        if len(x) == 3:
            area = _area(x, y)
            shown &= area < 0 if spec.cull == "back" else area > 0 if spec.cull == "front" else area != 0
            self.front = area[shown] < 0
        elif len(x) == 2:
            shown &= (x[0] != x[1]) | (y[0] != y[1])
        self._corners, self._provoking = mesh.corners, mesh.provoking
        self._mesh, self._shown = mesh, shown
        if not shown.all():
            x, y, self._corners, self._provoking = (
                each.compress(shown, axis=-1) for each in (x, y, mesh.corners, mesh.provoking)
            )
        self.x, self.y = x, y
        self.sizes = np.fmin(pick(mesh.point_sizes, self._provoking), GUARD_BAND).astype(np.float64)
        self.layers = pick(mesh.layers, self._provoking)
        self.draws = mesh.draws[self._provoking]
        self._varyings = mesh.varyings
        self._slopes = _slopes(x, y)
        self._inverse_w = 1 / w[self._corners]
        self._perspective = bool((self._inverse_w != self._inverse_w[0]).any())
        self._z = (position[2] / w)[self._corners]
        if len(x) == 3 and any(spec.depth_bias):
            self._z += self._bias(*spec.depth_bias)

    @cached_property
    def _numbers(self) -> Array:
        return self._mesh.numbers[self._shown].astype(np.int32)

    @cached_property
    def _corner_shares(self) -> Array:
        """The barycentric coordinates of the corners, by coordinate. A clipped piece has its source's."""
        size, cut = len(self._corners), self._mesh.cut_shares
        shares = np.eye(3, size)[:, :, None].repeat(self._corners.shape[1], axis=2)
        added = self._corners - (self._mesh.positions.shape[1] - cut.shape[1])
        shares[:size, added >= 0] = cut[:, added[added >= 0]]
        return shares

    def _bias(self, constant: float, slope: float) -> Array:
        z = self._z
        across, down = (sum((z[n + 1] - z[0]) * self._slopes[n][axis] for n in (0, 1)) for axis in (0, 1))
        farthest = abs(z).max(axis=0).astype(np.float32)
        return np.maximum(abs(across), abs(down)) * slope + np.spacing(farthest) * constant

    def _shares(self, primitive: Array, x: Array, y: Array) -> list[Array]:
        """The barycentric coordinates of every corner but the first, at positions in pixels."""
        if not self._slopes:
            return []
        x, y = x - self.x[0][primitive] / PIXEL, y - self.y[0][primitive] / PIXEL
        return [across[primitive] * x + down[primitive] * y for across, down in self._slopes]

    def depth(self, primitive: Array, x: Array, y: Array) -> Array:
        return self._depth(primitive, self._shares(primitive, x, y))

    def _depth(self, primitive: Array, shares: list[Array]) -> Array:
        return saturated(_interpolated([z[primitive] for z in self._z], shares).astype(np.float32))

    def _with_perspective(self, primitive: Array, linear: list[Array]) -> tuple[Array, list[Array]]:
        """1 / w, and the shares."""
        if not self._perspective:
            return self._inverse_w[0][primitive], linear
        ends = [each[primitive] for each in self._inverse_w]
        inverse_w = _interpolated(ends, linear)
        return inverse_w, [share * end / inverse_w for share, end in zip(linear, ends[1:], strict=True)]

    def _centroid(self, primitive: Array, x: Array, y: Array) -> tuple[list[Array], list[Array]]:
        """The shares without and with perspective, at the first sample of a pixel that is partly covered."""
        if len(self._corners) == 3:
            offsets = SAMPLES[4] - 0.5
            second, third = self._shares(primitive, x + offsets[:, :1], y + offsets[:, 1:])
            covered = (second >= 0) & (third >= 0) & (second + third <= 1)
            moved = offsets[covered.argmax(axis=0)].T * (covered.any(axis=0) & ~covered.all(axis=0))
            x, y = x + moved[0], y + moved[1]
        linear = self._shares(primitive, x, y)
        return linear, self._with_perspective(primitive, linear)[1]

    def inputs(
        self, wanted: list[ir.Variable], primitive: Array, x: Array, y: Array
    ) -> dict[ir.Variable, Value]:
        """A fragment stage's inputs, at the centres of pixels."""
        if not wanted:
            return {}
        x, y = x + 0.5, y + 0.5
        linear = self._shares(primitive, x, y)
        inverse_w, smooth = self._with_perspective(primitive, linear)
        corners = [each[primitive] for each in self._corners]
        inputs: dict[ir.Variable, Value] = {}
        for variable in wanted:
            if variable.builtin is Builtin.FRAG_COORD:
                coord = (x, y, self._depth(primitive, linear), inverse_w)
                inputs[variable] = [each.astype(np.float32) for each in coord]
            elif variable.builtin is Builtin.FRONT_FACING:
                inputs[variable] = [pick(self.front, primitive)]
            elif variable.builtin is Builtin.POINT_COORD:
                offsets = (x - self.x[0][primitive] / PIXEL, y - self.y[0][primitive] / PIXEL)
                size = pick(self.sizes, primitive)
                inputs[variable] = [(0.5 + offset / size).astype(np.float32) for offset in offsets]
            elif variable.builtin is Builtin.PRIMITIVE_INDEX:
                inputs[variable] = [self._numbers[primitive]]
            elif variable.builtin is Builtin.BARYCENTRIC:
                inputs[variable] = [
                    _interpolated([each[primitive] for each in ends], smooth).astype(np.float32)
                    for ends in self._corner_shares
                ]
            elif variable.interpolation == "flat":
                vertex = self._provoking[primitive]
                inputs[variable] = [pick(leaf, vertex) for leaf in self._varyings[variable.location].leaves]
            else:
                taken = self._centroid(primitive, x, y) if variable.centroid else (linear, smooth)
                shares = taken[variable.interpolation != "linear"]
                inputs[variable] = [
                    _interpolated([leaf[each] for each in corners], shares).astype(np.float32)
                    if leaf.ndim
                    else leaf
                    for leaf in self._varyings[variable.location].leaves
                ]
        return inputs


def _snapped(device: Array, start: int, size: int) -> Array:
    from_centre = np.fmin(np.fmax(device * (size / 2), -GUARD_BAND), GUARD_BAND)
    position = (from_centre + (start + size / 2)).astype(np.float32)
    return np.rint(position * PIXEL).astype(np.float64)


def _area(x: Array, y: Array) -> Array:
    """Twice the signed area. With y down, it is negative for corners that go counter-clockwise."""
    return (x[1] - x[0]) * (y[2] - y[0]) - (x[2] - x[0]) * (y[1] - y[0])


def _slopes(x: Array, y: Array) -> list[tuple[Array, Array]]:
    """How the share of each corner but the first changes from one pixel to the next, across and down."""
    dx, dy = x[1:] - x[0], y[1:] - y[0]
    if len(x) == 3:
        scale = PIXEL / _area(x, y)
        return [(dy[1] * scale, -dx[1] * scale), (-dy[0] * scale, dx[0] * scale)]
    if len(x) == 2:  # values change along a line's major axis only, as on Vulkan's parallelogram lines
        steep = abs(dy[0]) > abs(dx[0])
        return [(np.where(steep, 0, PIXEL / dx[0]), np.where(steep, PIXEL / dy[0], 0))]
    return []


def _interpolated(ends: Sequence[Array], shares: list[Array]) -> Array:
    """In float64, and from the first corner, so that a value which all corners have is kept exactly."""
    total = first = ends[0].astype(np.float64, copy=False)
    for end, share in zip(ends[1:], shares, strict=True):
        change = end - first
        if change.any():
            total = total + change * share
    return total
