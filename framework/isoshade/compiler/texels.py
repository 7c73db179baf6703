"""Keeps texel coordinates and levels in range, which drivers do differently or not at all."""

from isoshade import ir
from isoshade.backend import ALL_FORMATS
from isoshade.compiler.anisotropy import anisotropic
from isoshade.compiler.indices import clamped, in_range
from isoshade.compiler.link import may_use_other_level
from isoshade.compiler.memory import skipped_result
from isoshade.errors import Span
from isoshade.ir import INT, Expression, Function, Variable
from isoshade.ir.build import FALSE, cast, component, components, constant, gathered, load, primitive

_HALF_MAX, _FLOAT_MAX = 65504.0, (2 - 2**-23) * 2.0**127


def saturated(color: Expression, format: str | None) -> Expression:
    """Clamped to a format of narrow integers or of 16-bit floats.

    Vulkan leaves an integer that does not fit undefined, and a float may become infinity or the largest.
    """
    if format is not None and ALL_FORMATS[format].dtype == "float16":
        within = primitive("min", primitive("max", color, -_HALF_MAX), _HALF_MAX)
        return primitive("choose", primitive("le", primitive("abs", color), _FLOAT_MAX), within, color)
    if format is None or (bounds := ALL_FORMATS[format].narrow_range) is None:
        return color
    return primitive("min", primitive("max", color, bounds[0]), bounds[1])


class TexelAccess:
    """Lowers the fetches, stores and size queries of one texture or image.

    With a `layer`, the variable is an array texture, and the shader sees that layer as a 2d one.
    """

    def __init__(
        self,
        variable: Variable,
        top_level: Expression | None,
        active: Expression | None,
        bottom_up: bool,
        nearest: bool,
        layer: Expression | None = None,
        anisotropy: int = 1,
    ) -> None:
        assert isinstance(variable.type, ir.Texture | ir.Image)
        self.variable = variable
        self._kind = "2d" if layer else variable.type.kind
        self._layer = layer
        self.anisotropy = anisotropy
        self._format = variable.type.format if isinstance(variable.type, ir.Image) else None
        self._texel = ir.Vector(variable.type.scalar, 4)
        self._coordinates = ir.Vector(INT, 2 if self._kind in ("2d", "cube") else 3)
        self._top_level = top_level
        self._active = active
        self._bottom_up = bottom_up
        self._nearest = nearest
        self._functions: dict[str, Function] = {}

    def answer(self, old: ir.TextureRead, arguments: tuple[Expression, ...], stage: ir.Stage) -> Expression:
        """A shader's read, made of the driver's own. `arguments` stand for those of `old`."""
        if old.method == "blends":
            return self.blends_levels()
        if old.method == "stretch":
            return constant(ir.FLOAT, self.anisotropy)
        arguments = self.rows_from_top(old.method, arguments)
        if old.method == "size":
            return self.size(arguments[0] if may_use_other_level(old) else None)
        if old.method in ("fetch", "load"):
            return self.fetch(old.method, arguments)
        if old.method == "sample" and stage != "fragment":
            return self.read(old.type, "level", (*arguments, constant(ir.FLOAT, 0)), old.span)
        if self.anisotropy > 1 and old.method in ("sample", "bias", "gradient"):
            return self.sample_stretched(old.method, arguments)
        return self.read(old.type, old.method, arguments, old.span)

    def rows_from_top(self, method: str, arguments: tuple[Expression, ...]) -> tuple[Expression, ...]:
        """The arguments of a read or a store, with rows counted from the top."""
        if not self._bottom_up or method == "size":
            return arguments
        at, *rest = arguments
        if method == "gradient":
            rest = [primitive("mul", each, ir.Constant(each.type, (1.0, -1.0))) for each in rest]
        scalar = ir.scalar_of(at.type)
        one = constant(scalar, 1)
        top = primitive("sub", component(self.size(), 1), 1) if scalar is INT else one
        zero, layer = constant(scalar, 0), ir.size_of(at.type) - 2  # an array's layer stays as it is
        mirrored = primitive("mul", at, gathered([one, constant(scalar, -1), *[one] * layer]))
        return primitive("add", mirrored, gathered([zero, top, *[zero] * layer])), *rest

    def read(
        self,
        type: ir.Type,
        method: ir.TextureMethod,
        arguments: tuple[Expression, ...],
        span: Span | None = None,
    ) -> Expression:
        """The driver's own read, of the picture's layer if there is one."""
        if self._layer is None:
            return ir.TextureRead(type, method, self.variable, arguments, span)
        if method == "size":
            return components(ir.TextureRead(ir.Vector(INT, 3), method, self.variable, arguments), 0, 1)
        at, scalar = arguments[0], ir.scalar_of(arguments[0].type)
        at = ir.Construct(ir.Vector(scalar, 3), (at, cast("convert", self._layer, scalar)))
        return ir.TextureRead(type, method, self.variable, (at, *arguments[1:]), span)

    def blends_levels(self) -> Expression:
        assert self._top_level
        return FALSE if self._nearest else primitive("gt", self._top_level, 0)

    def sample_stretched(self, method: ir.TextureMethod, arguments: tuple[Expression, ...]) -> Expression:
        """An anisotropic `sample`, `bias` or `gradient`."""
        at, *rest = arguments
        if "stretched" not in self._functions:
            self._functions["stretched"] = anisotropic(
                f"stretched_{self.variable.name}",
                at.type,
                components(self.size(), 0, 1),
                self.anisotropy,
                lambda *taken: self.read(self._texel, "level", taken),
            )
        if method != "gradient":
            rest = [*(primitive(name, components(at, 0, 1)) for name in ("dfdx", "dfdy")), *rest]
        bias = () if method == "bias" else (constant(ir.FLOAT, 0),)
        return ir.Call(self._texel, self._functions["stretched"], (at, *rest, *bias))

    def size(self, level: Expression | None = None) -> Expression:
        """Derives a level's size from level 0's, since llvmpipe gives every lane one lane's answer."""
        arguments = (constant(INT, 0),) if self.variable.space is ir.Space.TEXTURE else ()
        size = self.read(self._coordinates, "size", arguments)
        if level is None or self._top_level is None:
            return size
        if "size" not in self._functions:
            wanted = Variable("level", INT)
            depth = [constant(INT, 0) if self._kind == "array" else load(wanted)][
                : self._coordinates.size - 2
            ]
            shrunk = primitive(
                "max", primitive("shr", size, gathered([load(wanted), load(wanted), *depth])), 1
            )
            self._define("size", (wanted,), self._coordinates, (self._clamp(wanted), ir.Return(shrunk)))
        return ir.Call(self._coordinates, self._functions["size"], (level,))

    def fetch(self, method: ir.TextureMethod, arguments: tuple[Expression, ...]) -> Expression:
        """A texture's `fetch`, or an image's `load`."""
        if method not in self._functions:
            parameters = (Variable("at", self._coordinates), Variable("level", INT))[: len(arguments)]
            at, *level = map(load, parameters)
            texel = self.read(self._texel, method, (clamped(at, self.size(*level)), *level))
            self._define(
                method, parameters, self._texel, (*map(self._clamp, parameters[1:]), ir.Return(texel))
            )
        return ir.Call(self._texel, self._functions[method], arguments)

    def store(self, arguments: tuple[Expression, ...]) -> ir.Invoke:
        if "store" not in self._functions:
            at, value = Variable("at", self._coordinates), Variable("value", self._texel)
            store = ir.ImageStore(self.variable, load(at), saturated(load(value), self._format))
            self._define("store", (at, value), None, (ir.If(self._may_store(at), (store,)),))
        return ir.Invoke(self._functions["store"], arguments)

    def update(self, atomic: ir.Atomic, arguments: tuple[Expression, ...]) -> ir.Invoke:
        """`arguments` are the texel's coordinates, then the atomic's own."""
        if atomic.kind not in self._functions:
            scalar = self._texel.scalar
            at, old = Variable("at", self._coordinates), Variable("old", scalar)
            operands = (Variable("expected", scalar), Variable("value", scalar))[-len(atomic.arguments) :]
            place = component(self.read(self._texel, "load", (load(at),)), 0)
            update = ir.Atomic(atomic.kind, place, tuple(map(load, operands)), old), ir.Return(load(old))
            body = ir.If(self._may_store(at), update), ir.Return(skipped_result(atomic, load(operands[0])))
            self._define(atomic.kind, (at, *operands), scalar, body)
        return ir.Invoke(self._functions[atomic.kind], arguments, atomic.result, atomic.span)

    def _may_store(self, at: Variable) -> Expression:
        allowed = in_range(load(at), self.size())
        return primitive("and", allowed, self._active) if self._active else allowed

    def _clamp(self, level: Variable) -> ir.Assign:
        count = primitive("add", self._top_level, 1) if self._top_level else 1
        return ir.Assign(load(level), clamped(load(level), count))

    def _define(
        self, verb: str, parameters: tuple[Variable, ...], result: ir.Type | None, body: ir.Block
    ) -> None:
        self._functions[verb] = Function(f"{verb}_{self.variable.name}", parameters, result, body)
