"""A tensor as isoshade sees it: numbers at an address, with a shape and strides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from math import prod
from operator import mul
from typing import Any

import numpy as np

from isoshade.tensors.elements import ElementType


@dataclass(slots=True, eq=False, repr=False)
class Tensor:
    """The host never reads it if it is on a device. Strides count elements, and may be zero or negative."""

    address: int
    element: ElementType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    source: object = None  # the caller's own tensor, if it came from one
    capsule: object = None  # keeps that one's memory
    stream: int | None = None  # the one that its library is working on, if that is known

    @classmethod
    def packed(cls, address: int, element: ElementType, shape: tuple[int, ...]) -> "Tensor":
        return cls(address, element, shape, packed_strides(shape))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.element.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_packed(self) -> bool:
        """The stride of an axis of length 1 does not matter."""
        packed = packed_strides(self.shape)
        if self.strides == packed:
            return True
        axes = zip(self.shape, self.strides, packed, strict=True)
        return all(own == wanted or length == 1 for length, own, wanted in axes)

    def __repr__(self) -> str:
        return f"a tensor of {self.element.name}"

    def read_as(self, element: ElementType) -> "Tensor":
        """The same bits, as another element of their size."""
        return replace(self, element=element)

    def with_axis(self, axis: int) -> "Tensor":
        """With a new axis of length 1, which becomes number `axis`."""
        shape, strides = self.shape, self.strides
        return replace(
            self, shape=(*shape[:axis], 1, *shape[axis:]), strides=(*strides[:axis], 0, *strides[axis:])
        )

    def box(self, starts: Sequence[int], lengths: Sequence[int]) -> "Tensor":
        """A part of it, given by a start on its first axes and a length on every axis."""
        offset = sum(map(mul, starts, self.strides)) * self.element.size
        return replace(self, address=self.address + offset, shape=tuple(lengths))

    def broadcast(self, shape: tuple[int, ...]) -> "Tensor":
        """With its axes of length 1 repeated to fill `shape`."""
        strides = (
            stride if length > 1 else 0 for length, stride in zip(self.shape, self.strides, strict=True)
        )
        return replace(self, shape=shape, strides=tuple(strides))


@lru_cache(maxsize=256)
def packed_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(accumulate(shape[:0:-1], mul, initial=1))[::-1] if shape else ()
