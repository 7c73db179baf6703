"""Reads a large value where it lies, in place of a local copy: `h = u[i]; h.bins[j]` as `u[i].bins[j]`."""

from isoshade import ir
from isoshade.compiler.indices import with_saved_indices
from isoshade.compiler.layout import is_large
from isoshade.ir import Block, Expression, Function, Space, Variable


def elide_large_copies(module: ir.Module) -> ir.Module:
    if not any(map(_copied_from, ir.walk(*module.entry.body, calls=True))):
        return module
    return _CopyElider().module(module)


def _copied_from(node: ir.Node) -> Space | None:
    """The space of the source, if `node` copies a large value from memory or a constant to a whole local."""
    if not (isinstance(node, ir.Assign) and isinstance(node.place, ir.Load) and is_large(node.place.type)):
        return None
    root = ir.root_of(node.value)
    space = Space.CONSTANT if isinstance(node.value, ir.Constant) else root and root.space
    is_local = node.place.variable.space is Space.LOCAL
    return space if is_local and space in (Space.CONSTANT, Space.UNIFORM, Space.STORAGE) else None


class _CopyElider(ir.Rewriter):
    def __init__(self) -> None:
        super().__init__()
        self._body: Block = ()
        self._parameters: tuple[Variable, ...] = ()
        self._sources: dict[Variable, Expression] = {}

    def function(self, old: Function) -> Function:
        if old not in self._functions:
            self._body, self._parameters, self._sources = old.body, old.parameters, {}
        return super().function(old)

    def block(self, old: Block) -> Block:
        new: list[ir.Statement] = []
        for number, statement in enumerate(old):
            for node in self.statement(statement):
                local = ir.root_of(node.place) if isinstance(node, ir.Assign) else None
                space = _copied_from(node)
                if (
                    isinstance(node, ir.Assign)
                    and local
                    and space
                    and self._can_elide(local, space, old[number + 1 :])
                ):
                    self._sources[local] = with_saved_indices(node.value, new)
                else:
                    new.append(node)
        return tuple(new)

    def expression(self, old: Expression) -> Expression:
        return self._sources.get(old.variable, old) if isinstance(old, ir.Load) else super().expression(old)

    def _can_elide(self, local: Variable, space: Space, after: Block) -> bool:
        """Whether the copy is read only `after` it is made, and neither it nor its source changes."""
        uses = [_uses(local, statement) for statement in after]
        if local in self._parameters or ir.assigned_in(*self._body).count(local) != 1:
            return False
        if sum(uses) + 1 != _uses(local, *self._body):
            return False
        while uses and not uses[-1]:
            uses.pop()
        live = after[: len(uses)]
        if live and isinstance(live[-1], ir.Assign):  # it reads before it stores
            live = live[:-1]
        # One buffer may be passed under two names, so a store to any of them counts.
        return space is not Space.STORAGE or not any(map(_may_change_storage, ir.walk(*live, calls=True)))


def _uses(local: Variable, *nodes: ir.Node) -> int:
    return sum(isinstance(node, ir.Load) and node.variable is local for node in ir.walk(*nodes))


def _may_change_storage(node: ir.Node) -> bool:
    """After an atomic or a barrier, the stores of other invocations show too."""
    root = ir.root_of(node.place) if isinstance(node, ir.Assign) else None
    return isinstance(node, ir.Atomic | ir.Barrier) or (root is not None and root.space is Space.STORAGE)
