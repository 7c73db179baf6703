"""Writes random well-typed programs, which always end."""

import sys
from typing import NamedTuple

from fuzz import grammar
from fuzz.expressions import Expressions, Helper, Scope, parts
from fuzz.grammar import FIELDS, SCALARS, SEQUENCES

# An earlier CPython stores `a, a = x, y` in the wrong order, so it cannot be the judge of that.
REPEATS_TARGETS = sys.version_info >= (3, 11, 4)
STYLES = {
    "values": "shares objects freely, and never stores into one",
    "copies": "stores into objects, and copies each that it keeps",
    "sharing": "does both, so the compiler may have to refuse it",
}
INPUTS = {"a": "int", "b": "int", "x": "float", "y": "float", "u": "uint"}
BUFFERS = ["cells", "points", "at"]
_ROWS = 6


class Program(NamedTuple):
    text: str  # defines `program(*INPUTS, *BUFFERS)`, which gives an ivec4 and a vec4
    rows: list[tuple]
    style: str
    widens: bool  # an int may stand for a float


def generate(random, size):
    """A program of about `size` statements."""
    writer = _Statements(random, random.choice(list(STYLES)), size)
    rows = [_row(random) for _ in range(_ROWS)]
    return Program("\n".join(writer.program()) + "\n", rows, writer.style, writer.may_widen)


def _row(random):
    def integer():
        if random.random() > 0.93:
            return random.choice([2**31 - 1, -(2**31), 2**31 - 3, 65537, -(2**24) - 1])
        return random.randint(-9, 9)

    unsigned = random.choice([random.randint(0, 9), random.getrandbits(32)])
    return integer(), integer(), random.randint(-16, 16) / 4, random.randint(-8, 8) / 2, unsigned


def _indented(lines):
    return [f"    {line}" for line in lines]


def _members(type):
    if type in FIELDS:
        return FIELDS[type]
    element, length = SEQUENCES[type]
    return {f"[{position}]": element for position in range(length)}


def _leaves(name, type):
    if type in SCALARS:
        return [(name, type)]
    return [leaf for step, inner in _members(type).items() for leaf in _leaves(name + step, inner)]


class _Statements(Expressions):
    def __init__(self, random, style, size):
        super().__init__(random, style)
        self.left = size
        self._parameters = set(INPUTS)

    def program(self):
        scope, before = Scope(), []
        if self.left > 2 and self.chance(0.3):
            before = self._function(scope, Scope(), BUFFERS * (self.uses_cells or self.uses_points))
        scope = scope.inner(INPUTS, assignable=[*INPUTS])
        body = []
        if self.chance(0.1):  # so that the compiler works everything out itself
            body += [f"{name} = {self.of(type, Scope(pure=True), -2)}" for name, type in INPUTS.items()]
        if scope.helpers:
            body += self._use(scope.helpers[0], scope)
        body += self._declare(scope)
        while self.left > 0:
            body += self._statement(scope, 0)
        header = f"def program({', '.join([*INPUTS, *BUFFERS])}):"
        return [*before, header, *_indented([*body, self._summary(scope)])]

    def _summary(self, scope):
        """Returns what the variables hold. A few are left out, as a dead one may be shared with impunity."""
        names = [name for name in scope.variables if name in INPUTS or not self.chance(0.1)]
        leaves = [leaf for name in names for leaf in _leaves(name, scope.variables[name])]
        reals = [text for text, type in leaves if type == "float"]
        wholes = [text for text, type in leaves if type in ("int", "bool")]
        unsigned = " ^ ".join(text for text, type in leaves if type == "uint")
        whole = ", ".join(" ^ ".join(wholes[slot::3]) or "0" for slot in range(3))
        real = ", ".join(" + ".join(reals[slot::4]) or "0" for slot in range(4))
        return f"return ivec4({whole}, {unsigned}), vec4({real})"

    def _depth(self):
        return self.pick([0, 1, 1] if self.style == "sharing" else [1, 1, 2, 2, 3])

    def _statement(self, scope, level):
        self.left -= 1
        forms = [self._declare, self._assign, self._update, self._update, self._parallel, self._unpack]
        forms += [self._assign, self._declare] * (self.style == "sharing")
        forms += [self._store] * (self.style != "values") * 3 + [self._store] * self.uses_cells
        forms += [self._leave] * 4 * (scope.in_loop or bool(scope.result))
        if level < 3 and self.left > 0:
            nesting = [self._if, self._if, self._while, self._count, self._loop, self._match, self._closure]
            nesting += [self._diverging]
            forms += [lambda scope, form=form: form(scope, level + 1) for form in nesting]
        return self.pick(forms)(scope) or self._declare(scope)

    def _block(self, scope, level, variables=(), **changes):
        scope = scope.inner(variables, **changes)
        if changes.get("in_loop") and self.style != "copies":
            scope.assignable += [name for name in variables if not name.startswith("round")]
        lines = self._statement(scope, level)
        while self.left > 0 and self.chance(0.5):
            lines += self._statement(scope, level)
        local = [name for name in scope.variables if name not in INPUTS][-1:]
        seen = [leaf for name in local for leaf in _leaves(name, scope.variables[name])]
        if seen and "a" in scope.assignable:  # or what the block made would be lost
            text, type = self.pick(seen)
            lines.append({"float": "x += {}", "uint": "u ^= {}"}.get(type, "a += {}").format(text))
        return _indented(lines)

    def _new(self, scope, type):
        name = self.name("v")
        scope.variables[name] = type
        scope.assignable.append(name)
        return name

    def _declare(self, scope):
        type = self.pick(self.types)
        value = self.bound(type, scope, self._depth())
        name = self._new(scope, type)
        if type in grammar.ANNOTATABLE and self.chance(0.15):
            return [f"{name}: {type} = {value}"]
        if (type in SCALARS or self.style != "copies") and self.chance(0.1):
            return [f"{name} = {self._new(scope, type)} = {value}"]
        return [f"{name} = {value}"]

    def _variable(self, scope):
        name = self.pick(scope.assignable + scope.assignable[len(INPUTS) :] * 2)
        return name, scope.variables[name]

    def _part(self, scope):
        """A place inside an object or a buffer."""
        roots = [(name, scope.variables[name]) for name in scope.assignable if name not in self._parameters]
        roots = roots * (self.style != "values") + [(self.pick(grammar.POINTS), "Point")] * self.uses_points
        places = [(self.pick(grammar.CELLS), "int")] * self.uses_cells
        places += [(self.pick(grammar.POINTS), "Point")] * self.uses_points
        for root, type in roots:
            if storable := [part for part in parts(type) if part.storable]:
                part = self.pick(storable)
                places.append((root + part.steps, part.type))
        if not places:
            return None
        template, type = self.pick(places)
        return self.fill(template, scope, 0), type

    def _target(self, scope):
        return (self.chance(0.4) and self._part(scope)) or self._variable(scope)

    def _value(self, type, scope, depth):
        return self.bound("widened" if type == "float" else type, scope, depth)

    def _assign(self, scope, target=None):
        place, type = target or self._variable(scope)
        return [f"{place} = {self._value(type, scope, self._depth())}"]

    def _update(self, scope, target=None):
        place, type = target or self._variable(scope)
        if type not in grammar.UPDATES:
            return self._assign(scope, (place, type))
        return [f"{place} {self.fill(self.pick(grammar.UPDATES[type]), scope, self._depth(), type)}"]

    def _store(self, scope):
        target = self._part(scope)
        return target and self.pick([self._assign, self._update])(scope, target)

    def _parallel(self, scope):
        targets = [self._target(scope) for _ in range(self.pick([2, 2, 3]))]
        if not REPEATS_TARGETS:
            targets = list(dict(targets).items())
        among = scope.inner()
        if self.chance(0.6):  # as in a swap
            among.variables = {name: scope.variables[name] for name, _ in targets if name.isidentifier()}
            among.assignable = [*among.variables]
        values = [self._value(type, among, self.pick([0, 1])) for _, type in targets]
        return [f"{', '.join(place for place, _ in targets)} = {', '.join(values)}"]

    def _unpack(self, scope):
        type = self.pick([each for each in (*self.types, "pair") if each in (*SEQUENCES, *grammar.TUPLES)])
        value = self.bound(type, scope, self._depth())
        if type == "ints" and self.chance(0.3):
            return [f"{self._new(scope, 'int')}, *_ = {value}".replace("*_", f"*{self.name('rest')}", 1)]
        old = scope.inner()
        targets = []
        for member in _members(type).values():
            place, held = self._target(old)
            fits = held == member and (REPEATS_TARGETS or place not in targets)
            targets.append(place if fits else self._new(scope, member))
        return [f"{', '.join(targets)} = {value}"]

    def _test(self, scope):
        return self.of("truth", scope, self.pick([0, 1, 2]))

    def _leave(self, scope):
        ways = ["break", "continue"] * scope.in_loop + ["return"] * bool(scope.result)
        way = self.pick(ways)
        if way == "return":
            way += f" {self.of(scope.result, scope, 1)}"
        return [way] if self.chance(0.1) else [f"if {self._test(scope)}:", f"    {way}"]

    def _else(self, scope, level):
        return ["else:", *self._block(scope, level)] if self.chance(0.35) else []

    def _if(self, scope, level):
        lines = [f"if {self._test(scope)}:", *self._block(scope, level)]
        while self.left > 0 and self.chance(0.3):
            lines += [f"elif {self._test(scope)}:", *self._block(scope, level)]
        return lines + self._else(scope, level)

    def _while(self, scope, level):
        name = self.name("round")
        inside = scope.inner({name: "int"})
        limit = f"{name} < {self.pick(['3', '4', self.of('small', scope, 0)])}"
        test = self.pick(
            [limit, f"{limit} and {self._test(inside)}", f"{self._test(inside)} and {limit}", "True"]
        )
        start = [f"if not {limit}:", "    break"] * (test == "True") + [f"{name} += 1"]
        body = self._block(scope, level, {name: "int"}, in_loop=True)
        return [f"{name} = 0", f"while {test}:", *_indented(start), *body, *self._else(scope, level)]

    def _diverging(self, scope, level):
        """A loop that rows leave in different rounds, and that sets a variable just before its exit."""
        name, type = self.name("round"), self.pick(["vec2", "vec3", "ivec2"])
        start, stepped = self.bound(type, scope, 0), self.name("v")
        limit = self.pick([each for each, held in scope.variables.items() if held == "int"] or ["2"])
        inside = scope.inner({name: "int"})
        lines = [f"{stepped} = {stepped} - 1", f"{name} += 1"]
        before = [f"{stepped} = {start}", f"{name} = 0"]
        if self.uses_cells:
            cell = self.fill(self.pick(grammar.CELLS), inside, 0)
            lines.append(f"{(loaded := self._new(scope, 'int'))} = {cell}")
            before.append(f"{loaded} = 0")
        lines += [f"if {name} > {limit} & 3:", "    break"]
        scope.variables[stepped] = type
        return [*before, "while True:", *_indented(lines)]

    def _range(self, scope):
        ranges = ["range({small})", "range({signed}, {small})", "range({signed}, {signed}, {step})"]
        return self.fill(self.pick([*ranges, "range(3)", "range({small}, -2, -1)"]), scope, 0)

    def _count(self, scope, level):
        old = [name for name in scope.assignable if scope.variables[name] == "int"]
        name = self.pick(old) if old and self.chance(0.3) else self.name("i")
        iterable = self._range(scope)
        if old and self.chance(0.3):  # a bound that the body may change
            iterable = f"range({self.pick(old)})"
        iterable = f"reversed({iterable})" if self.chance(0.2) else iterable
        body = self._block(scope, level, {name: "int"}, in_loop=True)
        return [f"for {name} in {iterable}:", *body, *self._else(scope, level)]

    def _loop(self, scope, level):
        def items():
            source = self.pick([each for each in (*self.types, "triple") if each in SEQUENCES])
            text, type = self.bound(source, scope, self.pick([0, 1])), SEQUENCES[source][0]
            return f"reversed({text})" if self.chance(0.2) else text, type

        (iterable, type), name, other = items(), self.name("item"), self.name("item")
        variables = {name: type}
        if self.chance(0.25):
            iterable = f"enumerate({iterable}{self.fill(self.pick(['', ', {int}']), scope, 0)})"
            variables = {other: "int", name: type}
        elif self.chance(0.3):
            second, variables[other] = items() if self.chance(0.6) else (self._range(scope), "int")
            iterable = f"zip({iterable}, {second})"
        body = self._block(scope, level, variables, in_loop=True)
        return [f"for {', '.join(variables)} in {iterable}:", *body, *self._else(scope, level)]

    def _match(self, scope, level):
        subject, cases = self.of(self.pick(["int", "signed"]), scope, 1), []
        for _ in range(self.pick([1, 2, 3])):
            pattern = self.pick(["0", "1", "-1", "2 | 3", "-2 | 1 | 4", "Mode.ON", "Mode.OFF | 3", None])
            captured = {} if pattern else {self.name("got"): "int"}
            guard = f" if {self._test(scope.inner(captured))}" if captured or self.chance(0.25) else ""
            cases += [f"case {pattern or next(iter(captured))}{guard}:", *self._block(scope, level, captured)]
        if self.chance(0.4):
            cases += ["case _:", *self._block(scope, level)]
        return [f"match {subject}:", *_indented(cases)]

    def _closure(self, scope, level):
        lines = self._function(scope, scope, [], level)
        helper = scope.helpers[-1]
        between = self._statement(scope, 3) if self.chance(0.5) else []  # it must see what changes meanwhile
        return lines + between + self._use(helper, scope)

    def _use(self, helper, scope):
        call = self.call(helper, scope, 1)
        call = f"iso.copy({call})" if self.style == "copies" else call
        return [f"{self._new(scope, helper.result)} = {call}"]

    def _function(self, scope, around, leading, level=1):
        """Defines a helper that sees `around`, and adds it to `scope`."""
        variables = {self.name("p"): self.pick(self.types) for _ in range(self.pick([1, 2, 2, 3]))}
        self._parameters.update(variables)
        written, parameters, defaults = [*leading], [], False
        for name, type in variables.items():
            annotated = type in grammar.ANNOTATABLE and self.chance(0.5)
            defaults = defaults or (self.chance(0.3) and around is scope)
            default = f" = {self.bound(type, scope, 0)}" if defaults else ""
            written.append(name + f": {type}" * annotated + default)
            parameters.append((name, "widened" if annotated and type == "float" else type, defaults))
        helper = Helper(self.name("helper"), leading, parameters, self.pick(self.types))
        inside = around.inner(variables, assignable=[*variables], result=helper.result, in_loop=False)
        body = self._statement(inside, level)
        while self.left > 1 and self.chance(0.5):
            body += self._statement(inside, level)
        body.append(f"return {self.of(helper.result, inside, 1)}")
        returns = f" -> {helper.result}" if helper.result in grammar.ANNOTATABLE and self.chance(0.4) else ""
        scope.helpers.append(helper)
        return [f"def {helper.name}({', '.join(written)}){returns}:", *_indented(body)]
