"""Device memory, reached by address, and the ids of the invocation that is running."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeAlias

from isoshade import ir
from isoshade.compiler import GROUPS_IN_A_ROW
from isoshade.ir.build import cast, element, load
from isoshade.lang import ivec3, ivec4, uint, vec4

Address: TypeAlias = Annotated[int, ir.UINT64]
Long: TypeAlias = Annotated[int, ir.INT64]


def _accessor(stored: ir.Type, written: bool) -> tuple[tuple[ir.Variable, ...], ir.Expression]:
    """The parameters `address` and `index`, and the place that they name."""
    address, index = ir.Variable("address", ir.UINT64), ir.Variable("index", ir.INT)
    array = ir.Variable("memory", ir.Array(stored, None), ir.Space.STORAGE, written=written, address=address)
    return (address, index), element(load(array), load(index))


def _in_registers(stored: ir.Type) -> ir.Type:
    return ir.UINT if stored in (ir.UINT8, ir.UINT16) else stored


@cache
def reader(stored: ir.Type, changing: bool = False) -> Any:
    """`(address, index) -> value`. Unless the memory is `changing`, the kernel must not store to it."""
    parameters, place = _accessor(stored, changing)
    result = _in_registers(stored)
    value = cast("convert", place, ir.scalar_of(result))
    return ir.Function(f"read_{stored}", parameters, result, (ir.Return(value),))


@cache
def writer(stored: ir.Type) -> Any:
    """`(address, index, value)`."""
    parameters, place = _accessor(stored, True)
    value = ir.Variable("value", _in_registers(stored))
    store = ir.Assign(place, cast("convert", load(value), ir.scalar_of(stored)))
    return ir.Function(f"write_{stored}", (*parameters, value), None, (store,))


def _updater(kind: ir.AtomicKind, stored: ir.Scalar) -> Any:
    parameters, place = _accessor(stored, True)
    value = ir.Variable("value", stored)
    update = ir.Atomic(kind, place, (load(value),), ir.Variable("old", stored))
    return ir.Function(f"atomic_{kind}", (*parameters, value), None, (update,))


@cache
def texel_updater(kind: ir.AtomicKind, stored: ir.Scalar) -> ir.Function:
    """`(address, index, *operands) -> the old value`."""
    parameters, place = _accessor(stored, True)
    old, names = ir.Variable("old", stored), ("expected", "value")[kind != "compare_exchange" :]
    operands = [ir.Variable(name, stored) for name in names]
    body = ir.Atomic(kind, place, tuple(map(load, operands)), old), ir.Return(load(old))
    return ir.Function(f"atomic_{kind}", (*parameters, *operands), stored, body)


def zero_of(type: ir.Type) -> Any:
    """`() -> value`, whose every number is zero."""
    return ir.Function("zero", (), type, (ir.Return(load(ir.Variable("zero", type))),))


def _id(builtin: ir.Builtin) -> Any:
    return ir.Variable(builtin.value, ir.Vector(ir.INT, 3), ir.Space.INPUT, builtin=builtin)


read_int: Callable[[Address, int], int] = reader(ir.INT)
read_uint: Callable[[Address, int], uint] = reader(ir.UINT)
read_float: Callable[[Address, int], float] = reader(ir.FLOAT)
read_ivec4: Callable[[Address, int], ivec4] = reader(ir.Vector(ir.INT, 4))
read_vec4: Callable[[Address, int], vec4] = reader(ir.Vector(ir.FLOAT, 4))
read_address: Callable[[Address, int], Address] = reader(ir.UINT64)

load_uint: Callable[[Address, int], uint] = reader(ir.UINT, changing=True)
load_uint64: Callable[[Address, int], int] = reader(ir.UINT64, changing=True)

store_uint: Callable[[Address, int, int], None] = writer(ir.UINT)
store_float: Callable[[Address, int, float], None] = writer(ir.FLOAT)
store_ivec4: Callable[[Address, int, ivec4], None] = writer(ir.Vector(ir.INT, 4))
store_uint64: Callable[[Address, int, int], None] = writer(ir.UINT64)

set_bits: Callable[[Address, int, int], None] = _updater("or", ir.UINT)
keep_least: Callable[[Address, int, int], None] = _updater("min", ir.UINT64)

# Waits for the workgroup, and shows it what was stored in shared memory.
share: Any = ir.Function("share", (), None, (ir.Barrier(shared_only=True),))

# `int` also looks for floats that are out of range. This is for one that cannot be.
_NUMBER = ir.Variable("number", ir.FLOAT)
truncated: Any = ir.Function(
    "truncated", (_NUMBER,), ir.INT, (ir.Return(cast("convert", load(_NUMBER), ir.INT)),)
)

local_id: ivec3 = _id(ir.Builtin.LOCAL_ID)
group_id: ivec3 = _id(ir.Builtin.GROUP_ID)


def offset_by(address: Address, count: Address, size: int) -> Address:
    """The address after `count` things of `size` bytes, which may be more than 32 bits can count."""
    return address + count * size


def group_number() -> int:
    return group_id.y * GROUPS_IN_A_ROW + group_id.x
