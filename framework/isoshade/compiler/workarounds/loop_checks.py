"""Makes a shader raise a flag, in a buffer or an image, if llvmpipe cuts one of its loops short.

An invocation that ends a loop itself fails the loop's test, and one that is cut short last passed it. The
driver's compiler knows only of the first way, so the test's outcome is kept in a form that it cannot see
through. Lanes that hold no invocation store nothing, so it does not matter if one of those never ends.
"""

from dataclasses import replace

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.resources import with_extra_buffer, with_extra_image
from isoshade.compiler.workarounds.calls import CallHoister
from isoshade.compiler.workarounds.loop_exits import opaque_zero
from isoshade.compiler.workarounds.loop_limit import cut_short_in
from isoshade.ir import UINT, Assign, Block, Function, If, Jump, Loop, Variable
from isoshade.ir.build import TRUE, constant, element, load, primitive


def add_loop_checks(program: Program, stages: set[ir.Stage], in_image: bool) -> Program:
    """Gives the program one more buffer or image, of one uint, if any of `stages` might run out."""
    checked = [each for each in program.modules if each.stage in stages and cut_short_in(each)]
    if not checked:
        return program
    name, one = "loops_cut_short", constant(UINT, 1)
    store: ir.Statement
    if in_image:
        program, flag = with_extra_image(program, name)
        store = ir.ImageStore(flag, constant(ir.Vector(ir.INT, 2), 0), constant(ir.Vector(UINT, 4), 1))
    else:
        program, flag = with_extra_buffer(program, name, written=True)
        store = ir.Atomic("add", element(load(flag), constant(ir.INT, 0)), (one,), Variable("old", UINT))
    modules = tuple(_checked(each, flag, store) if each in checked else each for each in program.modules)
    return program._replace(modules=modules)


def _checked(module: ir.Module, flag: Variable, store: ir.Statement) -> ir.Module:
    zero, module = opaque_zero(module)
    cut_short = cut_short_in(module)
    assert cut_short
    report = Function("report_loops", (), None, (If(primitive("ne", load(cut_short), 0), (store,)),))
    main = _Checker(zero, cut_short, report).module(module).entry
    entry = replace(main, body=(ir.Invoke(main, ()), ir.Invoke(report, ())))
    return replace(module, entry=entry, variables=(*module.variables, flag))


class _Checker(CallHoister):
    """Takes loops as `leave_loops_at_the_top` makes them, with no call in a condition or a step."""

    def __init__(self, zero: ir.Expression, cut_short: Variable, report: Function) -> None:
        super().__init__()
        self._zero, self._cut_short, self._report = zero, cut_short, report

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
        passed, cut_short = load(Variable("passed", UINT)), load(self._cut_short)
        outcome = primitive("choose", loop.condition, constant(UINT, 1), constant(UINT, 0))
        test = (
            Assign(passed, primitive("bit_xor", outcome, self._zero)),
            If(primitive("not", loop.condition), (Jump("break"),)),
        )
        checked = Loop(TRUE, (*test, *loop.body), loop.step, loop.span)
        return checked, Assign(cut_short, primitive("bit_or", cut_short, passed))
