"""Plans whose data arrives with each call, such as an array that is passed straight to a draw."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeAlias, TypeVar

from isoshade.backend import BufferRange
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.plans import PlanCache, range_key

# Brings one of a call's inputs into scratch memory. It is given only the encoder, which cannot
# submit the open batch, so the range is still valid when the call's command is encoded.
Feed: TypeAlias = Callable[[Encoder, Mapping[str, Any]], BufferRange]
# Where a command finds data: in a buffer that stays on the device, or wherever a feed puts it.
Supply: TypeAlias = BufferRange | Feed

_Plan = TypeVar("_Plan")


class PartialPlan(Generic[_Plan]):
    """`assemble` makes the whole plan from one range for each supply."""

    __slots__ = ("_assemble", "_filled", "_supplies")

    def __init__(self, supplies: list[Supply], assemble: Callable[[list[BufferRange]], _Plan]) -> None:
        self._supplies = supplies
        self._assemble = assemble
        self._filled: dict[tuple[object, ...], _Plan] = {}  # by the ranges that were fed

    def fill(self, encoder: Encoder, cache: PlanCache, inputs: Mapping[str, Any]) -> _Plan:
        """A frame that comes again gets the same ranges, and so the same plan, which a driver can replay."""
        ranges = []
        key: tuple[object, ...] = ()
        for supply in self._supplies:
            if not isinstance(supply, BufferRange):
                supply = supply(encoder, inputs)
                key += range_key(supply)
            ranges.append(supply)
        plan = self._filled.get(key)
        if plan is None:
            cache.count_plan()
            plan = self._filled[key] = self._assemble(ranges)
        return plan
