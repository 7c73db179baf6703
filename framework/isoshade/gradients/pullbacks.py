"""`iso.vjp`: runs a function on a tape, and gives what runs that tape backwards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, zip_longest
from typing import Any, NamedTuple

import numpy as np

from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import DType, Values, as_values, stored
from isoshade.api.device import Device
from isoshade.api.images import Target, Texture
from isoshade.api.taping import calls_going_to, is_taping
from isoshade.errors import Error, shown
from isoshade.gradients.arguments import Argument, only_floats
from isoshade.gradients.replays.following import Claim, Follower
from isoshade.gradients.results import Gradient, as_tensors
from isoshade.tensors.foreign import is_tensor, library_of

_OUTPUTS = Buffer, Target, Texture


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
    leaves: list[Argument] = []
    inputs: list[_Input] = []

    def hide(given: Any, what: str) -> Argument:
        leaves.append(argument := Argument(given, what))
        inputs.append(_Input(argument.shape, argument.dtype, _maker_of(given), isinstance(given, float)))
        return argument

    opaque = [_map_argument(each, f"argument {n}", hide) for n, each in enumerate(arguments, 1)]
    follower = Follower(leaves)
    try:
        with calls_going_to(follower.take):
            returned = function(*opaque)
        resources = outputs_in(returned)
        if not resources or not all(isinstance(each, _OUTPUTS) for each in resources):
            raise Error(
                "the function must return a buffer, a target or a texture, or a tuple or dict of them, "
                f"not {shown(returned)}"
            )
        claim = follower.finish(resources)
        claim.hold_images()
    except BaseException:
        follower.catch_up()  # the calls before a failure or Ctrl-C take effect, as they do anywhere
        raise
    values = as_tensors(library, resources) if library else [each.read() for each in resources]
    for check in follower.checks:
        check()
    outputs = [_Output(tuple(value.shape), _dtype_of(value)) for value in values]
    numbers = count()
    forms = [_map_argument(each, "", lambda *_: next(numbers)) for each in opaque]
    return shaped_as(returned, values), Pullback(claim, inputs, forms, shaped_as(returned, outputs))


@dataclass(slots=True)
class _Output:
    shape: tuple[int, ...]
    record: DType | None  # its dtype, if it is made of structs


class _Input(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType
    library: Any  # None for numpy
    is_number: bool

    def gradient(self, result: Gradient | None) -> Any:
        if result and self.library:
            return as_tensors(self.library, [result])[0]
        if result:
            words = result.core.words.read(True).result()
            array = words.view(stored(self.dtype)).reshape(self.shape)
        else:
            array = np.zeros(self.shape, stored(self.dtype))
        if self.library:
            return self.library.from_dlpack(array)
        return float(array) if self.is_number else array


class Pullback:
    """It can be called any number of times, and changes none of the caller's resources."""

    def __init__(self, claim: Claim, inputs: list[_Input], forms: list[Any], outputs: Any) -> None:
        """`forms` are like the arguments, with the number of an input for each leaf."""
        self.device = claim.reversal.device
        self.varying = [seed is not None for seed in claim.reversal.seeds]
        self._claim, self._inputs, self._forms, self._outputs = claim, inputs, forms, outputs

    def in_order(self, gradients: Sequence[Any]) -> tuple[Any, ...]:
        return self(shaped_as(self._outputs, gradients))

    def __call__(self, gradients: Any, /) -> tuple[Any, ...]:
        """`gradients` has the form of the outputs. None stands for zeros."""
        pairs, device, given = self._paired(gradients), self.device, []
        with calls_going_to(None):
            for number, (what, output, gradient) in enumerate(pairs):
                if gradient is not None:
                    values = _checked_gradient(device, what, output, gradient)
                    given += [(number, values, what)] if self.varying[number] else []
            found = self._received(self._claim.reversal.run(device, given) if device else [])
        return tuple([_map_argument(each, "", lambda number, _: found[number]) for each in self._forms])

    def _received(self, results: list[Gradient]) -> list[Any]:
        libraries = {id(each.library) for each in self._inputs}
        if results and len(libraries) == 1 and (library := self._inputs[0].library):
            return as_tensors(library, results)  # together, which takes one launch
        return [each.gradient(result) for each, result in zip_longest(self._inputs, results)]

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


def _checked_gradient(device: Device | None, what: str, output: _Output, gradient: object) -> Values:
    values = as_values(device.core.tensors if device else None, gradient, what)
    if values.shape != output.shape:
        raise Error(f"{what} must have the shape {output.shape}, not {values.shape}")
    if (stored(values.dtype) if values.dtype.names else None) != output.record:
        raise Error(f"{what} must hold {output.record or 'numbers'}, not {values.dtype}")
    return only_floats(values) if isinstance(values, np.ndarray) and values.dtype.names else values


def _maker_of(value: object) -> Any:
    """The library of a tensor, or None if arrays must stand for its kind."""
    library = library_of(value) if is_tensor(value) else None
    return library if hasattr(library, "from_dlpack") else None


def _dtype_of(value: object) -> DType | None:
    return stored(value.dtype) if isinstance(value, np.ndarray) and value.dtype.names else None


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
