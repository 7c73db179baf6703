"""`iso.differentiable`: `iso.vjp` as an operation of torch's autograd."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, wraps
from importlib import import_module
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from isoshade.errors import Error, shown
from isoshade.gradients.arguments import mapped
from isoshade.gradients.pullbacks import FlatPullback, record, shaped_as


def differentiable(function: Callable[..., Any], /) -> Callable[..., Any]:
    """`function`, as one that gives torch tensors, through which `backward` passes.

    It sees each tensor that requires a gradient as an opaque value, as in `iso.vjp`, and all else as it is.
    """
    if not callable(function):
        raise Error(f"`iso.differentiable` takes a function, not {shown(function)}")
    try:
        torch = import_module("torch")
    except ImportError:
        raise Error("`iso.differentiable` needs torch; `iso.vjp` gives gradients without it") from None

    def changed(arguments: Any, keywords: Any, change: Callable[[Any], Any]) -> tuple[Any, Any]:
        def apply(value: Any) -> Any:
            return change(value) if isinstance(value, torch.Tensor) else mapped(value, change)

        return [*map(apply, arguments)], {name: apply(value) for name, value in keywords.items()}

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        tensors: dict[int, Any] = {}

        def note(leaf: Any) -> Any:
            if isinstance(leaf, torch.Tensor) and leaf.requires_grad:
                tensors[id(leaf)] = leaf
            return leaf

        def with_values(values: Iterable[Any]) -> Any:
            by_id = dict(zip(tensors, values, strict=True))
            positional, named = changed(arguments, keywords, lambda leaf: by_id.get(id(leaf), leaf))
            return function(*positional, **named)

        changed(arguments, keywords, note)
        varied = list(tensors.values())
        if not torch.is_grad_enabled():
            returned, values, _ = record(lambda _: with_values(each.detach() for each in varied), (), torch)
            return shaped_as(returned, values)
        leaves = [(each, f"argument {n}") for n, each in enumerate(varied, 1)]
        returned, values, pullback = record(with_values, leaves, torch)
        for value, varies in zip(values, pullback.varying, strict=True):
            if varies and not value.is_floating_point():
                raise Error(
                    f"an output holds {value.dtype}, to which torch gives no gradient; "
                    'use a format of floats, such as "rgba32f"'
                )
        run, receive = _operations(torch)
        relay = _Relay()
        link = run.apply(pullback, relay, *varied)
        return shaped_as(returned, receive.apply(link, relay, values))

    return call


class _Relay:
    """Takes the gradients of the outputs from one operation to the other."""

    def __init__(self) -> None:
        self.gradients: tuple[Any, ...] = ()
        self.streams: list[Any] = []


class _Ticket(np.ndarray[Any, Any]):
    """The memory of a tensor that torch saves for `backward`, and frees after it, along with the pullback."""

    pullback: FlatPullback


_TICKETS: WeakValueDictionary[int, _Ticket] = WeakValueDictionary()
_NUMBERS = count()


@cache
def _operations(torch: Any) -> tuple[Any, Any]:
    """Torch reverses an operation that gives CUDA tensors on a thread of its own, which cannot use a device.

    So that operation only receives the gradients. The pullback runs in an earlier one, whose output is a
    tensor on the host that links the two, and which torch therefore reverses on the caller's thread.
    """

    class Pull(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, pullback: FlatPullback, relay: _Relay, *tensors: Any) -> Any:
            ticket = np.array([next(_NUMBERS)]).view(_Ticket)
            ticket.pullback, _TICKETS[int(ticket[0])] = pullback, ticket
            context.save_for_backward(torch.from_numpy(ticket))
            context.relay, context.places = relay, [each.device for each in tensors]
            return torch.zeros((), device="cpu")

        @staticmethod
        def backward(context: Any, _: Any) -> tuple[Any, ...]:
            if torch.is_grad_enabled():
                raise Error("`iso.differentiable` has no second derivative, so `create_graph` cannot be used")
            (saved,) = context.saved_tensors  # a checkpoint makes it anew, and does not keep it
            if (ticket := _TICKETS.get(int(saved))) is None:
                raise Error(
                    "a hook copied the tensors that `iso.differentiable` saved; call it outside that hook"
                )
            relay = context.relay
            gradients, relay.gradients = relay.gradients, ()
            for gradient, stream in zip(gradients, relay.streams, strict=True):
                if stream is not None and stream != (now := torch.cuda.current_stream(gradient.device)):
                    now.wait_stream(stream)
                    gradient.record_stream(now)
            found = ticket.pullback([(each, "a gradient") for each in gradients])
            return None, None, *(each.to(place) for each, place in zip(found, context.places, strict=True))

    class Receive(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, _: Any, relay: _Relay, outputs: list[Any]) -> tuple[Any, ...]:
            context.relay = relay
            context.set_materialize_grads(False)
            context.mark_non_differentiable(*(each for each in outputs if not each.is_floating_point()))
            return tuple(outputs)

        @staticmethod
        def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
            context.relay.gradients = gradients
            context.relay.streams = [
                torch.cuda.current_stream(each.device) if each is not None and each.is_cuda else None
                for each in gradients
            ]
            return torch.zeros((), device="cpu"), None, None

    return Pull, Receive
