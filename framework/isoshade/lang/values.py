"""A class for each vector and matrix type. `values.pyi` describes them to type checkers."""

from isoshade import ir
from isoshade.lang.cpu import CLASSES
from isoshade.lang.matrix import Matrix
from isoshade.lang.vector import Vector
from isoshade.operations.signatures import MATRICES, VECTORS


def _make_class(base: type, described: ir.Type, doc: str) -> type:
    members = {"__slots__": (), "__module__": __name__, "__doc__": doc, "_type": described}
    CLASSES[described] = type(str(described), (base,), members)
    return CLASSES[described]


_NAMED = {
    str(each): _make_class(Vector, each, f"A vector of {each.size} {each.scalar}s.") for each in VECTORS
}
for _each in MATRICES:
    _class = _make_class(Matrix, _each, f"A matrix of {_each.columns} columns and {_each.rows} rows.")
    _NAMED[str(_each)] = _NAMED[f"mat{_each.columns}x{_each.rows}"] = _class

globals().update(_NAMED)
__all__ = sorted(_NAMED)
