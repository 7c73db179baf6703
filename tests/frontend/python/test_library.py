"""What library code has beyond the language of users' shaders."""

from typing import Annotated

import isoshade as iso
from isoshade import ir
from isoshade.ir.build import load
from isoshade.ir.validate import validate
from isoshade.raster.linking.modules import lowered

Long = Annotated[int, ir.INT64]


def operations_in(function):
    return [node for node in ir.walk(*function.body, calls=True) if isinstance(node, ir.Operation)]


def test_narrow_ints_widen_to_64_bits_and_back():
    def high_half(a: Long, b: int) -> int:
        return int(a * b + 1 >> 32)

    found = [(each.name, each.type) for each in operations_in(lowered(high_half, ir.INT, ir.INT))]
    assert {("mul", ir.INT64), ("shr", ir.INT64), ("convert", ir.INT64), ("convert", ir.INT)} <= set(found)


def test_ints_wrap_and_indices_go_unchecked():
    def pick(items, a, b):
        return items[a * b >> 3]

    function = lowered(pick, ir.Array(ir.FLOAT, 4), ir.INT, ir.INT)
    assert [each.name for each in operations_in(function)] == ["shr", "mul"]


def test_ir_functions_and_variables_can_be_used():
    @iso.struct
    class Pair:
        count: int
        key: Long

    pairs = ir.Variable("pairs", ir.Array(iso.lang.reflection.type_of(Pair), 2), ir.Space.SHARED)
    last, value = ir.Variable("last", ir.INT, ir.Space.PRIVATE), ir.Variable("value", ir.INT)
    remember = ir.Function("remember", (value,), None, (ir.Assign(load(last), load(value)),))

    def main():
        remember(3)
        pairs[1] = Pair(last, 1 << 40)

    entry = lowered(main)
    validate(ir.Module("main", "compute", (pairs, last), entry, (1, 1, 1)), lowered=True)
    assert remember in ir.functions_of(entry) and ir.has_effects(entry)
