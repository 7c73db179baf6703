"""Going on after an error, so that one compile reports all that do not follow from each other."""

from collections.abc import Iterable

from isoshade.errors import ShaderError

_MOST_ERRORS = 20


class FollowsFromError(ShaderError):
    """A name is read whose assignment failed. Only that failure is reported."""


def each_of(error: ShaderError) -> list[ShaderError]:
    return [error, *error.others]


def combined(errors: Iterable[ShaderError]) -> ShaderError:
    """A new error that holds each of `errors` once, however often its line was compiled."""
    distinct: dict[object, ShaderError] = {}
    for error in errors:
        for each in each_of(error):
            distinct.setdefault((each.span, each.message), each)
    causes = [each for each in distinct.values() if not isinstance(each, FollowsFromError)]
    first, *others = (
        type(each)(each.message, each.span, each.help, each.notes)
        for each in (causes or list(distinct.values()))[:_MOST_ERRORS]
    )
    first.others = others
    return first
