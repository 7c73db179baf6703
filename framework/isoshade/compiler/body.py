"""Rewrites a stage's code to use primitives, checked indices and the lowered variables."""

from isoshade import ir
from isoshade.compiler.expansion import Expander
from isoshade.compiler.indices import clamped, count_in
from isoshade.compiler.memory import WordAccess, indices_in, skipped_result
from isoshade.compiler.texels import TexelAccess
from isoshade.ir import Expression, Space, Variable
from isoshade.ir.build import load, primitive


class BodyLowering(Expander):
    """`values`, `memories` and `texels` map the module's variables to their replacements. Others stay."""

    def __init__(self, stage: ir.Stage, y_up: bool, exact: bool) -> None:
        super().__init__(exact)
        self.values: dict[Variable, Expression] = {}
        self.memories: dict[Variable, WordAccess] = {}
        self.texels: dict[Variable, TexelAccess] = {}
        self.active: Expression | None = None  # false in an invocation that runs on but must store nothing
        self._stage = stage
        self._y_up = y_up

    def statement(self, old: ir.Statement) -> ir.Block:
        if isinstance(old, ir.ImageStore):
            texels = self.texels[old.variable]
            return (texels.store(texels.rows_from_top("store", self.each((old.at, old.value)))),)
        if not isinstance(old, ir.Assign | ir.Atomic):
            return super().statement(old)
        if isinstance(old, ir.Atomic) and (texel := ir.texel_of(old.place)):
            texels = self.texels[texel.variable]
            return (
                texels.update(old, texels.rows_from_top("load", self.each(texel.arguments + old.arguments))),
            )
        root = ir.root_of(old.place)
        assert root is not None
        if memory := self.memories.get(root):
            indices = self.each(indices_in(old.place))
            if isinstance(old, ir.Assign):
                return (memory.write(old.place, indices, self.expression(old.value)),)
            return (memory.update(old, indices + self.each(old.arguments)),)
        new = super().statement(old)
        if root.space is not Space.SHARED or self.active is None:
            return new
        if isinstance(old, ir.Assign):
            return (ir.If(self.active, new),)
        instead = ir.Assign(load(old.result), skipped_result(old, self.expression(old.arguments[0])))
        return (ir.If(self.active, new, (instead,)),)

    def expression(self, old: Expression) -> Expression:
        if isinstance(old, ir.Operation):
            new = super().expression(old)
            return primitive("neg", new) if self._y_up and old.name.startswith("dfdy") else new
        if self.memories and (memory := self._memory_under(old)):
            return memory.read(old, self.each(indices_in(old)))
        match old:
            case ir.Load():
                return self.values.get(old.variable, old)
            case ir.Index(base=ir.Load(variable=Variable(address=Variable()))):
                pass  # only the framework's own code has addresses, and such memory has no length
            case ir.Index():
                index = clamped(self.expression(old.index), count_in(old.base.type))
                return ir.Index(old.type, self.expression(old.base), index, old.span)
            case ir.Length():
                length = self.memories[old.variable].length
                assert length is not None
                return length
            case ir.TextureRead():
                return self.texels[old.variable].answer(old, self.each(old.arguments), self._stage)
        return super().expression(old)

    def _memory_under(self, place: Expression) -> WordAccess | None:
        root = ir.root_of(place)
        if root is None or root not in self.memories:
            return None
        inner = place
        while isinstance(inner, ir.Field | ir.Index | ir.Swizzle):
            inner = inner.base
            if isinstance(inner, ir.Swizzle):
                return None  # a part of a swizzle is taken from the swizzle's value
        return self.memories[root]
