"""The gradient of a chain of kernels, by `iso.vjp` and by differences in float64 on CPython.

A case is a list of runs, the arrays of its buffers and of its uniforms, and the names of those that vary.
A run is a function, its size, and the names of the inputs that it takes under other names. The loss is a
weighted sum of all the floats in the buffers after the last run.
"""

import inspect
from functools import cache

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

import isoshade as iso
from isoshade import ir
from isoshade.api.data.arrays import dtype_of
from isoshade.lang.reflection import class_of
from support.differences import error_of

_compiled = cache(iso.compute)


class _Storage(list):
    """Out of range, a read takes the nearest element, and a store does nothing."""

    def __getitem__(self, index):
        index += len(self) * (index < 0)
        item = super().__getitem__(min(max(index, 0), len(self) - 1))
        return item if 0 <= index < len(self) else iso.copy(item)

    def __setitem__(self, index, value):
        index += len(self) * (index < 0)
        if 0 <= index < len(self):
            super().__setitem__(index, iso.copy(value))


def _flat(array):
    array = np.atleast_1d(array)
    return (structured_to_unstructured(array, float) if array.dtype.names else array.astype(float)).ravel()


def _value(type, numbers):
    """A shader's value, from an iterator of numbers in the order of its array."""
    if isinstance(type, ir.Scalar):
        return (float if type is ir.FLOAT else int)(next(numbers))
    if isinstance(type, ir.Matrix):
        rows = np.reshape([next(numbers) for _ in range(type.rows * type.columns)], (type.rows, -1))
        return class_of(type)(*rows.T.ravel().tolist())
    parts = [_value(part, numbers) for part in ir.parts_of(type)]
    if isinstance(type, ir.Array):
        return parts
    return class_of(type)(*parts)


def _numbers(type, value):
    if isinstance(type, ir.Scalar):
        return [value]
    if isinstance(type, ir.Matrix):
        return [value[column][row] for row in range(type.rows) for column in range(type.columns)]
    parts = vars(value).values() if isinstance(type, ir.Struct) else value
    return [x for inner, part in zip(ir.parts_of(type), parts, strict=True) for x in _numbers(inner, part)]


def _weights(array):
    """The gradient of the loss by a buffer."""
    weights = np.cos(np.arange(_flat(array).size) * 2.0).astype(np.float32) * _is_float(array)
    if array.dtype.names:
        return unstructured_to_structured(weights.reshape(len(array), -1), array.dtype)
    return weights.reshape(array.shape)


def _direction(array):
    """It moves each float by another amount, so a wrong gradient of any one of them shows in the slope."""
    random, size = np.random.default_rng(0), _flat(array).size
    return random.uniform(0.5, 1.5, size) * random.choice([-1, 1], size) * _is_float(array)


def _is_float(array):
    halves = np.full(_flat(array).size, 0.5)
    if array.dtype.names:
        return _flat(unstructured_to_structured(halves.reshape(len(array), -1), array.dtype)) != 0
    return halves.astype(array.dtype) != 0


def _inputs_of(function):
    return [name for name in inspect.signature(function).parameters if name != "at"]


def judged_gradients(runs, buffers, uniforms, varied):
    """The slope along each input's direction, or None if the loss is too rough there for differences."""
    arrays = buffers | uniforms
    types = {}
    for function, _, renamed in runs:
        for variable in _compiled(function).to_ir().variables:
            types[renamed.get(variable.name, variable.name)] = variable.type
    for name, array in buffers.items():
        element = types[name].element
        types[name] = ir.Array(element, array.size * array.itemsize // dtype_of(element).itemsize)
    weights = {name: _flat(_weights(array)) for name, array in buffers.items()}
    start = {name: _flat(array) for name, array in arrays.items()}
    unmoved = {name: _value(types[name], iter(start[name].tolist())) for name in uniforms}

    def loss(moved, by):
        numbers = {name: start[name].tolist() for name in buffers}
        numbers[moved] = (start[moved] + by * _direction(arrays[moved])).tolist()
        values = unmoved | {name: _value(types[name], iter(each)) for name, each in numbers.items()}
        values |= {name: _Storage(values[name]) for name in buffers}
        for function, size, renamed in runs:
            inputs = {name: values[renamed.get(name, name)] for name in _inputs_of(function)}
            for index in np.ndindex(size):
                function(iso.ivec3(*(*index, 0, 0)[:3]), **inputs)
        return sum(np.dot(weights[name], _numbers(types[name], values[name])) for name in buffers)

    def slopes(step):
        return np.array([(loss(name, step) - loss(name, -step)) / (2 * step) for name in varied])

    fine, coarse = slopes(1e-6), slopes(3e-5)
    return fine if error_of(fine, coarse) < 1e-6 else None


def gradients_on(device, runs, buffers, uniforms, varied, exact=True):
    kernels = {function: device.kernel(_compiled(function), exact=exact) for function, *_ in runs}

    def chain(arguments):
        values = buffers | uniforms | arguments
        values |= {name: device.buffer(values[name]) for name in buffers}
        for function, size, renamed in runs:
            kernels[function].run(
                size, **{name: values[renamed.get(name, name)] for name in _inputs_of(function)}
            )
        return {name: values[name] for name in buffers}

    _, pullback = iso.vjp(chain, {name: (buffers | uniforms)[name] for name in varied})
    (gradients,) = pullback({name: _weights(array) for name, array in buffers.items()})
    return np.array([_flat(gradients[name]) @ _direction(gradients[name]) for name in varied])
