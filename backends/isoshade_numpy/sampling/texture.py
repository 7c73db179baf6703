"""An image with its sampler."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from isoshade.backend import Sampler, Wrap
from isoshade_numpy.arrays import Array, pick
from isoshade_numpy.memory import Image
from isoshade_numpy.sampling.cubes import across_seams, face_of, on_face
from isoshade_numpy.texels import completed, decode

_FARTHEST = 2.0**40  # in texels; float32 has long lost single ones by here

_Channels: TypeAlias = list[Array]
_Read: TypeAlias = Callable[[Array], _Channels]  # given the addresses of texels


class Texture:
    def __init__(self, image: Image, sampler: Sampler) -> None:
        self.image = image
        self.has_levels = image.spec.levels > 1
        self._kind = image.spec.kind
        self._axes = 3 if self._kind == "3d" else 2  # those that are filtered
        self._linear = sampler.filter == "linear"
        self._wraps = sampler.wraps
        self._border = [np.float32(each) for each in sampler.border_color]

    def level_for(self, at: Sequence[Array], *gradients: Sequence[Array]) -> Array:
        """The level of detail: log2 of the longer of a pixel's two sides, in texels."""
        if self._kind == "cube":
            face = face_of(at)
            *along, out = on_face(face, at)
            changes = [on_face(face, gradient) for gradient in gradients]
            gradients = tuple(
                [(change[n] * out - along[n] * change[2]) / (2 * out * out) for n in (0, 1)]
                for change in changes
            )
        sides = self.image.extents[: self._axes, 0].astype(np.float32)
        across, down = [sum(np.square(g[n] * side) for n, side in enumerate(sides)) for g in gradients]
        return np.log2(np.fmax(across, down)) / 2

    def sample(self, at: Sequence[Array], level: Array) -> _Channels:
        varies = level.ndim or any(each.ndim for each in at)
        at = np.broadcast_arrays(*map(np.atleast_1d, (*at, level)))[:-1]
        level = np.fmin(np.fmax(level, 0), self.image.spec.levels - 1)
        if not self._linear:
            channels = self._filter(at, (np.ceil(level + 0.5) - 1).astype(np.intp), self._read)
        else:
            lower = np.floor(level)
            share, lower = np.broadcast_to(level - lower, at[0].shape), lower.astype(np.intp)
            channels = self._filter(at, lower, self._read)
            if len(between := np.flatnonzero(share)):
                upper = self._filter([each[between] for each in at], pick(lower, between) + 1, self._read)
                mixed = _mix([each[between] for each in channels], upper, share[between])
                for channel, values in zip(channels, mixed, strict=True):
                    channel[between] = values
        return completed(channels if varies else [each[0] for each in channels])

    def compare(self, at: Sequence[Array], reference: Array) -> _Channels:
        def passes(addresses: Array) -> _Channels:
            return [(reference <= self._read(addresses)[0]).astype(np.float32)]

        varies = reference.ndim or any(each.ndim for each in at)
        (share,) = self._filter(np.broadcast_arrays(*map(np.atleast_1d, at)), np.intp(0), passes)
        return [share if varies else share[0]]

    def _read(self, addresses: Array) -> _Channels:
        """An address of -1 is the border."""
        channels = decode(self.image.spec.format, self.image.texels.take(addresses, axis=0))
        if "border" not in self._wraps:
            return channels
        return [np.where(addresses < 0, *pair) for pair in zip(self._border, channels, strict=False)]

    def _filter(self, at: Sequence[Array], level: Array, read: _Read) -> _Channels:
        """Filters within one level for each lane."""
        if level.ndim and level.min() == level.max():
            level = level[0]
        sides = [each[level] for each in self.image.extents]
        if self._kind == "cube":
            return self._filter_cube(at, level, sides[0], read)
        layer = [_within(np.rint(at[2]), 0, sides[2] - 1)] if self._kind == "array" else []
        taps, shares = [], []
        for coordinate, side, wrap in zip(at[: self._axes], sides, self._wraps, strict=False):
            indices, share = self._taps(coordinate, side)
            taps.append([_wrapped(index, side, wrap) for index in indices])
            shares.append(share)

        def along(axis: int, outer: list[Array]) -> _Channels:
            if axis < 0:
                addresses = self.image.address(level, *outer)
                if "border" in self._wraps:
                    addresses = np.where(np.min(outer, axis=0) < 0, -1, addresses)
                return read(addresses)
            values = [along(axis - 1, [index, *outer]) for index in taps[axis]]
            return _mix(values[0], values[1], shares[axis]) if self._linear else values[0]

        return along(self._axes - 1, layer)

    def _filter_cube(self, at: Sequence[Array], level: Array, side: Array, read: _Read) -> _Channels:
        face = face_of(at)
        s, t, out = on_face(face, at)
        (xs, across), (ys, down) = (
            self._taps(np.fmin(np.fmax(c / out, -1), 1) / 2 + 0.5, side) for c in (s, t)
        )
        if not self._linear:
            return read(
                self.image.address(level, np.minimum(xs[0], side - 1), np.minimum(ys[0], side - 1), face)
            )
        texels, missing = [], []
        for y in ys:
            for x in xs:
                other, column, row = across_seams(face, x, y, side)
                texels.append(read(self.image.address(level, column, row, other)))
                missing.append(np.flatnonzero(((x < 0) | (x >= side)) & ((y < 0) | (y >= side))))
        # Only three texels meet at a corner: the fourth is their mean.
        for number, lanes in enumerate(missing):
            for channel, *others in zip(texels[number], *texels[:number], *texels[number + 1 :], strict=True):
                channel[lanes] = sum(each[lanes] for each in others) / 3
        return _mix(_mix(texels[0], texels[1], across), _mix(texels[2], texels[3], across), down)

    def _taps(self, coordinate: Array, side: Array) -> tuple[list[Array], Array]:
        """The texels that a coordinate falls on or between, and the second one's share."""
        position = coordinate * side.astype(np.float32) - np.float32(0.5 if self._linear else 0)
        first = np.floor(position)
        index = _within(first, -_FARTHEST, _FARTHEST)
        return ([index, index + 1], np.fmax(position - first, 0)) if self._linear else ([index], None)


def _wrapped(index: Array, side: Array, wrap: Wrap) -> Array:
    """A texel of the border has a negative index."""
    if wrap == "border":
        return np.where(index < side, index, -1)
    if wrap == "clamp":
        return np.minimum(np.maximum(index, 0), side - 1)
    period = side if wrap == "repeat" else 2 * side
    index = index - index // period * period  # numpy divides by a scalar much faster than it takes `%`
    return index if wrap == "repeat" else np.minimum(index, period - 1 - index)


def _within(values: Array, low: Array, high: Array) -> Array:
    """Whole floats as indices. A NaN becomes `low`."""
    return np.fmin(np.fmax(values, low), high).astype(np.intp)


def _mix(first: _Channels, second: _Channels, share: Array) -> _Channels:
    """Exact between equal values, and at a share of 0, even beside an infinity."""
    channels = []
    for a, b in zip(first, second, strict=True):
        mixed = a + (b - a) * share
        if not np.isfinite(mixed).all():
            weighted = np.where(share == 0, a, a * (1 - share) + b * share)
            mixed = np.where(np.isfinite(mixed), mixed, weighted)
        channels.append(mixed)
    return channels
