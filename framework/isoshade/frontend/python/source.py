"""Finds the AST of a function, and makes sure that it is the code that CPython would run."""

from __future__ import annotations
import __future__

import ast
import linecache
import threading
import warnings
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from types import CodeType, FunctionType
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

from isoshade.errors import ShaderError, Span, column_at

FunctionNode: TypeAlias = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_POSTPONED = __future__.annotations.compiler_flag
_PICKLED = "<dynamic-code>"  # what cloudpickle renames every file to
_parsing = threading.Lock()  # the warning filters are global


class SourceFile:
    """One version of a file or notebook cell. It is parsed once, when first needed."""

    def __init__(self, name: str, lines: list[str]) -> None:
        self.name = name
        self.lines = lines
        self.analysed: dict[FunctionNode, Any] = {}  # what the compiler has learnt from the text alone
        self._compiled: dict[tuple[int, ast.stmt | None], dict[int, list[CodeType]]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _version, (self.name, self.lines)

    def span(self, node: Any) -> Span:
        """The first line of `node`."""
        line, start, end = node.lineno, node.col_offset, node.end_col_offset
        text = self._texts[line - 1]
        if not text.isascii():  # the AST counts UTF-8 bytes
            start, end = column_at(text, start), column_at(text, end)
        if node.end_lineno != line:
            end = len(text.rstrip())
        return Span(self.name, line, start, end, text)

    @cached_property
    def _texts(self) -> list[str]:
        return [line.rstrip("\r\n") for line in self.lines]

    def find(self, code: CodeType) -> FunctionNode | None:
        """The definition that compiles to `code`, if this version has it."""
        line = code.co_firstlineno
        if code.co_name == "<lambda>":
            node: FunctionNode | None = _lambda_of(code, self._lambdas.get(line, []))
        else:
            node = self._definitions.get((code.co_name, line))
        if node is None:
            return None
        flags = code.co_flags & _POSTPONED
        if code in self._code(flags, None)[line] or _rewritten_by_pytest(code):
            return node
        # A notebook compiles one statement at a time, which changes how imported names are called.
        statement = next(top for top in self._tree.body if (top.end_lineno or 0) >= line)
        return node if code in self._code(flags, statement)[line] else None

    def _compile(self, source: str | ast.Module, flags: int) -> Any:
        with _parsing, warnings.catch_warnings(action="ignore"):  # Python showed them when it ran the file
            return compile(source, self.name, "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)

    @cached_property
    def _tree(self) -> ast.Module:
        try:
            tree: ast.Module = self._compile("".join(self.lines), ast.PyCF_ONLY_AST)
        except (SyntaxError, ValueError):  # edited since it ran
            return ast.Module([], [])
        return tree

    def _code(self, flags: int, statement: ast.stmt | None) -> dict[int, list[CodeType]]:
        """The code objects of the file or of one statement, by their first line."""
        if (flags, statement) not in self._compiled:
            found = defaultdict(list)
            try:
                whole = self._compile(ast.Module([statement], []), flags) if statement else self._whole(flags)
                for code in _nested(whole):
                    found[code.co_firstlineno].append(code)
            except SyntaxError:  # it parses, but an edit broke a rule of scope
                pass
            self._compiled[flags, statement] = found
        return self._compiled[flags, statement]

    def _whole(self, flags: int) -> Any:
        try:
            return self._compile(self._tree, flags)
        except RecursionError:  # Python takes deeper expressions from text than from a tree
            return self._compile("".join(self.lines), flags)

    @cached_property
    def _definitions(self) -> dict[tuple[str, int], FunctionNode]:
        found: dict[tuple[str, int], FunctionNode] = {}
        pending: list[ast.AST] = [self._tree]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                found[node.name, min(first.lineno for first in (node, *node.decorator_list))] = node
            for field in ("body", "orelse", "finalbody", "handlers", "cases"):
                pending += getattr(node, field, ())
        return found

    @cached_property
    def _lambdas(self) -> dict[int, list[ast.Lambda]]:
        found = defaultdict(list)
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Lambda):
                found[node.lineno].append(node)
        return found


_versions: WeakValueDictionary[tuple[str, int], SourceFile] = WeakValueDictionary()
_recent: deque[SourceFile] = deque(maxlen=32)  # keeps recent files parsed, even those that no shader holds


def _version(name: str, lines: list[str]) -> SourceFile:
    return _versions.setdefault((name, id(lines)), SourceFile(name, lines))


def snapshot(function: FunctionType) -> SourceFile:
    """The function's file as it is now. While this is kept, an edit cannot hide what it defines."""
    name = function.__code__.co_filename
    linecache.checkcache(name)
    return _version(name, linecache.getlines(name, function.__globals__))


def locate(function: FunctionType, known: list[SourceFile]) -> tuple[SourceFile, FunctionNode]:
    """The definition of `function`, from a `known` file or else a new one, which is added to them."""
    code = function.__code__
    for file in known:
        if code.co_filename in (file.name, _PICKLED) and (node := file.find(code)):
            return file, node
    current = snapshot(function)
    for other in (current, *(reference() for reference in _versions.valuerefs())):
        if other and other.name == code.co_filename and (node := other.find(code)):
            known.append(other)
            if other not in _recent:
                _recent.append(other)
            return other, node
    # Python 3.13 keeps the text of `python -c` under the name that every `exec` has too.
    if current.lines and code.co_filename != "<string>":
        raise ShaderError(
            f"the source of `{code.co_name}` in {code.co_filename} is no longer the code that Python loaded",
            help="the file has been edited: reload its module, or run the program again",
        )
    raise ShaderError(
        f"cannot find the source of `{code.co_name}`, which was defined in {code.co_filename}",
        help="define shaders and their helpers in a file or a notebook cell",
    )


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _rewritten_by_pytest(code: CodeType) -> bool:
    return any("@pytest_ar" in inner.co_names for inner in _nested(code))


def _lambda_of(code: CodeType, candidates: list[ast.Lambda]) -> ast.Lambda | None:
    """Among lambdas on one line, the innermost whose body covers most of the code's positions."""
    if len(candidates) < 2:
        return next(iter(candidates), None)
    positions = [
        ((line, start), (last, end))
        for line, last, start, end in code.co_positions()
        if line and last and start is not None and end
    ]

    def fit(node: ast.Lambda) -> tuple[int, tuple[int, int]]:
        first = node.body.lineno, node.body.col_offset
        last = node.body.end_lineno or 0, node.body.end_col_offset or 0
        return sum(first <= start and end <= last for start, end in positions), first

    best = max(candidates, key=fit)
    return best if fit(best)[0] else next((node for node in candidates if _gives_constant(node, code)), None)


def _gives_constant(node: ast.Lambda, code: CodeType) -> bool:
    """Python 3.12 records no position for a lambda whose body is a constant."""
    *_, alone = _nested(compile(ast.Expression(node), "", "eval"))
    return repr((alone.co_code, alone.co_consts, alone.co_varnames)) == repr(
        (code.co_code, code.co_consts, code.co_varnames)
    )
