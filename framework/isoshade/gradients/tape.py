"""What is noted while a differentiated function runs."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import partial
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.core.buffers import BufferCore, BufferField
from isoshade.api.core.images import DeviceImage, Subresource, copy_layer
from isoshade.api.core.textures import TextureCore
from isoshade.api.data.arrays import as_values, conform, dtype_of, with_axis
from isoshade.api.device import Device
from isoshade.api.images import Texture
from isoshade.api.inputs.elements import conformed
from isoshade.api.resource import Resource
from isoshade.errors import Error
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Route, Slot
from isoshade.gradients.arguments import Argument, arguments_in, mapped, route_of, substituted, value_of
from isoshade.gradients.in_place import ImagePointer
from isoshade.gradients.pool import pool_of
from isoshade.tensors.foreign import is_tensor
from isoshade.tensors.views import Tensor

Held: TypeAlias = BufferCore | DeviceImage
Step: TypeAlias = Callable[[Adjoints], None]


class Tape:
    """A step holds only slots and private copies, so later changes to anything do not affect it."""

    def __init__(self, arguments: Iterable[Argument], checks: list[Callable[[], None]]) -> None:
        self.steps: list[Step] = []
        self.checks = checks  # each may wait for the device, so they run at the end
        self.notes: dict[Any, Any] = {}  # for handlers
        self.used_device: Device | None = None
        self.has_lent_an_argument = False  # whether a call got the values of one, and not their copy
        self.has_returned = False  # whether the function has made all its calls
        self.image_pointers: list[ImagePointer] = []
        self._arguments = {each.slot for each in arguments}
        self._slots: WeakKeyDictionary[Held, Slot] = WeakKeyDictionary()
        self._copies: WeakKeyDictionary[Held | Slot, dict[object, Any]] = WeakKeyDictionary()

    @property
    def device(self) -> Device:
        assert self.used_device is not None
        return self.used_device

    def use(self, device: Device) -> None:
        if self.used_device is None:
            for capability in "compute", "storage", "copies":
                device.core.abilities.require(capability, "a gradient")
            self.used_device = device
            pool_of(device).age()
        elif device is not self.used_device:
            raise Error(f"a gradient stays on one device, but this one uses {self.device!r} and {device!r}")

    def record(self, backward: Step) -> None:
        self.steps.append(backward)

    def slot(self, held: Held) -> Slot | None:
        """None if its contents depend on no argument."""
        return self._slots.get(held)

    def new_slot(self, held: Held | None, words: int) -> Slot:
        """Comes before the step that makes `held` depend on an argument."""
        slot = Slot(words)
        if held is not None:
            self._slots[held] = slot
        self.record(partial(Adjoints.drop, slot=slot))
        return slot

    def forget(self, held: Held) -> None:
        """All of it now holds constants."""
        self._slots.pop(held, None)

    def changed(self, held: Held) -> None:
        self._copies.pop(held, None)

    def route(self, value: object, type: ir.Type | None) -> Route | None:
        """Where the adjoint of an input goes, or None if it depends on no argument."""
        if isinstance(value, Buffer | BufferField):
            slot = self.slot(value.core if isinstance(value, Buffer) else value.buffer)
            return Route.to(slot) if slot else None
        for argument in arguments_in(value):
            self._check(argument)
        return route_of(value, type)

    def plain(self, value: object) -> Any:
        """The input for the real call."""
        return value if isinstance(value, Resource) else substituted(value, self._lent)

    def _lent(self, argument: Argument) -> Any:
        self.has_lent_an_argument = True
        return value_of(self._check(argument))

    def has_copy_of(self, argument: Argument) -> bool:
        return argument.slot in self._copies

    def kept(self, value: object) -> Buffer:
        """A private copy of the present contents of a buffer, an argument, an array or a tensor."""
        if isinstance(value, Buffer):
            value.core.check_argument(self.device.core, "a buffer")
            return self.once(value.core, None, partial(memory.copy_of, value))  # type: ignore[no-any-return]
        if isinstance(value, Argument):
            return self.once(value.slot, None, partial(self.kept, value_of(self._check(value))))  # type: ignore[no-any-return]
        values = as_values(self.device.core.tensors, self.plain(value), "an input")
        values = values if values.ndim else with_axis(values, 0)
        return memory.buffer_of(self.device, values, "an input")

    def kept_as(self, value: object, element: ir.Type, what: str) -> Buffer:
        """The same for storage. An array is converted as the call converts it, since a buffer is not."""
        if isinstance(value, Buffer) or (isinstance(value, Argument) and not value.dtype.names):
            return self.kept(value)
        plain, words = self.plain(value), dtype_of(element).base
        if isinstance(plain, list | tuple):
            plain = conform(plain, element, what)
        values = as_values(self.device.core.tensors, plain, what)
        if isinstance(values, np.ndarray):
            return self.kept(conformed(values, element, what, False))
        if words.kind in "fV":
            return self.kept(value)
        buffer = memory.blank(self.device, values.shape or (1,), words)
        buffer.write(plain)
        return buffer

    def kept_uniform(self, value: object) -> Any:
        """The same, in a form that a uniform accepts."""
        return mapped(value, self._kept_leaf)

    def kept_texture(self, core: TextureCore) -> Texture:
        core.check_argument(self.device.core, "a texture")
        image = self.once(core.image, "texels", partial(_copy_of_image, core))
        return Texture(self.device, TextureCore(core.queue, image, core.sampler, core.part))

    def _kept_leaf(self, leaf: Any) -> Any:
        value = self.plain(leaf)
        if is_tensor(value) and self.device.core.tensors:
            values = as_values(self.device.core.tensors, value, "an input")
            if isinstance(values, Tensor):
                return _OnDevice(memory.copy_of(self.kept(leaf), values.shape))
            return np.array(values)
        if is_tensor(value):
            return np.array(as_values(None, value, "an input"))
        return value if isinstance(leaf, Argument) else deepcopy(value)

    def once(self, source: Held | Slot, form: object, make: Callable[[], Any]) -> Any:
        """What `make` gives, which is kept for as long as `source` does not change."""
        copies = self._copies.setdefault(source, {})
        if form not in copies:
            copies[form] = make()
        return copies[form]

    def _check(self, argument: Argument) -> Argument:
        if argument.slot not in self._arguments:
            raise Error(f"{argument!r} belongs to another call of `iso.vjp`")
        return argument


class _OnDevice:
    """Shows a buffer as a tensor, which a uniform can take."""

    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._buffer.__dlpack_device__()

    def __dlpack__(self, **keywords: Any) -> Any:
        return self._buffer.__dlpack__(**keywords)


def _copy_of_image(texture: TextureCore) -> DeviceImage:
    source = texture.image
    copy = DeviceImage(texture.queue, source.spec, source.is_framebuffer)
    for level in range(source.spec.levels):
        for layer in range(source.spec.extent(level)[2]):
            part = Subresource(level, layer)
            copy_layer(texture.queue, source, part, copy, part)
    return copy
