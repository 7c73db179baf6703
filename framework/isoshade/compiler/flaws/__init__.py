"""Rewrites that steer a program around drivers' known flaws. Most are given only to those drivers."""

import re

from isoshade.backend import DriverInfo, Program
from isoshade.compiler.flaws.extremes import with_chosen_extremes
from isoshade.compiler.flaws.loop_exits import with_hidden_exits


def for_driver(program: Program, info: DriverInfo) -> Program:
    """The last step before a driver sees a program."""
    if miscounts_loops(info.version):
        program = with_hidden_exits(program)
    if loses_negations(info.version):
        program = program._replace(modules=tuple(map(with_chosen_extremes, program.modules)))
    return program


def miscounts_loops(version: str) -> bool:
    """Whether `version` names a driver that fails at counting some loops' rounds.

    Mesa 22.3 may end one early, and 26.2 does not. NVIDIA's Vulkan driver may end the process.
    """
    if "NVIDIA" in version:
        return "Vulkan" in version
    found = re.search(r"Mesa (\d+)\.(\d+)", version)
    return found is not None and (int(found[1]), int(found[2])) < (26, 2)


def loses_negations(version: str) -> bool:
    """Whether `version` names NVIDIA's own driver, which gets `max(a, -b, c)` wrong on integers."""
    return "NVIDIA" in version
