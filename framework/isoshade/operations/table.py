"""The table of operations. `isoshade.operations.rows` fills it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.operations.derivatives import Derivative
from isoshade.operations.signatures import FAMILIES, Instance, Kind, describe_overload, first_match, overloads
from isoshade.operations.terms import Formula, Operand, Term


class Row(NamedTuple):
    """All that is known of one operation."""

    name: str
    signature: str  # in the notation of `signatures`
    parameters: tuple[str, ...]
    doc: str
    public: tuple[str, ...]  # its names after `iso.`
    formula: Formula | None  # its expansion, for the types on which it is not a primitive
    # One component on the CPU. If it is absent the formula runs; if it raises, a device's answer stands.
    python: Callable[..., Any] | None
    symbol: str = ""  # its operator
    twins: tuple[Callable[..., Any], ...] = ()  # Python's own functions with the same meaning
    specialise: tuple[int, ...] = ()  # the parameters whose constant values shorten the formula
    fragment_only: bool = False
    loose: Formula | None = None  # a cheaper formula that differs only in low bits, for `exact=False`
    derivative: Derivative = None


OPERATIONS: dict[str, Row] = {}  # by name, and by each public name that is no other row's
PUBLIC: dict[str, str] = {}  # each `iso.` function's key in `OPERATIONS`
SECTIONS: dict[str, list[Row]] = {}  # by heading in the reference


def section(heading: str) -> None:
    """Starts the group that the next rows belong to."""
    SECTIONS[heading] = []


def _add_row(row: Row) -> Callable[..., Term]:
    """Enters a row, and gives the function through which formulas use it."""
    OPERATIONS[row.name] = row
    for name in row.public:
        PUBLIC[name] = name if OPERATIONS.setdefault(name, row) is row else row.name
    next(reversed(SECTIONS.values())).append(row)

    def use(*operands: Operand) -> Term:
        term = next(operand for operand in operands if isinstance(operand, Term))
        return term.call(row.name, operands)

    return use


def row(
    signature: str,
    python: Callable[..., Any] | None = None,
    *,
    public: Sequence[str] | None = None,
    **details: Any,
) -> Callable[[Formula], Callable[..., Term]]:
    """Makes a row of a formula, with its name (less a final `_`), parameters and docstring."""

    def enter(formula: Formula) -> Callable[..., Term]:
        name, code = formula.__name__.rstrip("_"), formula.__code__
        names = (name,) if public is None else tuple(public)
        parameters = code.co_varnames[: code.co_argcount]
        return _add_row(
            Row(name, signature, parameters, formula.__doc__ or "", names, formula, python, **details)
        )

    return enter


def primitive(
    name: str,
    signature: str,
    python: Callable[..., Any],
    doc: str = "",
    public: Sequence[str] = (),
    **details: Any,
) -> Callable[..., Term]:
    """Makes a row that every back end implements."""
    parameters = ("x", "y", "z")[: ir.PRIMITIVES[name][0]]
    return _add_row(Row(name, signature, parameters, doc, tuple(public), None, python, **details))


def is_primitive(name: str, types: Sequence[ir.Type]) -> bool:
    if name not in ir.PRIMITIVES or len(types) != ir.PRIMITIVES[name][0] or ir.Matrix in map(type, types):
        return False
    if name in ("any", "all"):
        return isinstance(types[0], ir.Vector)
    return ir.scalar_of(types[-1]) in ir.PRIMITIVES[name][1]


def name_for(name: str, last_operand: object) -> str:
    """The row to use, given any known last operand: an integer to a negative power is a float."""
    return "float_pow" if name == "pow" and type(last_operand) is int and last_operand < 0 else name


@lru_cache(maxsize=4096)
def resolve(name: str, kinds: tuple[Kind, ...]) -> Instance:
    """The types that a row takes and gives for these arguments, or a `ShaderError` with no span."""
    row = OPERATIONS[name]
    instance = first_match(row.signature, kinds)
    scalars = {ir.scalar_of(kind) for kind in kinds if isinstance(kind, ir.Scalar | ir.Vector)}
    mixed = scalars - {ir.BOOL} == {ir.INT, ir.UINT} and ("U" in row.signature or "T" in row.signature)
    # Both would widen to float, where Python's result is an integer.
    if mixed and (instance is None or ir.FLOAT in map(ir.scalar_of, instance.parameters)):
        raise ShaderError(
            f"{_spelling(name)} cannot mix int and uint: it was given {_listed(kinds)}",
            help="convert one side, with `int(...)` or `iso.uint(...)`, or `ivec` or `uvec` for a vector",
        )
    if instance is None:
        raise _mismatch(name, kinds)
    if row.symbol and kinds[0] is ir.BOOL and instance.result is ir.UINT:  # Python would give a plain int
        raise ShaderError(
            f"{_spelling(name)} cannot take (bool, uint)", help="write `iso.uint(...)` around the bool"
        )
    return instance


def _spelling(name: str) -> str:
    row = OPERATIONS[name]
    return f"`{row.symbol}`" if name == row.name and row.symbol else _function_name(name)


def _function_name(name: str) -> str:
    row = OPERATIONS[name]
    spellings = (*row.public, *(twin.__name__ for twin in row.twins), name)
    return f"`{name if name in row.public else spellings[0]}`"


def _listed(kinds: tuple[Kind, ...]) -> str:
    return f"({', '.join(str(kind or ir.INT) for kind in kinds)})"


_FAMILY_NAMES = {
    "F": "float or vecN",
    "I": "int or ivecN",
    "U": "uint or uvecN",
    "B": "bool or bvecN",
}


def _mismatch(name: str, kinds: tuple[Kind, ...]) -> ShaderError:
    choices = overloads(OPERATIONS[name].signature)
    counts = sorted({len(choice.parameters) for choice in choices})
    if len(kinds) not in counts:
        expected = f"{' or '.join(map(str, counts))} argument{'s' if counts != [1] else ''}"
        return ShaderError(f"{_function_name(name)} takes {expected}, but was given {len(kinds)}")
    message = f"{_spelling(name)} cannot take {_listed(kinds)}"
    classes = set(map(type, kinds))
    if name == "mul" and ir.Matrix in classes and classes <= {ir.Matrix, ir.Vector}:
        hint = "; `iso.matrix_comp_mult` multiplies entry by entry" if len(classes) == 1 else ""
        return ShaderError(message, help=f"write `@` for the matrix product{hint}")
    if name == "matmul" and not classes <= {ir.Matrix, ir.Vector}:
        return ShaderError(message, help="`@` joins matrices and vectors; write `*` to scale")
    if name == "equals":
        return ShaderError(message, help="compare two values of one type")
    choices = tuple(choice for choice in choices if len(choice.parameters) == len(kinds))
    used = [letter for letter in FAMILIES if any(letter in choice.parameters for choice in choices)]
    legend = ", ".join(f"{letter} is {_FAMILY_NAMES[letter]}" for letter in used)
    accepted = ", ".join(map(describe_overload, choices))
    return ShaderError(message, help=f"it takes {accepted}{f', where {legend}' if legend else ''}")
