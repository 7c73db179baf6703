"""Gathers a pass's draws into segments, each of which is drawn by a few launches.

Opaque draws with one depth test share a segment whatever their pipelines, since their keys settle the
order. Other draws share one while they follow each other with the same kernels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from isoshade.backend import Draw
from isoshade.raster.compute import accesses_of
from isoshade.raster.kernels.indirect import MOST_SERIALS
from isoshade.raster.kernels.sampling import ImageAccess
from isoshade.raster.pipelines import Pipeline, Usage
from isoshade.raster.planning.regions import Machine


class DrawRow(NamedTuple):
    """A draw, or some instances of one that has too many primitives for a segment."""

    start: int  # the serial of its first primitive
    primitives: int
    per_instance: int
    first_instance: int
    draw: Draw
    record: int  # the number of its uniforms in the pass

    @property
    def end(self) -> int:
        return self.start + self.primitives


@dataclass(eq=False)
class Group:
    """The draws of a segment that have the same kernels."""

    pipeline: Pipeline
    is_indexed: bool
    accesses: tuple[ImageAccess, ...]
    rows: list[DrawRow] = field(default_factory=list)

    @property
    def usage(self) -> Usage:
        if self.rows[0].draw.indirect:
            return Usage("indirect", self.is_indexed, self.accesses)
        return Usage("one" if len(self.rows) == 1 else "table", self.is_indexed, self.accesses)


@dataclass(eq=False)
class Segment:
    groups: dict[object, Group] = field(default_factory=dict)
    start: int = 0  # the first serial
    end: int = 0  # for an indirect draw, the most that it may be


def segments_of(draws: Sequence[Draw], machine: Machine) -> list[Segment]:
    segments: list[Segment] = []
    keys: dict[Draw, tuple[tuple[Pipeline, bool, tuple[ImageAccess, ...]], object]] = {}
    current = None
    for record, draw in enumerate(draws):
        pipeline: Pipeline = draw.pipeline
        if draw not in keys:
            kernels = pipeline, draw.indices is not None, accesses_of(draw.bindings)
            is_unordered = pipeline.is_opaque and not pipeline.has_vertex_pass
            keys[draw] = (
                kernels,
                (pipeline.spec.depth_test, pipeline.spec.colors) if is_unordered else kernels,
            )
        kernels, company = keys[draw]
        for first_instance, count in _parts(draw):
            is_alone = draw.indirect or count >= machine.primitives_alone
            if is_alone or company != current or segments[-1].end + count > MOST_SERIALS:
                segments.append(Segment())
                current = None if is_alone else company
            segment = segments[-1]
            group = segment.groups.get(kernels) or segment.groups.setdefault(kernels, Group(*kernels))
            group.rows.append(
                DrawRow(segment.end, count, pipeline.primitives_in(draw.count), first_instance, draw, record)
            )
            segment.end += count
    return [part for segment in segments for part in _untangled(segment, machine.turns_to_share)]


def _untangled(segment: Segment, turns_to_share: int) -> list[Segment]:
    """Each group that shares keys looks at every pixel, so groups that take few turns are drawn apart."""
    if len(segment.groups) == 1:
        return [segment]
    rows = [(row, kernels) for kernels, group in segment.groups.items() for row in group.rows]
    rows.sort(key=lambda pair: pair[0].start)
    turns = [(kernels, [row for row, _ in turn]) for kernels, turn in groupby(rows, itemgetter(1))]
    if len(turns) > turns_to_share * len(segment.groups):
        return [segment]
    return [
        Segment({kernels: replace(segment.groups[kernels], rows=own)}, own[0].start, own[-1].end)
        for kernels, own in turns
    ]


def _parts(draw: Draw) -> Iterator[tuple[int, int]]:
    """The first instance and the number of primitives of each."""
    per_instance = draw.pipeline.primitives_in(draw.count)
    if draw.indirect:
        yield 0, MOST_SERIALS
    elif per_instance:
        step = max(MOST_SERIALS // per_instance, 1)
        for first in range(0, draw.instances, step):
            yield first, min(step, draw.instances - first) * per_instance
