"""Plans whose data arrives with each call, such as an array that is passed straight to a draw."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from isoshade.backend import BufferRange, Handle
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

    __slots__ = ("_assemble", "_feeds", "_handles", "_supplies")

    def __init__(
        self, supplies: Sequence[Supply], assemble: Callable[[list[Any]], _Plan], handles: list[Handle]
    ) -> None:
        self._supplies = supplies
        self._feeds = [(n, each) for n, each in enumerate(supplies) if not isinstance(each, BufferRange)]
        self._feeds.reverse()  # a draw's indices come last, and may be refused before the rest is uploaded
        self._assemble = assemble
        self._handles = handles

    def fill(self, encoder: Encoder, plans: PlanCache, inputs: Mapping[str, Any]) -> _Plan:
        """A frame that comes again gets the same ranges, and so the same plan, which a driver can replay."""
        ranges, handles = list(self._supplies), self._handles.copy()
        key: tuple[object, ...] = (self,)
        for number, feed in self._feeds:
            fed = ranges[number] = feed(encoder, inputs)
            handles.append(fed.buffer)
            key += (range_key(fed),)
        return plans.find(key) or plans.add(key, self._assemble(ranges), handles)


def plan_over(
    supplies: Sequence[Supply], assemble: Callable[[list[Any]], _Plan], handles: list[Handle]
) -> _Plan | PartialPlan[_Plan]:
    """The whole plan if all of its data is on the device, or else a partial one."""
    for supply in supplies:
        if type(supply) is not BufferRange:
            return PartialPlan(supplies, assemble, handles)
    return assemble(list(supplies))
