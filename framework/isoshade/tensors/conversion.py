"""Copies between tensors on a device, from any element and strides to any others."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

import numpy as np

from isoshade.backend import Dispatch, TensorExchange
from isoshade.lang import ivec4, uint
from isoshade.raster.kernels.memory import Address, Long, group_number, local_id
from isoshade.raster.utilities import NO_BINDINGS, Utilities, groups_for
from isoshade.tensors.copying import ByteCopier
from isoshade.tensors.elements import OF_DTYPE, ElementType
from isoshade.tensors.numbers import NumberCodec, codec_of
from isoshade.tensors.views import Tensor

THREADS = 256
MOST_AXES = 4  # in one dispatch
MOST_ELEMENTS = 1 << 30

_LIMITS = {
    element: (int(np.iinfo(dtype).min), min(int(np.iinfo(dtype).max), (1 << 63) - 1))
    for dtype, element in OF_DTYPE.items()
    if dtype.kind in "iu"
}


class _Axis(NamedTuple):
    length: int
    source_step: int  # in bytes
    destination_step: int


def _convert(
    given: NumberCodec | None,
    wanted: NumberCodec,
    axes: int,
    source: Address,
    destination: Address,
    least: Long,
    most: Long,
    source_0: Long,
    destination_0: Long,
    source_1: Long,
    destination_1: Long,
    source_2: Long,
    destination_2: Long,
    source_3: Long,
    destination_3: Long,
    lengths: ivec4,
    count: int,
) -> None:
    """The steps are in bytes, for the innermost axis first. With nothing `given`, it writes `most`."""
    index = group_number() * THREADS + local_id.x
    if index >= count:
        return
    x, y, z, w = _position(index, lengths, axes)
    origin = source + source_0 * x + source_1 * y + source_2 * z + source_3 * w
    place = destination + destination_0 * x + destination_1 * y + destination_2 * z + destination_3 * w
    if given is None:
        wanted.write(place, 0, wanted.bits_of(float(int(most))) if wanted.kind == "f" else uint(most))
    else:
        wanted.write(place, 0, wanted.bits_from(given, given.read(origin, 0), least, most))


def _position(index: int, lengths: ivec4, axes: int) -> ivec4:
    """Where element number `index` lies on each axis. Only the axes in use cost a division."""
    rows = index // lengths.x if axes > 1 else 0
    planes = rows // lengths.y if axes > 2 else 0
    blocks = planes // lengths.z if axes > 3 else 0
    return ivec4(index, rows, planes, blocks) - ivec4(rows, planes, blocks, 0) * lengths


class Converter:
    """Its work starts at once, ahead of the batch that is being encoded."""

    def __init__(self, exchange: TensorExchange, utilities: Utilities, copier: ByteCopier) -> None:
        self._exchange = exchange
        self._utilities = utilities
        self._copier = copier

    def copy(self, source: Tensor, destination: Tensor, limits: tuple[int, int] | None = None) -> None:
        """They have one shape. Integers are clamped to `limits`, and to what the destination can hold."""
        if 0 in source.shape:
            return
        if (
            source.element is destination.element
            and not limits
            and source.is_packed
            and destination.is_packed
        ):
            self._copier.copy((destination.address, source.address, source.size * source.element.size))
            return
        axes = _merged_axes(source, destination)
        least, most = limits_of(destination.element)
        if limits:
            least, most = max(least, limits[0]), min(most, limits[1])
        self._run(codec_of(source.element), source.address, destination, axes, least, most)

    def fill(self, destination: Tensor, number: int) -> None:
        self._run(None, 0, destination, _merged_axes(destination, destination), number, number)

    def _run(
        self,
        given: NumberCodec | None,
        source: int,
        destination: Tensor,
        axes: list[_Axis],
        least: int,
        most: int,
    ) -> None:
        wanted, dispatches = codec_of(destination.element), []
        for source_offset, destination_offset, piece in _pieces(axes):
            kernel, packer = self._utilities.kernel(_convert, THREADS, given, wanted, len(piece))
            padded = piece + [_Axis(1, 0, 0)] * (MOST_AXES - len(piece))
            lengths, steps = [axis.length for axis in padded], [step for axis in padded for step in axis[1:]]
            count, addresses = (
                prod(lengths),
                (source + source_offset, destination.address + destination_offset),
            )
            uniforms = packer.pack(*addresses, least, most, *steps, *lengths, count)
            dispatches.append(Dispatch(kernel, uniforms, NO_BINDINGS, groups_for(count, THREADS, 1)))
        self._exchange.run(dispatches)


def limits_of(element: ElementType) -> tuple[int, int]:
    return _LIMITS.get(element, (0, 1))


def _merged_axes(source: Tensor, destination: Tensor) -> list[_Axis]:
    """The fewest axes that visit the same pairs of elements, the innermost first."""
    sizes = source.element.size, destination.element.size
    axes: list[_Axis] = []
    for length, source_stride, destination_stride in zip(
        source.shape[::-1], source.strides[::-1], destination.strides[::-1], strict=True
    ):
        if length == 1:
            continue
        axis = _Axis(length, source_stride * sizes[0], destination_stride * sizes[1])
        if axes and axis[1:] == (axes[-1][0] * axes[-1][1], axes[-1][0] * axes[-1][2]):
            axes[-1] = _Axis(axes[-1].length * length, *axes[-1][1:])
        else:
            axes.append(axis)
    return axes or [_Axis(1, *sizes)]


def _pieces(axes: list[_Axis]) -> Iterator[tuple[int, int, list[_Axis]]]:
    """Cuts the work into what one dispatch can do. Each piece has its two offsets, and its axes."""
    if len(axes) <= MOST_AXES and prod(axis.length for axis in axes) <= MOST_ELEMENTS:
        yield 0, 0, axes
        return
    if len(axes) > MOST_AXES:  # the shortest axis costs the fewest dispatches
        at, run = min(range(len(axes)), key=lambda number: axes[number].length), 1
    else:
        at = max(range(len(axes)), key=lambda number: axes[number].length)
        run = -(-axes[at].length // 2)
    length, source_step, destination_step = axes[at]
    for first in range(0, length, run):
        kept = [_Axis(min(run, length - first), source_step, destination_step)] if run > 1 else []
        for source, destination, piece in _pieces([*axes[:at], *kept, *axes[at + 1 :]]):
            yield source + first * source_step, destination + first * destination_step, piece
