"""Kernels that store: the order of effects, short circuits, and buffers reaching helpers."""

from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import Storage, vec2
from support.python_judge import define

KERNELS = []


def kernel(function):
    KERNELS.append(pytest.param(iso.compute(function), id=function.__name__))
    return function


def tick(data):
    """Counts its calls in the first element."""
    data[0] += 1
    return data[0]


def peek(data):
    return data[0]


@kernel
def short_circuits(data: Storage[int]) -> None:
    data[1] = data[0] == 0 or tick(data) > 0
    data[2] = data[0] == 1 and tick(data) > 0
    data[3] = data[0] == 1 or tick(data) > 0
    i = len(data) + data[0]
    data[4] = i < len(data) and data[i] > 0
    data[5] = tick(data) if data[0] > 5 else -tick(data)
    if data[0] and tick(data) and not (tick(data) or tick(data)):
        data[6] = 1


@kernel
def chains_evaluate_once(data: Storage[int]) -> None:
    data[1] = 0 < tick(data) < 2
    data[2] = 5 < tick(data) < tick(data)
    data[3] = data[0] < tick(data) < tick(data)
    data[4] = 0 < data[0] < tick(data)


@kernel
def augmented_targets_evaluate_once(data: Storage[int]) -> None:
    data[tick(data)] += 100
    data[data[0]] += tick(data)
    data[0] += tick(data)
    data[peek(data)] *= tick(data)


@kernel
def the_value_comes_before_the_target(data: Storage[int]) -> None:
    data[tick(data)] = data[0] + 50
    data[tick(data)] = tick(data) * 10
    data[tick(data)], data[tick(data)] = data[0], peek(data)


@kernel
def operands_go_left_to_right(data: Storage[int]) -> None:
    data[1] = data[0] * 100 + tick(data) * 10 + data[0]
    data[2] = max(peek(data), -tick(data), peek(data) - 5)
    data[3], data[4], data[5] = peek(data), tick(data), peek(data)
    data[6] = iso.ivec2(data[0], tick(data)).x
    data[7] = sum([data[0] * tick(data) for _ in range(2)])
    data[8] = [data[0], 0][tick(data) * 0]
    data[9] = sum(tick(data) * seen for seen in (data[0], data[0]))


def difference(a, b):
    return a - b


@kernel
def keywords_go_in_the_order_written(data: Storage[int]) -> None:
    data[1] = difference(b=tick(data), a=tick(data) * 10)
    data[2] = difference(b=data[0], a=tick(data))


@kernel
def unused_results_keep_their_effects(data: Storage[int]) -> None:
    tick(data)
    (tick(data), 1)[1]
    len([tick(data), tick(data)])
    print(tick(data), f"{tick(data):>{tick(data)}}", str(tick(data)), end=repr(peek(data)))
    data[1] = 1 if tick(data) > 0 and False else 2


@kernel
def iterators_beside_effects(data: Storage[int]) -> None:
    data[1] = any(x > 1 for x in vec2(tick(data), 1))
    items = [data[0], 7]
    for a, b in zip(reversed(items), [tick(data), 1], strict=True):
        data[2] += a * b


@kernel
def loops_and_effects(data: Storage[int]) -> None:
    while tick(data) < 3:
        data[1] += 1
    for _ in range(data[0]):
        tick(data)
    match tick(data):
        case 6:
            data[2] = -1
        case 7 if tick(data) < 0:
            data[2] = -2
        case 7:
            data[2] = -3


def running_total(data, start=0):
    total = start
    for i, value in enumerate(data):
        total += value
        data[i] = total


@kernel
def looping_over_a_buffer(data: Storage[int]) -> None:
    running_total(data)
    alias = data
    for weight, value in zip((1, 2, 3), reversed(alias), strict=False):
        data[0] += weight * value
    data[-1] = len(data)
    data[-data[-1] + 1] = 7


@kernel
def closures_reach_buffers(data: Storage[int]) -> None:
    def push(value):
        data[tick(data)] = value

    for value in (5, 6):
        push(value * data[0])
    push(data[0])


@kernel
def atomics(data: Storage[int]) -> None:
    data[1] = data[0] + iso.atomic_add(data, 0, 5) + data[0]
    data[2] = iso.atomic_max(data, -1, 500) + iso.atomic_min(data, -2, -3)
    data[3] = iso.atomic_compare_exchange(data, 0, 5, 9) + iso.atomic_exchange(data, 4, data[0])
    iso.atomic_xor(data, 5, iso.atomic_or(data, 6, 1) | iso.atomic_and(data, 7, 3))


@pytest.mark.parametrize("shader", KERNELS)
def test_agrees_with_cpython(shader, device):
    expected = [0, *range(11, 22)]
    buffer = device.buffer(np.array(expected, np.int32))
    device.kernel(shader).run(1, data=buffer)
    shader(expected)
    assert buffer.read().tolist() == expected


@iso.struct
class Particle:
    pos: vec2
    vel: vec2
    hits: int = 0


def particle_kernel(body):
    helpers = """
def stop(ps, i):
    ps[i].vel.y = 0

def get(ps, i):
    return ps[i]

def put(ps, i, p):
    ps[i] = p

def stop_and_read(p, ps):
    stop(ps, 0)
    return p.vel.y

def replace(ps):
    ps[0] = Particle(vec2(7), vec2(8))
    return 1
"""
    lines = "".join(f"    {line}\n" for line in body.replace("; ", "\n").splitlines())
    head = "@iso.compute\ndef k(id: iso.GlobalId, ps: iso.Storage[Particle]):\n    i = id.x\n"
    return define(helpers + head + lines, Particle=Particle)["k"]


@pytest.mark.parametrize(
    "body",
    [
        "ps[i].vel.y = 0; ps[i].pos += ps[i].vel",
        "p = ps[i]; p.vel += 1; ps[i] = p",
        "p = ps[id.x + 1]; p.vel.x = 5; ps[id.x + 1] = p",
        "p = ps[i]\nfor j in range(len(ps)):\n    p.vel += ps[j].pos\nps[i] = p",
        "p = ps[i]\nif p.pos.x > 0:\n    p.vel.y = 0\nps[i] = p",
        "old = ps[0]; ps[0] = ps[1]; ps[1] = old",
        "old = iso.copy(ps[i]); stop(ps, i); ps[1].pos = old.vel",
        "p = ps[i]; stop(ps, i); ps[1].hits = int(p.pos.x)",
        "put(ps, 1, Particle(ps[0].vel * 2, vec2(1))); stop(ps, 1)",
        "iso.atomic_add(ps, i, 3, field='hits')",
        "p = ps[i]; p.vel += 1",
        "v = ps[i].vel; v.x = 1",
        "p = ps[i]; p.hits = 1\nif i:\n    ps[i] = p",
        "p = ps[i]; p.hits = 1\nif i:\n    return\nps[i] = p",
        "p = ps[i]; p.hits = 1; i += 1; ps[i] = p",
        "for p in ps:\n    p.hits = 1",
        "old = ps[i]; ps[i].hits = 1; ps[1].hits = old.hits",
        "old = ps[i]; stop(ps, 0); ps[1].pos = old.vel",
        "old = ps[i]; iso.atomic_add(ps, 0, 1, field='hits'); ps[1].hits = old.hits",
        "def pull(p, q):\n    p.hits += 1\n    p.hits += q.hits\nfor j in range(2):\n    pull(ps[i], ps[j])",
    ],
)
def test_stores_into_a_buffer_of_structs(body, device):
    shader = particle_kernel(body)
    expected = [Particle(vec2(1, 2), vec2(3, 4)), Particle(vec2(5, 6), vec2(7, 8))]

    def rows():
        return np.array([(tuple(p.pos), tuple(p.vel), p.hits) for p in expected], iso.dtype(Particle))

    buffer = device.buffer(rows())
    device.kernel(shader).run(1, ps=buffer)
    shader((0, 0, 0), expected)
    assert buffer.read().tobytes() == rows().tobytes()


@pytest.mark.parametrize(
    "body",
    [
        "p = get(ps, i); p.hits = 1",
        "p = ps[i]; iso.barrier(); p.hits = 1",
        "p = ps[i]; p.hits = 1; q = get(ps, 0); ps[i] = p; ps[1].hits = q.hits",
        "p = Particle(vec2(0), vec2(0)); put(ps, 0, p); p.hits = 1",
        "ps[1] = ps[0]; ps[1].hits = 1",
        "ps[1].pos.x = stop_and_read(ps[0], ps)",
        "ps[0].hits += replace(ps)",
    ],
)
def test_a_store_that_python_would_show_elsewhere_is_refused(body):
    with pytest.raises(iso.ShaderError, match=r"iso\.copy|may be replaced"):
        particle_kernel(body).to_ir()


Tile = Annotated[list[int], iso.Length(8)]


def reduce_tile(tile, lane):
    step = 4
    while step:
        if lane < step:
            tile[lane] += tile[lane + step]
        iso.barrier()
        step //= 2


def test_shared_memory_reaches_a_helper_with_barriers(device):
    @iso.compute(workgroup=8)
    def total(
        id: iso.GlobalId, lane: iso.LocalIndex, group: iso.GroupId, tile: iso.Shared[Tile], out: Storage[int]
    ):
        for i in range(lane + 1):
            tile[lane] += i + id.x
        for i in range(group.x + 1):  # noqa: B007
            iso.barrier()
        reduce_tile(tile, lane)
        if lane == 0:
            out[group.x] = tile[0]

    out = device.buffer(np.zeros(2, np.int32))
    device.kernel(total).run(16, out=out)
    expected = [sum(i + 8 * group + lane for lane in range(8) for i in range(lane + 1)) for group in (0, 1)]
    assert out.read().tolist() == expected


@pytest.mark.parametrize(
    "body",
    [
        "if lane:\n    iso.barrier()",
        "if lane:\n    data[0] = 1\n    return\niso.barrier()",
        "for i in range(4):\n    if lane == i:\n        return\n    iso.barrier()",
        "for _ in range(lane):\n    iso.barrier()",
        "for i in range(4):\n    iso.barrier()\n    if i == lane:\n        break",
        "for i in range(4):\n    if i == lane:\n        continue\n    iso.barrier()",
        "n = 0\nfor i in range(4):\n    if n:\n        iso.barrier()\n    n = lane",
        "n = 0\nif lane:\n    n = 1\nif n:\n    iso.barrier()",
        "if iso.atomic_add(data, 0, 1):\n    iso.barrier()",
        "if data[lane]:\n    wait(True)",
        "wait(odd(lane))",
    ],
)
def test_a_barrier_that_some_invocations_skip_is_refused(body):
    helpers = "def wait(c):\n    if c:\n        iso.barrier()\ndef odd(n):\n    return n % 2 == 1\n"
    head = "@iso.compute(workgroup=8)\ndef k(lane: iso.LocalIndex, data: iso.Storage[int]):\n"
    shader = define(helpers + head + "".join(f"    {line}\n" for line in body.splitlines()))["k"]
    with pytest.raises(iso.ShaderError, match="only some invocations"):
        shader.to_ir()


@iso.compute(workgroup=8)
def guarded(at: iso.GlobalId, count: iso.Uniform[int], data: iso.Storage[int], tile: iso.Shared[iso.ivec2]):
    if at.x >= count:
        return
    iso.atomic_add(data, 16, 1)
    if at.x % 8 >= 6:
        tile[at.x % 2] = data[at.x]
    iso.barrier()
    data[at.x] += tile.x * 100 + tile.y * 10_000


GUARDED_GLSL = """#version 450
layout(local_size_x = 8) in;
uniform int count; buffer Data { int data[]; }; shared ivec2 tile;
void main() {
    int at = int(gl_GlobalInvocationID.x);
    if (at >= count) return;
    atomicAdd(data[16], 1);
    if (at % 8 >= 6) tile[at % 2] = data[at];
    barrier();
    data[at] += tile.x * 100 + tile.y * 10000;
}"""


@pytest.mark.parametrize("language", ["python", "glsl"])
def test_an_invocation_that_a_guard_sends_home_stores_nothing_and_holds_up_no_barrier(device, language):
    data = device.buffer(np.int32([*range(16), 0]))
    shader = guarded if language == "python" else iso.glsl(GUARDED_GLSL, "compute")
    device.kernel(shader).run(16, count=15, data=data)
    assert data.read().tolist() == [*range(70_600, 70_608), *range(1408, 1415), 15, 15]
