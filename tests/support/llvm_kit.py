"""Runs lowered kernels, written straight in the IR, on a bare driver."""

from contextlib import closing, contextmanager

import numpy as np

from isoshade import ir, plugins
from isoshade.backend import Bindings, BufferRange, Dispatch, Program, ReadBuffer, WriteBuffer
from isoshade.conformance.direct import host_block
from isoshade.ir.validate import validate
from support.build_ir import IVEC3, function, op, swizzle

GROUP_ID = ir.Variable("group", IVEC3, ir.Space.INPUT, builtin=ir.Builtin.GROUP_ID)
LOCAL_ID = ir.Variable("local", IVEC3, ir.Space.INPUT, builtin=ir.Builtin.LOCAL_ID)
GROUP, LANE = swizzle(GROUP_ID, "x"), swizzle(LOCAL_ID, "x")


def llvm_backends(config):
    """`cuda` needs a GPU, so it is tested only when it is asked for."""
    return ["cpu", *(["cuda"] if "cuda" in (config.getoption("backend") or ()) else [])]


@contextmanager
def bare_driver(name):
    with closing(plugins.backend(name).open(None)) as driver:
        yield driver


def invocation(width):
    return op("add", op("mul", GROUP, width), LANE)


def program(*body, workgroup=(8, 1, 1), also=()):
    """Its variables are those that `body` names, and those in `also`."""
    named = dict.fromkeys(
        [*also, *(node.variable for node in ir.walk(*body, calls=True) if isinstance(node, ir.Load))]
    )
    variables = [each for each in named if each.space is not ir.Space.LOCAL]
    variables.sort(key=lambda each: (each.offset or 0, each.binding or 0))
    module = ir.Module("test", "compute", tuple(variables), function("test", (), None, *body), workgroup)
    validate(module, lowered=True)
    ends = [each.offset + ir.padded(each.type)[0] for each in variables if each.offset is not None]
    return Program((module,), max(ends, default=0), tuple(each for each in variables if each.binding), (), ())


def finish(driver, *commands):
    if wait := driver.submit(commands, True):
        wait()


def run(driver, program, groups, *arrays, uniforms=b""):
    """What the arrays, one for each binding, hold afterwards."""
    kernel = driver.create_kernel(program)
    ranges = tuple(BufferRange(driver.create_buffer(array.nbytes), 0, array.nbytes) for array in arrays)
    blocks = [host_block(array.nbytes) for array in arrays]
    finish(
        driver,
        *(WriteBuffer(held.buffer, 0, array.tobytes()) for held, array in zip(ranges, arrays, strict=True)),
        Dispatch(kernel, uniforms, Bindings(ranges), (*np.atleast_1d(groups).tolist(), 1, 1)[:3]),
        *map(ReadBuffer, ranges, blocks),
    )
    for handle in (kernel, *(held.buffer for held in ranges)):
        driver.release(handle)
    return [b.data[: a.nbytes].view(a.dtype).reshape(a.shape) for a, b in zip(arrays, blocks, strict=True)]
