"""Clip distances, as varyings that the fragment stage tests. So every driver cuts at the same pixels."""

from collections.abc import Iterator

from isoshade import ir
from isoshade.compiler.layout import leaf_values, words_in
from isoshade.compiler.stage import StageBuilder
from isoshade.ir import Space, Variable
from isoshade.ir.build import component, gathered, primitive


def clip_distances(vertex: ir.Module) -> int:
    return sum(words_in(output.type) for output in vertex.variables if output.clips)


def discard_clipped(vertex: StageBuilder, fragment: StageBuilder, varyings: Iterator[int]) -> None:
    """Comes after the vertex stage's outputs are lowered. It packs their distances, four to a varying."""
    outputs = [vertex.body.values[output] for output in vertex.module.variables if output.clips]
    distances = [leaf for output in outputs for leaf in leaf_values(output)]
    outside = []
    for start in range(0, len(distances), 4):
        packed = gathered(distances[start : start + 4])
        slot = Variable(f"clip_distances_{start}", packed.type, Space.OUTPUT, location=next(varyings))
        vertex.epilogue.append(ir.Assign(vertex.declare(slot), packed))
        outside += [
            primitive("lt", component(fragment.input(slot), n), 0) for n in range(ir.size_of(slot.type))
        ]
    if outside:
        fragment.discard_last(outside)
