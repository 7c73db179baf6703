"""CPython's answers, for just those inputs on which 32 bits must give the very same ones.

Every value that a program computes is checked on the way. A float must be a multiple of 1/256 up to
4,096, so that no sum, product or quotient by a power of two was rounded, in either precision.
"""

import ast
import functools
import inspect
import math

import numpy as np

import isoshade as iso
from fuzz import library

_MOST_STEPS = 4000
_SEVERAL_ROUNDINGS = ("dot", "cross", "mix", "determinant")
_COMPUTING = (ast.BinOp, ast.UnaryOp, ast.Call)


class Inexact(Exception):
    """Nothing is promised about these inputs."""


def numbers_in(value):
    if isinstance(value, int | float):
        return [value]
    if isinstance(value, list | tuple) or hasattr(value, "_type"):
        return [number for part in value for number in numbers_in(part)]
    return numbers_in([*vars(value).values()]) if hasattr(value, "__isoshade_struct__") else []


class _Guards:
    """Each gives back the value that it is given, or raises."""

    def __init__(self):
        self.steps = self.largest = 0

    def exact(self, value):
        for number in numbers_in(value):
            if type(number) is float:
                _require(abs(number) <= 4096 and (number * 256).is_integer())
            elif type(number) is int:
                _require(-self.largest <= number < self.largest)
        return value

    def step(self):
        self.steps += 1
        _require(self.steps < _MOST_STEPS)

    def short(self, value):
        """An operand of several products and sums."""
        _require(all(abs(number) <= 32 and number * 16 % 1 == 0 for number in numbers_in(value)))
        return value

    def divisor(self, value):
        """A driver may divide through a rounded reciprocal."""
        _require(abs(math.frexp(value)[0]) == 0.5)
        return value

    def count(self, value):
        _require(0 <= value < 64)
        return value


def _require(holds):
    if not holds:
        raise Inexact


def _guard(name, *arguments, at):
    place = {"lineno": at.lineno, "col_offset": 0}
    return ast.Call(ast.Name(f"_{name}", ast.Load(), **place), list(arguments), [], **place)


_RIGHT_GUARDS = {ast.Div: "divisor", ast.MatMult: "short", ast.LShift: "count", ast.Pow: "count"}


def _guarded(node):
    """`node`, changed in place to check what it computes."""
    if isinstance(node, ast.Name | ast.Constant | ast.pattern | ast.arg | str | None):
        return node
    for name, child in ast.iter_fields(node):
        if isinstance(child, list):
            child[:] = [each for old in child for each in (_guarded(old), *_afterwards(old))]
        elif isinstance(child, ast.expr | ast.arguments) and name != "annotation":
            setattr(node, name, _guarded(child))
    match node:
        case ast.BinOp(op=op) if type(op) in _RIGHT_GUARDS:
            node.right = _guard(_RIGHT_GUARDS[type(op)], node.right, at=node)
            node.left = _guard("short", node.left, at=node) if isinstance(op, ast.MatMult) else node.left
        case ast.AugAssign(op=op) if type(op) in _RIGHT_GUARDS:
            node.value = _guard(_RIGHT_GUARDS[type(op)], node.value, at=node)
        case ast.Call(func=ast.Attribute(attr=name)) if name in _SEVERAL_ROUNDINGS:
            node.args = [_guard("short", argument, at=node) for argument in node.args]
        case ast.For() | ast.While():
            node.body.insert(0, ast.copy_location(ast.Expr(_guard("step", at=node)), node))
    return _guard("exact", node, at=node) if isinstance(node, _COMPUTING) else node


def _afterwards(statement):
    """`x += y` computes a value that no expression shows."""
    if not isinstance(statement, ast.AugAssign):
        return []
    root = statement.target
    while not isinstance(root, ast.Name):
        root = root.value
    read = ast.copy_location(ast.Name(root.id, ast.Load()), root)
    return [ast.copy_location(ast.Expr(_guard("exact", read, at=root)), statement)]


_guards = _Guards()


def _run_guarded(text, names):
    exec(compile(_guarded(ast.parse(text)), "judged.py", "exec"), names)
    return names


@functools.cache
def _library():
    _guards.largest = 2**31
    guards = {f"_{name}": getattr(_guards, name) for name in ("exact", "step", "short", "divisor", "count")}
    return _run_guarded(inspect.getsource(library), {"__name__": __name__, **guards})


def first_cells(row):
    return [row[0] % 3, 1, -2, 5]


def first_points(row):
    return [((row[2], 1.0), 0.5, 2), ((-1.5, row[3]), 2.0, -1)]


def answers(program):
    """For each row that can be judged, all the numbers in the result and in the buffers afterwards."""
    names = _library()
    function = _run_guarded(program.text, dict(names))["program"]
    found = {}
    for row in program.rows:
        _guards.steps, _guards.largest = 0, 2**20 if program.widens else 2**31
        cells = first_cells(row)
        points = [names["Point"](iso.vec2(*at), *rest) for at, *rest in first_points(row)]
        globals_before = numbers_in([names["CORNERS"], names["ORIGIN"]])
        try:
            result = function(*_guards.exact(row[:-1]), iso.uint(row[-1]), cells, points, 0)
            found[row] = np.array(numbers_in(_guards.exact([result, cells, points])), float)
        except Inexact:
            pass
        if numbers_in([names["CORNERS"], names["ORIGIN"]]) != globals_before:
            _library.cache_clear()
            return {row: np.array([])}  # it changed a global: no answer is right, only a refusal
    return found
