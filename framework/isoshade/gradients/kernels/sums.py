"""Adds floats from many invocations to the words of buffers, so that their order does not matter.

The kernel runs twice. The first pass finds the largest amount for each word. The second rounds each amount to
30 bits below that, and adds it to a 64-bit integer. That is two words and a carry, as OpenGL has no wider
atomic; a draw's sums are *wide*, as every device with the kernel rasteriser has one. A small buffer has many
copies of each sum, since atomics on one word take turns.

An amount is at most 2**30 units, so only billions of them can overflow a sum. One that is added alone, as in
a loop, looks at what it found, and makes the sum NaN if that was past 2**62. Those that are added together
do not look: at most 2**26 invocations share a copy, with fewer than 64 each, so they fit in the other half.

Without `exact`, one pass adds floats to those copies.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.device import Device
from isoshade.compiler.layout import to_words
from isoshade.frontend.python import compute
from isoshade.gradients import memory
from isoshade.gradients.kernels.words import DerivedKernel, accessor, invocations_in, invoke, storage
from isoshade.ir.build import TRUE, component, load, primitive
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
from isoshade.operations import tuple_type
from isoshade.raster.kernels.memory import Address, Long, truncated

MOST_ADDED_TOGETHER = 63  # amounts for each pixel or fragment, in all the runs that share their sums

_MOST_COPIES = 256
_MOST_SHARING = 1 << 26  # invocations that add to one copy
_COPIED_WORDS = 1 << 16, 1 << 20  # the least and the most room for the copies of one buffer's sums
_COPIED_WORDS_FOR_AN_INVOCATION = 16
_INVOCATIONS_FOR_A_COPY = 64
_ALIGNMENT = 32  # words; the sums of a texel's channels then lie in one sector of a cache

_MAGNITUDE, _LEAST_NORMAL, _INFINITY, _NAN = 0x7FFFFFFF, 0x00800000, 0x7F800000, 0x7FC00000
# The largest amount is kept as a float with its exponent, and with this fraction. The last two bits say
# which infinities were added, and a NaN counts as both.
_FRACTION, _ABOVE, _BELOW = 0x007FFFFC, 1, 2
_NOT_FINITE = _INFINITY | _FRACTION
_UNDEFINED = _NOT_FINITE | _ABOVE | _BELOW
_NEARLY_FULL = 1 << 30  # of the high word, which takes 2**32 amounts of the largest size

_SUMS, _FLOAT_SUMS = storage("<sums>", ir.INT), storage("<sums>", ir.FLOAT)
MEASURING: Any = ir.Variable("<measuring>", ir.BOOL, ir.Space.UNIFORM)
_NOTES = ir.Variable("<notes>", ir.INT, ir.Space.UNIFORM)  # where the bit of each invocation lies
_ADDRESS: Any = ir.Variable("<address of the sums>", ir.Vector(ir.UINT, 2), ir.Space.UNIFORM)
_START = ir.Variable("sums", ir.UINT64, ir.Space.PRIVATE)
_largest_at = accessor(replace(storage("<largest>", ir.INT), address=_START, written=True))
_add_long = accessor(replace(storage("<long sums>", ir.UINT64), address=_START, written=True), "add")
_INVOCATION = ir.Variable("invocation", ir.INT, ir.Space.PRIVATE)
_HAS_ADDED = ir.Variable("has_added", ir.BOOL, ir.Space.PRIVATE)
_word_at, _keep_greatest = accessor(_SUMS), accessor(_SUMS, "max")
_add, _set_bits, _add_float = accessor(_SUMS, "add"), accessor(_SUMS, "or"), accessor(_FLOAT_SUMS, "add")

Term: TypeAlias = tuple[ir.Expression, ir.Expression]  # a word, and the amount for it


class Sums:
    """The sums of one kernel. A region is where those of one buffer start, its words, and its copies."""

    def __init__(self, device: Device, invocation: ir.Expression, exact: bool, is_wide: bool = False) -> None:
        self.is_wide = is_wide
        self.exact = exact or "float_atomics" not in device.info.capabilities
        self.regions: dict[str, ir.Variable] = {}
        self.changed_once = {_SUMS.name}
        self._invocation = invocation

    def add(self, name: str, word: ir.Expression, amount: ir.Expression) -> ir.Statement:
        if name not in self.regions:
            self.regions[name] = ir.Variable(f"<sums of {name}>", ir.Vector(ir.INT, 3), ir.Space.UNIFORM)
        arguments = load(self.regions[name]), word, load(_INVOCATION), amount
        if not self.exact:
            return invoke(_add_quickly, *arguments)
        is_not_zero = primitive("ne", primitive("bit_and", to_words(amount, ir.INT), _MAGNITUDE), 0)
        add = invoke(_add_widely if self.is_wide else _add_with_carry, *arguments, load(MEASURING))
        return ir.If(is_not_zero, (ir.Assign(load(_HAS_ADDED), TRUE), add))

    def add_together(self, name: str, terms: Sequence[Term]) -> ir.Statement:
        """The same for several, with no wait between them, and up to `MOST_ADDED_TOGETHER` in all.

        Even a word whose amount is zero must exist.
        """
        singly = tuple(self.add(name, *term) for term in terms)
        if not (self.exact and self.is_wide):
            return ir.If(TRUE, singly)
        words, amounts = (
            ir.Construct(tuple_type(tuple(x.type for x in each)), each) for each in zip(*terms, strict=True)
        )
        return invoke(
            _add_all_widely, load(self.regions[name]), words, load(_INVOCATION), amounts, load(MEASURING)
        )

    def adder(self, name: str, count: int) -> ir.Function:
        """For library code: `add_together`, as a function of so many words and then their amounts."""
        words = [ir.Variable("word", ir.INT) for _ in range(count)]
        amounts = [ir.Variable("amount", ir.FLOAT) for _ in range(count)]
        terms = [*zip(map(load, words), map(load, amounts), strict=True)]
        return ir.Function("add", (*words, *amounts), None, (self.add_together(name, terms),))

    def once(self, buffer: ir.Variable, *changes: ir.Statement) -> ir.Statement:
        """For all changes to a buffer whose values have no effect on any amount: only one pass makes them."""
        self.changed_once.add(buffer.name)
        return ir.If(load(MEASURING), changes)

    def entry(self, inner: ir.Function, skips: bool = True) -> ir.Function:
        """The kernel's entry. If it `skips`, only the invocations that add anything run a second time."""
        if not self.regions:
            return inner
        body: ir.Statement = ir.Invoke(inner, ())
        if self.exact and skips:
            bit = load(_NOTES), load(_INVOCATION)
            note = ir.If(primitive("and", load(_HAS_ADDED), load(MEASURING)), (invoke(_note, *bit),))
            is_noted = ir.Call(ir.BOOL, invoke(_is_noted, *bit).function, bit)
            body = ir.If(primitive("or", load(MEASURING), is_noted), (body, note))
        start = [ir.Assign(load(_INVOCATION), self._invocation)]
        if self.exact and self.is_wide:
            halves = component(load(_ADDRESS), 0), component(load(_ADDRESS), 1)
            start.append(
                ir.Assign(load(_START), ir.Call(ir.UINT64, invoke(_joined, *halves).function, halves))
            )
        return ir.Function(inner.name, (), None, (*start, body))


class SummedRun(NamedTuple):
    sums: Sums
    kernel: DerivedKernel
    size: tuple[int, ...]
    inputs: Mapping[str, Any]


def run_summed(device: Device, runs: Sequence[SummedRun], into: Mapping[str, Buffer]) -> None:
    """Makes the runs, and then adds each sum to its word of `into`.

    The runs share their sums, which are cleared and finished once. None may read what another stores.
    """
    for run in runs:
        if not run.sums.regions:
            run.kernel.run(device, run.size, {**run.inputs, MEASURING.name: True})
    if not (runs := [run for run in runs if run.sums.regions]):
        return
    exact, counts = runs[0].sums.exact, [invocations_in(run.size) for run in runs]
    note_words = -(-max(counts) // 32) * exact  # a bit for each invocation of each run comes first
    regions, end = {}, note_words * len(runs)
    for name in dict.fromkeys(name for run in runs for name in run.sums.regions):
        words = memory.words_in_buffer(into[name])
        copies = _copies_of(words, max(counts))
        end += -(end + words) % _ALIGNMENT
        regions[name] = end, words, copies
        end += words * (1 + 2 * copies if exact else copies)
    device.core.abilities.within("storage_bytes", 4 * end, "the size in bytes of a gradient's sums")
    sums = memory.zeros_within(device, end, np.int32 if exact else np.float32)
    second_passes = []
    for number, run in enumerate(runs):
        inputs = {**run.inputs, _SUMS.name: sums, _NOTES.name: number * note_words}
        if run.sums.is_wide:
            driver: Any = device.core.driver
            address = driver.address_of(sums.core.range.buffer)
            inputs[_ADDRESS.name] = address & 0xFFFFFFFF, address >> 32
        inputs |= {variable.name: regions[name] for name, variable in run.sums.regions.items()}
        if exact:  # the second pass must find the buffers as the first did
            changed = sorted(run.kernel.written - run.sums.changed_once)
            before = {name: memory.copy_of(inputs[name]) for name in changed}
            second_passes.append(run._replace(inputs={**inputs, **before, MEASURING.name: False}))
        run.kernel.run(device, run.size, {**inputs, MEASURING.name: True})
    for run in second_passes:
        run.kernel.run(device, run.size, run.inputs)
    finish = memory.own(device, _finish_exactly if exact else _finish_quickly)
    for name, region in regions.items():
        finish.run(region[1], sums=sums, into=into[name], region=region)


def _copies_of(words: int, invocations: int) -> int:
    """A power of two."""
    least, most = _COPIED_WORDS
    room = min(max(invocations * _COPIED_WORDS_FOR_AN_INVOCATION, least), most)
    wanted = min(invocations // _INVOCATIONS_FOR_A_COPY, room // (words or 1))
    needed = 1 << (max(invocations - 1, 0) // _MOST_SHARING).bit_length()
    return min(max(1 << max(wanted.bit_length() - 1, 0), needed), _MOST_COPIES)


def _note(start: int, invocation: int) -> None:
    _set_bits(start + (invocation >> 5), 1 << (invocation & 31))


def _is_noted(start: int, invocation: int) -> bool:
    return bool(_word_at(start + (invocation >> 5)) >> (invocation & 31) & 1)


def _scaled(number: float, exponent: int) -> float:
    """`number * 2**exponent`, in two steps, since that power may be past the range of floats."""
    half = exponent >> 1
    return number * int_bits_to_float((half + 127) << 23) * int_bits_to_float((exponent - half + 127) << 23)


def _step_of(largest: int) -> int:
    """The exponent of the unit in which amounts are counted, from the bits of the largest."""
    return (largest >> 23) - 156


def _add_with_carry(region: ivec3, word: int, invocation: int, amount: float, measuring: bool) -> None:
    largest = _word_at(region.x + word)
    if measuring:
        if float_bits_to_int(amount) & _MAGNITUDE > min(largest, _INFINITY - 1):
            _measure(region.x + word, amount)
    elif largest < _INFINITY:
        low = region.x + region.y + 2 * (word * region.z + (invocation & (region.z - 1)))
        units = _units(amount, largest)
        before = _add(low, units)
        carry = int(uint(before + units) < uint(before)) - int(units < 0)
        if carry != 0 and abs(_add(low + 1, carry)) > _NEARLY_FULL:
            _set_bits(region.x + word, _UNDEFINED)


def _measure(place: int, amount: float) -> None:
    """Only for an amount past the largest so far. That only grows, so most amounts need no atomic."""
    bits = float_bits_to_int(amount)
    size = bits & _MAGNITUDE
    if size < _INFINITY:
        _keep_greatest(place, max(size, _LEAST_NORMAL) & _INFINITY | _FRACTION)
    else:
        _set_bits(place, _UNDEFINED if size > _INFINITY else _NOT_FINITE | (_BELOW if bits < 0 else _ABOVE))


def _units(amount: float, largest: int) -> int:
    """Inverting the bits of an exponent gives the power of two that brings the amount below 4."""
    below_four = amount * int_bits_to_float(~largest & _INFINITY)
    return int(truncated(round_even(below_four * 2.0**28)))


def _add_widely(region: ivec3, word: int, invocation: int, amount: float, measuring: bool) -> None:
    largest = _largest_at(region.x + word)
    if measuring:
        _measure_if_larger(region.x + word, amount, largest)
    elif largest < _INFINITY:
        place = _first_long(region, invocation) + word * region.z
        before = _add_long(place, _widened(_units(amount, largest)))
        if not -_NEARLY_FULL <= int(before >> 32) < _NEARLY_FULL:
            _set_bits(region.x + word, _UNDEFINED)


def _add_all_widely(region: ivec3, words: Any, invocation: int, amounts: Any, measuring: bool) -> None:
    """It reads first, and needs nothing back from its atomics, so a GPU waits only once."""
    if sum([abs(each) for each in amounts[1:]], abs(amounts[0])) == 0:
        return
    largest = [_largest_at(region.x + word) for word in words]
    if measuring:
        [_measure_if_larger(region.x + word, amounts[n], largest[n]) for n, word in enumerate(words)]
    else:
        first = _first_long(region, invocation)
        [_add_units(first + word * region.z, amounts[n], largest[n]) for n, word in enumerate(words)]


def _measure_if_larger(place: int, amount: float, largest: int) -> Any:
    """It compares floats, since the bits of one cost a test for NaN. What is not finite is always larger."""
    if not abs(amount) <= int_bits_to_float(largest):
        _measure(place, amount)


def _first_long(region: ivec3, invocation: int) -> int:
    """Where the invocation's copy of the first sum lies, among 64-bit words."""
    return ((region.x + region.y) >> 1) + (invocation & (region.z - 1))


def _add_units(place: int, amount: float, largest: int) -> Any:
    """If the largest is not finite, the units mean nothing, but then the sum is never read."""
    if amount != 0:
        _add_long(place, _widened(_units(amount, largest)))


def _joined(low: Address, high: Address) -> Address:
    return low | high << 32


def _widened(number: Long) -> Long:
    return number


@compute
def _finish_exactly(at: GlobalId, sums: Storage[int], into: Storage[float], region: Uniform[ivec3]) -> None:
    largest = sums[region.x + at.x]
    first = region.x + region.y + 2 * at.x * region.z
    if largest == _UNDEFINED:
        into[at.x] = int_bits_to_float(largest & _NAN)
    elif largest >= _INFINITY:
        into[at.x] += int_bits_to_float(largest & _INFINITY) * (1.0 if largest & _ABOVE else -1.0)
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
