"""Builds one lowered module: the stage's own code, between a prologue and an epilogue."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

from isoshade import ir
from isoshade.compiler.body import BodyLowering
from isoshade.compiler.layout import Leaf, from_leaves, from_words, leaves_of
from isoshade.compiler.memory import WordAccess
from isoshade.compiler.resources import BoundResources
from isoshade.compiler.texels import TexelAccess
from isoshade.compiler.uniforms import Implicit
from isoshade.ir import Builtin, Expression, Module, Space, Variable
from isoshade.ir.build import constant, load, primitive


class StageBuilder:
    def __init__(self, module: Module, resources: BoundResources, flips_y: bool = True) -> None:
        self.module = module
        self.resources = resources
        self.body = BodyLowering(
            module.stage, resources.linked.gl_clip_space and flips_y, resources.linked.exact
        )
        self.prologue: list[ir.Statement] = []
        self.epilogue: list[ir.Statement] = []
        # In a batch, the number of the picture, and its layer in a texture that has one for each.
        self.picture: Expression = constant(ir.INT, 0)
        self.layer: Expression = self.picture
        self._counters: dict[Builtin, Expression] = {}
        self._inputs: dict[Variable, Expression] = {}
        self._variables = [member for field in resources.linked.uniforms for member in field.members]

    def declare(self, variable: Variable) -> Expression:
        self._variables.append(variable)
        return load(variable)

    def computed_once(self, name: str, value: Expression) -> Expression:
        """A private variable, which the prologue sets to `value`."""
        private = self.declare(Variable(name, value.type, Space.PRIVATE))
        self.prologue.append(ir.Assign(private, value))
        return private

    def input(self, slot: Variable) -> Expression:
        """This stage's end of the previous stage's output."""
        if slot not in self._inputs:
            self._inputs[slot] = self.declare(replace(slot, space=Space.INPUT))
        return self._inputs[slot]

    def builtin(self, builtin: Builtin) -> Variable | None:
        return next((variable for variable in self.module.variables if variable.builtin is builtin), None)

    def counter(self, builtin: Builtin) -> Expression:
        """A built-in int input, whether or not the shader declares it."""
        if builtin not in self._counters:
            given = self.declare(Variable(builtin.value, ir.INT, Space.INPUT, builtin=builtin))
            self.set_counter(builtin, given)
        return self._counters[builtin]

    def set_counter(self, builtin: Builtin, value: Expression) -> None:
        self._counters[builtin] = value
        if declared := self.builtin(builtin):
            self.body.values[declared] = value

    def storage(self, name: str) -> Expression:
        """The words of a buffer that the shader does not declare as one."""
        variable = self.resources.bound[name]
        return load(variable) if variable in self._variables else self.declare(variable)

    def private(self, variable: Variable) -> Expression:
        """Puts a private variable in the place of an input or output, and gives that."""
        self.body.values[variable] = self.declare(
            Variable(variable.name, variable.type, Space.PRIVATE, variable.span)
        )
        return self.body.values[variable]

    def receive(self, variable: Variable, leaves: Sequence[Expression]) -> None:
        """Gives an input the value that has these leaves."""
        if isinstance(variable.type, Leaf):
            self.body.values[variable] = leaves[0]
        else:
            self.prologue.append(ir.Assign(self.private(variable), from_leaves(variable.type, iter(leaves))))

    def discard_last(self, conditions: Sequence[Expression]) -> None:
        """Discards if any holds, but at the very end, so that its neighbours still get their derivatives."""
        condition = reduce(partial(primitive, "or"), conditions)
        kept, active = primitive("not", condition), self.body.active
        self.body.active = primitive("and", active, kept) if active else kept  # until then it stores nothing
        self.epilogue.append(ir.If(condition, (ir.Jump("discard"),)))

    def bind_resources(self, member_value: Callable[[Variable], Expression] = load) -> None:
        """Lowers uniforms, buffers, textures and images. `member_value` reads a member of the block."""
        resources, body = self.resources, self.body
        self.set_counter(Builtin.BATCH_INDEX, self.picture)
        for variable in self.module.variables:
            name = variable.name
            if variable.space in (Space.TEXTURE, Space.IMAGE):
                self.declare(resources.bound[name])
                body.texels[variable] = TexelAccess(
                    resources.bound[name],
                    resources.implicit(Implicit.TOP_LEVEL, name),
                    body.active,
                    name in resources.bottom_up,
                    name in resources.nearest,
                    self.layer if name in resources.linked.each else None,
                    resources.anisotropies.get(name, 1),
                )
            elif variable.space in (Space.STORAGE, Space.UNIFORM) and name in resources.bound:
                self.declare(resources.bound[name])
                length, source = resources.implicit(Implicit.LENGTH, name), resources.sources[name]
                picture = self.picture if name in resources.linked.each else None
                body.memories[variable] = WordAccess(
                    variable, resources.bound[name], length, source, body.active, picture
                )
            elif variable.space is Space.UNIFORM:
                members = resources.fields[name, None].members
                if ir.holds_array(variable.type):
                    body.memories[variable] = WordAccess(variable, members[0])
                else:
                    pairs = zip(members, leaves_of(variable.type), strict=True)
                    self.receive(
                        variable, [from_words(member_value(m), ir.scalar_of(leaf)) for m, (_, leaf) in pairs]
                    )

    def finish(self) -> Module:
        body, module = self.body, self.module
        lowered = body.values.keys() | body.memories.keys() | body.texels.keys()
        variables = (
            *self._variables,
            *(variable for variable in module.variables if variable not in lowered),
        )
        entry = body.function(module.entry)
        code = (ir.Invoke(entry, ()),) if self.epilogue and _may_exit_early(entry.body) else entry.body
        entry = replace(entry, body=(*self.prologue, *code, *self.epilogue))
        return replace(module, variables=variables, entry=entry)


def _may_exit_early(block: ir.Block) -> bool:
    """Whether a return or a discard may skip what follows `block`."""
    for statement in block:
        match statement:
            case ir.Return() | ir.Jump(kind="discard"):
                return True
            case ir.If() if _may_exit_early(statement.then) or _may_exit_early(statement.otherwise):
                return True
            case ir.Loop() if _may_exit_early(statement.body):
                return True
    return False
