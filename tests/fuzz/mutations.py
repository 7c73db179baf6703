"""Writes random programs whose helpers change, rebind, keep and return their arguments, or give None."""

import textwrap

PRELUDE = """
from dataclasses import dataclass

@dataclass
class Body:
    pos: vec2
    vel: vec2
    count: int = 1

    def next(self):
        self.count = self.count * 3 % 7 + 1
        return self.count

def same(value):
    return value
"""
_START = {
    "a": ("vector", "vec2(n, 2)"),
    "b": ("vector", "vec2(3)"),
    "p": ("body", "Body(vec2(4), vec2(5, n))"),
    "q": ("body", "Body(vec2(6), vec2(7), n)"),
    "xs": ("list", "[vec2(8), vec2(n, 9)]"),
    "ps": ("bodies", "[Body(vec2(10), vec2(n, 11)), Body(vec2(12, n), vec2(13), 2)]"),
    "k": ("int", "1 - n"),
    "t": ("number", "0"),
    "m": ("optional", "None"),
}
_TYPES = ["vector", "vector", "body", "body", "list", "bodies", "optional"]


def generate(random):
    """Defines `f(n)`, for an `n` of 0 or 1."""
    return PRELUDE + "\n".join(_Writer(random).program()) + "\n"


def _indented(lines):
    return [textwrap.indent(line, "    ") for line in lines]


class _Writer:
    def __init__(self, random):
        self.random = random
        self.pick = random.choice
        self.helpers = []  # a name, the types of the parameters, and that of the result
        self.names = {}
        self.result = None

    def program(self):
        lines = [line for _ in range(self.pick([1, 2, 3])) for line in self.helper(nested=False)]
        self.names = {name: type for name, (type, _) in _START.items()}
        body = [f"{name} = {value}" for name, (_, value) in _START.items()]
        body += [f"if n == {self.pick([0, 1, 2])}:", "    m = vec2(1, n)"]
        body += self.helper(nested=True) if self.random.random() < 0.3 else []
        body += self.block(0, 2, 5)
        shown = self.random.sample([name for name in _START if name != "t"], self.pick([1, 2, 4, 7]))
        return [*lines, "def f(n):", *_indented([*body, f"return t * 1.0, {', '.join(shown)}"])]

    def helper(self, nested):
        name, around = f"helper{len(self.helpers)}", self.names
        parameters = {f"given{at}": self.pick(_TYPES) for at in range(self.pick([1, 1, 2]) - nested)}
        self.result = result = self.pick([*_TYPES, "int", "int", "int"])
        if nested:
            self.names = {each: type for each, type in around.items() if each not in ("m", "t")}
            self.names = dict(self.random.sample(sorted(self.names.items()), 2)) | {"k": "int"}
            body = [f"nonlocal {', '.join(self.names)}"]
        else:
            self.names, body = {"k": "int", "own": "vector"}, ["k = 1 - n", "own = vec2(n, 1)"]
        self.names |= parameters
        body += [*self.block(1, 1, 3), f"return {self.value(result)}"]
        self.helpers.append((name, list(parameters.values()), result))
        self.names, self.result = around, None
        return [f"def {name}({', '.join(['n', *parameters])}):", *_indented(body)]

    def named(self, type):
        return [name for name, held in self.names.items() if held == type]

    def places(self, type):
        index = self.pick(["0", "1", "n", "k % 2"])
        elements = [f"{each}[{index}]" for each in self.named("bodies")]
        bodies = self.named("body") + elements
        parts = {
            "body": elements,
            "vector": [f"{body}.{self.pick(['pos', 'vel'])}" for body in bodies]
            + [f"{each}[{index}]" for each in self.named("list")],
            "int": [f"{body}.count" for body in bodies],
        }
        return self.named(type) + parts.get(type, [])

    def call(self, type, depth):
        if fitting := [helper for helper in self.helpers if type in (None, helper[2])]:
            name, types, _ = self.pick(fitting)
            return f"{name}({', '.join(['n', *(self.value(each, depth - 1) for each in types)])})"
        return None

    def value(self, type, depth=2):
        if depth > 0 and self.random.random() < 0.3 and (call := self.call(type, depth)):
            return call
        if (places := self.places(type)) and self.random.random() < (0.7 if depth > 0 else 0.95):
            return self.pick(places)
        if depth < 0 and type in ("vector", "int"):
            return {"vector": "vec2(n, 3)", "int": "n"}[type]

        def v():
            return self.value("vector", depth - 1)

        def i():
            return self.value("int", depth - 1)

        forms = {
            "vector": [
                lambda: f"({v()} + {v()})",
                lambda: f"vec2({i()}, {i()})",
                lambda: f"same({v()})",
                lambda: f"({v()} if k % 2 else {v()})",
                lambda: f"iso.copy({v()})",
                *(lambda m=m: f"({v()} if {m} is None else {m})" for m in self.named("optional")),
            ],
            "int": [
                lambda: f"({i()} - {i()})",
                lambda: f"int({v()}.x)",
                lambda: f"int({self.value('optional', depth - 1)} is None)",
                *(lambda body=body: f"{body}.next()" for body in self.named("body") * 2),
            ],
            "body": [lambda: f"Body({v()}, {v()}, {i()})"],
            "list": [lambda: f"[{v()}, {v()}]"],
            "bodies": [lambda: f"[{self.value('body', depth - 1)}, {self.value('body', depth - 1)}]"],
            "optional": [lambda: "None", v, lambda: f"({v()} if {i()} % 2 else None)"],
        }
        return self.pick(forms[type])()

    def block(self, level, fewest, most):
        return [line for _ in range(self.random.randint(fewest, most)) for line in self.statement(level)]

    def second_name(self, level):
        """Statements that use a new name for an object, from an assignment or a loop."""
        type, whole = self.pick([("vector", "list"), ("body", "bodies")])
        around, name = self.names, f"{type}{self.pick([0, 0, 1])}"
        head = self.pick(
            [
                *[f"{name} = {self.value(type, 1)}"] * 3,
                f"for {name} in {self.value(whole, 1)}:",
                f"for _, {name} in enumerate({self.value(whole, 1)}):",
                f"for {name} in ({self.value(type, 1)}, {self.value(type, 1)}):",
            ]
        )
        self.names = around | {name: type}
        vector = name if type == "vector" else f"{name}.pos"
        body = [*self.block(level + 1, 0, 2), self.pick([f"{vector}.y += 20", f"k += int({vector}.x)"])]
        self.names = around
        return [head, *(_indented(body) if head.endswith(":") else body)]

    def statement(self, level):
        if level < 2 and self.random.random() < 0.15:
            return self.second_name(level)
        roll, type = self.random.random(), self.pick([*_TYPES, "int"])
        if roll < 0.15 and level < 2:
            head = self.pick(["if n:", f"if {self.value('int')} % 2:", "for _ in range(2):"])
            leaves = [f"return {self.value(self.result)}"] if self.result and self.pick([0, 0, 1]) else []
            return [head, *_indented(self.block(level + 1, 1, 2) + leaves)]
        if roll < 0.4 and (call := self.call(None, 2)):
            return [call]
        if roll < 0.6 and (places := self.places(type)):
            return [f"{self.pick(places)} = {self.value(type)}"]
        if roll < 0.7 and (optionals := self.named("optional")):
            name = self.pick(optionals)
            return [f"if {name} is not None:", f"    {name}.y += 1", f"    k += int({name}.x)"]
        if roll < 0.8 and "t" in self.names:
            return [f"t += {self.pick(['0.5', self.value('int')])}"]
        if places := self.places("vector"):
            return [f"{self.pick(places)}.x += {self.value('int')} + 10"]
        return [f"k += {self.value('int')}"]
