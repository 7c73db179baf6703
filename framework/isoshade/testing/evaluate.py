"""Runs a helper on a back end, to see what it gives in 32 bits.

Each call gets two rows of pixels, so that its derivatives see no other call. The arguments arrive as the
words of a uniform, so that no driver can fold them, and each pixel holds four words of the result.
"""

from __future__ import annotations

import os
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from isoshade import api, ir
from isoshade.api import checks
from isoshade.errors import Discarded, Error, Unsupported, shown
from isoshade.frames.devices import DeviceChoice
from isoshade.frontend.python import fullscreen
from isoshade.ir.build import load
from isoshade.operations import apply, convert
from isoshade.operations.tracing import part

if TYPE_CHECKING:
    from isoshade.api.opening import Raster
    from isoshade.frontend.python.probe import CompiledCall

_Result = TypeVar("_Result")

_UVEC4 = ir.Vector(ir.UINT, 4)
_MOST_QUADS = 1000  # within the 16 KiB of uniforms that every driver has
_CODES = {ir.FLOAT: "f", ir.INT: "i", ir.UINT: "I", ir.BOOL: "I"}
_local = threading.local()


def evaluate(
    function: Callable[..., _Result],
    /,
    *args: object,
    backend: str | api.Device | None = None,
    raster: Raster | None = None,
) -> _Result:
    """What `function(*args)` gives on a back end, named or already open.

    Arguments are converted by their annotations, and are run-time values. Functions, strings and None
    are compile-time ones. Raises `iso.Discarded` if the function discards.
    """
    return evaluate_many(function, [args], backend=backend, raster=raster)[0]


def evaluate_many(
    function: Callable[..., _Result],
    rows: Iterable[Sequence[object]],
    /,
    *,
    backend: str | api.Device | None = None,
    raster: Raster | None = None,
) -> list[_Result]:
    """`evaluate` for each row of arguments, compiled once."""
    import numpy as np

    from isoshade.frontend.python.probe import compile_probe

    if not (listed := [checks.listed(row, "each row") for row in checks.listed(rows, "`rows`")]):
        return []
    probe = compile_probe(function, listed)
    given = "=" + "".join(_layout(parameter.type) for parameter in probe.parameters)
    taken = "=I" + (_layout(probe.result.type) if probe.result else "")  # the first word says that it ran
    stride, width = _quads(given), _quads(taken)
    if stride > _MOST_QUADS:
        raise Unsupported(f"the arguments of one call may hold at most {4 * _MOST_QUADS:,} numbers")
    height = min(len(listed), _MOST_QUADS // stride)
    device = _device(DeviceChoice(backend, raster=raster))
    shader = ir.Prebuilt(_module(probe, getattr(function, "__name__", "evaluate"), stride, height))
    pipeline, target = device.pipeline(fullscreen, shader), device.target(width, 2 * height, format="rgba32u")
    results = []
    try:
        for start in range(0, len(listed), height):
            batch = probe.arguments[start : start + height]
            packed = [struct.pack(given, *ir.numbers_in(row)).ljust(16 * stride, b"\0") for row in batch]
            packed += packed[-1:] * (height - len(batch))  # zeros might make a loop endless
            target.clear(0)
            target.draw(pipeline, 3, words=np.frombuffer(b"".join(packed), np.uint32).reshape(-1, 4))
            for line in target.read()[: 2 * len(batch) : 2]:
                numbers = iter(struct.unpack_from(taken, line.tobytes()))
                if not next(numbers):
                    raise Discarded("the function discarded its fragment")
                results.append(
                    probe.python_value(_nested(probe.result.type, numbers) if probe.result else ())
                )
    finally:
        target.release()
        pipeline.release()
    return results


def _device(choice: DeviceChoice) -> api.Device:
    """One for each thread and choice. A forked child opens its own."""
    if isinstance(choice.backend, api.Device):
        return choice.backend
    if not isinstance(choice.backend, str | None):
        raise Error(f"`backend` must be a name or an open device, not {shown(choice.backend)}")
    backend = choice.backend or os.environ.get("ISOSHADE_BACKEND")
    key = os.getpid(), backend, repr(choice.raster), os.environ.get("ISOSHADE_RASTER")
    devices: dict[object, api.Device] = vars(_local).setdefault("devices", {})
    if key not in devices:
        devices[key] = choice.open()
    return devices[key]


def _layout(type: ir.Type) -> str:
    return _CODES[type] if isinstance(type, ir.Scalar) else "".join(map(_layout, ir.parts_of(type)))


def _quads(layout: str) -> int:
    return max(-(-struct.calcsize(layout) // 16), 1)


def _nested(type: ir.Type, numbers: Iterator[Any]) -> ir.Value:
    if isinstance(type, ir.Scalar):
        return bool(next(numbers)) if type is ir.BOOL else next(numbers)
    return tuple(_nested(each, numbers) for each in ir.parts_of(type))


def _from_words(type: ir.Type, words: Iterator[ir.Expression]) -> ir.Expression:
    if isinstance(type, ir.Scalar):
        return apply("uint_bits_to_float", next(words)) if type is ir.FLOAT else convert(next(words), type)
    return ir.Construct(type, tuple(_from_words(each, words) for each in ir.parts_of(type)))


def _to_words(value: ir.Expression) -> Iterator[ir.Expression]:
    if isinstance(value.type, ir.Scalar):
        yield apply("float_bits_to_uint", value) if value.type is ir.FLOAT else convert(value, ir.UINT)
    for number in range(len(ir.parts_of(value.type))):
        yield from _to_words(part(value, number))


def _module(probe: CompiledCall, name: str, stride: int, height: int) -> ir.Module:
    uniform = ir.Variable("words", ir.Array(_UVEC4, stride * height), ir.Space.UNIFORM)
    pixel = ir.Variable("pixel", ir.Vector(ir.FLOAT, 4), ir.Space.INPUT, builtin=ir.Builtin.FRAG_COORD)
    output = ir.Variable("", _UVEC4, ir.Space.OUTPUT)
    column, row = (convert(part(load(pixel), axis), ir.INT) for axis in (0, 1))
    row = apply("shift_right", row, ir.Constant(ir.INT, 1))
    first = ir.Variable("first", ir.INT)

    def word(number: int) -> ir.Expression:
        quad = apply("add", load(first), ir.Constant(ir.INT, number // 4))
        return part(ir.Index(_UVEC4, load(uniform), quad), number % 4)

    incoming = map(word, count())
    body: list[ir.Statement] = [ir.Assign(load(first), apply("mul", row, ir.Constant(ir.INT, stride)))]
    body += [ir.Assign(load(each), _from_words(each.type, incoming)) for each in probe.parameters]
    body += probe.body
    outgoing: list[ir.Expression] = [ir.Constant(ir.UINT, 1)]
    if probe.result:
        result = load(ir.Variable("result", probe.result.type))
        body.append(ir.Assign(result, probe.result))
        outgoing += _to_words(result)
    outgoing += [ir.Constant(ir.UINT, 0)] * (-len(outgoing) % 4)
    quads = tuple(ir.Construct(_UVEC4, tuple(outgoing[at : at + 4])) for at in range(0, len(outgoing), 4))
    body.append(
        ir.Assign(load(output), ir.Index(_UVEC4, ir.Construct(ir.Array(_UVEC4, len(quads)), quads), column))
    )
    entry = ir.Function("evaluate", (), None, tuple(body))
    return ir.Module(name, "fragment", (uniform, pixel, output, *probe.variables), entry)
