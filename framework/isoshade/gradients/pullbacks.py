"""`iso.vjp`: runs a function on a tape, and gives what runs that tape backwards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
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
    leaves: list[tuple[Any, str]] = []

    def number_of(leaf: Any, what: str) -> int:
        leaves.append((leaf, what))
        return len(leaves) - 1

    def with_leaves(opaque: Sequence[Argument]) -> Any:
        return function(*_filled(forms, opaque))

    forms = [_map_argument(each, f"argument {n}", number_of) for n, each in enumerate(arguments, 1)]
    library = next(filter(None, (_maker_of(leaf) for leaf, _ in leaves)), None)
    returned, values, pullback = record(with_leaves, leaves, library)
    return shaped_as(returned, values), Pullback(pullback, forms, shaped_as(returned, [0] * len(values)))


def record(
    function: Callable[[Sequence[Argument]], Any], leaves: Sequence[tuple[Any, str]], library: Any
) -> tuple[Any, list[Any], "FlatPullback"]:
    """Gives what `function` returned, the values in those resources, and the pullback.

    Each of `leaves` is a value to differentiate by, and what errors call it. The values are tensors of
    `library`, or numpy's arrays if that is None.
    """
    if is_taping():
        raise Error("`iso.vjp` cannot be called inside the function of another; call that function itself")
    arguments = [Argument(given, what) for given, what in leaves]
    inputs = [
        _Input(each.shape, each.dtype, _maker_of(given), isinstance(given, float))
        for each, (given, _) in zip(arguments, leaves, strict=True)
    ]
    follower = Follower(arguments)
    try:
        with calls_going_to(follower.take):
            returned = function(arguments)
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
    return returned, values, FlatPullback(claim, inputs, outputs)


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


class FlatPullback:
    """Takes and gives plain lists, whatever forms the outputs and the arguments have."""

    def __init__(self, claim: Claim, inputs: list[_Input], outputs: list[_Output]) -> None:
        self.varying = [seed is not None for seed in claim.reversal.seeds]
        self._claim, self._inputs, self._outputs = claim, inputs, outputs

    def __call__(self, gradients: Sequence[tuple[Any, str]], /) -> list[Any]:
        """Takes each output's gradient, or None for zeros, and what errors call it. Gives each leaf's."""
        reversal, given = self._claim.reversal, []
        device = reversal.device
        with calls_going_to(None):
            for number, (gradient, what) in enumerate(gradients):
                if gradient is not None:
                    values = _checked_gradient(device, what, self._outputs[number], gradient)
                    given += [(number, values, what)] if self.varying[number] else []
            return self._received(reversal.run(device, given) if device else [])

    def _received(self, results: list[Gradient]) -> list[Any]:
        libraries = {id(each.library) for each in self._inputs}
        if results and len(libraries) == 1 and (library := self._inputs[0].library):
            return as_tensors(library, results)  # together, which takes one launch
        return [each.gradient(result) for each, result in zip_longest(self._inputs, results)]


class Pullback:
    """It can be called any number of times, and changes none of the caller's resources."""

    def __init__(self, flat: FlatPullback, forms: list[Any], outputs: Any) -> None:
        """`forms` are like the arguments, with each leaf's number. Only the form of `outputs` matters."""
        self._flat, self._forms, self._outputs = flat, forms, outputs

    def __call__(self, gradients: Any, /) -> tuple[Any, ...]:
        """`gradients` has the form of the outputs. None stands for zeros."""
        return tuple(_filled(self._forms, self._flat(self._named(gradients))))

    def _named(self, gradients: Any) -> list[tuple[Any, str]]:
        outputs = self._outputs
        if isinstance(outputs, dict):
            if not isinstance(gradients, Mapping) or gradients.keys() != outputs.keys():
                raise Error(
                    f"the pullback takes a dict with the keys {list(outputs)}, not {shown(gradients)}"
                )
            return [(gradients[key], f"the gradient of `{key}`") for key in outputs]
        if not isinstance(outputs, tuple):
            return [(gradients, "the output's gradient")]
        if not isinstance(gradients, list | tuple) or len(gradients) != len(outputs):
            raise Error(
                f"the pullback takes a tuple with a gradient for each of the {len(outputs)} outputs, "
                f"not {shown(gradients)}"
            )
        return [(each, f"the gradient of output {n}") for n, each in enumerate(gradients, 1)]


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


def _filled(forms: list[Any], leaves: Sequence[Any]) -> list[Any]:
    return [_map_argument(each, "", lambda number, _: leaves[number]) for each in forms]
