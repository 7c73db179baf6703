"""Checks that a back end does all that it declares, through the public API and the plugin API alone."""

from isoshade.conformance.case import Case
from isoshade.conformance.running import Report, Result, cases, check_backend, run_case

__all__ = ["Case", "Report", "Result", "cases", "check_backend", "run_case"]
