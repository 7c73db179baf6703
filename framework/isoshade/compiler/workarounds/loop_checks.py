"""Makes a shader count, in a buffer, the invocations whose loops llvmpipe cut short.

An invocation that ends a loop itself fails the loop's test, and one that is cut short last passed it. The
driver's compiler knows only of the first way, so the test's outcome is kept in a form that it cannot see
through. Lanes that hold no invocation store nothing, so it does not matter if one of those never ends.
"""

from dataclasses import replace

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.resources import with_extra_buffer
from isoshade.compiler.workarounds.calls import CallHoister
from isoshade.compiler.workarounds.loop_exits import opaque_zero
from isoshade.compiler.workarounds.loop_limit import CUT_SHORT
from isoshade.ir import UINT, Assign, Block, Function, If, Jump, Loop, Variable
from isoshade.ir.build import TRUE, constant, element, load, primitive


def add_loop_checks(program: Program, stages: set[ir.Stage]) -> Program:
    """Gives the program one more buffer, of one uint, if any of `stages` might run out of rounds."""
    checked = [each for each in program.modules if each.stage in stages and CUT_SHORT in each.variables]
    if not checked:
        return program
    program, counter = with_extra_buffer(program, "loops_cut_short", written=True)
    modules = tuple(_checked(each, counter) if each in checked else each for each in program.modules)
    return program._replace(modules=modules)


def _checked(module: ir.Module, counter: Variable) -> ir.Module:
    zero, module = opaque_zero(module)
    count = ir.Atomic(
        "add", element(load(counter), constant(ir.INT, 0)), (constant(UINT, 1),), Variable("old", UINT)
    )
    report = Function("report_loops", (), None, (If(primitive("ne", load(CUT_SHORT), 0), (count,)),))
    main = _Checker(zero, report).module(module).entry
    entry = replace(main, body=(ir.Invoke(main, ()), ir.Invoke(report, ())))
    return replace(module, entry=entry, variables=(*module.variables, counter))


class _Checker(CallHoister):
    """Takes loops as `leave_loops_at_the_top` makes them, with no call in a condition or a step."""

    def __init__(self, zero: ir.Expression, report: Function) -> None:
        super().__init__()
        self._zero, self._report = zero, report

    def new_function(self, old: Function) -> Function:
        if Loop in map(type, ir.walk(*old.body)):
            self.impure.add(old)
        return super().new_function(old)

    def statement(self, old: ir.Statement) -> Block:
        [new] = super().statement(old)
        if isinstance(new, Loop) and not isinstance(new.condition, ir.Constant):  # the others run once
            return self._loop(new)
        if isinstance(new, Jump) and new.kind == "discard":
            return ir.Invoke(self._report, ()), new
        return (new,)

    def _loop(self, loop: Loop) -> Block:
        passed, cut_short = load(Variable("passed", UINT)), load(CUT_SHORT)
        outcome = primitive("choose", loop.condition, constant(UINT, 1), constant(UINT, 0))
        test = (
            Assign(passed, primitive("bit_xor", outcome, self._zero)),
            If(primitive("not", loop.condition), (Jump("break"),)),
        )
        checked = Loop(TRUE, (*test, *loop.body), loop.step, loop.span)
        return checked, Assign(cut_short, primitive("bit_or", cut_short, passed))
