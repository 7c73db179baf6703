"""The launches of one pass, worked out once. Only the draws' uniforms change when the pass comes again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from struct import Struct
from typing import Any

from isoshade.backend import (
    BufferRange,
    Command,
    Dispatch,
    Handle,
)
from isoshade.raster.images import Target
from isoshade.raster.kernels import indirect, opaque, ordered
from isoshade.raster.kernels.uniforms import Launch
from isoshade.raster.kernels.variant import Variant
from isoshade.raster.memory import BufferLocation, Uploads
from isoshade.raster.planning.regions import Region
from isoshade.raster.planning.segments import Group
from isoshade.raster.planning.tables import Table, buffers_of, head_of, resources_of
from isoshade.raster.utilities import NO_BINDINGS, groups_for

_pack_address = Struct("=Q").pack
_NO_TEXEL = (0, 0, 0, 0)


@dataclass(slots=True)
class PlannedDispatch:
    kernel: Handle
    start: bytes  # of its uniforms
    rest: int | Table  # the number of its only draw's record, or the table whose address ends them
    groups: tuple[int, int, int]
    indirect: BufferRange | None
    addressed: tuple[Handle, ...]
    stored: tuple[Handle, ...]


class Plan:
    def __init__(self, steps: list[PlannedDispatch | Command]) -> None:
        self.steps = steps

    def add_to(self, commands: list[Command], records: Sequence[bytes], uploads: Uploads) -> None:
        tables: dict[Table, BufferLocation] = {}
        for step in self.steps:
            if not isinstance(step, PlannedDispatch):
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


class GroupLaunches:
    """Makes the launches of one group."""

    def __init__(
        self, driver: Any, target: Target, group: Group, clears: Sequence[tuple[int, ...] | None]
    ) -> None:
        self._target, self._clears = target, clears
        self.kernels = group.pipeline.kernels(group.usage)
        self.pipeline, self.rows = group.pipeline, group.rows
        self._read, self._stored = buffers_of(group)
        row = group.rows[0]
        self._rest: int | Table = row.record
        self._only_draw: Sequence[float] = ()
        self._resources: Sequence[int] = ()
        if group.usage.draws == "table":
            self._rest = Table(driver, group, self.kernels.entry_packer)
        else:
            counts = row.start, row.per_instance, row.draw.first, row.first_instance
            self._only_draw, self._resources = (
                (*head_of(driver, row.draw), *counts),
                resources_of(driver, row.draw),
            )

    def within(self, serials: range) -> range:
        first, last = self.rows[0], self.rows[-1]
        return range(max(serials.start, first.start), min(serials.stop, last.end))

    def launch(
        self,
        function: Callable[[Variant], None],
        region: Region,
        serials: range,
        places: dict[str, BufferLocation],
        **flags: int,
    ) -> PlannedDispatch:
        target, own, commands = self._target, self.within(serials), self.rows[0].draw.indirect
        values: dict[str, Any] = {
            **{name: place.address for name, place in places.items()},
            **flags,
            "region": region.box,
            "tile_shift": region.tile_shift,
            "tiles": region.tiles,
            "row_count": command_count(commands) if commands else len(self.rows),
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
        start = self.kernels.packer.pack(*numbers, *self._resources)
        stored = [*self._stored, *(place.buffer for place in places.values())]
        groups, counts = groups_for(len(own), self.pipeline.tiling.threads, len(region.pictures)), None
        if function in (opaque.draw_opaque, ordered.draw_ordered):
            groups = *region.tiles, len(region.pictures)
            stored += [plane.samples.buffer for plane in target.planes]
        elif commands:
            groups, counts = (1, 1, 1), BufferRange(places["rows"].buffer, 0, 12)
        return PlannedDispatch(
            self.kernels.handle(function, is_binned="summaries" in places),
            start,
            self._rest,
            groups,
            counts,
            _distinct(self._read),
            _distinct(stored),
        )


def _distinct(handles: list[Handle]) -> tuple[Handle, ...]:
    return tuple({id(handle): handle for handle in handles}.values())


def command_count(commands: BufferRange) -> int:
    return commands.size // (4 * indirect.COMMAND_WORDS)
