"""The kernel that turns the commands of an indirect draw into rows of a table, and counts of workgroups."""

from typing import Any

from isoshade import ir
from isoshade.compiler import GROUPS_IN_A_ROW
from isoshade.lang import ivec4
from isoshade.raster.kernels.assembly import INDIRECT_HEADER_BYTES
from isoshade.raster.kernels.memory import (
    Address,
    Long,
    local_id,
    read_int,
    share,
    store_ivec4,
)

THREADS = 128  # in its one workgroup
MOST_SERIALS = 1 << 30
COMMAND_WORDS = 5

_totals: Any = ir.Variable("totals", ir.Array(ir.INT, THREADS), ir.Space.SHARED)


def list_commands(
    commands: Address, rows: Address, count: int, corners: int, stride: int, group_size: int, pictures: int
) -> None:
    """Each invocation takes a run of the commands: first to count their primitives, and then to list them."""

    def per_instance(number: int) -> int:
        return max((read_int(commands, number * COMMAND_WORDS) - corners) // stride + 1, 0)

    def serial_after(number: int, start: int) -> int:
        return _sum_within_limit(start, per_instance(number), read_int(commands, number * COMMAND_WORDS + 1))

    each = (count + THREADS - 1) // THREADS
    first, last = min(local_id.x * each, count), min((local_id.x + 1) * each, count)
    total = 0
    for number in range(first, last):
        total = serial_after(number, total)
    _totals[local_id.x] = total
    share()
    start = 0
    for thread in range(local_id.x):
        start = _sum_within_limit(start, _totals[thread], 1)
    for number in range(first, last):
        end, first_vertex = serial_after(number, start), read_int(commands, number * COMMAND_WORDS + 2)
        store_ivec4(rows, 2 * number, ivec4(start, end - start, per_instance(number), first_vertex))
        store_ivec4(rows, 2 * number + 1, ivec4(0))
        start = end
    if local_id.x == THREADS - 1:
        groups = (start + group_size - 1) // group_size
        across, down = min(groups, GROUPS_IN_A_ROW), (groups + GROUPS_IN_A_ROW - 1) // GROUPS_IN_A_ROW
        store_ivec4(rows - INDIRECT_HEADER_BYTES, 0, ivec4(across, down, pictures, start))


def _sum_within_limit(start: int, count: Long, times: int) -> int:
    return int(min(count * max(times, 0) + start, MOST_SERIALS))
