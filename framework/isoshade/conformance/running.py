"""Runs cases, and gives each a verdict."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from traceback import format_exception
from typing import Any, Literal, NamedTuple

import isoshade as iso
from isoshade.backend import DriverInfo
from isoshade.conformance.areas import ALL
from isoshade.conformance.case import Case
from isoshade.conformance.judging import Wrong
from isoshade.errors import nearest

_FRAMES = 4  # of a traceback: the innermost, where the back end is


class Result(NamedTuple):
    case: str
    capability: str
    verdict: Literal["passed", "failed", "not declared"]
    reason: str = ""  # what went wrong, or the framework's refusal
    lacks: str | None = None  # the capability, format or limit that is not declared


class Report(NamedTuple):
    backend: str
    info: DriverInfo
    results: list[Result]

    @property
    def conforms(self) -> bool:
        """Whether something passed and nothing failed."""
        verdicts = {result.verdict for result in self.results}
        return "passed" in verdicts and "failed" not in verdicts

    def by_capability(self) -> dict[str, list[Result]]:
        groups: dict[str, list[Result]] = {}
        for result in sorted(self.results, key=lambda each: (each.capability != "core", each.capability)):
            groups.setdefault(result.capability, []).append(result)
        return groups

    def as_json(self) -> dict[str, Any]:
        return {
            "backend": self.backend,
            "device": self.info.adapter.name,
            "version": self.info.version,
            "conforms": self.conforms,
            "results": [result._asdict() for result in self.results],
        }


def cases(*patterns: str) -> list[Case]:
    """All the cases, or those that have a pattern as their capability or as a part of their name."""

    def matches(case: Case, pattern: str) -> bool:
        return pattern == case.capability or pattern in case.name

    for pattern in patterns:
        if not any(matches(case, pattern) for case in ALL):
            known = {word for case in ALL for word in (case.capability, case.name.partition(".")[0])}
            raise iso.Error(f"no case matches {pattern!r}; {nearest(pattern, sorted(known))}")
    return [case for case in ALL if not patterns or any(matches(case, pattern) for pattern in patterns)]


def run_case(case: Case, device: iso.Device) -> Result:
    """A case that the device does not declare runs too, and must be refused by name."""
    result = Result(case.name, case.capability, "failed")
    try:
        case.run(device)
        device.wait()
    except iso.Unsupported as refusal:
        if refusal.lacks is None or refusal.lacks not in str(refusal):
            return result._replace(reason=f"it was refused, though nothing undeclared is named: {refusal}")
        return result._replace(verdict="not declared", reason=str(refusal), lacks=refusal.lacks)
    except (Wrong, iso.Error) as error:
        return result._replace(reason=str(error))
    except Exception as error:  # a back end under development may fail in any way
        return result._replace(reason="".join(format_exception(error, limit=-_FRAMES)).rstrip())
    if not case.declared_by(device.info):
        return result._replace(reason="it is not declared, yet was not refused")
    return result._replace(verdict="passed")


def check_backend(
    name: str | None = None,
    device: int | str | None = None,
    chosen: Iterable[Case] = ALL,
    starting: Callable[[Case], object] = lambda case: None,
    *,
    raster: Literal["driver", "kernels"] | None = None,
) -> Report:
    """Runs cases on the device that `isoshade.open(name, device, raster)` gives."""
    opened = iso.open(name, device, raster)
    report = Report(opened.backend, opened.info, [])
    try:
        for case in chosen:
            starting(case)
            report.results.append(run_case(case, opened))
            if report.results[-1].verdict == "failed":  # it may have left the device broken
                with suppress(Exception):
                    opened.close()
                opened = iso.open(report.backend, device, raster)
    finally:
        opened.close()
    return report
