"""Holds each back end to a scene's expectations, and to the other back ends."""

from collections import Counter, deque
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import Literal, NamedTuple

from isoshade.api import Device
from isoshade.api.opening import Raster
from isoshade.backend import DriverInfo
from isoshade.errors import Error, Unsupported, shown
from isoshade.frames.devices import DeviceChoice
from isoshade.pictures.comparing import USUAL_SUBPIXEL_BITS, Difference, Pixels, Tolerance, compare
from isoshade.scenes import Scene
from isoshade.scenes.expectations import At, Reference
from isoshade.userfiles.explain import explain


class Shot(NamedTuple):
    """What one back end drew at one moment."""

    moment: At
    picture: Pixels
    differences: list[tuple[str, Difference]]  # from each reference and each earlier back end, by name


@dataclass(eq=False)
class Outcome:
    """How one scene fared on one back end."""

    scene: Scene
    backend: str  # its name, with the rasteriser's after a slash if it is compared with itself
    info: DriverInfo
    shots: list[Shot] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    unsupported: str | None = None  # what the scene needs and the back end says that it lacks

    @property
    def verdict(self) -> Literal["passed", "failed", "skipped"]:
        return "failed" if self.failures else "skipped" if self.unsupported else "passed"

    def _note(self, shot: Shot, other: str, difference: Difference) -> None:
        shot.differences.append((other, difference))
        if difference.failure:
            self.failures.append(f"at time {shot.moment.time:g}, against {other}, {difference.failure}")


def check_parity(scene: Scene, devices: Sequence[Device]) -> list[Outcome]:
    """One outcome for each device. A scene with no expectations is still compared, at time 0."""
    if not isinstance(scene, Scene):
        raise Error(f"{shown(scene)} is not a scene: decorate a function with `@iso.scene`")
    outcomes = list(map(partial(_check, scene), devices, labels_of(devices)))
    for earlier, later in combinations(outcomes, 2):
        for theirs, shot in zip(earlier.shots, later.shots, strict=False):
            tolerance = _tolerance(shot.moment, earlier.info, later.info)
            later._note(shot, earlier.backend, compare(shot.picture, theirs.picture, tolerance))
    return outcomes


def labels_of(devices: Sequence[Device]) -> list[str]:
    """What tells the devices apart in a report, such as "gl", or "vulkan/kernels" beside "vulkan/driver"."""
    kinds = Counter(backend for backend, _ in {(each.backend, each.info.raster) for each in devices})
    return [
        f"{each.backend}/{each.info.raster}" if kinds[each.backend] > 1 else each.backend for each in devices
    ]


def allowance_for(info: DriverInfo) -> str | None:
    """What a report says of a driver whose pictures may differ by more than others'."""
    if info.subpixel_bits >= USUAL_SUBPIXEL_BITS:
        return None
    return (
        f"it declares {info.subpixel_bits} sub-pixel bits, "
        f"so vertices are allowed to round to 1/{2**info.subpixel_bits} of a pixel"
    )


def _tolerance(moment: At, *drivers: DriverInfo) -> Tolerance:
    return moment.tolerance.on(
        hardware=any(each.adapter.hardware for each in drivers),
        subpixel_bits=min(each.subpixel_bits for each in drivers),
    )


def _picture(scene: Scene, moment: At, device: Device) -> Pixels:
    if moment.steps is None:
        return scene.render(moment.time, params=moment.params, size=moment.size, backend=device)
    frames = scene.frames(moment.times(), params=moment.params, size=moment.size, backend=device)
    return deque(frames, maxlen=1)[0]


def _check(scene: Scene, device: Device, label: str) -> Outcome:
    outcome = Outcome(scene, label, device.info)
    try:
        for moment in scene.expect or [At(0)]:
            picture = _picture(scene, moment, device)
            outcome.shots.append(shot := Shot(moment, picture, []))
            tolerance = _tolerance(moment, device.info)
            for check in moment.checks:
                if isinstance(check, Reference):
                    outcome._note(shot, check.name, check.difference(picture, tolerance))
                elif failure := check.failure(picture, tolerance):
                    outcome.failures.append(f"at time {moment.time:g}, {failure}")
    except Unsupported as error:
        outcome.unsupported = str(error)
    except (Exception, SystemExit) as error:  # one broken scene or back end must not hide the rest
        outcome.failures.append(explain(error))
    return outcome


def assert_scene(scene: Scene, *backends: str | Device, raster: Raster | None = None) -> None:
    """Raises `AssertionError` unless every back end, or the default one, draws the scene as expected."""
    __tracebackhide__ = True
    with ExitStack() as stack:
        choices = [DeviceChoice(backend, raster=raster) for backend in backends or [None]]
        devices = [stack.enter_context(choice.opened()) for choice in choices]
        outcomes = check_parity(scene, devices)
    lines = [
        f"{scene.name} on {outcome.backend}: {failure}"
        for outcome in outcomes
        for failure in (*outcome.failures, outcome.unsupported)
        if failure
    ]
    if lines:
        raise AssertionError("\n".join(lines))
