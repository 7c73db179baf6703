"""Annotations as declarations, values as constants, and arguments on the CPU."""

import math
from collections.abc import Callable
from enum import IntEnum
from typing import Annotated, NewType

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir, mat2, uint, vec2, vec3
from isoshade.ir import FLOAT, INT, UINT, Builtin, Space
from isoshade.lang.reflection import (
    Declaration,
    coerce,
    constant_of,
    describe,
    is_generic,
    operation_of,
    python_value,
    tuple_type,
    write_back,
)
from support.build_ir import IVEC3, VEC2, VEC3, VEC4


class Mode(IntEnum):
    ON = 1


@iso.struct
class Cell:
    at: vec2
    count: uint


@pytest.mark.parametrize(
    ("annotation", "declaration"),
    [
        (Mode, Declaration(INT)),
        (NewType("Colour", vec3), Declaration(VEC3)),
        (Annotated[float, "metres"], Declaration(FLOAT)),
        (iso.Uniform[iso.mat2x3], Declaration(ir.Matrix(2, 3), Space.UNIFORM)),
        (iso.Storage[vec3], Declaration(ir.Array(VEC3, None), Space.STORAGE)),
        (iso.Shared[Annotated[list[uint], iso.Length(8)]], Declaration(ir.Array(UINT, 8), Space.SHARED)),
        (
            iso.PerInstance[Annotated[vec2, iso.Location(3)]],
            Declaration(VEC2, Space.INPUT, location=3, per_instance=True),
        ),
        (iso.Flat[vec3], Declaration(VEC3, interpolation="flat")),
        (iso.NoPerspective[vec3], Declaration(VEC3, interpolation="linear")),
        (iso.Position, Declaration(VEC4, Space.OUTPUT, Builtin.POSITION)),
        (iso.GlobalId, Declaration(IVEC3, Space.INPUT, Builtin.GLOBAL_ID)),
        (iso.DepthTexture, Declaration(ir.Texture("2d", compare=True), Space.TEXTURE)),
        (iso.UintImage2D, Declaration(ir.Image("2d", UINT), Space.IMAGE)),
        (tuple[int, int], Declaration(ir.Array(INT, 2))),
        (tuple[int, vec2], Declaration(tuple_type([INT, VEC2]))),
    ],
)
def test_declarations(annotation, declaration):
    assert describe(annotation) == declaration
    assert not is_generic(annotation)


@pytest.mark.parametrize(
    "annotation",
    [iso.GenFloat, float | vec3, list[int], tuple[int, ...], tuple[iso.GenFloat, int], Callable[[int], int]],
)
def test_generic_annotations(annotation):
    assert is_generic(annotation)


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (str, "`str` is not a type"),
        (list[vec3], r"(?s)`list\[vec3\]` is not a type.*iso\.Length"),
        (iso.Uniform, "name one type"),
        (iso.Storage, "name one type"),
        (iso.Uniform[iso.Texture2D], "both Texture and Uniform"),
        (iso.Uniform[iso.VertexIndex], "both VertexIndex and Uniform"),
        (iso.Storage[iso.Storage[int]], "an element must be a plain value"),
        (Annotated[float, iso.Length(2)], "`Length` goes with"),
    ],
)
def test_wrong_annotations(annotation, message):
    with pytest.raises(iso.ShaderError, match=message):
        describe(annotation)


def test_wrong_markers():
    for marker, number in [(iso.Length, 0), (iso.Location, -1), (iso.Length, 2.0)]:
        with pytest.raises(iso.ShaderError, match="takes an int of at least"):
            marker(number)


@pytest.mark.parametrize(
    ("value", "type", "held"),
    [
        (0.1, FLOAT, float(np.float32(0.1))),
        (1e300, FLOAT, math.inf),
        (Mode.ON, INT, 1),
        (0xFFFFFFFF, UINT, 0xFFFFFFFF),
        (np.uint32(3), UINT, 3),
        (np.True_, ir.BOOL, True),
        ([1, 2.5], ir.Array(FLOAT, 2), (1.0, 2.5)),
        ((1, 2.5), tuple_type([INT, FLOAT]), (1, 2.5)),
        (np.arange(6).reshape(3, 2), ir.Array(ir.Array(INT, 2), 3), ((0, 1), (2, 3), (4, 5))),
        (mat2(1, 2, 3, 4), ir.Matrix(2, 2), ((1.0, 2.0), (3.0, 4.0))),
    ],
)
def test_constants(value, type, held):
    constant = constant_of(value)
    assert (constant.type, repr(constant.value)) == (type, repr(held))


def test_constants_round_trip():
    value = ([Cell(vec2(1, 2), 3)] * 2, iso.bvec2(1, 0), uint(4))
    constant = constant_of(value)
    assert repr(python_value(constant.type, constant.value)) == repr(value)


@pytest.mark.parametrize(
    "value", ["a", None, (), 2**32, -(2**31) - 1, 1j, np.uint8(1), {1: 2}, np.array(["a"])], ids=repr
)
def test_values_that_a_shader_cannot_hold(value):
    with pytest.raises(iso.ShaderError, match=r"cannot hold|does not fit"):
        constant_of(value)


def test_operation_of():
    functions = (iso.floor, math.floor, math.sin, iso.round, round, iso.less_than, iso.mod, print, [])
    names = ["floor", "floor_int", "sin", "round", "round_int", "less_than", "glsl_mod", None, None]
    assert list(map(operation_of, functions)) == names


def test_arguments_convert_by_annotation():
    assert repr(coerce(1, iso.Uniform[float])) == "1.0"
    assert repr(coerce((1, 2), iso.uvec2)) == "uvec2(1, 2)"
    assert coerce(np.array([[1, 2], [3, 4]]), mat2) == mat2(1, 3, 2, 4)
    assert coerce(np.eye(2), Annotated[list[vec2], iso.Length(2)]) == [vec2(1, 0), vec2(0, 1)]
    assert coerce({"at": (1, 2), "count": 3}, Cell) == Cell(vec2(1, 2), 3)
    assert coerce(Mode.ON, int) is Mode.ON
    v = vec2(1)
    assert coerce(v, vec2) is coerce(v, iso.GenFloat) is v


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        (0.5, int),
        (1, vec2),
        ((1, 2, 3), vec2),
        ([1], tuple[int, int]),
        ({"at": 1}, Cell),
        (3, iso.Storage[int]),
    ],
)
def test_wrong_arguments(value, annotation):
    with pytest.raises(iso.Error, match="expected"):
        coerce(value, annotation)


def test_stores_reach_a_numpy_array():
    array = np.zeros(3, [("at", "f4", 2), ("count", "u4")])
    cells = coerce(array, iso.Storage[Cell])
    cells[0].at.y = 5
    cells[-1] = Cell(vec2(1, 2), cells[0].count - 1)
    assert iso.atomic_add(cells, 1, 7, field="count") == 0
    write_back([cells])
    assert array["at"].tolist() == [[0, 5], [0, 0], [1, 2]]
    assert array["count"].tolist() == [0, 7, 2**32 - 1]


def test_a_read_only_array_can_be_read():
    points = coerce(np.broadcast_to(np.float32(np.nan), (2, 3)), iso.Storage[vec3])
    assert [math.isnan(point.z) for point in points] == [True, True]
    write_back([points])


@pytest.mark.parametrize(
    ("atomic", "arguments", "after"),
    [
        (iso.atomic_add, [2**31 - 1], -(2**31) + 5),
        (iso.atomic_min, [3], 3),
        (iso.atomic_max, [3], 6),
        (iso.atomic_and, [3], 2),
        (iso.atomic_or, [3], 7),
        (iso.atomic_xor, [3], 5),
        (iso.atomic_exchange, [3], 3),
        (iso.atomic_compare_exchange, [6, 1], 1),
        (iso.atomic_compare_exchange, [5, 1], 6),
    ],
)
def test_atomics_give_the_old_value(atomic, arguments, after):
    numbers = [0, 6]
    assert (atomic(numbers, 1, *arguments), numbers) == (6, [0, after])


def test_discard_raises():
    with pytest.raises(iso.Discarded):
        iso.discard()


def test_only_the_sum_takes_floats():
    numbers = [0.5]
    assert (iso.atomic_add(numbers, 0, 0.25), numbers) == (0.5, [0.75])
    with pytest.raises(iso.Error, match="an atomic updates"):
        iso.atomic_max(numbers, 0, 1)


def test_an_atomic_updates_the_first_channel_of_a_texel():
    class Image(dict):
        load = dict.__getitem__
        store = dict.__setitem__

    image = Image({(1, 2): iso.ivec4(5, 0, 0, 1)})
    assert (iso.atomic_add(image, (1, 2), 3), tuple(image[1, 2])) == (5, (8, 0, 0, 1))
