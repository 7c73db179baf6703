"""The ways to sample a texture, checked."""

from typing import Any, get_args

from isoshade.api.checks import one_of, whole
from isoshade.backend import Border, Filter, Sampler, Wrap
from isoshade.errors import Error, shown
from isoshade.runtime.queue import Queue


def checked_sampler(queue: Queue, filter: Filter, wrap: Any, border: Border, anisotropy: int) -> Sampler:
    wraps = tuple(wrap) if isinstance(wrap, tuple | list) else (wrap, wrap)
    if len(wraps) not in (2, 3):
        raise Error(f"`wrap` must be one mode, or one for each of 2 or 3 axes, not {shown(wrap)}")
    u, v, w = (one_of(each, "wrap", get_args(Wrap)) for each in (*wraps, wraps[-1])[:3])
    if "border" in wraps:
        queue.abilities.require("borders", 'the wrap "border"')
    if not u == v == w:
        queue.abilities.require("wraps_by_axis", f"the wraps {shown(wrap)}")
    return Sampler(
        one_of(filter, "filter", get_args(Filter)),
        u,
        other_wraps=None if u == v == w else (v, w),
        border=one_of(border, "border", get_args(Border)),
        anisotropy=whole(anisotropy, "`anisotropy`", 1, 16),
    )
