"""Atomic updates, for all lanes at once, with the results of some order of single ones."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np

from isoshade import ir
from isoshade_numpy.arrays import Array, Combine, Turns, later, pick, stable_order
from isoshade_numpy.shading.lanes import Evaluate, Execute, Lanes
from isoshade_numpy.shading.places import Path, accesses

_COMBINE: dict[ir.AtomicKind, Combine] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exchange": later,
}


# An array, the lanes that update it, and their indices in it.
_Access: TypeAlias = tuple[Array, Array, Sequence[Array]]


def atomic(node: ir.Atomic, path: Path, arguments: list[Evaluate]) -> Execute:
    def places(lanes: Lanes) -> Iterator[_Access]:
        for memory, (number,), storing, indices in accesses(path, lanes):
            leaf = memory[number]
            yield leaf.view(np.float32) if node.result.type is ir.FLOAT else leaf, storing, indices

    return _updating(node, places, arguments)


def image_atomic(node: ir.Atomic, texel: ir.TextureRead, at: Evaluate, arguments: list[Evaluate]) -> Execute:
    def places(lanes: Lanes) -> Iterator[_Access]:
        mask, busy = lanes.among(lanes.real())
        if busy:
            image = lanes.wave.images[texel.variable]
            storing = slice(None) if busy == lanes.count else np.flatnonzero(mask)
            yield (
                image.texels[:, 0],
                storing,
                [image.address(0, *[pick(leaf, storing) for leaf in at(lanes)])],
            )

    return _updating(node, places, arguments)


def _updating(
    node: ir.Atomic, places: Callable[[Lanes], Iterator[_Access]], arguments: list[Evaluate]
) -> Execute:
    def run(lanes: Lanes) -> Lanes:
        operands = [argument(lanes)[0] for argument in arguments]
        # A helper lane stores nothing. Its exchange claims success, which ends a loop that retries.
        results = np.full(lanes.count, operands[0])
        for leaf, storing, indices in places(lanes):
            who, *columns = np.broadcast_arrays(
                np.arange(lanes.count)[storing], *indices, *(pick(each, storing) for each in operands)
            )
            at, values = tuple(columns[: len(indices)]), columns[len(indices) :]
            if node.kind == "compare_exchange":
                results[who] = _compare_exchange(leaf, at, *values)
            else:
                results[who] = _update(leaf, at, values[0], _COMBINE[node.kind])
        lanes[node.result] = (results if lanes.count > 1 else results[0],)
        return lanes

    return run


def _update(leaf: Array, at: tuple[Array, ...], values: Array, combine: Combine) -> Array:
    """Lanes take their turns in order."""
    addresses: Array = np.ravel_multi_index(at, leaf.shape)
    order = stable_order(addresses)
    turns, at, values = Turns(addresses[order]), tuple(each[order] for each in at), values[order]
    seen = turns.seen(leaf[at], values, combine)
    leaf[tuple(each[turns.last] for each in at)] = combine(seen, values)[turns.last]
    results = np.empty_like(seen)
    results[order] = seen
    return results


def _compare_exchange(leaf: Array, at: tuple[Array, ...], expected: Array, new: Array) -> Array:
    """Lanes that would change nothing go first. Of the rest the first wins, and the others see its value."""
    results = leaf[at]
    rivals = np.flatnonzero((results == expected) & (new != expected))
    addresses: Array = np.ravel_multi_index(at, leaf.shape)
    winners = rivals[np.unique(addresses[rivals], return_index=True)[1]]
    leaf[tuple(each[winners] for each in at)] = new[winners]
    results[rivals] = leaf[tuple(each[rivals] for each in at)]
    results[winners] = expected[winners]
    return results
