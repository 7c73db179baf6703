"""Atomic sums of floats, for a driver that has atomics only on integers."""

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.memory import compare_exchange_loop
from isoshade.ir.build import cast, load


class _Exchanges(ir.Rewriter):
    def statement(self, old: ir.Statement) -> ir.Block:
        if not isinstance(old, ir.Atomic) or old.result.type is not ir.FLOAT:
            return super().statement(old)
        bits = ir.Variable("bits", old.place.type)
        return (
            ir.Assign(load(bits), old.place),
            compare_exchange_loop("add", old.place, old.arguments[0], bits),
            ir.Assign(load(old.result), cast("bitcast", load(bits), ir.FLOAT)),
        )


def sum_by_exchanges(program: Program) -> Program:
    return program._replace(modules=tuple(_Exchanges().module(module) for module in program.modules))
