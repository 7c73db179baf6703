"""The last step before a driver sees a program: steering it around that driver's known flaws."""

from isoshade.backend import DriverInfo, Program
from isoshade.lower.extremes import with_chosen_extremes
from isoshade.lower.loop_exits import with_hidden_exits


def for_driver(program: Program, info: DriverInfo) -> Program:
    if info.miscounts_loops:
        program = with_hidden_exits(program)
    if info.loses_negations:
        program = program._replace(modules=tuple(map(with_chosen_extremes, program.modules)))
    return program
