"""Atomics of every kind: on ints and uints, in buffers, in structs of mixed types and in shared memory."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

import isoshade as iso
from isoshade import uint
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect, noise

_COUNT = 128
_START = 0x5A5A5A5A
_KINDS: dict[Callable[..., Any], np.ufunc] = {
    iso.atomic_add: np.add,
    iso.atomic_min: np.minimum,
    iso.atomic_max: np.maximum,
    iso.atomic_and: np.bitwise_and,
    iso.atomic_or: np.bitwise_or,
    iso.atomic_xor: np.bitwise_xor,
}


@iso.struct
class _MixedCell:
    weight: float
    signed: int
    unsigned: uint


def _cells(device: iso.Device, count: int) -> iso.Buffer:
    return device.buffer(np.array([(1.5, _START, _START)] * count, iso.dtype(_MixedCell)))


def _folded(combine: np.ufunc, words: Array, dtype: str) -> Array:
    """Invocation n updates cell n % 32."""
    rows = np.r_[np.full(32, _START), words].astype(dtype).reshape(-1, 32)
    return np.asarray(combine.reduce(rows, dtype=dtype))


@case("compute", each=_KINDS)
def in_buffers_and_mixed_structs(device: iso.Device, atomic: Callable[..., Any]) -> None:
    @iso.compute
    def kernel(
        id: iso.GlobalId,
        words: iso.Storage[uint],
        ints: iso.Storage[int],
        uints: iso.Storage[uint],
        cells: iso.Storage[_MixedCell],
    ) -> None:
        word = words[id.x]
        atomic(ints, id.x % 32, int(word))
        atomic(uints, id.x % 32, word)
        atomic(cells, id.x % 32, int(word), field="signed")
        atomic(cells, id.x % 32, word, field="unsigned")

    words, cells = noise(_COUNT, below=2**32), _cells(device, 32)
    ints, uints = (device.buffer(np.full(32, _START, dtype)) for dtype in ("int32", "uint32"))
    device.kernel(kernel).run(_COUNT, words=words, ints=ints, uints=uints, cells=cells)
    signed, unsigned = (_folded(_KINDS[atomic], words, dtype) for dtype in ("int32", "uint32"))
    expect("ints", ints.read(), signed)
    expect("uints", uints.read(), unsigned)
    for field, wanted in (("weight", np.array(1.5)), ("signed", signed), ("unsigned", unsigned)):
        expect(f"the field `{field}`", cells.read()[field], wanted)


@case("compute", each=_KINDS)
def in_shared_memory(device: iso.Device, atomic: Callable[..., Any]) -> None:
    @iso.compute(workgroup=_COUNT)
    def kernel(
        index: iso.LocalIndex,
        words: iso.Storage[uint],
        ints: iso.Shared[Annotated[list[int], iso.Length(32)]],
        shared: iso.Shared[Annotated[list[_MixedCell], iso.Length(32)]],
        cells: iso.Storage[_MixedCell],
    ) -> None:
        if index < 32:
            ints[index] = _START
            shared[index].unsigned = uint(_START)
        iso.barrier()
        atomic(ints, index % 32, int(words[index]))
        atomic(shared, index % 32, words[index], field="unsigned")
        iso.barrier()
        if index < 32:
            cells[index] = _MixedCell(0.0, ints[index], shared[index].unsigned)

    words, cells = noise(_COUNT, below=2**32), _cells(device, 32)
    device.kernel(kernel).run(_COUNT, words=words, cells=cells)
    expect("ints", cells.read()["signed"], _folded(_KINDS[atomic], words, "int32"))
    expect("uints in a struct", cells.read()["unsigned"], _folded(_KINDS[atomic], words, "uint32"))


@iso.compute
def _take_turns(id: iso.GlobalId, cells: iso.Storage[_MixedCell], seen: iso.Storage[iso.ivec4]) -> None:
    ticket = iso.atomic_add(cells, 0, 1, field="signed")
    before = iso.atomic_exchange(cells, 1, id.x, field="signed")
    winner = iso.atomic_compare_exchange(cells, 2, _START, id.x, field="signed")
    seen[id.x] = iso.ivec4(ticket, before, winner, 0)


@case("compute")
def each_gives_the_old_value(device: iso.Device) -> None:
    count = 1000
    cells, seen = _cells(device, 3), device.buffer(np.zeros((count, 4), np.int32))
    device.kernel(_take_turns).run(count, cells=cells, seen=seen)
    (tickets, before, winners, _), last = seen.read().T, cells.read()["signed"]
    expect("the tickets from atomic_add, sorted", np.sort(tickets), _START + np.arange(count))
    expect(
        "every value that atomic_exchange held, sorted", np.sort([*before, last[1]]), [*range(count), _START]
    )
    expect(
        "what atomic_compare_exchange found", winners, np.where(np.arange(count) == last[2], _START, last[2])
    )


@iso.compute(workgroup=32)
def _retry(
    index: iso.LocalIndex,
    group: iso.GroupId,
    tally: iso.Shared[Annotated[list[uint], iso.Length(2)]],
    totals: iso.Storage[uint],
) -> None:
    guess = uint(0)
    while (found := iso.atomic_compare_exchange(tally, 0, guess, guess + 3)) != guess:
        guess = found
    iso.atomic_add(totals, group.x + 2, iso.atomic_exchange(tally, 1, 5))
    iso.barrier()
    if index == 0:
        totals[group.x] = tally[0]


@case("compute")
def exchanges_in_shared_memory_with_a_partial_group(device: iso.Device) -> None:
    totals = device.buffer(np.zeros(4, np.uint32))
    device.kernel(_retry).run(42, totals=totals)
    expect("3 from each invocation, then 5 from each but the first", totals.read(), (96, 30, 155, 45))


@iso.struct
class _Bounds:
    corner: iso.ivec2
    color: iso.vec2
    counts: Annotated[list[uint], iso.Length(2)]


@iso.compute(workgroup=16)
def _gather(
    index: iso.LocalIndex,
    shared: iso.Shared[Annotated[list[_Bounds], iso.Length(2)]],
    kept: iso.Storage[_Bounds],
) -> None:
    if index == 0:
        shared[1] = iso.copy(kept[0])
        shared[1].corner.yx = kept[0].corner
    iso.barrier()
    iso.atomic_min(shared, 1, -index, field="corner.y")
    iso.atomic_add(kept, 1, index, field="corner.x")
    iso.barrier()
    if index == 0:
        kept[0] = iso.copy(shared[1])


@case("compute")
def on_a_component_of_a_struct_that_is_copied_whole(device: iso.Device) -> None:
    kept = device.buffer(np.array([((1, 2), (0.5, 1.5), (3, 4))] * 2, iso.dtype(_Bounds)))
    device.kernel(_gather).run(16, kept=kept)
    for field, wanted in (("corner", [(2, -15), (121, 2)]), ("color", [(0.5, 1.5)]), ("counts", [(3, 4)])):
        expect(f"the field `{field}`", kept.read()[field], wanted)
