"""Members of different blocks are different inputs, even where two stages give them one name."""

from collections.abc import Sequence
from dataclasses import replace

from isoshade import ir
from isoshade.ir import Module, Space

_IN_BLOCKS = (Space.UNIFORM, Space.STORAGE)


def qualify_clashing_members(modules: Sequence[Module]) -> Sequence[Module]:
    """Renames a member to `instance.name` if the other stage has another input called `name`."""
    if len(modules) < 2:
        return modules
    vertex, fragment = modules
    return _qualified(vertex, fragment), _qualified(fragment, vertex)


def _qualified(module: Module, other: Module) -> Module:
    spaces = (*_IN_BLOCKS, Space.TEXTURE, Space.IMAGE, *([Space.INPUT] if other.stage == "vertex" else []))
    taken = other.unused | {variable.name for variable in other.variables if variable.space in spaces}
    names = {name: full for full in module.members - other.members if (name := full.split(".")[1]) in taken}
    if not names:
        return module
    renamed = {
        variable: replace(variable, name=names[variable.name])
        for variable in module.variables
        if variable.space in _IN_BLOCKS and variable.name in names
    }
    return replace(
        module,
        variables=tuple(renamed.get(variable, variable) for variable in module.variables),
        entry=_Renamer(renamed).function(module.entry),
        unused=frozenset(names.get(name, name) for name in module.unused),
    )


class _Renamer(ir.Rewriter):
    def __init__(self, renamed: dict[ir.Variable, ir.Variable]) -> None:
        super().__init__()
        self._renamed = renamed

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.Load | ir.Length) and old.variable in self._renamed:
            return replace(old, variable=self._renamed[old.variable])
        return super().expression(old)
