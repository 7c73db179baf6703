"""Spoils each argument of a call in turn."""

import warnings

import isoshade as iso


def spoilt(call, wrong):
    """The call with each argument in turn replaced by each wrong value."""
    for place in (*range(len(call.arguments)), *call.keywords):
        for name, make in wrong.items():
            arguments, keywords = list(call.arguments), dict(call.keywords)
            (arguments if isinstance(place, int) else keywords)[place] = make()
            yield f"{call.name}({place} = {name})", arguments, keywords


def _is_pythons_own(call, title, error):
    """A failed assertion, what the caller's own function raises, an index out of range on the CPU, and
    what cannot be copied.
    """
    if call.name.startswith("testing.assert") and isinstance(error, AssertionError):
        return True
    called_back = title.startswith(("debug_pixel(log", "Scene.debug_pixel(log", "scene(0"))
    if called_back and title.endswith(("a class)", "a shader)")):
        return True
    if call.name in ("copy", "select") and title.endswith(("generator)", "a deep list)", "in itself)")):
        return True
    return call.name.startswith("atomic") and isinstance(error, IndexError)


def escapes(calls, wrong):
    """Each other exception, and each warning, that a spoilt call gives."""
    found = []
    for call in calls:
        for title, arguments, keywords in spoilt(call, wrong):
            try:
                with warnings.catch_warnings(action="error"):
                    call.function(*arguments, **keywords)
            except iso.Error as error:
                assert 0 < len(str(error)) < 2000, title
            except Exception as error:
                if _is_pythons_own(call, title, error):
                    continue
                found.append(f"{title}: {type(error).__name__}: {str(error)[:80]}")
    return found
