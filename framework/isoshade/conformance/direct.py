"""Gives a device's driver commands and IR directly, for the capabilities that only the framework uses."""

import mmap
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Self, cast

import numpy as np
from numpy.typing import DTypeLike

import isoshade as iso
from isoshade import ir
from isoshade.backend import (
    Addresses,
    Bindings,
    BufferRange,
    Capability,
    Command,
    Dispatch,
    Handle,
    HostBlock,
    ImageSpec,
    Program,
    ReadBuffer,
    WriteBuffer,
)
from isoshade.conformance.judging import Array
from isoshade.ir.build import components, element, load, primitive
from isoshade.ir.validate import validate

LANES = 8  # in a workgroup

_IVEC3 = ir.Vector(ir.INT, 3)
_GROUP_ID = ir.Variable("group", _IVEC3, ir.Space.INPUT, builtin=ir.Builtin.GROUP_ID)
_LOCAL_ID = ir.Variable("lane", _IVEC3, ir.Space.INPUT, builtin=ir.Builtin.LOCAL_ID)
GROUP, LANE = components(load(_GROUP_ID), 0), components(load(_LOCAL_ID), 0)
INVOCATION = primitive("add", primitive("mul", GROUP, LANES), LANE)


def storage(type: ir.Type, binding: int, written: bool = False) -> ir.Variable:
    return ir.Variable(
        f"buffer{binding}", ir.Array(type, None), ir.Space.STORAGE, binding=binding, written=written
    )


def at(array: ir.Variable, index: ir.Expression = INVOCATION) -> ir.Index:
    return element(load(array), index)


def dispatch(kernel: Handle, count: int, *buffers: BufferRange, uniforms: bytes = b"") -> Dispatch:
    """`count` invocations, a multiple of `LANES`, with buffers in the order of their bindings."""
    return Dispatch(kernel, uniforms, Bindings(buffers), (count // LANES, 1, 1))


def host_block(size: int) -> HostBlock:
    return HostBlock(np.frombuffer(mmap.mmap(-1, size + -size % mmap.PAGESIZE), np.uint8))


class DirectDriver:
    """A context that releases what it has made. Like the framework, it refuses what is not declared."""

    def __init__(self, device: iso.Device, *needs: Capability) -> None:
        for capability in needs:
            if capability not in device.info.capabilities:
                raise iso.Unsupported(f"the case needs the {capability!r} capability", capability)
        device.wait()
        self._driver, self._releases = device.driver, ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._releases.close()

    def run(self, *commands: Command) -> None:
        if finish := self._driver.submit(commands, True):
            finish()

    def buffer(self, values: Array) -> BufferRange:
        handle = self._keep(self._driver.create_buffer(values.nbytes))
        self.run(WriteBuffer(handle, 0, values.tobytes()))
        return BufferRange(handle, 0, values.nbytes)

    def address_of(self, held: BufferRange) -> int:
        return cast(Addresses, self._driver).address_of(held.buffer) + held.offset

    def read(self, held: BufferRange, dtype: DTypeLike = np.uint32) -> Array:
        block = host_block(held.size)
        self.run(ReadBuffer(held, block))
        return block.data[: held.size].view(dtype)

    def image(self, spec: ImageSpec) -> Handle:
        name = spec.format.name
        if not self._driver.info.formats.get(name):
            raise iso.Unsupported(f"the case needs the format {name}", name)
        return self._keep(self._driver.create_image(spec))

    def kernel(self, body: Sequence[ir.Statement]) -> Handle:
        """Its variables are those that `body` names."""
        named = dict.fromkeys(
            node.variable for node in ir.walk(*body, calls=True) if isinstance(node, ir.Load)
        )
        variables = sorted(
            (each for each in named if each.space is not ir.Space.LOCAL),
            key=lambda each: (each.offset or 0, each.binding or 0),
        )
        entry = ir.Function("case", (), None, tuple(body))
        module = ir.Module("case", "compute", tuple(variables), entry, (LANES, 1, 1))
        validate(module, lowered=True)
        ends = [each.offset + ir.padded(each.type)[0] for each in variables if each.offset is not None]
        buffers = tuple(each for each in variables if each.binding)
        return self._keep(
            self._driver.create_kernel(Program((module,), max(ends, default=0), buffers, (), ()))
        )

    def _keep(self, handle: Handle) -> Handle:
        self._releases.callback(self._driver.release, handle)
        return handle
