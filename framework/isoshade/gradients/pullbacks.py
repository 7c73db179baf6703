"""`iso.vjp`: runs a function on a tape, and gives what runs that tape backwards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import DType, as_values, stored
from isoshade.api.images import Target, Texture
from isoshade.api.taping import calls_going_to, is_taping
from isoshade.errors import Error, shown
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Slot
from isoshade.gradients.arguments import Argument, only_floats
from isoshade.gradients.draws import seed_image
from isoshade.gradients.handlers import handle
from isoshade.gradients.tape import Tape
from isoshade.tensors.foreign import is_tensor, library_of


def vjp(function: Callable[..., Any], /, *arguments: Any) -> tuple[Any, "Pullback"]:
    """Calls `function`, and gives the contents of the buffers, targets or textures that it returns.

    With them comes the pullback, which takes the gradient of a loss by those outputs, and gives a tuple of
    its gradients by the arguments. The function can only pass those on to draws, kernels and resources.
    """
    if not callable(function):
        raise Error(f"`iso.vjp` takes a function, not {shown(function)}")
    given = (leaf for each in arguments for leaf in _argument_leaves(each))
    return record(function, arguments, next(filter(None, map(_maker_of, given)), None))


def record(function: Callable[..., Any], arguments: Sequence[Any], library: Any) -> tuple[Any, "Pullback"]:
    """The outputs are the tensors of `library`, or with None numpy's arrays."""
    if is_taping():
        raise Error("`iso.vjp` cannot be called inside the function of another; call that function itself")
    opaque = [_map_argument(each, f"argument {n}", Argument) for n, each in enumerate(arguments, 1)]
    given, leaves = (
        [leaf for each in side for leaf in _argument_leaves(each)] for side in (arguments, opaque)
    )
    tape = Tape(leaves)
    with calls_going_to(partial(handle, tape)):
        returned = function(*opaque)
    resources = outputs_in(returned)
    if not resources or not all(isinstance(each, Buffer | Target | Texture) for each in resources):
        raise Error(
            "the function must return a buffer, a target or a texture, or a tuple or dict of them, "
            f"not {shown(returned)}"
        )
    seeds = [_seed_of(tape, each) for each in resources]
    values = [library.from_dlpack(each) if library else each.read() for each in resources]
    for check in tape.checks:
        check()
    outputs = [
        _Output(tuple(value.shape), _dtype_of(value), seed) for value, seed in zip(values, seeds, strict=True)
    ]
    inputs = iter(map(_Input.of, leaves, given))
    forms = [_map_argument(each, "", lambda *_: next(inputs)) for each in opaque]
    return shaped_as(returned, values), Pullback(tape, forms, shaped_as(returned, outputs))


@dataclass(frozen=True)
class _Output:
    shape: tuple[int, ...]
    record: DType | None  # its dtype, if it is made of structs
    seed: Callable[[Adjoints, Buffer], None] | None  # None if it depends on no argument


class _Input(NamedTuple):
    slot: Slot
    shape: tuple[int, ...]
    dtype: DType
    library: Any  # None for numpy
    is_number: bool

    @classmethod
    def of(cls, argument: Argument, given: object) -> "_Input":
        library = _maker_of(given)
        return cls(argument.slot, argument.shape, stored(argument.dtype), library, isinstance(given, float))

    def gradient(self, adjoints: Adjoints | None) -> Any:
        if adjoints and self.library:
            return self.library.from_dlpack(memory.copy_of(adjoints[self.slot], self.shape))
        words = adjoints[self.slot].read() if adjoints else np.zeros(self.slot.words, np.float32)
        array = words.view(self.dtype).reshape(self.shape)
        if self.library:
            return self.library.from_dlpack(array)
        return float(array) if self.is_number else array


class Pullback:
    """It can be called any number of times, and changes none of the caller's resources."""

    def __init__(self, tape: Tape, inputs: list[Any], outputs: Any) -> None:
        self.device = tape.used_device
        self._steps, self._inputs, self._outputs = tape.steps, inputs, outputs
        self.varying = [each.seed is not None for each in outputs_in(outputs)]

    def in_order(self, gradients: Sequence[Any]) -> tuple[Any, ...]:
        return self(shaped_as(self._outputs, gradients))

    def __call__(self, gradients: Any, /) -> tuple[Any, ...]:
        """`gradients` has the form of the outputs. None stands for zeros."""
        pairs = self._paired(gradients)
        adjoints = Adjoints(self.device) if self.device else None
        with calls_going_to(None):
            for what, output, gradient in pairs:
                if gradient is not None:
                    _seed(adjoints, what, output, gradient)
            if adjoints:
                for step in reversed(self._steps):
                    step(adjoints)
            return tuple(
                _map_argument(each, "", lambda leaf, _: leaf.gradient(adjoints)) for each in self._inputs
            )

    def _paired(self, gradients: Any) -> list[tuple[str, _Output, Any]]:
        outputs = self._outputs
        if isinstance(outputs, _Output):
            return [("the output's gradient", outputs, gradients)]
        if isinstance(outputs, dict):
            if not isinstance(gradients, Mapping) or gradients.keys() != outputs.keys():
                raise Error(
                    f"the pullback takes a dict with the keys {list(outputs)}, not {shown(gradients)}"
                )
            return [(f"the gradient of `{key}`", each, gradients[key]) for key, each in outputs.items()]
        if not isinstance(gradients, list | tuple) or len(gradients) != len(outputs):
            raise Error(
                f"the pullback takes a tuple with a gradient for each of the {len(outputs)} outputs, "
                f"not {shown(gradients)}"
            )
        return [(f"the gradient of output {n + 1}", each, gradients[n]) for n, each in enumerate(outputs)]


def _seed(adjoints: Adjoints | None, what: str, output: _Output, gradient: object) -> None:
    values = as_values(adjoints.device.core.tensors if adjoints else None, gradient, what)
    if values.shape != output.shape:
        raise Error(f"{what} must have the shape {output.shape}, not {values.shape}")
    if (stored(values.dtype) if values.dtype.names else None) != output.record:
        raise Error(f"{what} must hold {output.record or 'numbers'}, not {values.dtype}")
    if adjoints and output.seed:
        if isinstance(values, np.ndarray) and values.dtype.names:
            values = only_floats(values)
        output.seed(adjoints, memory.floats_of(adjoints.device, values, what))


def _maker_of(value: object) -> Any:
    """The library of a tensor, or None if arrays must stand for its kind."""
    library = library_of(value) if is_tensor(value) else None
    return library if hasattr(library, "from_dlpack") else None


def _dtype_of(value: object) -> DType | None:
    return stored(value.dtype) if isinstance(value, np.ndarray) and value.dtype.names else None


def _seed_of(tape: Tape, resource: Buffer | Target | Texture) -> Callable[[Adjoints, Buffer], None] | None:
    resource.core.check()
    if not isinstance(resource, Buffer):
        return seed_image(tape, resource)
    slot = tape.slot(resource.core)
    return (lambda adjoints, gradient: adjoints.give(slot, gradient)) if slot else None


def outputs_in(returned: Any) -> list[Any]:
    if isinstance(returned, Mapping):
        return list(returned.values())
    return list(returned) if isinstance(returned, list | tuple) else [returned]


def shaped_as(returned: Any, values: Sequence[Any]) -> Any:
    if isinstance(returned, Mapping):
        return dict(zip(returned, values, strict=True))
    return tuple(values) if isinstance(returned, list | tuple) else values[0]


def _map_argument(argument: Any, what: str, change: Callable[[Any, str], Any]) -> Any:
    """An argument may be a dict of others."""
    if not isinstance(argument, Mapping):
        return change(argument, what)
    return {key: _map_argument(each, f"`{key}` in {what}", change) for key, each in argument.items()}


def _argument_leaves(argument: Any) -> list[Any]:
    leaves: list[Any] = []
    _map_argument(argument, "", lambda leaf, _: leaves.append(leaf))
    return leaves
