"""Writes random expressions of a wanted type."""

import functools
import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fuzz import grammar
from fuzz.grammar import FIELDS, LISTS, SCALARS, SEQUENCES, SWIZZLES, TUPLES

_HOLE = re.compile(r"\{(\w+)\}")


class Helper(NamedTuple):
    name: str
    leading: list[str]  # arguments that are always the same
    parameters: list[tuple[str, str, bool]]  # a name, the hole for it, and whether it has a default
    result: str


@dataclass
class Scope:
    """What may be used at one place in a program."""

    variables: dict[str, str] = field(default_factory=dict)  # the type of each
    assignable: list[str] = field(default_factory=list)
    helpers: list[Helper] = field(default_factory=list)
    result: str | None = None  # what `return` gives, where it is allowed
    in_loop: bool = False
    pure: bool = False

    def inner(self, variables=(), **changes):
        copies = {"assignable": [*self.assignable], "helpers": [*self.helpers]}
        return replace(self, variables=self.variables | dict(variables), **(copies | changes))


class Part(NamedTuple):
    steps: str
    type: str
    storable: bool


@functools.cache
def parts(type):
    """Every way to reach into a value of `type`."""
    steps = dict(FIELDS.get(type, {}))
    if type in SEQUENCES:
        element, length = SEQUENCES[type]
        steps[f"[{{index{length}}}]"] = element
    found = [Part(step, inner, True) for step, inner in SWIZZLES.get(type, {}).items()]
    for step, inner in steps.items():
        found.append(Part(step, inner, type not in TUPLES))
        found += [part._replace(steps=step + part.steps) for part in parts(inner)]
    return found


class Expressions:
    """`style` says how objects are treated: see `programs.STYLES`."""

    def __init__(self, random, style):
        self.random = random
        self.style = style
        self.uses_cells = self.chance(0.2)
        self.uses_points = style == "sharing" and self.chance(0.25)
        self.uses_walrus = self.chance(0.2)
        self.may_widen = self.chance(0.3)
        if style == "sharing":
            self.types = ["vec2", *random.sample(grammar.SHAREABLE, 2), *["Point"] * self.uses_points]
        else:
            self.types = ["int", *random.sample(SCALARS, 2), *random.sample(grammar.COMPOSITES, 2)]
        self._names = 0

    def chance(self, probability):
        return self.random.random() > 1 - probability  # so that Hypothesis shrinks towards less

    def pick(self, options):
        return self.random.choice(options)

    def name(self, stem):
        self._names += 1
        return f"{stem}{self._names}"

    def fill(self, template, scope, depth, type=None):
        return _HOLE.sub(lambda hole: self.of(type if hole[1] == "T" else hole[1], scope, depth), template)

    def of(self, type, scope, depth):
        if type == "widened":
            return self.of("signed" if self.may_widen and self.chance(0.4) else "float", scope, depth)
        is_type = type in SCALARS or type in grammar.COMPOSITES
        if type == "int" and not scope.pure and depth > -2 and (effect := self._effect(scope, depth - 1)):
            return effect
        if depth > 0 and self.chance(0.5 if self.style == "sharing" else 0.85):
            if is_type and self.chance(0.5 if scope.helpers else 0.3):
                forms = [self._choice, self._call, self._call, self._call, self._comprehension, self._other]
                if text := self.pick(forms)(type, scope, depth - 1):
                    return text
            if type in grammar.BRANCHES:
                return self.fill(self.pick(grammar.BRANCHES[type]), scope, depth - 1)
        if is_type and self.chance(0.75) and (reads := self._reads(type, scope, depth)):
            return self.fill(self.pick(reads), scope, depth - 1)
        return self.fill(self.pick(grammar.LEAVES[type]), scope, depth - 1)

    def _reads(self, type, scope, depth):
        reads = [name for name, held in scope.variables.items() if held == type] * 2
        roots = [*scope.variables.items(), *[(self.pick(grammar.POINTS), "Point")] * self.uses_points]
        reads += roots[-1][:1] if self.uses_points and type == "Point" else []
        for root, held in roots if depth > -2 else ():
            if steps := [part.steps for part in parts(held) if part.type == type]:
                reads.append(root + self.pick(steps))
        return reads

    def _effect(self, scope, depth):
        if self.uses_cells and self.chance(0.25):
            return self.fill(self.pick(grammar.CELLS + grammar.EFFECTS), scope, depth)
        if self.uses_points and self.chance(0.1):
            return "nudge(points, 2 * at)"
        return self.chance(0.15) and self._walrus("int", scope, depth)

    def _walrus(self, type, scope, depth):
        names = [name for name in scope.assignable if scope.variables[name] == type]
        replaces_a_target = self.style == "copies" and type not in SCALARS  # as `v[0] += (v := w)[1]` would
        if names and self.uses_walrus and not scope.pure and not replaces_a_target:
            return f"({self.pick(names)} := {self.bound(type, scope, depth)})"
        return None

    def bound(self, type, scope, depth):
        """A value that a name or a container is about to keep."""
        text = self.of(type, scope, depth)
        copied = self.style == "copies" or (self.style == "sharing" and self.chance(0.3))
        return f"iso.copy({text})" if copied and type in grammar.COMPOSITES else text

    def _choice(self, type, scope, depth):
        return self.fill(self.pick(grammar.CHOICES), scope, depth, type)

    def _call(self, type, scope, depth):
        helpers = [helper for helper in scope.helpers if helper.result == type]
        return self.call(self.pick(helpers), scope, depth) if helpers and not scope.pure else None

    def call(self, helper, scope, depth):
        positional, keywords = [*helper.leading], []
        by_name = False
        for name, hole, has_default in helper.parameters:
            left_out = has_default and self.chance(0.5)
            by_name = by_name or left_out or self.chance(0.2)
            if not left_out:
                value = self.of(hole, scope, depth)
                keywords.insert(0, f"{name}={value}") if by_name else positional.append(value)
        return f"{helper.name}({', '.join(positional + keywords)})"

    def _comprehension(self, type, scope, depth):
        reader = self.pick(
            {"int": ["sum", "max"], "float": ["sum"], "bool": ["any", "all"]}.get(type, [None])
        )
        if not reader and type not in LISTS:
            return None
        element, length = LISTS.get(type, (type, self.pick([2, 3])))
        name = self.name("each")
        sources = [source for source, (_, count) in SEQUENCES.items() if count == length]
        source = self.pick([source for source in sources if source in (*self.types, "ints", "vec2")])
        iterable, item = self.of(source, scope.inner(assignable=[]), depth), SEQUENCES[source][0]
        if self.chance(0.4):
            iterable, item = self.pick([f"range({length})", f"range({2 * length}) if {name} % 2"]), "int"
        inside = scope.inner({name: item}, pure=scope.pure or type == "bool")
        text = f"{self.of(element, inside, depth + 1)} for {name} in {iterable}"
        return f"{reader}({text})" if reader else f"[{text}]"

    def _other(self, type, scope, depth):
        whole = self.pick(self.types)
        steps = [part.steps for part in parts(whole) if part.type == type]
        if steps and self.chance(0.5):
            return self.fill(f"{{{whole}}}{self.pick(steps)}", scope, depth)
        if type == "bool":
            return self.fill(self.pick(["({T} == {T})", "({T} != {T})"]), scope, depth, whole)
        if walrus := self._walrus(type, scope, depth):
            return walrus
        name = self.name("it")
        body = self.of(type, scope.inner({name: type}, assignable=[]), depth + 1)
        return self.pick(["twice(lambda {}: {}, {})", "(lambda {}: {})({})"]).format(
            name, body, self.of(type, scope, depth)
        )
