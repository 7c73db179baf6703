"""Whatever an argument is, a public call works or raises `iso.Error`."""

import inspect

import isoshade as iso
from isoshade import lang
from trust.calls import Call, device_calls, other_calls, resources_of
from trust.junk import JUNK
from trust.sweep import escapes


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
