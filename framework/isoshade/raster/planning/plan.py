"""Works out which kernels a pass needs, in what order, and with which scratch memory."""

from collections.abc import Iterable, Sequence
from struct import pack, unpack

import numpy as np

from isoshade.backend import (
    BufferRange,
    Command,
    FillBuffer,
    Format,
    RenderPass,
    TargetSpec,
)
from isoshade.raster.images import STENCIL, Plane, Target
from isoshade.raster.kernels import assembly, cover, opaque, ordered
from isoshade.raster.kernels.bins import MOST_SUMMARY_WORDS, SLOTS_SHIFT
from isoshade.raster.memory import BIN_BYTES, VERTEX_BYTES, BufferLocation, WorkingMemory, location_of
from isoshade.raster.pipelines import Pipeline
from isoshade.raster.planning.launches import GroupLaunches, Plan, PlannedDispatch, command_count
from isoshade.raster.planning.regions import MOST_BIN_BYTES, SUMMARY_BYTES, Box, Machine, Region, slices_of
from isoshade.raster.planning.segments import Segment, segments_of
from isoshade.raster.planning.tables import scissor_of
from isoshade.raster.utilities import Utilities

_DIRECT_PRIMITIVES = 2  # as in a full-screen pass


def reserve_for(spec: TargetSpec, memory: WorkingMemory, machine: Machine) -> None:
    """Makes the scratch memory now, so that a lack of it is an error that loses no queued work."""
    region = next(slices_of(machine, spec, (0, 0, spec.width, spec.height)))[0]
    memory.visibility.reserve(region.key_bytes)
    # Pictures that are small enough for more than the least to share a slice lose little with half the bins.
    most = BIN_BYTES // 2 if len(region.pictures) > machine.least_pictures else BIN_BYTES
    memory.bins.reserve(min(region.tile_count * MOST_BIN_BYTES, most))


class Planner:
    """Plans one pass. What readies scratch memory is needed only once, and goes straight to `commands`."""

    def __init__(
        self,
        render_pass: RenderPass,
        memory: WorkingMemory,
        machine: Machine,
        utilities: Utilities,
        commands: list[Command],
    ) -> None:
        self._memory, self._machine, self._utilities, self._commands = memory, machine, utilities, commands
        self._draws = render_pass.draws
        self._target: Target = render_pass.target
        values = (
            *render_pass.clear_colors,
            None if render_pass.clear_depth is None else (render_pass.clear_depth,),
            None if render_pass.clear_stencil is None else (render_pass.clear_stencil,),
        )
        self._clears = [
            value and _texel(plane.format, value)
            for plane, value in zip(self._target.planes, values, strict=False)
        ]
        self._steps: list[PlannedDispatch | Command] = []

    def plan(self) -> Plan:
        target, segments = self._target, segments_of(self._draws, self._machine)
        if target.spec.layout.stencil:  # the tiles clear only colours and depth
            self._fill(target.planes[-1], self._clears[-1])
            self._clears[-1] = None
        for number, segment in enumerate(segments):
            self._draw(segment, clears=number == 0 and any(self._clears))
        if not segments:
            for plane, texel in zip(target.planes, self._clears, strict=True):
                self._fill(plane, texel)
        if target.spec.layout.samples > 1:
            for plane in target.planes:
                if plane.format is not STENCIL:
                    self._steps += self._utilities.resolve(target, plane)
        return Plan(self._steps)

    def _fill(self, plane: Plane, texel: tuple[int, ...] | None) -> None:
        if texel is None:
            return
        target = self._target
        size, place = target.spec.pictures * target.picture_bytes(plane.format), plane.samples
        stored = pack("=4I", *texel)[: plane.format.texel_size]
        words = set(unpack("=4I", stored * (16 // len(stored))))
        if len(words) == 1 and size % 4 == place.offset % 4 == 0:
            self._steps.append(FillBuffer(BufferRange(place.buffer, place.offset, size), words.pop()))
        else:
            self._steps += self._utilities.fill(target, plane, texel)

    def _draw(self, segment: Segment, clears: bool) -> None:
        """The first segment's tiles do the clearing, so that no pixel is written twice."""
        spec = self._target.spec
        groups = [
            GroupLaunches(self._memory.driver, self._target, group, self._clears)
            for group in segment.groups.values()
        ]
        box = (
            (0, 0, spec.width, spec.height)
            if clears
            else _union(scissor_of(row.draw) for g in groups for row in g.rows)
        )
        for regions in slices_of(self._machine, spec, box):
            step = self._primitives_at_once(segment, groups[0], regions[0])
            for first in range(segment.start, segment.end, step):
                serials = range(first, min(first + step, segment.end))
                self._round(
                    [each for each in groups if each.within(serials)],
                    serials,
                    regions,
                    clears and first == segment.start,
                )

    def _primitives_at_once(self, segment: Segment, group: GroupLaunches, region: Region) -> int:
        if group.kernels.usage.draws == "indirect":
            return segment.end
        most = self._machine.most_primitives
        if not group.pipeline.is_opaque:  # each gets a slot of its own
            most = min(most, 1 << self._summary_shift(region, segment.end - segment.start) + SLOTS_SHIFT)
        if group.kernels.has_vertex_pass:
            most = min(most, max(VERTEX_BYTES // (_saved_bytes(group.pipeline) * len(region.pictures)), 1))
        return most

    def _summary_shift(self, region: Region, primitives: int) -> int:
        bin_bytes = self._memory.bins.size // region.tile_count - 4  # each tile also has a flag
        room = max(min(bin_bytes // SUMMARY_BYTES, MOST_SUMMARY_WORDS), 1)
        return min(room.bit_length() - 1, (primitives - 1 >> SLOTS_SHIFT).bit_length())

    def _round(
        self, groups: list[GroupLaunches], serials: range, regions: list[Region], clears: bool
    ) -> None:
        """A segment with a vertex pass or an indirect draw has only one group."""
        memory, first, pictures = self._memory, groups[0], len(regions[0].pictures)
        given: dict[str, BufferLocation] = {}
        if first.kernels.has_vertex_pass:
            given["vertices"] = memory.vertices.reserve(
                len(serials) * pictures * _saved_bytes(first.pipeline)
            )
            self._steps.append(first.launch(assembly.vertex_pass, regions[0], serials, given))
        if commands := first.rows[0].draw.indirect:
            given["rows"] = self._list_commands(commands, first, pictures)
        for region in regions:
            for group in groups:
                cleared = [number for number, texel in enumerate(self._clears) if clears and texel]
                # The first group clears the colours. Each must know of the depth's clear, to test against it.
                bits = sum(1 << n for n in cleared if group is first or n == len(self._target.spec.colors))
                self._draw_group(
                    group, region, serials, given, len(groups) > 1, clears=bits, finishes=group is groups[-1]
                )

    def _draw_group(
        self,
        group: GroupLaunches,
        region: Region,
        serials: range,
        given: dict[str, BufferLocation],
        has_company: bool,
        **flags: int,
    ) -> None:
        memory, pipeline, places = self._memory, group.pipeline, dict(given)
        count = len(group.within(serials))
        is_binned = count > min(pipeline.batch, pipeline.tiling.threads) or has_company
        if is_binned:
            if pipeline.is_opaque:
                places["visibility"] = memory.visibility.take(region.key_bytes, self._commands)
            flags["summary_shift"] = shift = self._summary_shift(region, count)
            words = region.tile_count << shift
            places["summaries"] = memory.bins.take(
                words * SUMMARY_BYTES + 4 * region.tile_count, self._commands
            )
            places["leaves"] = places["summaries"].after(4 * words)
            if not has_company:
                places["key_flags"] = places["summaries"].after(words * SUMMARY_BYTES)
            self._steps.append(group.launch(cover.cover, region, serials, places, **flags))
        # So few hide little of each other, and a CPU shades them in less time than it takes to find out.
        is_direct = pipeline.tiling.is_vector and count <= _DIRECT_PRIMITIVES and not is_binned
        tile_kernel = opaque.draw_opaque if pipeline.is_opaque and not is_direct else ordered.draw_ordered
        if is_direct:  # each tile sets them up again, and this kernel keeps nothing for each pixel
            region = region.widened()
        self._steps.append(group.launch(tile_kernel, region, serials, places, **flags))

    def _list_commands(self, commands: BufferRange, group: GroupLaunches, pictures: int) -> BufferLocation:
        count, pipeline = command_count(commands), group.pipeline
        size = assembly.INDIRECT_HEADER_BYTES + count * assembly.ROW_WORDS * 4
        rows = self._memory.rows.reserve(size).after(assembly.INDIRECT_HEADER_BYTES)
        source = location_of(self._memory.driver, commands)
        numbers = count, pipeline.corners, pipeline.stride, pipeline.tiling.threads, pictures
        self._steps.append(self._utilities.list_commands(source, rows, *numbers))
        return rows


def _texel(format: Format, color: Sequence[float]) -> tuple[int, ...]:
    stored = np.array(format.encode(color), format.dtype).tobytes()
    return unpack("=4I", stored.ljust(16, b"\0"))


def _union(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _saved_bytes(pipeline: Pipeline) -> int:
    return pipeline.vertex_bytes * pipeline.corners
