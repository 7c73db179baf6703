"""Adds floats from many invocations to the words of buffers, so that their order does not matter.

The kernel runs twice. The first pass finds the largest amount for each word. The second rounds each amount to
30 bits below that, and adds it to a 64-bit integer. That is two words and a carry, as OpenGL has no wider
atomic. A small buffer has many copies of each sum, since atomics on one word take turns.

Without `exact`, one pass adds floats to those copies.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.device import Device
from isoshade.compiler.layout import to_words
from isoshade.frontend.python import compute
from isoshade.gradients import memory
from isoshade.gradients.kernels.words import DerivedKernel, accessor, invocations_in, invoke, storage
from isoshade.ir.build import TRUE, load, primitive
from isoshade.lang import (
    GlobalId,
    Storage,
    Uniform,
    float_bits_to_int,
    int_bits_to_float,
    ivec3,
    round_even,
    uint,
)

_MOST_COPIES = 256
_MOST_COPIED_WORDS = 1 << 16
_INVOCATIONS_FOR_A_COPY = 64

_MAGNITUDE, _INFINITY, _NAN = 0x7FFFFFFF, 0x7F800000, 0x7FC00000
_ABOVE, _BELOW = 1, 2  # the signs of the infinities that were added
_NEARLY_FULL = 1 << 30  # of the high word, which takes 2**32 amounts of the largest size

_SUMS, _FLOAT_SUMS = storage("<sums>", ir.INT), storage("<sums>", ir.FLOAT)
_MEASURING = ir.Variable("<measuring>", ir.BOOL, ir.Space.UNIFORM)
_HAS_ADDED = ir.Variable("has_added", ir.BOOL, ir.Space.PRIVATE)
_word_at, _keep_greatest = accessor(_SUMS), accessor(_SUMS, "max")
_add, _set_bits, _add_float = accessor(_SUMS, "add"), accessor(_SUMS, "or"), accessor(_FLOAT_SUMS, "add")


class Sums:
    """The sums of one kernel. A region is where those of one buffer start, its words, and its copies."""

    def __init__(self, device: Device, invocation: ir.Expression, exact: bool) -> None:
        self._exact = exact or "float_atomics" not in device.info.capabilities
        self._invocation = invocation
        self._regions: dict[str, ir.Variable] = {}
        self._changed_once = {_SUMS.name}

    def add(self, name: str, word: ir.Expression, amount: ir.Expression) -> ir.Statement:
        if name not in self._regions:
            self._regions[name] = ir.Variable(f"<sums of {name}>", ir.Vector(ir.INT, 3), ir.Space.UNIFORM)
        arguments = load(self._regions[name]), word, self._invocation, amount
        if not self._exact:
            return invoke(_add_quickly, *arguments)
        added = ir.Assign(load(_HAS_ADDED), TRUE), invoke(_add_exactly, *arguments, load(_MEASURING))
        return ir.If(primitive("ne", primitive("bit_and", to_words(amount, ir.INT), _MAGNITUDE), 0), added)

    def once(self, buffer: ir.Variable, *changes: ir.Statement) -> ir.Statement:
        """For all changes to a buffer whose values have no effect on any amount: only one pass makes them."""
        self._changed_once.add(buffer.name)
        return ir.If(load(_MEASURING), changes)

    def entry(self, inner: ir.Function) -> ir.Function:
        """The kernel's entry, in whose second pass only the invocations that add anything run."""
        if not (self._exact and self._regions):
            return inner
        note = ir.If(primitive("and", load(_HAS_ADDED), load(_MEASURING)), (invoke(_note, self._invocation),))
        is_noted = ir.Call(ir.BOOL, (call := invoke(_is_noted, self._invocation)).function, call.arguments)
        body = ir.If(primitive("or", load(_MEASURING), is_noted), (ir.Invoke(inner, ()), note))
        return ir.Function(inner.name, (), None, (body,))

    def run(
        self,
        device: Device,
        kernel: DerivedKernel,
        size: tuple[int, ...],
        inputs: Mapping[str, Any],
        into: Mapping[str, Buffer],
    ) -> None:
        """Runs the kernel, and then adds each sum to its word of `into`."""
        inputs = {**inputs, _MEASURING.name: True}
        if not self._regions:
            kernel.run(device, size, inputs)
            return
        count = invocations_in(size)
        regions, end = {}, -(-count // 32) * self._exact  # a bit for each invocation comes first
        for name, variable in self._regions.items():
            words = memory.words_in_buffer(into[name])
            wanted = min(count // _INVOCATIONS_FOR_A_COPY, _MOST_COPIED_WORDS // (words or 1))
            copies = min(1 << max(wanted.bit_length() - 1, 0), _MOST_COPIES)
            regions[name] = inputs[variable.name] = end, words, copies
            end += words * (1 + 2 * copies if self._exact else copies)
        device.core.abilities.within("storage_bytes", 4 * end, "the size in bytes of a gradient's sums")
        sums = inputs[_SUMS.name] = memory.zeros(device, end, np.int32 if self._exact else np.float32)
        # The second pass must find the buffers as the first did.
        changed = sorted(kernel.written - self._changed_once) if self._exact else ()
        before = {name: memory.copy_of(inputs[name]) for name in changed}
        kernel.run(device, size, inputs)
        if self._exact:
            kernel.run(device, size, {**inputs, **before, _MEASURING.name: False})
        finish = memory.own(device, _finish_exactly if self._exact else _finish_quickly)
        for name, region in regions.items():
            finish.run(region[1], sums=sums, into=into[name], region=region)


def _note(invocation: int) -> None:
    _set_bits(invocation >> 5, 1 << (invocation & 31))


def _is_noted(invocation: int) -> bool:
    return bool(_word_at(invocation >> 5) >> (invocation & 31) & 1)


def _scaled(number: float, exponent: int) -> float:
    """`number * 2**exponent`, in two steps, since that power may be past the range of floats."""
    half = exponent >> 1
    return number * int_bits_to_float((half + 127) << 23) * int_bits_to_float((exponent - half + 127) << 23)


def _step_of(largest: int) -> int:
    """The exponent of the unit in which amounts are counted, from the bits of the largest."""
    return (largest >> 23) - 156


def _add_exactly(region: ivec3, word: int, invocation: int, amount: float, measuring: bool) -> None:
    bits = float_bits_to_int(amount)
    size = bits & _MAGNITUDE
    largest = _word_at(region.x + word)
    first = region.x + region.y + 2 * word * region.z
    if measuring:
        if size > largest:  # it only grows, so most invocations need no atomic
            _keep_greatest(region.x + word, size)
    elif largest < _INFINITY:
        low = first + 2 * (invocation & (region.z - 1))
        units = int(round_even(_scaled(amount, -_step_of(largest))))
        before = _add(low, units)
        carry = int(uint(before + units) < uint(before)) - int(units < 0)
        if carry != 0 and abs(_add(low + 1, carry)) > _NEARLY_FULL:
            _keep_greatest(region.x + word, _NAN)
    elif size == _INFINITY:
        _set_bits(first, _BELOW if bits < 0 else _ABOVE)


@compute
def _finish_exactly(at: GlobalId, sums: Storage[int], into: Storage[float], region: Uniform[ivec3]) -> None:
    largest = sums[region.x + at.x]
    first = region.x + region.y + 2 * at.x * region.z
    if largest == _INFINITY and sums[first] != _ABOVE | _BELOW:
        into[at.x] += int_bits_to_float(largest) * (1.0 if sums[first] == _ABOVE else -1.0)
    elif largest >= _INFINITY:
        into[at.x] = int_bits_to_float(largest | _NAN)
    elif largest != 0:
        # Each half of the low words is summed on its own, so that nothing carries.
        lowest, middle, high = 0, 0, 0.0
        for copy in range(min(region.z, _MOST_COPIES)):
            low = sums[first + 2 * copy]
            lowest += low & 0xFFFF
            middle += low >> 16
            high += float(sums[first + 2 * copy + 1] + int(low < 0))
        middle += (lowest + 0x8000) >> 16
        lowest = ((lowest + 0x8000) & 0xFFFF) - 0x8000
        total = (high * 65536.0 + float(middle)) * 65536.0 + float(lowest)
        into[at.x] += _scaled(total, _step_of(largest))


def _add_quickly(region: ivec3, word: int, invocation: int, amount: float) -> None:
    if amount != 0:
        _add_float(region.x + word * region.z + (invocation & (region.z - 1)), amount)


@compute
def _finish_quickly(at: GlobalId, sums: Storage[float], into: Storage[float], region: Uniform[ivec3]) -> None:
    total = 0.0
    for copy in range(min(region.z, _MOST_COPIES)):
        total += sums[region.x + at.x * region.z + copy]
    into[at.x] += total
