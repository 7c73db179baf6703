"""The words in front of a declaration, checked against where it stands."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from isoshade.errors import ShaderError
from isoshade.frontend.glsl.dialect import OTHER_STAGES_HELP
from isoshade.frontend.glsl.text import syntax

_PRECISION = {"lowp", "mediump", "highp", "precise"}  # every number has 32 bits, and is exact
_MEMORY = {"coherent", "volatile", "restrict", "readonly", "writeonly"}
_INTERPOLATION = {"flat", "smooth", "noperspective"}
_OF_VARYINGS = _INTERPOLATION | {"centroid", "invariant"}
_STORAGE = {"const", "in", "out", "inout", "attribute", "varying", "uniform", "buffer", "shared"}
_ALLOWED = {
    "a struct's field": _PRECISION,
    "a function's result": _PRECISION,
    "a local variable": _PRECISION | {"const"},
    "a parameter": _PRECISION | _MEMORY | {"const", "in", "out", "inout"},
    "a global": _PRECISION | _MEMORY | _OF_VARYINGS | _STORAGE - {"inout"} | {"layout"},
    "a block's member": _PRECISION | _MEMORY | _OF_VARYINGS | {"layout", "in", "out", "uniform", "buffer"},
}
_UNSUPPORTED = {
    "patch": "tessellation is",
    "subroutine": "subroutines are",
    "sample": "shading for each sample is",
}

# The framework lays memory out and numbers the bindings, so these change nothing.
_IGNORED_LAYOUTS = (
    "std140 std430 shared packed scalar row_major column_major push_constant binding set offset align "
    "constant_id local_size_x_id local_size_y_id local_size_z_id depth_any depth_greater depth_less "
    "depth_unchanged r11f_g11f_b10f rgb10_a2 rgb10_a2ui"
)
_FORMATS = {
    f"{channels}{bits}{kind}"
    for channels in ("r", "rg", "rgba")
    for bits in (8, 16, 32)
    for kind in ("", "f", "i", "ui", "_snorm")
}
_LAYOUTS = {*_IGNORED_LAYOUTS.split(), *_FORMATS, "location", "local_size_x", "local_size_y", "local_size_z"}


class Qualifiers(NamedTuple):
    words: frozenset[str]
    storage: str | None  # it is "const" only if no other storage qualifier is given
    layout: dict[str, syntax.Expression | None]

    @property
    def interpolation(self) -> Literal["smooth", "linear", "flat"]:
        return "flat" if "flat" in self.words else "linear" if "noperspective" in self.words else "smooth"


_NONE = Qualifiers(frozenset(), None, {})


def qualifiers_of(nodes: Sequence[syntax.Qualifier], of: str) -> Qualifiers:
    if not nodes:
        return _NONE
    words: set[str] = set()
    layout: dict[str, syntax.Expression | None] = {}
    for token, arguments in nodes:
        word = token.value
        if word in _UNSUPPORTED:
            help = OTHER_STAGES_HELP if word == "patch" else None
            raise ShaderError(f"`{word}`: {_UNSUPPORTED[word]} not supported", token.span, help)
        if word not in _ALLOWED[of]:
            raise ShaderError(f"{of} cannot be `{word}`", token.span)
        for group in (_STORAGE, _INTERPOLATION):
            if word in group and (other := words & group):
                pair = {word, *other}
                if of != "a parameter" or pair not in ({"const", "in"}, {"in", "out"}):
                    raise ShaderError(f"`{word}` cannot go with `{min(other)}`", token.span)
        words.add(word)
        layout.update(map(_layout_item, arguments))
    stored = words & _STORAGE
    storage = "inout" if stored == {"in", "out"} else max(stored, default=None)
    if words & _OF_VARYINGS and storage not in (None, "in", "out", "varying"):
        raise ShaderError(f"only an input or output can be `{min(words & _OF_VARYINGS)}`")
    return Qualifiers(frozenset(words), storage, layout)


def _layout_item(node: syntax.Expression) -> tuple[str, syntax.Expression | None]:
    value = None
    if isinstance(node, syntax.Assignment) and node.token.value == "=":
        value, node = node.value, node.place
    name = node.token.value.lower()
    if not isinstance(node, syntax.Name):
        raise ShaderError("a layout holds names, or `name = value`", node.token.span)
    if name not in _LAYOUTS:
        raise ShaderError(f"the layout qualifier `{name}` is not supported", node.token.span)
    if value is None and name.startswith(("location", "local_size")):
        raise ShaderError(f"`{name}` needs a value", node.token.span)
    return name, value
