"""Reads Khronos's `.test` files of shader cases, in place beside the checkout."""

import functools
import re
import textwrap
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest

import isoshade as iso
from support.project import ROOT

FOLDER = ROOT.parent / "shared" / "khronos"
TOLERANCE = 1e-5  # what the listed floats are good to

needs_khronos = pytest.mark.skipif(not FOLDER.is_dir(), reason="no ../shared/khronos beside the checkout")

_TOKEN = re.compile(r'#[^\n]*|""\s*?\n.*?""|"[^"]*"|[\w.+-]+|\S', re.DOTALL)
_SCALARS = {"float": float, "int": int, "bool": bool, "uint": iso.uint}


class Variable(NamedTuple):
    role: str  # "input", "uniform" or "output"
    type: str  # as GLSL names it
    name: str  # "val.a" is a field of a uniform struct that the source itself declares
    values: tuple  # numbers, vectors or matrices: one for each run, or one for all


@dataclass
class Case:
    name: str  # with its groups, such as "scalar_to_scalar.float_to_int"
    version: str = ""  # such as "300 es"
    description: str = ""
    expect: str = "pass"  # or "compile_fail", "link_fail", "compile_or_link_fail"
    extensions: list[str] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # under "both", or "vertex" and "fragment"

    def having(self, role):
        return [variable for variable in self.variables if variable.role == role]

    def runs(self):
        """For each run, every variable's value by its name."""
        count = max((len(variable.values) for variable in self.variables), default=1)
        return [
            {each.name: each.values[run if each.values[1:] else 0] for each in self.variables}
            for run in range(count)
        ]


def files():
    """Names such as "gles3/arrays". There are none where the folder is absent."""
    return sorted(f"{path.parent.name}/{path.stem}" for path in FOLDER.glob("*/*.test"))


@functools.cache
def cases(file):
    return parse((FOLDER / f"{file}.test").read_text(encoding="utf-8"))


def class_named(type):
    return _SCALARS.get(type) or getattr(iso, type)


def fill(source, **slots):
    """`source` with each `${NAME}` replaced. A slot that is not given is a KeyError."""
    return re.sub(r"\$\{(\w+)\}", lambda slot: slots[slot[1]], source)


def parse(text):
    tokens = deque(token for token in _TOKEN.findall(text) if not token.startswith("#"))
    found, groups = [], []
    while tokens:
        match tokens.popleft():
            case "group":
                groups.append(tokens.popleft())
                tokens.popleft()  # its description
            case "case":
                found.append(_case(".".join([*groups, tokens.popleft()]), tokens))
            case "end":
                groups.pop()
            case other:
                raise ValueError(f"expected a group or a case, found {other!r}")
    if groups:
        raise ValueError(f"the group {groups[-1]} has no end")
    return found


def _until(end, tokens):
    return list(iter(tokens.popleft, end))


def _case(name, tokens):
    case = Case(name)
    for word in iter(tokens.popleft, "end"):
        match word:
            case "version":
                case.version = f"{tokens.popleft()} {tokens.popleft()}"
            case "desc":
                case.description = tokens.popleft().strip('"')
            case "expect":
                case.expect = tokens.popleft()
            case "require":
                case.extensions += [each.strip('"') for each in _until("}", tokens) if each.startswith('"')]
                _until("}", tokens)  # the stages that need them
            case "values":
                _until("{", tokens)
                for role in iter(tokens.popleft, "}"):
                    case.variables.append(_variable(role, *_until(";", tokens)))
            case "both" | "vertex" | "fragment":
                case.sources[word] = textwrap.dedent(tokens.popleft()[2:-2]).strip() + "\n"
            case _:
                raise ValueError(f"unknown word {word!r} in the case {name}")
    return case


def _variable(role, type, name, _equals, *listed):
    values = []
    for value in " ".join(listed).strip("[]").split("|"):
        words = [word for word in value.split() if word not in (type, "(", ",", ")")]
        values.append(class_named(type)(*map(_number, words)))
    return Variable(role, type, name, tuple(values))


def _number(word):
    if word in ("true", "false"):
        return word == "true"
    return float(word) if "." in word else int(word)
