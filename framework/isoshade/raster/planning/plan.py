"""The launches of one pass, worked out once. Only the draws' uniforms change when the pass comes again."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from struct import Struct, pack, unpack
from typing import Any

from isoshade.backend import (
    BufferRange,
    Command,
    Dispatch,
    FillBuffer,
    Format,
    Handle,
    RenderPass,
    TargetSpec,
)
from isoshade.raster.images import Target
from isoshade.raster.kernels import assembly, cover, indirect, opaque, ordered
from isoshade.raster.kernels.bins import MOST_SUMMARY_WORDS, SLOTS_SHIFT
from isoshade.raster.kernels.uniforms import Launch
from isoshade.raster.kernels.variant import Variant
from isoshade.raster.memory import BIN_BYTES, VERTEX_BYTES, BufferLocation, Uploads, WorkingMemory
from isoshade.raster.planning.regions import MOST_BIN_BYTES, SUMMARY_BYTES, Box, Machine, Region, slices_of
from isoshade.raster.planning.segments import Group, Segment, segments_of
from isoshade.raster.planning.tables import Table, buffers_of, head_of, resources_of, scissor_of
from isoshade.raster.utilities import NO_BINDINGS, Utilities, groups_for

_pack_address = Struct("=Q").pack
_CODES = {"uint8": "B", "float16": "e", "float32": "f", "int32": "i", "uint32": "I"}
_NO_TEXEL = (0, 0, 0, 0)


@dataclass(slots=True)
class _PlannedDispatch:
    kernel: Handle
    start: bytes  # of its uniforms
    rest: int | Table  # the number of its only draw's record, or the table whose address ends them
    groups: tuple[int, int, int]
    indirect: BufferRange | None
    addressed: tuple[Handle, ...]
    stored: tuple[Handle, ...]


class Plan:
    def __init__(self, steps: list[_PlannedDispatch | Command]) -> None:
        self._steps = steps

    def add_to(self, commands: list[Command], records: Sequence[bytes], uploads: Uploads) -> None:
        tables: dict[Table, BufferLocation] = {}
        for step in self._steps:
            if not isinstance(step, _PlannedDispatch):
                commands.append(step)
                continue
            rest, addressed = step.rest, step.addressed
            if isinstance(rest, Table):
                place = tables.get(rest) or tables.setdefault(rest, uploads.add(rest.with_records(records)))
                uniforms, addressed = step.start + _pack_address(place.address), (*addressed, place.buffer)
            else:
                uniforms = step.start + records[rest]
            commands.append(
                Dispatch(
                    step.kernel, uniforms, NO_BINDINGS, step.groups, step.indirect, addressed, step.stored
                )
            )


def reserve_for(spec: TargetSpec, memory: WorkingMemory, machine: Machine) -> None:
    """Makes the scratch memory now, so that a lack of it is an error that loses no queued work."""
    region = next(slices_of(machine, spec, (0, 0, spec.width, spec.height)))[0]
    memory.visibility.reserve(region.key_bytes)
    memory.bins.reserve(min(region.tile_count * MOST_BIN_BYTES, BIN_BYTES))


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
        )
        self._clears = [
            value and _texel(plane.format, value)
            for plane, value in zip(self._target.planes, values, strict=False)
        ]
        self._steps: list[_PlannedDispatch | Command] = []

    def plan(self) -> Plan:
        target, segments = self._target, segments_of(self._draws)
        for number, segment in enumerate(segments):
            self._draw(segment, clears=number == 0 and any(self._clears))
        if not segments:
            self._clear()
        if target.spec.layout.samples > 1:
            self._steps += chain(*(self._utilities.resolve(target, plane) for plane in target.planes))
        return Plan(self._steps)

    def _clear(self) -> None:
        target = self._target
        for plane, texel in zip(target.planes, self._clears, strict=True):
            if texel is None:
                continue
            size, place = target.spec.pictures * target.picture_bytes(plane.format), plane.samples
            words = set(
                unpack(
                    "=4I", pack("=4I", *texel)[: plane.format.texel_size] * (16 // plane.format.texel_size)
                )
            )
            if len(words) == 1 and size % 4 == place.offset % 4 == 0:
                self._steps.append(FillBuffer(BufferRange(place.buffer, place.offset, size), words.pop()))
            else:
                self._steps += self._utilities.fill(target, plane, texel)

    def _draw(self, segment: Segment, clears: bool) -> None:
        """The first segment's tiles do the clearing, so that no pixel is written twice."""
        spec = self._target.spec
        groups = [
            _GroupLaunches(self._memory.driver, self._target, group, self._clears)
            for group in segment.groups.values()
        ]
        box = (
            (0, 0, spec.width, spec.height)
            if clears
            else _union(scissor_of(row.draw) for g in groups for row in g.group.rows)
        )
        for regions in slices_of(self._machine, spec, box):
            step = self._primitives_at_once(segment, groups[0].variant, regions[0])
            for first in range(0, segment.serials, step):
                serials = range(first, min(first + step, segment.serials))
                self._round(
                    [each for each in groups if each.within(serials)], serials, regions, clears and first == 0
                )

    def _primitives_at_once(self, segment: Segment, variant: Variant, region: Region) -> int:
        if variant.draws == "indirect":
            return segment.serials
        most = self._machine.most_primitives
        if not variant.is_opaque:  # each gets a slot of its own
            most = min(most, 1 << self._summary_shift(region, segment.serials) + SLOTS_SHIFT)
        if variant.has_vertex_pass:
            most = min(most, max(VERTEX_BYTES // (_saved_bytes(variant) * len(region.pictures)), 1))
        return most

    def _summary_shift(self, region: Region, primitives: int) -> int:
        room = max(min(self._memory.bins.size // (region.tile_count * SUMMARY_BYTES), MOST_SUMMARY_WORDS), 1)
        return min(room.bit_length() - 1, (primitives - 1 >> SLOTS_SHIFT).bit_length())

    def _round(
        self, groups: list["_GroupLaunches"], serials: range, regions: list[Region], clears: bool
    ) -> None:
        """A segment with a vertex pass or an indirect draw has only one group."""
        memory, first, pictures = self._memory, groups[0], len(regions[0].pictures)
        given: dict[str, BufferLocation] = {}
        if first.variant.has_vertex_pass:
            given["vertices"] = memory.vertices.reserve(len(serials) * pictures * _saved_bytes(first.variant))
            self._steps.append(first.launch(assembly.vertex_pass, regions[0], serials, given))
        if commands := first.group.rows[0].draw.indirect:
            given["rows"] = self._list_commands(commands, first, pictures)
        for region in regions:
            for group in groups:
                cleared = [number for number, texel in enumerate(self._clears) if clears and texel]
                # Colours are cleared by the first group, and depth by the last.
                bits = sum(1 << n for n in cleared if group is first or n == len(group.variant.colors))
                self._draw_group(
                    group, region, serials, given, len(groups) > 1, clears=bits, finishes=group is groups[-1]
                )

    def _draw_group(
        self,
        group: "_GroupLaunches",
        region: Region,
        serials: range,
        given: dict[str, BufferLocation],
        has_company: bool,
        **flags: int,
    ) -> None:
        memory, variant, places = self._memory, group.variant, dict(given)
        count = len(group.within(serials))
        is_binned = count > variant.batch
        if variant.is_opaque and (is_binned or has_company):
            places["visibility"] = memory.visibility.take(region.key_bytes, self._commands)
        if is_binned:
            flags["summary_shift"] = shift = self._summary_shift(region, count)
            words = region.tile_count << shift
            places["summaries"] = memory.bins.take(words * SUMMARY_BYTES, self._commands)
            places["leaves"] = places["summaries"].after(4 * words)
            self._steps.append(group.launch(cover.cover, region, serials, places, **flags))
        tile_kernel = opaque.draw_opaque if variant.is_opaque else ordered.draw_ordered
        self._steps.append(group.launch(tile_kernel, region, serials, places, **flags))

    def _list_commands(self, commands: BufferRange, group: "_GroupLaunches", pictures: int) -> BufferLocation:
        count, pipeline = _command_count(commands), group.group.pipeline
        size = assembly.INDIRECT_HEADER_BYTES + count * assembly.ROW_WORDS * 4
        rows = self._memory.rows.reserve(size).after(assembly.INDIRECT_HEADER_BYTES)
        source = BufferLocation(commands.buffer, 0, self._memory.driver.address_of(commands.buffer)).after(
            commands.offset
        )
        numbers = count, pipeline.corners, pipeline.stride, pipeline.tiling.threads, pictures
        self._steps.append(self._utilities.list_commands(source, rows, *numbers))
        return rows


class _GroupLaunches:
    """Makes the launches of one group."""

    def __init__(
        self, driver: Any, target: Target, group: Group, clears: Sequence[tuple[int, ...] | None]
    ) -> None:
        self.group, self._target, self._clears = group, target, clears
        self._kernels = group.pipeline.kernels(group.usage)
        self.variant = self._kernels.variant
        self._read, self._stored = buffers_of(group)
        row = group.rows[0]
        self._rest: int | Table = row.record
        self._only_draw: Sequence[float] = ()
        self._resources: Sequence[int] = ()
        if self.variant.draws == "table":
            self._rest = Table(driver, group, self._kernels.entry_packer)
        else:
            counts = row.start, row.per_instance, row.draw.first, row.first_instance
            self._only_draw, self._resources = (
                (*head_of(driver, row.draw), *counts),
                resources_of(driver, row.draw),
            )

    def within(self, serials: range) -> range:
        first, last = self.group.rows[0], self.group.rows[-1]
        return range(max(serials.start, first.start), min(serials.stop, last.start + last.primitives))

    def launch(
        self,
        function: Callable[[Variant], None],
        region: Region,
        serials: range,
        places: dict[str, BufferLocation],
        **flags: int,
    ) -> _PlannedDispatch:
        target, own, commands = self._target, self.within(serials), self.group.rows[0].draw.indirect
        values: dict[str, Any] = {
            **{name: place.address for name, place in places.items()},
            **flags,
            "region": region.box,
            "tile_shift": region.tile_shift,
            "tiles": region.tiles,
            "row_count": _command_count(commands) if commands else len(self.group.rows),
            "start": own.start,
            "end": own.stop,
            "first_picture": region.pictures.start,
            "width": target.spec.width,
            "pixels": target.pixels,
        }
        numbers = [*Launch.numbers(values), *self._only_draw]
        for plane, texel in zip(target.planes, self._clears, strict=True):
            numbers += (
                *(texel or _NO_TEXEL),
                plane.samples.address + region.pictures.start * target.picture_bytes(plane.format),
            )
        start = self._kernels.packer.pack(*numbers, *self._resources)
        stored = [*self._stored, *(place.buffer for place in places.values())]
        groups, counts = groups_for(len(own), self.variant.tiling.threads, len(region.pictures)), None
        if function in (opaque.draw_opaque, ordered.draw_ordered):
            groups = *region.tiles, len(region.pictures)
            stored += [plane.samples.buffer for plane in target.planes]
        elif commands:
            groups, counts = (1, 1, 1), BufferRange(places["rows"].buffer, 0, 12)
        return _PlannedDispatch(
            self._kernels.handle(function),
            start,
            self._rest,
            groups,
            counts,
            _distinct(self._read),
            _distinct(stored),
        )


def _texel(format: Format, color: Sequence[float]) -> tuple[int, ...]:
    stored = pack(f"={format.channels}{_CODES[format.dtype]}", *format.encode(color))
    return unpack("=4I", stored.ljust(16, b"\0"))


def _union(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _distinct(handles: list[Handle]) -> tuple[Handle, ...]:
    return tuple({id(handle): handle for handle in handles}.values())


def _saved_bytes(variant: Variant) -> int:
    return 4 * variant.vertex_words * variant.corners


def _command_count(commands: BufferRange) -> int:
    return commands.size // (4 * indirect.COMMAND_WORDS)
