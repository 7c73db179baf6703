"""What the kernels are told of each draw: where its resources are, and the table that lists many draws."""

from collections.abc import Sequence
from operator import itemgetter
from struct import Struct, pack
from typing import Any

from isoshade.backend import Draw, Handle
from isoshade.raster.compute import images_in
from isoshade.raster.kernels.assembly import ROW_WORDS
from isoshade.raster.kernels.geometry import PIXEL
from isoshade.raster.memory import location_of
from isoshade.raster.planning.regions import Box
from isoshade.raster.planning.segments import Group


def scissor_of(draw: Draw) -> Box:
    x, y, width, height = draw.scissor
    return x, y, x + width, y + height


def head_of(driver: Any, draw: Draw) -> tuple[float, ...]:
    """Its viewport, its scissor, and the address of any indices."""
    x, y, width, height = (number * PIXEL for number in draw.viewport)
    indices = location_of(driver, draw.indices).address if draw.indices else 0
    return x + width / 2, y + height / 2, width / 2, height / 2, *scissor_of(draw), indices


def resources_of(driver: Any, draw: Draw) -> list[int]:
    """In the order of `linking.stages.Resources`."""
    addresses = [location_of(driver, held).address for held in (*draw.attributes, *draw.bindings.buffers)]
    return [*addresses, *(number for image in images_in(draw.bindings) for number in image.view)]


def buffers_of(group: Group) -> tuple[list[Handle], list[Handle]]:
    """Those that its draws may read, and those that they may store to."""
    program = group.pipeline.spec.program
    buffers_are_written = any(variable.written for variable in program.buffers)
    read: list[Handle] = []
    stored: list[Handle] = []
    for draw in dict.fromkeys(row.draw for row in group.rows):
        read += [held.buffer for held in (*draw.attributes, draw.indices) if held]
        read += [image.first.buffer for image, _ in draw.bindings.textures]
        (stored if buffers_are_written else read).extend(held.buffer for held in draw.bindings.buffers)
        stored += [image.first.buffer for image in draw.bindings.images]
    return read, stored


class Table:
    """A row for each draw, then an entry for each distinct one, and then the draws' uniforms."""

    def __init__(self, driver: Any, group: Group, entry_packer: Struct) -> None:
        rows, record_size = group.rows, group.pipeline.spec.program.uniform_size
        draws = dict.fromkeys(row.draw for row in rows)
        first_entry = len(rows) * ROW_WORDS * 4
        entries = {draw: first_entry + number * entry_packer.size for number, draw in enumerate(draws)}
        first_record = first_entry + len(draws) * entry_packer.size
        self._padding = bytes(-record_size % 16)
        words: list[int] = []
        for number, row in enumerate(rows):
            words += row.start, row.primitives, row.per_instance, row.draw.first, row.first_instance
            words += entries[row.draw], first_record + number * (record_size + len(self._padding)), 0
        packed = [entry_packer.pack(*head_of(driver, draw), *resources_of(driver, draw)) for draw in draws]
        self._start = b"".join([pack(f"={len(words)}i", *words), *packed])
        self._records = itemgetter(*[row.record for row in rows])

    def with_records(self, records: Sequence[bytes]) -> bytes:
        return self._start + self._padding.join(self._records(records))
