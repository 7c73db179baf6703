"""Lanes that part and meet again give what each would alone."""

import random
from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec3, vec4
from isoshade_numpy.shading import lanes, loops
from support.python_judge import define

NAMES = ["a", "b", "c", "v.x", "v[b % 3]", "table[2]", "table[a % 4]"]


def random_block(chance, depth, in_loop, calls):
    def value():
        first, second = chance.sample([*NAMES, "x", "3", *calls], 2)
        return f"({first} * {chance.randint(1, 9)} + {second}) % 101"

    lines = []
    for _ in range(chance.randint(1, 4)):
        kind = chance.choice(["assign", "assign", "if", "else", "loop", "jump"] if depth else ["assign"])
        condition = f"if {value()} < {chance.choice([2, 20, 50, 95])}:"
        if kind == "assign":
            lines.append(f"{chance.choice(NAMES)} = {value()}")
        elif kind == "jump":
            jump = chance.choice([f"return {value()}", *["break", "continue"] * 2 * in_loop])
            lines += [condition, f"    {jump}"]
        else:
            loop = f"for i{depth} in range({chance.choice(['3', value() + ' % 6'])}):"
            for head in {"if": [condition], "else": [condition, "else:"], "loop": [loop]}[kind]:
                body = random_block(chance, depth - 1, in_loop or kind == "loop", calls)
                lines += [head, *(f"    {line}" for line in body)]
    return lines


def random_function(chance, name, depth, calls):
    lines = ["a, b, c, v, table = x % 97, 1, x % 5, iso.ivec3(2), [1, 2, 3, 4]"]
    lines += [line for _ in range(3) for line in random_block(chance, depth, False, calls)]
    lines.append("return a + b * 3 + c * 5 + v.x + v.y * 7 + v.z + table[0] + table[x % 4]")
    return f"def {name}(x: int) -> int:\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize("seed", range(30))
def test_random_control_flow_gives_what_python_does(device, seed, monkeypatch):
    monkeypatch.setattr(loops, "_LONG", 300 if seed % 2 else 50_000)  # so that lanes are also sent ahead
    chance = random.Random(seed)
    source = random_function(chance, "inner", 2, []) + random_function(chance, "outer", 4, ["inner(c)"])
    outer = define(source, f"random{seed}.py")["outer"]

    @iso.fragment
    def plain(at: iso.FragCoord) -> int:
        return outer(int(at.y) * 11 + int(at.x))

    @iso.fragment
    def in_quads(at: iso.FragCoord) -> int:
        return outer(int(at.y) * 11 + int(at.x)) * int(iso.dfdx(at.x))

    target = device.target(11, 7, format="r32i")
    target.draw(device.pipeline(iso.fullscreen, in_quads if seed % 3 == 0 else plain), 3)
    assert target.read().ravel().tolist() == list(map(outer, range(77))), source


def test_the_last_lanes_in_a_loop_do_not_drag_the_others_along(device, monkeypatch):
    @iso.compute
    def wander(id: iso.GlobalId, out: iso.Storage[int]):
        total = id.x
        for step in range(500 if id.x % 1000 == 0 else 2):
            total += step
        out[id.x] = total

    widths, among = [], lanes.Lanes.among
    monkeypatch.setattr(
        lanes.Lanes, "among", lambda self, mask: widths.append(self.count) or among(self, mask)
    )
    out = device.buffer(np.zeros(4096, "i4"))
    device.kernel(wander).run(4096, out=out)
    assert out.read().tolist() == [n + sum(range(500 if n % 1000 == 0 else 2)) for n in range(4096)]
    assert widths.count(5) > 490
    assert sum(widths) < 20 * 4096


@pytest.mark.parametrize("kind", ["add", "min", "max", "and", "or", "xor", "exchange"])
def test_atomics_give_the_results_of_one_lane_after_another(device, kind):
    update = getattr(iso, f"atomic_{kind}")

    @iso.compute
    def race(id: iso.GlobalId, cells: iso.Storage[int], values: iso.Storage[int]):
        if id.x % 5:
            values[id.x] = update(cells, id.x * id.x % 7, values[id.x])

    numbers = np.random.default_rng(0).integers(-(2**31), 2**31, 507)
    cells, values = numbers[:7].tolist(), numbers[7:].tolist()
    buffers = {"cells": device.buffer(cells), "values": device.buffer(values)}
    device.kernel(race).run(500, **buffers)
    for lane in range(500):
        race(ivec3(lane, 0, 0), cells, values)
    assert [each.read().tolist() for each in buffers.values()] == [cells, values]


def test_each_lane_wins_a_contested_exchange_once(device):
    @iso.compute
    def take_a_ticket(id: iso.GlobalId, counter: iso.Storage[int], tickets: iso.Storage[int]):
        guess = 0
        while (seen := iso.atomic_compare_exchange(counter, 0, guess, guess + 1)) != guess:
            guess = seen
        tickets[id.x] = guess

    counter, tickets = device.buffer([0]), device.buffer(np.zeros(300, "i4"))
    device.kernel(take_a_ticket).run(300, counter=counter, tickets=tickets)
    assert sorted(tickets.read()) == list(range(300))


def test_a_workgroup_stays_together_in_a_long_loop_with_barriers(device, monkeypatch):
    @iso.compute(workgroup=8)
    def rotate(
        id: iso.GlobalId,
        group: iso.GroupId,
        at: iso.LocalIndex,
        ring: iso.Shared[Annotated[list[int], iso.Length(8)]],
        out: iso.Storage[int],
    ):
        mine = id.x
        for _ in range(40 + group.x):
            ring[at] = mine
            iso.barrier()
            mine = ring[(at + 1) % 8]
            iso.barrier()
        out[id.x] = mine

    monkeypatch.setattr(loops, "_LONG", 100)
    out = device.buffer(np.zeros(40, "i4"))
    device.kernel(rotate).run(40, out=out)
    assert out.read().tolist() == [n // 8 * 8 + (n + n // 8) % 8 for n in range(40)]


def test_a_loop_that_only_a_discard_leaves_ends_in_quads_too(device):
    @iso.fragment
    def shade(at: iso.FragCoord) -> vec4:
        while at.x < 3:
            if at.y > 0:
                iso.discard()
        return vec4(iso.dfdy(at.y))

    target = device.target(6, 2, format="r8")
    target.draw(device.pipeline(iso.fullscreen, shade), 3)
    assert target.read()[..., 0].tolist() == [[0, 0, 0, 255, 255, 255]] * 2
