"""Whatever an argument is, a public call works or raises `iso.Error`."""

import inspect
import warnings

import isoshade as iso
from isoshade import lang
from trust.calls import Call, device_calls, other_calls, resources_of
from trust.junk import JUNK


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


def sweep(device, calls):
    for call in calls:
        call.function(*call.arguments, **call.keywords)
    found = escapes(calls, JUNK | {name: lambda it=it: it for name, it in resources_of(device).items()})
    assert not found, "\n".join(found)


def test_calls_on_a_device(device):
    witness = device.buffer([1, 2, 3])
    sweep(device, device_calls(device))
    assert witness.read().tolist() == [1, 2, 3]


def test_shaders_cameras_and_scenes(workdir):
    with iso.open("numpy") as device:
        sweep(device, other_calls(device))


def language_functions():
    values = {name: getattr(lang, name) for name in lang.__all__}
    return {
        name: value
        for name, value in values.items()
        if inspect.isfunction(value)
        or name.startswith("atomic")
        or name == "uint"
        or (isinstance(value, type) and hasattr(value, "_type"))
    }


def test_builtins_and_constructors_on_the_cpu():
    calls = []
    for name, function in language_functions().items():
        for count in range(1, 5):
            try:
                inspect.signature(function).bind(*range(count))
            except TypeError:
                continue
            first = [1, 2] if name.startswith("atomic") else 1
            calls.append(Call(name, function, (first, *[1] * (count - 1)), {}))
    found = escapes([call for call in calls if call.name != "struct"], JUNK)
    assert not found, "\n".join(found)
