"""Runs expressions of the IR on a device, with operands that arrive through a buffer."""

from types import SimpleNamespace

import numpy as np

from isoshade import ir
from isoshade.operations import convert
from isoshade.operations.tracing import part
from support import build_ir
from support.row_cases import flattened, scalars_in

DTYPES = {ir.FLOAT: "float32", ir.INT: "int32", ir.UINT: "uint32", ir.BOOL: "uint32"}


def loaded(type, words):
    if parts := ir.parts_of(type):
        return ir.Construct(type, tuple(loaded(each, words) for each in parts))
    return ir.Operation(type, "bitcast", (next(words),)) if type is ir.FLOAT else convert(next(words), type)


def words_of(value):
    if count := len(ir.parts_of(value.type)):
        return [word for number in range(count) for word in words_of(part(value, number))]
    return [ir.Operation(ir.UINT, "bitcast", (value,)) if value.type is ir.FLOAT else convert(value, ir.UINT)]


def run(device, jobs):
    """Runs each (types, function of expressions, cases) in one kernel, and gives each one's flat results."""
    source, sink = (
        ir.Variable(name, ir.Array(ir.UINT, None), ir.Space.STORAGE) for name in ("source", "sink")
    )
    at = ir.Variable("at", build_ir.IVEC3, ir.Space.INPUT, builtin=ir.Builtin.GLOBAL_ID)
    count = max(len(cases) for _, _, cases in jobs)

    def column(buffer, number):
        return build_ir.index(buffer, build_ir.op("add", build_ir.swizzle(at, "x"), number * count))

    body, inputs, outputs = [], [], []
    for types, function, cases in jobs:
        scalars = [scalar for type in types for scalar in scalars_in(type)]
        words = iter([column(source, len(inputs) + number) for number in range(len(scalars))])
        for scalar, numbers in zip(
            scalars, zip(*(flattened(tuple(x)) for x in cases), strict=True), strict=True
        ):
            inputs.append(np.resize(np.array(numbers, DTYPES[scalar]), count).view("uint32"))
        value = function(*(loaded(type, words) for type in types))
        result = build_ir.expression(ir.Variable("result", value.type))
        body.append(ir.Assign(result, value))
        first = sum(map(len, outputs))
        body += [ir.Assign(column(sink, first + n), word) for n, word in enumerate(words_of(result))]
        outputs.append(scalars_in(value.type))

    module = ir.Module("rows", "compute", (source, sink, at), build_ir.function("rows", (), None, *body))
    buffer = device.buffer(np.zeros(sum(map(len, outputs)) * count, "uint32"))
    device.kernel(SimpleNamespace(to_ir=lambda: module)).run(
        count, source=np.concatenate(inputs), sink=buffer
    )
    columns = iter(buffer.read().reshape(-1, count))
    return [
        list(zip(*[next(columns).view(DTYPES[x])[: len(cases)].tolist() for x in scalars], strict=True))
        for scalars, (_, _, cases) in zip(outputs, jobs, strict=True)
    ]
