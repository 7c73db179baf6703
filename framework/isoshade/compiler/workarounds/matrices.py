"""Matrices as arrays of columns. Once lowered, a matrix is only a container.

With real matrices, NVIDIA's OpenGL loses a store to part of a column that is chosen at run time
(`m[i].y = x`), and a swizzle in `mat3x2(...)`.
"""

from dataclasses import replace
from functools import lru_cache

from isoshade import ir


def matrices_as_arrays(module: ir.Module) -> ir.Module:
    columns = _Columns()
    return replace(columns.module(module), variables=tuple(map(columns.variable, module.variables)))


class _Columns(ir.Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self._variables: dict[ir.Variable, ir.Variable] = {}

    def variable(self, old: ir.Variable) -> ir.Variable:
        if old not in self._variables:
            type = _without_matrices(old.type)
            self._variables[old] = old if type == old.type else replace(old, type=type)
        return self._variables[old]

    def function(self, old: ir.Function) -> ir.Function:
        if old not in self._functions:
            self._functions[old] = replace(
                old,
                parameters=tuple(map(self.variable, old.parameters)),
                result=old.result and _without_matrices(old.result),
                body=self.block(old.body),
            )
        return self._functions[old]

    def statement(self, old: ir.Statement) -> ir.Block:
        (new,) = super().statement(old)
        if isinstance(new, ir.Invoke) and new.result is not None:
            return (replace(new, result=self.variable(new.result)),)
        return (new,)

    def expression(self, old: ir.Expression) -> ir.Expression:
        new, type = super().expression(old), _without_matrices(old.type)
        if type == old.type:
            return new
        return (
            ir.Load(type, self.variable(new.variable))
            if isinstance(new, ir.Load)
            else replace(new, type=type)
        )


@lru_cache(maxsize=1024)
def _without_matrices(type: ir.Type) -> ir.Type:
    match type:
        case ir.Matrix():
            return ir.Array(type.column, type.columns)
        case ir.Array():
            return replace(type, element=_without_matrices(type.element))
        case ir.Struct():
            return replace(
                type, fields=tuple((name, _without_matrices(field)) for name, field in type.fields)
            )
    return type
