"""Frames as the kernel rasteriser sends them: dispatches by address, then reads of the buffers."""

import struct
from collections import Counter

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.backend import Bindings, Dispatch, FillBuffer, Program, ReadBuffer, WriteBuffer
from isoshade.conformance import cases, check_backend
from isoshade_vulkan.device.api import lib
from isoshade_vulkan.device.physical import PhysicalDevice, is_built_for_compute
from isoshade_vulkan.work import copies, replays
from support.build_ir import assign, index, module, op, swizzle, uniform
from support.drivers import innermost
from support.host_shaders import COVER, placed, solid
from support.vulkan_rig import GROUP, Rig, block, flat

WORDS = 20_000  # enough for the copy queue, and for the kernels that copy
COMPUTE, TRANSFER = lib.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, lib.VK_PIPELINE_STAGE_TRANSFER_BIT
INDIRECT = lib.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT


class Frames:
    """`picture[i] = middle[i] + amount`, after `middle[i] = given[i] + amount`."""

    def __init__(self, rig):
        self.rig, self.driver = rig, rig.driver
        uniforms = uniform("from", ir.UINT64), uniform("to", ir.UINT64, 8), uniform("amount", ir.INT, 16)
        source = ir.Variable("source", ir.Array(ir.INT, None), ir.Space.STORAGE, address=uniforms[0])
        made = ir.Variable("made", source.type, ir.Space.STORAGE, address=uniforms[1], written=True)
        at = swizzle(GROUP, "x")
        add = assign(index(made, at), op("add", index(source, at), uniforms[2]))
        shader = module("compute", add, variables=[*uniforms, source, made, GROUP])
        self.kernel = self.driver.create_kernel(Program((shader,), 20, (), (), ()))
        self.given, self.middle, self.picture = (rig.buffer(np.zeros(WORDS, "i4")) for _ in range(3))

    def add(self, source, made, amount, indirect=None):
        addresses = (self.driver.address_of(each.buffer) for each in (source, made))
        record = struct.pack("QQi", *addresses, amount)
        return Dispatch(
            self.kernel, record, Bindings(), (WORDS, 1, 1), indirect, (source.buffer,), (made.buffer,)
        )

    def send(self, number, into, wait=False):
        commands = [
            FillBuffer(self.given, 1),
            WriteBuffer(self.given.buffer, 0, flat(np.int32([-number]))),
            self.add(self.given, self.middle, number),
            self.add(self.middle, self.picture, 100 * number),
            ReadBuffer(self.picture, into),
        ]
        return self.driver.submit(commands, wait)

    @staticmethod
    def check(number, into):
        words = into.data[: 4 * WORDS].view("i4")
        assert words[0] == 100 * number
        assert (words[1:] == 101 * number + 1).all()


@pytest.fixture
def frames(pose_as):
    pose_as("built for compute")
    with Rig() as rig:
        yield Frames(rig)


@pytest.fixture
def barriers(frames, monkeypatch):
    """The source and destination stages of each."""
    calls, found = frames.rig.inner.device.calls, []
    barrier = calls.barrier
    monkeypatch.setattr(calls, "barrier", lambda *given: (found.append(given[1:3]), barrier(*given)))
    return found


def test_a_stream_is_replayed_and_each_read_keeps_its_frame(frames, spy, monkeypatch):
    monkeypatch.setattr(replays, "LEAST_PARTS", 0)
    blocks = [block(4 * WORDS, reused=True) for _ in range(3)]
    spy.watch(frames.rig.inner.device)
    for lap in range(6):
        spy.calls.clear()
        waits = [frames.send(3 * lap + number, into) for number, into in enumerate(blocks)]
        for number, (finish, into) in enumerate(zip(waits, blocks, strict=True)):
            finish()
            frames.check(3 * lap + number, into)
    assert spy.calls["submit"] == 6  # one to each queue
    assert spy.calls["dispatch"] == spy.calls["vkCreateComputePipelines"] == 0


@pytest.mark.parametrize(
    ("wait", "calls"),
    [
        (False, {"dispatch": 4, "copy_buffer": 2, "submit": 2}),
        (True, {"dispatch": 4, "copy_buffer": 1, "submit": 1}),
    ],
)
def test_kernels_fill_and_read_with_a_snapshot_unless_the_read_is_awaited(frames, spy, wait, calls):
    spy.watch(frames.rig.inner.device)
    frames.send(5, into := block(4 * WORDS, reused=True), wait)()
    frames.check(5, into)
    assert Counter({name: spy.calls[name] for name in (*calls, "fill_buffer")}) == Counter(calls)


def test_dispatches_wait_only_for_what_they_touch_and_only_in_their_own_stage(frames, barriers):
    given, middle, picture = frames.given, frames.middle, frames.picture
    frames.rig.run(frames.add(given, middle, 1), frames.add(given, picture, 1))
    assert barriers[:-1] == []  # the last is for the host
    barriers.clear()
    frames.rig.run(frames.add(given, middle, 1), frames.add(middle, picture, 1), frames.add(given, middle, 1))
    assert barriers[:-1] == [(COMPUTE, COMPUTE)] * 2


def test_a_barrier_between_kernels_does_not_stand_in_for_one_before_a_copy(frames, barriers):
    given, middle, picture = frames.given, frames.middle, frames.picture
    read = ReadBuffer(middle._replace(size=4), block(4))
    frames.rig.run(frames.add(given, middle, 1), frames.add(middle, picture, 1), read)
    assert barriers[:-1] == [(COMPUTE, COMPUTE), (COMPUTE, TRANSFER)]


def test_counts_get_a_barrier_of_their_own_once(frames, barriers):
    given, middle, picture = frames.given, frames.middle, frames.picture
    counted = frames.add(middle, picture, 6, indirect=middle._replace(size=12))
    frames.rig.run(frames.add(given, middle, 1), frames.add(middle, given, 0), counted, counted)
    assert [after for _, after in barriers[:-1]] == [COMPUTE, COMPUTE | INDIRECT, COMPUTE]
    assert frames.rig.values(picture, "i4")[:2].tolist() == [7, 0]


@pytest.mark.parametrize("most_groups", [copies.MOST_GROUPS, 7])
def test_the_kernels_that_copy_and_fill_conform(pose_as, monkeypatch, most_groups):
    pose_as("built for compute")
    monkeypatch.setattr(copies, "MOST_GROUPS", most_groups)
    report = check_backend("vulkan", chosen=cases("changes_only_its_range", "see_each_other"))
    assert {result.verdict for result in report.results} == {"passed"}


@pytest.mark.parametrize(
    ("name", "device", "wanted"),
    [
        ("A100", 0x20B0, True),
        ("H100", 0x2330, True),
        ("H200", 0x2335, True),
        ("B200", 0x2901, True),
        ("RTX 3090", 0x2204, False),
        ("L40S", 0x26B9, False),
        ("RTX 5090", 0x2B85, False),
    ],
)
def test_which_chips_prefer_kernels(name, device, wanted):
    assert is_built_for_compute(0x10DE, device) is wanted
    assert not is_built_for_compute(0x1002, device)


def test_a_device_declares_its_preference_and_only_a_cpu_its_lanes(frames):
    info = frames.driver.info
    assert info.prefers_kernels
    assert info.lanes is None if info.adapter.hardware else info.lanes in (4, 8, 16)


@pytest.mark.parametrize("raster", [None, "kernels", "driver"])
def test_a_chip_built_for_compute_needs_graphics_only_for_its_own_rasteriser(pose_as, monkeypatch, raster):
    """Where no queue is for compute alone, the main one stands in."""
    pose_as("built for compute")
    real = PhysicalDevice.compute_family
    monkeypatch.setattr(PhysicalDevice, "compute_family", lambda each: real(each) or each.main_family())
    monkeypatch.delenv("ISOSHADE_RASTER")
    with iso.open("vulkan", raster=raster) as device:
        assert innermost(device.driver).info.graphics is (raster == "driver")
        assert device.info.raster == (raster or "kernels")
        target, pipeline = device.target(4, 4, format="r32f"), device.pipeline(placed, solid)
        for number in range(3):
            target.draw(pipeline, position=COVER, color=(number, 0, 0, 0))
            device.flush()
        assert (target.read() == 2).all()
