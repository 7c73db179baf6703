"""Passes that steer a lowered program around a driver's faults. A driver asks for them by name."""

from collections.abc import Callable, Collection

from isoshade.backend import Program, Workaround
from isoshade.compiler.workarounds.extremes import extremes_as_choices
from isoshade.compiler.workarounds.large_arrays import move_large_arrays_in_loops
from isoshade.compiler.workarounds.logic import logic_as_choices
from isoshade.compiler.workarounds.long_arrays import split_long_arrays
from isoshade.compiler.workarounds.loop_chains import break_loop_chains
from isoshade.compiler.workarounds.loop_exits import hide_loop_exits
from isoshade.compiler.workarounds.loop_headers import move_loop_tests
from isoshade.compiler.workarounds.loop_limit import stretch_loop_limit
from isoshade.compiler.workarounds.loop_results import leave_loops_at_the_top
from isoshade.compiler.workarounds.matrices import matrices_as_arrays
from isoshade.compiler.workarounds.nesting import flatten_nesting
from isoshade.compiler.workarounds.zeros import hide_zeros
from isoshade.ir import Module

# In the order in which they run.
WORKAROUND_PASSES: tuple[tuple[Workaround, Callable[[Module], Module]], ...] = (
    ("hidden_zeros", hide_zeros),
    ("large_arrays_in_loops", move_large_arrays_in_loops),
    ("large_arrays_in_loops", split_long_arrays),
    ("llvmpipe_loops", stretch_loop_limit),
    ("flat_nesting", flatten_nesting),
    ("llvmpipe_loops", leave_loops_at_the_top),
    ("llvmpipe_loops", break_loop_chains),
    ("hidden_loop_exits", hide_loop_exits),
    ("extremes_as_choices", extremes_as_choices),
    ("matrices_as_arrays", matrices_as_arrays),
    ("loop_tests_in_body", move_loop_tests),
    ("logic_as_choices", logic_as_choices),
)


def apply_workarounds(program: Program, workarounds: Collection[Workaround]) -> Program:
    """The last step before a driver sees a program. Its uniforms and bindings stay as they are."""
    for name, rewrite in WORKAROUND_PASSES:
        if name in workarounds:
            program = program._replace(modules=tuple(map(rewrite, program.modules)))
    return program
