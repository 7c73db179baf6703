"""What can be told about a function's names from its text alone."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from inspect import Parameter, Signature
from operator import attrgetter
from typing import Any

from isoshade.errors import Span
from isoshade.frontend.python.source import FunctionNode, SourceFile

_COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp)
_PARTS = (ast.Attribute, ast.Subscript)
# The children of the commonest nodes that bind no name. `ast.iter_child_nodes` is far slower.
_PLAIN: dict[type[ast.AST], Callable[[Any], Iterable[ast.AST]]] = {
    ast.Constant: lambda node: (),
    ast.UnaryOp: lambda node: (node.operand,),
    ast.BinOp: attrgetter("left", "right"),
    ast.Compare: lambda node: (node.left, *node.comparators),
    ast.Call: lambda node: (node.func, *node.args, *node.keywords),
    ast.Tuple: attrgetter("elts"),
    ast.Assign: lambda node: (*node.targets, node.value),
    ast.If: lambda node: (node.test, *node.body, *node.orelse),
    ast.Return: lambda node: (node.value,) if node.value else (),
}


class Definition:
    """A `def` or `lambda`."""

    def __init__(self, file: SourceFile, node: FunctionNode) -> None:
        self.file = file
        self.node = node
        self.name = "lambda" if isinstance(node, ast.Lambda) else node.name
        self.body: list[ast.stmt] = (
            [ast.copy_location(ast.Return(node.body), node.body)]
            if isinstance(node, ast.Lambda)
            else node.body
        )
        given = node.args
        every = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
        self.parameters = {parameter.arg: parameter for parameter in every if parameter}

        self.sites = dict.fromkeys(self.parameters, 1)  # how many places bind each local
        self.read: set[str] = set()
        self.bound_in: dict[ast.stmt, set[str]] = defaultdict(set)  # for each loop
        self.inner: dict[FunctionNode, Definition] = {}
        self.refused: ast.stmt | ast.expr | None = None  # such as `yield`, which counts even if never reached
        self.has_walrus = False
        self.stored_into: set[str] = set()  # as in `name.x = ...`; "" stands for any other expression
        self.nonlocals: set[str] = set()  # the names of outer functions that it, or an inner one, assigns
        self.cells: set[str] = set()  # its own names that inner functions assign
        self._escaping = set(self.parameters)  # the names that are more than the variable of a `for`
        self._scan()

        for name in self.nonlocals:
            self.sites.pop(name, None)
        for inner in self.inner.values():
            self.cells |= inner.nonlocals & self.sites.keys()
            self.nonlocals |= inner.nonlocals - self.sites.keys()
        for name in self.cells:
            self.sites[name] += 1
        self.read |= self.nonlocals
        self.free = sorted(self.read - self.sites.keys())
        self.loop_only = self.sites.keys() - self._escaping
        self.rebound = {name for name, count in self.sites.items() if count > 1}
        self.rebound.update(*self.bound_in.values())

    def is_single(self, name: str) -> bool:
        """Whether each read of `name` can only see one place that binds it."""
        return self.sites.get(name) == 1 or name in self.loop_only or name not in self.read

    @cached_property
    def block_locals(self) -> set[str]:
        """The names that are read only after an assignment in the same block, and bound in no inner block.

        Each read of one sees just one place that binds it, however many there are.
        """
        others = {*self.parameters, *(name for inner in self.inner.values() for name in inner.free)}

        def scan(nodes: Iterable[ast.AST], outer: frozenset[str]) -> None:
            bound = outer
            for node in nodes:
                if isinstance(node, ast.Assign):
                    scan([node.value], bound)
                    for target in node.targets:
                        scan(filter(_is_read, ast.walk(target)), bound)
                        others.update(names_in(target) & outer)
                    bound = bound.union(*map(names_in, node.targets))
                elif isinstance(node, ast.For):
                    scan([node.iter, *filter(_is_read, ast.walk(node.target)), *node.orelse], bound)
                    others.update(names_in(node.target) & bound)
                    scan(node.body, bound | names_in(node.target))
                elif isinstance(node, ast.Name):
                    others.update([] if _is_read(node) and node.id in bound else [node.id])
                elif isinstance(node, ast.MatchAs | ast.FunctionDef) and node.name:
                    others.add(node.name)
                else:
                    for _, field in ast.iter_fields(node):
                        parts = field if isinstance(field, list) else [field]
                        scan((part for part in parts if isinstance(part, ast.AST)), bound)

        scan(self.body, frozenset())
        return self.sites.keys() - others

    @cached_property
    def span(self) -> Span:
        """The function's name."""
        whole = self.file.span(self.node)
        keyword = 0 if isinstance(self.node, ast.Lambda) else whole.text.find("def", whole.start) + 3
        start = max(whole.text.find(self.name, max(keyword, whole.start)), whole.start)
        return whole._replace(start=start, end=start + len(self.name))

    @cached_property
    def signature(self) -> Signature:
        """For matching arguments to parameters; the real defaults are filled in afterwards."""
        given = self.node.args
        groups = (
            (given.posonlyargs, Parameter.POSITIONAL_ONLY),
            (given.args, Parameter.POSITIONAL_OR_KEYWORD),
            ([given.vararg], Parameter.VAR_POSITIONAL),
            (given.kwonlyargs, Parameter.KEYWORD_ONLY),
            ([given.kwarg], Parameter.VAR_KEYWORD),
        )
        return Signature([Parameter(each.arg, kind) for group, kind in groups for each in group if each])

    def _scan(self) -> None:
        # A node, the loops around it, the names that those loops count with, and comprehensions' names.
        none: frozenset[str] = frozenset()
        regions: list[tuple[list[ast.AST], tuple[ast.stmt, ...], frozenset[str], frozenset[str]]]
        regions = [([*self.body], (), none, none)]
        while regions:
            pending, loops, counters, hidden = regions.pop()
            while pending:
                node = pending.pop()
                if parts_of := _PLAIN.get(type(node)):
                    pending += parts_of(node)
                elif isinstance(node, ast.Name):
                    if node.id in hidden:
                        continue
                    if isinstance(node.ctx, ast.Load):
                        self.read.add(node.id)
                        if node.id not in counters:
                            self._escaping.add(node.id)
                    else:
                        self._bind(node.id, loops)
                elif isinstance(node, _PARTS):
                    pending += (node.value, node.slice) if isinstance(node, ast.Subscript) else (node.value,)
                    if isinstance(node.ctx, ast.Store):
                        self.stored_into.add(getattr(root_node(node), "id", ""))
                elif isinstance(node, ast.For):
                    names = names_in(node.target)
                    for name in names:
                        self._bind(name, (*loops, node), escapes=name in counters)
                    targets = () if isinstance(node.target, ast.Name) else ast.walk(node.target)
                    parts = [part for part in targets if isinstance(part, _PARTS)]
                    pending += node.iter, *node.orelse, *parts
                    regions.append(([*node.body], (*loops, node), counters | names, hidden))
                elif isinstance(node, ast.While):
                    pending += node.orelse
                    regions.append(([node.test, *node.body], (*loops, node), counters, hidden))
                elif isinstance(node, _COMPREHENSIONS):
                    names = none.union(*(names_in(clause.target) for clause in node.generators))
                    pending.append(node.generators[0].iter)
                    regions.append(([*ast.iter_child_nodes(node)], loops, counters, hidden | names))
                elif isinstance(node, FunctionNode):
                    inner = self.inner[node] = self.inner.get(node) or Definition(self.file, node)
                    self.read.update(set(inner.free) - hidden)
                    self._escaping.update(inner.free)
                    pending += filter(None, (*node.args.defaults, *node.args.kw_defaults))
                    if not isinstance(node, ast.Lambda):
                        pending += node.decorator_list
                        self._bind(node.name, loops)
                else:
                    self._note(node, loops)
                    pending += ast.iter_child_nodes(node)

    def _note(self, node: ast.AST, loops: tuple[ast.stmt, ...]) -> None:
        if isinstance(node, ast.MatchAs) and node.name:
            self._bind(node.name, loops)
        elif isinstance(node, ast.NamedExpr):
            self.has_walrus = True
        elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            self.read.add(node.target.id)
        elif isinstance(node, ast.Nonlocal):
            self.nonlocals.update(node.names)
        elif isinstance(node, ast.Global | ast.Yield | ast.YieldFrom):
            self.refused = node

    def _bind(self, name: str, loops: tuple[ast.stmt, ...], escapes: bool = True) -> None:
        self.sites[name] = self.sites.get(name, 0) + 1
        for loop in loops:
            self.bound_in[loop].add(name)
        if escapes:
            self._escaping.add(name)


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)


def root_node(node: ast.expr) -> ast.expr:
    """`a` in `a.b[c].d`."""
    while isinstance(node, _PARTS):
        node = node.value
    return node


def names_in(target: ast.AST) -> frozenset[str]:
    """The names that an assignment to `target` binds, or those that a statement does."""
    if isinstance(target, ast.Name):
        return frozenset((target.id,))
    stores = (node for node in ast.walk(target) if isinstance(node, ast.Name))
    return frozenset(node.id for node in stores if isinstance(node.ctx, ast.Store))
