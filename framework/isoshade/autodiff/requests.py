"""Gradients that a front end asks for while it compiles, and gets once the whole program is checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from isoshade import ir
from isoshade.autodiff.reverse import Pullbacks
from isoshade.errors import ShaderError, Span
from isoshade.ir.build import constant, load, part
from isoshade.ir.effects import is_effect

_REQUEST = "gradient"  # an operation that has no row, and that no back end sees


def request_gradient(value: ir.Expression, first_parameter: ir.Expression, span: Span | None) -> ir.Operation:
    """Stands for the gradient of a float by the first parameter of the function that it is in.

    It belongs at the top level of that function.
    """
    return ir.Operation(first_parameter.type, _REQUEST, (value, first_parameter), span)


def with_gradients(entry: ir.Function) -> ir.Function:
    """`entry`, with every request in it and its callees replaced by code."""
    return ir.OwnLocals().function(_Requests().function(entry))


class _Requests(ir.Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self._pullbacks = Pullbacks()
        self._lines: set[tuple[str, int]] = set()  # the file and line of each request
        self._so_far: list[ir.Function] = []  # each function under way, up to its present statement

    def function(self, old: ir.Function) -> ir.Function:
        if old not in self._functions:
            self._so_far.append(replace(old, body=()))
            for statement in old.body:
                new = self.statement(statement)
                self._so_far[-1] = replace(old, body=self._so_far[-1].body + new)
            self._functions[old] = self._so_far.pop()
        return self._functions[old]

    def statement(self, old: ir.Statement) -> ir.Block:
        with self._blaming(old):
            return super().statement(old)

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.Operation) and old.name == _REQUEST:
            return self._gradient(old)
        with self._blaming(old):
            return super().expression(old)

    @contextmanager
    def _blaming(self, node: ir.Node) -> Iterator[None]:
        """Moves an error from a request, which the front end wrote, to the user's call that leads there."""
        try:
            yield
        except ShaderError as error:
            if isinstance(node, ir.Call | ir.Invoke) and error.span and error.span[:2] in self._lines:
                error.span = node.span
            raise

    def _gradient(self, old: ir.Operation) -> ir.Expression:
        if old.span:
            self._lines.add(old.span[:2])
        value, so_far = self.expression(old.arguments[0]), self._so_far[-1]
        function = replace(so_far, result=ir.FLOAT, body=(*so_far.body, ir.Return(value)))
        _refuse_effects(function)
        if function.parameters[0].type != old.type:
            raise ShaderError(
                "an int in the first argument of this gradient may pass 32 bits",
                old.span,
                "pass that int as a later argument",
            )
        arguments = tuple(map(load, function.parameters))
        return part(self._pullbacks.call(function, arguments, (0,), constant(ir.FLOAT, 1)), 0)


def _refuse_effects(function: ir.Function) -> None:
    for statement in function.body:
        if set(ir.assigned_in(statement)).intersection(function.parameters):
            raise ShaderError(
                "a function whose gradient is taken cannot change its later arguments, or a closure's values",
                statement.span,
                "change a copy, made with `iso.copy(...)`",
            )
    for node in ir.walk(*function.body, calls=True):
        if not isinstance(node, ir.Invoke) and is_effect(node):
            raise ShaderError(
                "a function whose gradient is taken cannot store to a buffer or an image, wait or discard",
                node.span,
                "parts of it run more than once: do this in its caller",
            )
