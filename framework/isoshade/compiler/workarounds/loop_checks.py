"""Makes a shader count, in a buffer, the invocations whose loops llvmpipe cut short.

An invocation that ends a loop itself fails the loop's test, and one that is cut short last passed it. The
driver's compiler knows only of the first way, so the test's outcome is kept in a form that it cannot see
through. Lanes that hold no invocation store nothing, so it does not matter if one of those never ends.
"""

from dataclasses import replace

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.workarounds.loop_exits import opaque_zero
from isoshade.compiler.workarounds.loop_limit import CUT_SHORT
from isoshade.ir import UINT, Assign, Block, Function, If, Jump, Loop, Space, Variable
from isoshade.ir.build import TRUE, constant, element, load, primitive


def add_loop_checks(program: Program, stages: set[ir.Stage]) -> Program:
    """Gives the program one more buffer, of one uint, if any of `stages` might run out of rounds."""
    checked = [each for each in program.modules if each.stage in stages and CUT_SHORT in each.variables]
    if not checked:
        return program
    bound = (*program.buffers, *program.textures, *program.images)
    binding = max((variable.binding or 0 for variable in bound), default=0) + 1
    counter = Variable("loops_cut_short", ir.Array(UINT, None), Space.STORAGE, binding=binding, written=True)
    modules = tuple(_checked(each, counter) if each in checked else each for each in program.modules)
    return program._replace(modules=modules, buffers=(*program.buffers, counter))


def _checked(module: ir.Module, counter: Variable) -> ir.Module:
    zero, module = opaque_zero(module)
    count = ir.Atomic(
        "add", element(load(counter), constant(ir.INT, 0)), (constant(UINT, 1),), Variable("old", UINT)
    )
    report = Function("report_loops", (), None, (If(primitive("ne", load(CUT_SHORT), 0), (count,)),))
    main = _Checker(zero, report).module(module).entry
    entry = replace(main, body=(ir.Invoke(main, ()), ir.Invoke(report, ())))
    return replace(module, entry=entry, variables=(*module.variables, counter))


class _Checker(ir.Rewriter):
    """Takes loops as `leave_loops_at_the_top` makes them.

    A function with a loop gains an effect, so each call to one is moved ahead of its statement.
    """

    def __init__(self, zero: ir.Expression, report: Function) -> None:
        super().__init__()
        self._zero, self._report = zero, report
        self._moved_calls: list[ir.Invoke] = []
        self._with_loops: set[Function] = set()

    def function(self, old: Function) -> Function:
        if old not in self._functions:
            for node in ir.walk(*old.body):
                if isinstance(node, Loop) or (
                    isinstance(node, ir.Call | ir.Invoke) and node.function in self._with_loops
                ):
                    self._with_loops.add(old)
        return super().function(old)

    def statement(self, old: ir.Statement) -> Block:
        outer_calls, self._moved_calls = self._moved_calls, []
        [new] = super().statement(old)
        calls, self._moved_calls = self._moved_calls, outer_calls
        if isinstance(new, Loop):
            return self._loop(new)
        if isinstance(new, Jump) and new.kind == "discard":
            return ir.Invoke(self._report, ()), new
        return *calls, new

    def expression(self, old: ir.Expression) -> ir.Expression:
        new = super().expression(old)
        if isinstance(old, ir.Call) and isinstance(new, ir.Call) and old.function in self._with_loops:
            result = Variable("returned", new.type)
            self._moved_calls.append(ir.Invoke(new.function, new.arguments, result, new.span))
            return load(result)
        return new

    def _loop(self, loop: Loop) -> Block:
        passed, cut_short = load(Variable("passed", UINT)), load(CUT_SHORT)
        outcome = primitive("choose", loop.condition, constant(UINT, 1), constant(UINT, 0))
        test = (
            Assign(passed, primitive("bit_xor", outcome, self._zero)),
            If(primitive("not", loop.condition), (Jump("break"),)),
        )
        checked = Loop(TRUE, (*test, *loop.body), (), loop.span)
        return checked, Assign(cut_short, primitive("bit_or", cut_short, passed))
