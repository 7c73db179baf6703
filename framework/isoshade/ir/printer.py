"""A module as Python-like text, for people to read. Operations keep the IR's meaning, not Python's."""

import keyword
import math
from array import array
from collections.abc import Iterable, Iterator

from isoshade.ir.calls import functions_of
from isoshade.ir.names import Namer
from isoshade.ir.nodes import (
    Assign,
    Atomic,
    Barrier,
    Block,
    Call,
    Constant,
    Construct,
    Expression,
    Field,
    Function,
    If,
    ImageStore,
    Index,
    Invoke,
    Jump,
    Length,
    Load,
    Loop,
    Module,
    Operation,
    Return,
    Space,
    Statement,
    Swizzle,
    TextureRead,
    Value,
    Variable,
)
from isoshade.ir.types import BOOL, INT, Array, Image, Struct, Type, parts_of

_INDENT = "    "
_OR, _AND, _NOT, _COMPARE, _BIT_OR, _BIT_XOR, _BIT_AND, _SHIFT, _SUM, _PRODUCT, _SIGN, _ATOM = range(12)
_PREFIXES = {"neg": ("-", _SIGN), "bit_not": ("~", _SIGN), "not": ("not ", _NOT)}
_INFIXES = {
    name: (symbol, precedence)
    for precedence, symbols in {
        _OR: {"or": "or"},
        _AND: {"and": "and"},
        _COMPARE: {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="},
        _BIT_OR: {"bit_or": "|"},
        _BIT_XOR: {"bit_xor": "^"},
        _BIT_AND: {"bit_and": "&"},
        _SHIFT: {"shl": "<<", "shift_left": "<<", "shr": ">>", "shift_right": ">>"},
        _SUM: {"add": "+", "sub": "-"},
        _PRODUCT: {"mul": "*", "div": "/", "floor_div": "//", "mod": "%", "matmul": "@"},
    }.items()
    for name, symbol in symbols.items()
}


def print_module(module: Module) -> str:
    """The structs, the variables and then the functions of `module`, lowered or not."""
    printer = _Printer()
    variables = "\n".join(map(printer.declaration, module.variables))
    functions = [printer.function(function) for function in functions_of(module.entry)]
    workgroup = f"(workgroup={module.workgroup})" if module.workgroup else ""
    functions[-1] = f"@{module.stage}{workgroup}\n{functions[-1]}"
    return "\n\n".join(filter(None, [*printer.structs, variables, *functions])) + "\n"


def _float_text(value: float) -> str:
    """The fewest digits that give the same float32."""
    if not math.isfinite(value):
        return repr(value)
    shortened = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return repr(next((short for short in shortened if array("f", (short,))[0] == value), value))


class _Printer:
    def __init__(self) -> None:
        self.structs: list[str] = []
        self._globals = self._locals = Namer(keyword.iskeyword)
        self._names: dict[Variable | Function, str] = {}
        self._new_locals: list[Variable] = []
        self._struct_names: dict[Struct, tuple[str, list[str]]] = {}

    def declaration(self, variable: Variable) -> str:
        name = self._global_name(variable)
        type = variable.type
        facts = {
            "builtin": variable.builtin and variable.builtin.value,
            "location": variable.location,
            "interpolation": None if variable.interpolation == "smooth" else variable.interpolation,
            "centroid": variable.centroid or None,
            "clips": variable.clips or None,
            "per_instance": variable.per_instance or None,
            "offset": variable.offset,
            "binding": variable.binding,
            "address": variable.address and self._global_name(variable.address),
            "format": type.format if isinstance(type, Image) else None,
            "written": variable.written or None,
        }
        line = f"{name}: {variable.space.value.title()}[{self._type(type)}]"
        if variable.value is not None:
            line += f" = {self._value(type, variable.value)}"
        notes = ", ".join(f"{key}={fact}" for key, fact in facts.items() if fact is not None)
        return f"{line}  # {notes}" if notes else line

    def function(self, function: Function) -> str:
        name = self._names[function] = self._globals.name(function.name)
        self._locals = self._globals.scope()
        parameters = ", ".join(map(self._annotated, function.parameters))
        result = "None" if function.result is None else self._type(function.result)
        self._new_locals = []
        body = list(self._block(function.body, _INDENT))
        locals = [_INDENT + self._annotated(variable) for variable in self._new_locals]
        return "\n".join([f"def {name}({parameters}) -> {result}:", *locals, *body])

    def _global_name(self, variable: Variable) -> str:
        if variable not in self._names:
            self._names[variable] = self._globals.name(variable.name)
        return self._names[variable]

    def _name(self, variable: Variable) -> str:
        if variable not in self._names:
            self._names[variable] = self._locals.name(variable.name)
            if variable.space is Space.LOCAL:
                self._new_locals.append(variable)
        return self._names[variable]

    def _annotated(self, variable: Variable) -> str:
        return f"{self._name(variable)}: {self._type(variable.type)}"

    def _type(self, type: Type) -> str:
        if isinstance(type, Array):
            return self._type(type.element) + (f"[{type.length}]" if type.length else "")
        if isinstance(type, Struct):
            return self._struct(type)[0]
        return repr(str(type)) if " " in str(type) else str(type)

    def _struct(self, type: Struct) -> tuple[str, list[str]]:
        if type not in self._struct_names:
            name, namer = self._globals.name(type.name), Namer(keyword.iskeyword)
            fields = [namer.name(field) for field, _ in type.fields]
            self._struct_names[type] = name, fields
            types = map(self._type, parts_of(type))
            lines = (f"{_INDENT}{field}: {text}" for field, text in zip(fields, types, strict=True))
            self.structs.append("\n".join([f"class {name}:", *lines]))
        return self._struct_names[type]

    def _composite(self, type: Type, parts: Iterable[str]) -> str:
        inside = ", ".join(parts)
        return f"[{inside}]" if isinstance(type, Array) else f"{self._type(type)}({inside})"

    def _value(self, type: Type, value: Value) -> str:
        if isinstance(value, tuple):
            return self._composite(type, map(self._value, parts_of(type), value))
        if isinstance(value, float):
            return _float_text(value)
        return repr(value) if type in (INT, BOOL) else f"{type}({value:d})"

    def _block(self, block: Block, indent: str) -> Iterator[str]:
        if not block:
            yield f"{indent}pass"
        for node in block:
            if isinstance(node, If):
                yield from self._if(node, indent)
            elif isinstance(node, Loop):
                head = f"{indent}while {self._text(node.condition)}:"
                step = "; ".join(map(self._statement, node.step))
                yield f"{head}  # after each round: {step}" if step else head
                yield from self._block(node.body, indent + _INDENT)
            else:
                yield indent + self._statement(node)

    def _if(self, node: If, indent: str) -> Iterator[str]:
        rest: Block = (node,)
        word = "if"
        while len(rest) == 1 and isinstance(branch := rest[0], If):
            yield f"{indent}{word} {self._text(branch.condition)}:"
            yield from self._block(branch.then, indent + _INDENT)
            word, rest = "elif", branch.otherwise
        if rest:
            yield f"{indent}else:"
            yield from self._block(rest, indent + _INDENT)

    def _statement(self, node: Statement) -> str:
        match node:
            case Assign():
                return f"{self._text(node.place)} = {self._text(node.value)}"
            case Invoke():
                call = self._call(self._names[node.function], node.arguments)
                return call if node.result is None else f"{self._name(node.result)} = {call}"
            case Atomic():
                call = self._call(f"atomic_{node.kind}", (node.place, *node.arguments))
                return f"{self._name(node.result)} = {call}"
            case ImageStore():
                return self._call(f"{self._name(node.variable)}.store", (node.at, node.value))
            case Return():
                return "return" if node.value is None else f"return {self._text(node.value)}"
            case Jump():
                return "discard()" if node.kind == "discard" else node.kind
        assert isinstance(node, Barrier)
        return "barrier()"

    def _call(self, name: str, arguments: tuple[Expression, ...]) -> str:
        return f"{name}({', '.join(map(self._text, arguments))})"

    def _text(self, node: Expression, least: int = _OR) -> str:
        """`node`, in parentheses if it binds more loosely than `least`."""
        match node:
            case Constant():
                return self._value(node.type, node.value)
            case Load():
                return self._name(node.variable)
            case Operation():
                text, precedence = self._operation(node)
                return text if precedence >= least else f"({text})"
            case Construct():
                return self._composite(node.type, map(self._text, node.arguments))
            case Swizzle():
                return f"{self._text(node.base, _ATOM)}.{''.join('xyzw'[n] for n in node.components)}"
            case Index():
                return f"{self._text(node.base, _ATOM)}[{self._text(node.index)}]"
            case Field():
                assert isinstance(node.base.type, Struct)
                return f"{self._text(node.base, _ATOM)}.{self._struct(node.base.type)[1][node.number]}"
            case Length():
                return f"len({self._name(node.variable)})"
            case Call():
                return self._call(self._names[node.function], node.arguments)
            case TextureRead():
                return self._call(f"{self._name(node.variable)}.{node.method}", node.arguments)

    def _operation(self, node: Operation) -> tuple[str, int]:
        if node.name in _INFIXES:
            symbol, precedence = _INFIXES[node.name]
            left = self._text(node.arguments[0], precedence + (precedence == _COMPARE))  # no chains
            return f"{left} {symbol} {self._text(node.arguments[1], precedence + 1)}", precedence
        if node.name in _PREFIXES:
            symbol, precedence = _PREFIXES[node.name]
            return symbol + self._text(node.arguments[0], precedence), precedence
        name = {"convert": str(node.type), "bitcast": f"bitcast[{node.type}]"}.get(node.name, node.name)
        return f"{name}({', '.join(map(self._text, node.arguments))})", _ATOM
