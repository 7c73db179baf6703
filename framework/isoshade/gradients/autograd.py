"""`iso.differentiable`: `iso.vjp` as an operation of torch's autograd."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from importlib import import_module
from itertools import count
from threading import get_ident
from time import sleep
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from isoshade.errors import Error, shown
from isoshade.gradients.arguments import mapped
from isoshade.gradients.pullbacks import Pullback, outputs_in, record, shaped_as
from isoshade.runtime.guard import Guard

_POLL_SECONDS = 1e-4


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

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        tensors: dict[int, Any] = {}

        def changed(change: Callable[[Any], Any]) -> tuple[list[Any], dict[str, Any]]:
            def apply(value: Any) -> Any:
                return change(value) if isinstance(value, torch.Tensor) else mapped(value, change)

            return [*map(apply, arguments)], {name: apply(value) for name, value in keywords.items()}

        def note(leaf: Any) -> Any:
            if isinstance(leaf, torch.Tensor) and leaf.requires_grad:
                tensors[id(leaf)] = leaf
            return leaf

        def with_values(*values: Any) -> Any:
            by_id = dict(zip(tensors, values, strict=True))
            positional, named = changed(lambda leaf: by_id.get(id(leaf), leaf))
            return function(*positional, **named)

        changed(note)
        varied = list(tensors.values())
        if not torch.is_grad_enabled():
            return record(lambda: with_values(*(each.detach() for each in varied)), (), torch)[0]
        outputs, pullback = record(with_values, varied, torch)
        values = outputs_in(outputs)
        for value, varies in zip(values, pullback.varying, strict=True):
            if varies and not value.is_floating_point():
                raise Error(
                    f"an output holds {value.dtype}, to which torch gives no gradient; "
                    'use a format of floats, such as "rgba32f"'
                )
        return shaped_as(outputs, _operation(torch).apply(pullback, values, *varied))

    return call


class _Ticket(np.ndarray[Any, Any]):
    """The memory of a tensor that torch saves for `backward`, and frees after it, along with the pullback."""

    pullback: Pullback


_TICKETS: WeakValueDictionary[int, _Ticket] = WeakValueDictionary()
_NUMBERS = count()


@cache
def _operation(torch: Any) -> Any:
    class Run(torch.autograd.Function):  # type: ignore[misc]
        @staticmethod
        def forward(context: Any, pullback: Pullback, outputs: list[Any], *tensors: Any) -> tuple[Any, ...]:
            ticket = np.array([number := next(_NUMBERS)]).view(_Ticket)
            ticket.pullback, _TICKETS[number] = pullback, ticket
            context.save_for_backward(torch.from_numpy(ticket))
            device = pullback.device
            context.guard = device.core.guard if device and device.core.tensors else None
            context.places = [each.device for each in tensors]
            context.set_materialize_grads(False)
            context.mark_non_differentiable(*[each for each in outputs if not each.is_floating_point()])
            return tuple(outputs)

        @staticmethod
        def backward(context: Any, *gradients: Any) -> tuple[Any, ...]:
            if torch.is_grad_enabled():
                raise Error("`iso.differentiable` has no second derivative, so `create_graph` cannot be used")
            with _on_loan(context.guard):
                (saved,) = context.saved_tensors  # a checkpoint makes it anew, and does not keep it
                if (ticket := _TICKETS.get(saved.item())) is None:
                    raise Error(
                        "a hook copied the tensors that `iso.differentiable` saved; call it outside that hook"
                    )
                found = ticket.pullback.in_order(gradients)
            return None, None, *[each.to(place) for each, place in zip(found, context.places, strict=True)]

    return Run


@contextmanager
def _on_loan(guard: Guard | None) -> Iterator[None]:
    """Torch reverses an operation on the GPU on a thread of its own, while the caller of `backward` waits.

    If that caller opened the device, this thread may use it meanwhile, and the opener may not.
    """
    thread = get_ident()
    if guard is None or guard.thread == thread:
        yield
        return
    try:
        while guard.thread == guard.opener:
            guard.thread = thread  # first, so that the opener cannot start a call after it has been looked at
            innermost, *outer = _frames_in_autograd(guard.opener)
            if innermost:
                break
            guard.thread = guard.opener
            if not any(outer):
                break
            sleep(_POLL_SECONDS)  # it is running a hook, or a part of the graph that is on the host
        guard.check()
        yield
    finally:
        if guard.thread == thread:
            guard.thread = guard.opener


def _frames_in_autograd(thread: int) -> list[bool]:
    """For each frame of a thread, from the innermost outwards, whether it is in torch's autograd."""
    frame, found = sys._current_frames().get(thread), list[bool]()
    while frame and not any(found):
        found.append(str(frame.f_globals.get("__name__")).startswith("torch.autograd"))
        frame = frame.f_back
    return found or [False]
