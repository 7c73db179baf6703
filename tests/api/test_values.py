"""Values arrive whole, in whatever form people have them."""

from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import mat3, vec3, vec4
from isoshade.ir import functions_of
from support.host_shaders import Light, doubled

CLEAN = np.arange(12, dtype="f4").reshape(4, 3)
FORMS = {
    "float64": CLEAN.astype("f8"),
    "float16": CLEAN.astype("f2"),
    "int64": CLEAN.astype("i8"),
    "stepped": np.repeat(CLEAN, 2, axis=0)[::2],
    "fortran": np.asfortranarray(CLEAN),
    "reversed": CLEAN[::-1].copy()[::-1],
    "read-only": np.frombuffer(CLEAN.tobytes(), "f4").reshape(4, 3),
    "big-endian": CLEAN.astype(">f4"),
    "list": CLEAN.tolist(),
    "vectors": [vec3(*row) for row in CLEAN],
}
TURN = np.arange(9.0).reshape(3, 3)


def shaded(device, shader, **inputs):
    target = device.target(1, 1, format="rgba32f")
    for _ in range(2):  # the second draw takes the quick way
        target.draw(device.pipeline(iso.fullscreen, shader), 3, **inputs)
    return target.read()[0, 0].tolist()


@iso.compute
def reversed_rows(id: iso.GlobalId, source: iso.Storage[vec3], result: iso.Storage[vec3]) -> None:
    result[id.x] = source[id.x].zyx


def test_any_form_of_array_gives_the_same_result(device):
    kernel = device.kernel(reversed_rows)
    for name, form in FORMS.items():
        buffer = device.buffer(form)
        assert (buffer.read().dtype, buffer.read().tolist()) == (np.asarray(form).dtype, CLEAN.tolist()), name
        for source in (form, buffer):
            result = device.buffer(np.zeros_like(CLEAN))
            kernel.run(4, source=source, result=result)
            assert result.read().tolist() == CLEAN[:, ::-1].tolist(), name


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([2**31]), "holds 2147483648, which does not fit int32"),
        (np.array([2**32], "u8"), "does not fit uint32"),
        ([2**70], "must hold real numbers"),
        ([1j], "must hold real numbers"),
        ([[1, 2], [3]], "cannot be read as an array"),
    ],
)
def test_a_value_that_cannot_be_held_is_an_error(device, array, message):
    with pytest.raises(iso.Error, match=message):
        device.buffer(array)


def test_a_write_must_fit(device):
    buffer = device.buffer(np.zeros((3, 2), "u1"))
    buffer.write([[1, 2]], start=2)
    for array, start in (([[1, 2]], 3), ([[1, 2, 3]], 0), ([[256, 0]], 0)):
        with pytest.raises(iso.Error, match="does not fit"):
            buffer.write(array, start)
    assert buffer.read().tolist() == [[0, 0], [0, 0], [1, 2]]


@pytest.mark.parametrize(
    "form", [TURN, TURN.astype("f4"), TURN.T.copy().T, TURN.tolist(), mat3(*TURN.T.flat)]
)
def test_a_matrix_is_read_as_in_mathematics(device, form):
    @iso.fragment
    def shade(before: iso.Uniform[float], m: iso.Uniform[mat3], after: iso.Uniform[float]) -> vec4:
        return vec4(m @ vec3(1, 10, 100), before + after)

    assert shaded(device, shade, before=1, m=form, after=2) == [*(TURN @ [1, 10, 100]), 3]


def light(number):
    return Light(
        number, vec3(1, 2, 3) * number, number % 2 == 1, mat3(*(TURN.T * number).flat), [number, -2, 3]
    )


@iso.fragment
def lit(lights: iso.Uniform[Annotated[list[Light], iso.Length(3)]], which: iso.Uniform[int]) -> vec4:
    chosen = lights[which]
    return vec4(
        chosen.power + lights[which].direction.z,
        chosen.lit,
        lights[which].turn[2][which],
        chosen.steps[which],
    )


def test_an_array_of_structs_arrives_whole_as_objects_or_records(device):
    lights = [light(number) for number in range(3)]
    records = np.zeros(3, iso.dtype(Light))
    for name in records.dtype.names:
        records[name] = [np.asarray(getattr(each, name)) for each in lights]
    for form in (lights, records):
        assert shaded(device, lit, lights=form, which=1) == [4, 1, 5, -2]
        assert shaded(device, lit, lights=form, which=99) == [8, 0, 16, 3]


@pytest.mark.parametrize("length", [5, 50_000])
def test_a_uniform_array_of_any_size_arrives_whole(device, length):
    @iso.fragment
    def shade(table: iso.Uniform[Annotated[list[float], iso.Length(length)]], at: iso.Uniform[int]) -> vec4:
        return vec4(table[0], table[at], table[-1], len(table))

    assert shaded(device, shade, table=np.arange(length) + 1, at=2) == [1, 3, length, length]


def test_a_kernel_updates_structs_in_place(device):
    @iso.compute
    def dim(id: iso.GlobalId, lights: iso.Storage[Light]) -> None:
        each = iso.copy(lights[id.x])
        each.lit = not each.lit
        lights[id.x] = each
        lights[id.x].direction.zx = iso.vec2(7, 8)
        lights[id.x].turn[id.x] = vec3(-1)

    lights = device.buffer([light(number) for number in range(3)])
    device.kernel(dim).run(3, lights=lights)
    after = lights.read()
    assert after.dtype == iso.dtype(Light)
    assert after["lit"].tolist() == [True, False, True]
    assert after["direction"][2].tolist() == [8, 4, 7]
    assert after["turn"][1].tolist() == [[0, -1, 2], [3, -1, 5], [6, -1, 8]]


def test_an_index_out_of_range_reads_the_nearest_and_stores_nothing(device):
    kernel, result = device.kernel(doubled), device.buffer(np.zeros(4, "f4"))
    kernel.run(1000, source=[1, 2], result=result)
    assert result.read().tolist() == [2, 4, 4, 4]
    kernel.run(2, source=device.buffer([]), result=result)
    assert result.read().tolist() == [0, 0, 4, 4]


def test_a_buffer_that_a_shader_stores_to_must_be_able_to_hold_the_result(device):
    kernel = device.kernel(doubled)
    with pytest.raises(iso.Error, match="stores to `result`, so it must be a buffer"):
        kernel.run(1, source=[1], result=np.zeros(1))
    with pytest.raises(iso.Error, match="stores floats to `result`, but it holds int64"):
        kernel.run(1, source=[1], result=device.buffer([0]))


def test_only_plain_arithmetic_is_fused_when_exactness_is_given_up(device, monkeypatch):
    @iso.compute
    def work(values: iso.Storage[vec3]) -> None:
        values[0] = vec3(values[0].x % values[0].y, iso.dot(values[0], values[1]), values[0].z * 3 + 1)

    programs, create = [], device._queue.driver.create_kernel
    monkeypatch.setattr(
        device._queue.driver, "create_kernel", lambda made: programs.append(made) or create(made)
    )
    for exact in (True, False):
        values = device.buffer([[2.0**40, 3, 2], [0, 1, 2]])
        device.kernel(work, exact=exact).run(1, values=values)
        assert values.read()[0].tolist() == [1, 7, 7]
    fused = [
        {each.name for each in functions_of(made.modules[0].entry) if not each.exact} for made in programs
    ]
    assert fused[0] == set()
    assert {name.split("_")[0] for name in fused[1]} == {programs[1].modules[0].entry.name, "dot"}
    for target, mark in (("glsl", "precise"), ("spirv", (42).to_bytes(4, "little"))):
        exact, loose = (
            iso.plugins.code_target(target).emit(made.modules[0]).count(mark) for made in programs
        )
        assert 0 < loose < exact


def test_a_clear_does_not_depend_on_the_sign_of_an_earlier_zero(device):
    target = device.target(1, 1, format="r32f", depth=True)
    for zero in (-0.0, 0.0):
        target.clear((zero,), depth=zero)
        assert target.read().tobytes() == target.depth.read().tobytes() == bytes(4)
