"""Holds each back end to a scene's expectations, and to the other back ends."""

from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import combinations

from isoshade.backend import DriverInfo
from isoshade.errors import Unsupported
from isoshade.host import Device
from isoshade.scenes import Scene
from isoshade.scenes.explain import explain
from isoshade.scenes.stream import opened
from isoshade.testing.expectations import At
from isoshade.testing.images import Difference, Pixels, compare


@dataclass(eq=False)
class Outcome:
    """How one scene fared on one back end. The lists of pictures and differences follow `moments`."""

    scene: Scene
    backend: str
    info: DriverInfo
    moments: Sequence[At]
    pictures: list[Pixels] = field(default_factory=list)
    differences: dict[str, list[Difference]] = field(default_factory=dict)  # from each earlier back end
    failures: list[str] = field(default_factory=list)
    unsupported: str | None = None  # what the scene needs and the back end says that it lacks


def check_parity(scene: Scene, devices: Sequence[Device]) -> list[Outcome]:
    """One outcome for each device. A scene with no expectations is still compared, at time 0."""
    outcomes = [_check(scene, device) for device in devices]
    for earlier, later in combinations(outcomes, 2):
        hardware = earlier.info.adapter.hardware or later.info.adapter.hardware
        for moment, expected, actual in zip(later.moments, earlier.pictures, later.pictures, strict=False):
            difference = compare(actual, expected, moment.tolerance.on(hardware=hardware))
            later.differences.setdefault(earlier.backend, []).append(difference)
            if difference.failure:
                later.failures.append(
                    f"at time {moment.time:g}, against {earlier.backend}, {difference.failure}"
                )
    return outcomes


def _check(scene: Scene, device: Device) -> Outcome:
    outcome = Outcome(scene, device.backend, device.info, scene.expect or [At(0)])
    try:
        for moment in outcome.moments:
            [picture] = deque(scene.frames(moment.times(), size=moment.size, backend=device), maxlen=1)
            outcome.pictures.append(picture)
            tolerance = moment.tolerance.on(hardware=device.info.adapter.hardware)
            failures = (check.failure(picture, tolerance) for check in moment.checks)
            outcome.failures += [f"at time {moment.time:g}, {failure}" for failure in failures if failure]
    except Unsupported as error:
        outcome.unsupported = str(error)
    except Exception as error:  # one broken scene or back end must not hide the rest
        outcome.failures.append(explain(error))
    return outcome


def assert_scene(scene: Scene, *backends: str | Device) -> None:
    """Raises `AssertionError` unless every back end, or the default one, draws the scene as expected."""
    __tracebackhide__ = True
    with ExitStack() as stack:
        devices = [stack.enter_context(opened(backend, None)) for backend in backends or [None]]
        outcomes = check_parity(scene, devices)
    lines = [
        f"{scene.name} on {outcome.backend}: {failure}"
        for outcome in outcomes
        for failure in (*outcome.failures, outcome.unsupported)
        if failure
    ]
    if lines:
        raise AssertionError("\n".join(lines))
