"""`iso.glsl`, and the shader that it gives."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any

from isoshade import ir
from isoshade.errors import ShaderError, nearest, shown

if TYPE_CHECKING:
    from pathlib import Path

STAGES: dict[str, ir.Stage] = {
    **dict.fromkeys((".vert", ".vs", ".vsh"), "vertex"),
    **dict.fromkeys((".frag", ".fs", ".fsh"), "fragment"),
    ".comp": "compute",
}
_OTHER_STAGES = {
    **dict.fromkeys((".geom", "geometry"), "geometry"),
    **dict.fromkeys((".tesc", ".tese", "tessellation", "tess_control", "tess_evaluation"), "tessellation"),
}
_MOST_NAMES = 1024


def glsl(
    source: str | os.PathLike[str], stage: ir.Stage | None = None, *, per_instance: Iterable[str] = ()
) -> GlslShader:
    """GLSL text, or the file at a `Path`, as a shader. Inputs go by their GLSL names.

    A file's `stage` may be left to its suffix. `per_instance` names the attributes that advance with
    each instance.
    """
    from pathlib import Path

    if not isinstance(source, str | os.PathLike):
        raise ShaderError(f"`iso.glsl` takes GLSL text or a Path, not {type(source).__name__}")
    if isinstance(source, str) and "\n" not in source and is_glsl_name(source):
        raise ShaderError(f"{source!r} is taken for GLSL text", help="for a file, pass a `pathlib.Path`")
    given = source if isinstance(source, str) else Path(source)
    names = _names(per_instance)
    shader = GlslShader(given, _stage(stage, [] if isinstance(given, str) else given.suffixes), names)
    shader.to_ir()
    return shader


def is_glsl_name(name: str) -> bool:
    return name.lower().endswith((".glsl", *STAGES))


def _names(given: Any) -> frozenset[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0
    names = list(islice(given, _MOST_NAMES + 1)) if several else [given]
    if len(names) > _MOST_NAMES or not all(isinstance(name, str) for name in names):
        raise ShaderError(f"`per_instance` takes the names of attributes, not {shown(given)}")
    return frozenset(names)


def _stage(stage: object, suffixes: list[str]) -> ir.Stage:
    if not isinstance(stage, str | None):
        raise ShaderError(f'a stage is a string, such as "vertex", not {shown(stage)}')
    for word in [str(stage)] if stage else map(str.lower, reversed(suffixes)):
        if word in _OTHER_STAGES or word.startswith("tess"):
            from isoshade.frontend.glsl.dialect import OTHER_STAGES_HELP

            name = _OTHER_STAGES.get(word, "tessellation")
            raise ShaderError(f"the {name} stage is not supported", help=OTHER_STAGES_HELP)
        for suffix, known in STAGES.items():
            if word in (suffix, known):
                return known
    choices = nearest(str(stage or ""), list(dict.fromkeys(STAGES.values())))
    raise ShaderError(
        f"{stage!r} is not a stage; {choices}" if stage else f"the shader needs a stage; {choices}"
    )


class GlslShader:
    """It is compiled again whenever its file, or one that it includes, has changed."""

    def __init__(
        self, source: str | Path, stage: ir.Stage, per_instance: frozenset[str] = frozenset()
    ) -> None:
        self.stage = stage
        self.name = f"<{stage} shader>" if isinstance(source, str) else str(source)
        self._source = source if isinstance(source, str) else source.absolute()
        self._per_instance = per_instance
        self._compiled: tuple[ir.Module, dict[Path, str]] | None = None

    def __repr__(self) -> str:
        return f"<GlslShader {self.name.strip('<>')}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_compiled": None}

    def to_ir(self) -> ir.Module:
        from isoshade.frontend.glsl.compiler import compile_statements
        from isoshade.frontend.glsl.dialect import Dialect
        from isoshade.frontend.glsl.text.parser import parse
        from isoshade.frontend.glsl.text.preprocessor import Preprocessor
        from isoshade.frontend.glsl.text.source import SourceText

        if self._compiled:
            module, files = self._compiled
            if all(path.exists() and SourceText.read(path).text == text for path, text in files.items()):
                return module
        given = self._source
        own = SourceText(self.name, given) if isinstance(given, str) else SourceText.read(given)
        preprocessor = Preprocessor(Dialect())
        tokens = preprocessor.tokens(own)
        name, files = own.path.name if own.path else self.name, preprocessor.included
        module = compile_statements(name, parse(tokens), self.stage, preprocessor.dialect, self._per_instance)
        self._compiled = module, {**files, own.path: own.text} if own.path else files
        return module
