"""The checked inputs of a call. They hold for any counts, and for arrays of any length."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

from isoshade.api.core.images import DeviceImage, Subresource
from isoshade.api.inputs.elements import ElementLayout
from isoshade.backend import BufferRange, Handle, Sampler
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.feeds import Feed, Supply


class ArraySlot(Protocol):
    name: str

    def length(self, layout: ElementLayout, shape: tuple[int, ...]) -> int: ...


class Bound:
    """Slots add to it in order. After `commit` it holds handles but no owners, and so can be cached."""

    layouts: tuple[Any, ...] = ()  # one for each slot; calls with equal ones need the same program
    is_fed = False  # whether any of `supplies` is a feed
    textures: tuple[tuple[Handle, Sampler], ...] = ()
    top_levels: tuple[int, ...] = ()  # of those textures
    images: tuple[Handle, ...] = ()
    changes: tuple[Callable[[], None], ...] = ()  # each tells an object that the call will change it
    # The levels and layers that shaders see through a copy, and whether they store to it.
    copies: tuple[tuple[DeviceImage, Subresource, bool], ...] = ()
    reusable = True  # whether it holds for every call with the same objects
    _lengths: tuple[int, ...] = ()
    _arrays: tuple[tuple[int, ArraySlot, ElementLayout], ...] = ()

    def __init__(self) -> None:
        self.supplies: list[Supply] = []  # one for each buffer or array
        self.handles: list[Handle] = []  # its plans are dropped with any of these

    def add_buffer(self, layout: ElementLayout, length: int, held: BufferRange) -> None:
        self.layouts += (layout,)
        self._lengths += (length,)
        self.handles.append(held.buffer)
        self.supplies.append(held if length else partial(upload_zeros, layout.stride))
        if not length:
            self.is_fed = True

    def add_array(self, layout: ElementLayout, feed: Feed, slot: ArraySlot) -> None:
        self._arrays += ((len(self._lengths), slot, layout),)
        self.layouts += (layout,)
        self._lengths += (0,)
        self.supplies.append(feed)
        self.is_fed = True

    def lengths_of(self, inputs: Mapping[str, Any]) -> list[int]:
        """The number of elements in each buffer, and in each array of this call."""
        lengths = [*self._lengths]
        for place, slot, layout in self._arrays:
            lengths[place] = slot.length(layout, inputs[slot.name].shape)
        return lengths

    def commit(self) -> list[Callable[[], None]]:
        """Is called once nothing can refuse the call. Gives what must be done after it is encoded."""
        for note_change in self.changes:
            note_change()
        afterwards: list[Callable[[], None]] = []
        for image, part, stored in self.copies:
            self.reusable &= image.has_current_copy(part)
            if stored:
                afterwards.append(partial(image.copy_back, part))
        self.changes = self.copies = ()
        return afterwards


def upload_zeros(size: int, encoder: Encoder, _: Mapping[str, Any]) -> BufferRange:
    """Stands in for an empty buffer: a shader's clamped read still needs one element."""
    return encoder.upload(bytes(size))
