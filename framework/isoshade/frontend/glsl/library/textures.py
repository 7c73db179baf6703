"""Texture and image functions, in their modern spellings and their old ones."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl.library.memory import ATOMICS
from isoshade.frontend.glsl.model.frame import GlslFrame, Operand
from isoshade.frontend.glsl.model.types import KINDS, Opaque, spelled
from isoshade.frontend.glsl.model.values import VOID, Choice, OpaqueValue, Value, integer
from isoshade.operations import apply, construct, convert
from isoshade.operations.tracing import part

_SAMPLING = (
    *("".join(words) for words in product(["texture"], ("", "Proj"), ("", "Lod", "Grad"), ("", "Offset"))),
    *(
        "".join(words)
        for words in product(
            ("texture", "shadow"), KINDS, ("", "Proj"), ("", "Lod", "Grad"), ("", "EXT", "ARB")
        )
    ),
)
_IMAGE_ATOMICS = {f"imageA{name[1:]}": kind for name, kind in ATOMICS.items()}
_ON_IMAGES = ("imageLoad", "imageStore", "imageSize", *_IMAGE_ATOMICS)
NAMES = (
    *_SAMPLING,
    *_ON_IMAGES,
    *("texelFetch", "texelFetchOffset", "textureSize", "textureGather", "textureGatherOffset"),
)

_AXES = {"1D": 1, "2D": 2, "2DRect": 2, "2DArray": 2, "3D": 3, "Cube": 3}  # not counting a layer
_MOST_LEVELS = 32.0
_GATHERED = ((0.5, 1.5), (1.5, 1.5), (1.5, 0.5), (0.5, 0.5))


def combined(frame: GlslFrame, type: Opaque, values: Sequence[Value]) -> Value:
    """Vulkan's `sampler2D(texture, sampler)`. A texture here brings its own way to be sampled."""
    match [value.type for value in values]:
        case [Opaque(role="texture") as texture, Opaque(role="state")] if type.role == "sampler" and (
            texture.shape,
            texture.scalar,
        ) == (type.shape, type.scalar):
            return _as_sampler(frame, type, values[0])
    raise ShaderError(f"{type} is made from a texture of its kind and a sampler")


def _as_sampler(frame: GlslFrame, type: Opaque, texture: Value) -> Value:
    if isinstance(texture, Choice):
        return Choice(type, texture.position, tuple(_as_sampler(frame, type, x) for x in texture.options))
    assert isinstance(texture, OpaqueValue)
    variable = texture.variable
    return OpaqueValue(
        type, frame.unit.once(variable, replace(variable, type=type.plain)) if type.compare else variable
    )


def call(frame: GlslFrame, name: str, operands: Sequence[Operand], span: Span) -> Value:
    values = frame.in_order(operands)
    type = values[0].type if values else None
    roles = ["image"] if name in _ON_IMAGES else ["sampler"]
    if name.startswith(("texelFetch", "textureSize")):
        roles.append("texture")
    named = next((shape for shape in reversed(KINDS) if shape in name), None)
    fits = isinstance(type, Opaque) and type.role in roles
    if isinstance(type, Opaque) and named:
        fits = fits and type.shape == named and type.compare == name.startswith("shadow")
    if not fits:
        raise ShaderError(f"`{name}` cannot take {spelled(type) if values else 'nothing'} first")
    arguments = [frame.data(value) for value in values[1:]]
    if isinstance(values[0], Choice):
        arguments = list(map(frame.shared, arguments))

    def use(chosen: list[Value]) -> Value:
        assert isinstance(chosen[0], OpaqueValue)
        return _TextureCall(frame, name, chosen[0], list(arguments), span).result()

    return frame.for_each_option(values[:1], use)


def _vector(*pieces: ir.Expression) -> ir.Expression:
    size = sum(ir.size_of(piece.type) for piece in pieces)
    return construct(ir.shaped(ir.scalar_of(pieces[0].type), size), pieces)


def _leading(vector: ir.Expression, count: int) -> ir.Expression:
    return construct(ir.shaped(ir.scalar_of(vector.type), count), [vector])


def _float(number: float) -> ir.Constant:
    return ir.Constant(ir.FLOAT, number)


class _TextureCall:
    """One call. It takes its arguments in order, and turns them into those of the IR's few methods."""

    def __init__(
        self, frame: GlslFrame, name: str, resource: OpaqueValue, arguments: list[ir.Expression], span: Span
    ) -> None:
        self.frame, self.name, self.arguments, self.span = frame, name, arguments, span
        self.type, self.variable = resource
        self.axes = _AXES[self.type.shape]
        self.coordinates = self.axes + (self.type.kind == "array")
        self.texel = ir.Vector(self.type.scalar, 4)

    def result(self) -> Value:
        name = self.name
        if self.type.kind == "cube" and name.startswith(("texelFetch", "textureGather", "textureProj")):
            raise ShaderError(f"`{name}` cannot take {self.type}")
        result: Value
        if name.endswith("Size"):
            result = _leading(self.size(self.level()), 2 if self.type.kind == "cube" else self.coordinates)
        elif name.startswith("textureGather"):
            result = self.gather()
        else:
            result = self.sample() if name.startswith(("texture", "shadow")) else self.by_texel()
        if self.arguments:
            raise ShaderError(f"`{name}` is given too many arguments for {self.type}")
        return result

    def take(self, what: str, scalar: ir.Scalar, size: int = 1) -> ir.Expression:
        wanted = ir.shaped(scalar, size)
        if not self.arguments:
            raise ShaderError(f"`{self.name}` on {self.type} also needs {what}, of type {wanted}")
        try:
            return self.frame.coerced(self.arguments.pop(0), wanted)
        except ShaderError as error:
            raise ShaderError(f"for {what} of `{self.name}` on {self.type}, {error.message}") from None

    def read(self, type: ir.Type, method: ir.TextureMethod, *arguments: ir.Expression) -> ir.Expression:
        return ir.TextureRead(type, method, self.variable, arguments, self.span)

    def level(self) -> ir.Expression:
        flat = self.type.role == "image" or self.type.shape == "2DRect"
        return integer(0) if flat else self.take("the level", ir.INT)

    def size(self, level: ir.Expression) -> ir.Expression:
        type = ir.Vector(ir.INT, 2 if self.type.kind in ("2d", "cube") else 3)
        return self.read(type, "size") if self.type.role == "image" else self.read(type, "size", level)

    def extent(self, level: ir.Expression) -> ir.Expression:
        """Texels along each axis, as floats."""
        return convert(_leading(self.size(level), self.axes), ir.FLOAT)

    def offset(self) -> ir.Expression | None:
        if "Offset" not in self.name:
            return None
        if self.type.kind == "cube":
            raise ShaderError(f"`{self.name}` cannot take {self.type}")
        return self.take("the offset", ir.INT, self.axes)

    def by_texel(self) -> Value:
        at, level = self.take("the coordinate", ir.INT, self.coordinates), self.level()
        if offset := self.offset():
            at = apply("add", at, _vector(offset, integer(0)) if self.type.kind == "array" else offset)
        at = _vector(at, integer(0)) if self.axes == 1 else at
        if self.name == "imageLoad":
            return self.read(self.texel, "load", at)
        if self.name not in _ON_IMAGES:
            if self.type.compare:
                raise ShaderError(f"`{self.name}` cannot take {self.type}")
            return self.read(self.texel, "fetch", at, level)
        if self.variable in self.frame.unit.read_only:
            raise ShaderError(f"`{self.variable.name}` is read-only, so it cannot be written to")
        self.frame.effects = True
        if self.name in _IMAGE_ATOMICS:
            return self.atomic(_IMAGE_ATOMICS[self.name], at)
        value = self.take("the value", self.type.scalar, 4)
        self.frame.emit(ir.ImageStore(self.variable, at, value, self.span))
        return VOID

    def atomic(self, kind: ir.AtomicKind, at: ir.Expression) -> Value:
        scalar = self.type.scalar
        if scalar is ir.FLOAT:
            raise ShaderError(f"`{self.name}` works on an image of ints or uints, not on {self.type}")
        operands = ("the expected value", "the value")[kind != "compare_exchange" :]
        arguments = tuple(self.take(what, scalar) for what in operands)
        place, old = (
            ir.Swizzle(scalar, self.read(self.texel, "load", at), (0,)),
            self.frame.new_temporary(scalar, "old"),
        )
        self.frame.emit(ir.Atomic(kind, place, arguments, old.variable, self.span))
        return old

    def point(self) -> tuple[ir.Expression, list[ir.Expression], ir.Expression | None]:
        """The position along the axes, any layer, and any depth to compare with."""
        size = max(self.coordinates + 1, 3) if self.type.compare else self.coordinates
        if "Proj" not in self.name:
            given = self.take("the coordinate", ir.FLOAT, size)
        elif self.type.kind in ("array", "cube"):
            raise ShaderError(f"`{self.name}` cannot take {self.type}")
        else:
            last = 3 if self.arguments and ir.size_of(self.arguments[0].type) == 4 else size
            given = self.frame.shared(self.take("the coordinate", ir.FLOAT, last + 1))
            given = apply("div", _leading(given, size), part(given, last))
        if size == self.axes:
            return given, [], None
        given = self.frame.shared(given)
        layer = [part(given, 2)] if self.type.kind == "array" else []
        return _leading(given, self.axes), layer, part(given, size - 1) if self.type.compare else None

    def normalised(self, position: ir.Expression, across: float) -> ir.Expression:
        """A position or a gradient, as the IR's image takes it."""
        if self.type.shape == "2DRect":
            return apply("div", position, self.extent(integer(0)))
        return _vector(position, _float(across)) if self.axes == 1 else position

    def sample(self) -> ir.Expression:
        position, layer, depth = self.point()
        position = self.normalised(position, 0.5) if self.type.shape == "2DRect" else position
        method: ir.TextureMethod = "sample"
        extra: list[ir.Expression] = []
        if "Lod" in self.name:
            method, extra = "level", [self.take("the level", ir.FLOAT)]
        elif "Grad" in self.name:
            method, extra = "gradient", [self.take("a gradient", ir.FLOAT, self.axes) for _ in "xy"]
            extra = [self.normalised(each, 0.0) for each in extra]
        offset = self.offset()
        if method == "sample" and self.arguments:
            if self.frame.unit.stage != "fragment":
                raise ShaderError(f"`{self.name}` takes a bias in fragment shaders only")
            method, extra = "bias", [self.take("the bias", ir.FLOAT)]
        if offset:
            position, extra = self.frame.shared(position), list(map(self.frame.shared, extra))
            if method in ("sample", "bias") and self.frame.unit.stage == "fragment":
                method, extra = "gradient", self.gradients(position, extra)  # before the offset disturbs them
            if extra and depth is None:
                return self.sample_with_offset(position, layer, self.frame.shared(offset), method, extra)
            position = self.shifted(position, offset, integer(0))
        at = self.coordinate(position, layer)
        if depth is None:
            return self.read(self.texel, method, at, *extra)
        lit = self.read(ir.FLOAT, "compare", at, depth)
        if self.name.startswith("shadow") and not self.name.endswith("EXT"):
            return _vector(construct(ir.Vector(ir.FLOAT, 3), [lit]), _float(1.0))
        return lit

    def gradients(self, position: ir.Expression, bias: list[ir.Expression]) -> list[ir.Expression]:
        scale = apply("exp2", *bias) if bias else _float(1.0)
        at = self.normalised(position, 0.0) if self.axes == 1 else position
        return [self.frame.copied(apply("mul", apply(row, at), scale), row) for row in ("dfdx", "dfdy")]

    def coordinate(self, position: ir.Expression, layer: list[ir.Expression]) -> ir.Expression:
        return _vector(self.normalised(position, 0.5) if self.axes == 1 else position, *layer)

    def shifted(self, position: ir.Expression, offset: ir.Expression, level: ir.Expression) -> ir.Expression:
        return apply("add", position, apply("div", convert(offset, ir.FLOAT), self.extent(level)))

    def sample_with_offset(
        self,
        position: ir.Expression,
        layer: list[ir.Expression],
        offset: ir.Expression,
        method: ir.TextureMethod,
        extra: list[ir.Expression],
    ) -> ir.Expression:
        """An offset counts the texels of each level that is read, so two that are mixed are read apart."""
        frame = self.frame

        def at_level(whole: ir.Expression) -> ir.Expression:
            at = self.coordinate(self.shifted(position, offset, convert(whole, ir.INT)), layer)
            return self.read(self.texel, "level", at, whole)

        detail = frame.shared(self.level_of_detail(method, extra))
        if self.type.scalar is not ir.FLOAT or (isinstance(detail, ir.Constant) and detail.value == 0):
            return at_level(frame.shared(apply("round", detail)))
        result = frame.new_temporary(self.texel, "texel")
        with frame.block() as blended:
            lower = frame.copied(apply("floor", detail), "level")
            both = at_level(lower), at_level(apply("add", lower, _float(1.0)))
            frame.emit(ir.Assign(result, apply("mix", *both, apply("sub", detail, lower))))
        nearest = ir.Assign(result, at_level(apply("round", detail)))
        plain = ir.If(self.read(ir.BOOL, "blends"), tuple(blended), (nearest,))
        if method != "gradient" or self.axes != 2:
            frame.emit(plain)
            return result
        with frame.block() as stretched:
            moved = self.shifted_anisotropically(position, offset, extra)
            frame.emit(
                ir.Assign(result, self.read(self.texel, method, self.coordinate(moved, layer), *extra))
            )
        frame.emit(
            ir.If(apply("gt", self.read(ir.FLOAT, "stretch"), _float(1.0)), tuple(stretched), (plain,))
        )
        return result

    def shifted_anisotropically(
        self, position: ir.Expression, offset: ir.Expression, gradients: list[ir.Expression]
    ) -> ir.Expression:
        """Such a filter reads the level whose texels are as long as each piece of the footprint."""
        steps = [self.frame.copied(each, "step") for each in self.steps(gradients)]
        piece = apply("div", apply("max", *steps), self.read(ir.FLOAT, "stretch"))
        width = apply("max", apply("max", apply("min", *steps), piece), _float(1.0))
        return self.shifted(position, offset, convert(apply("round", apply("log2", width)), ir.INT))

    def steps(self, gradients: list[ir.Expression]) -> list[ir.Expression]:
        """The length of each gradient, in texels of level 0."""
        extent = self.extent(integer(0))
        return [apply("length", apply("mul", _leading(each, self.axes), extent)) for each in gradients]

    def level_of_detail(self, method: ir.TextureMethod, extra: list[ir.Expression]) -> ir.Expression:
        if method == "gradient":
            extra = [apply("log2", apply("max", apply("max", *self.steps(extra)), _float(1.0)))]
        return apply("clamp", extra[0], _float(0.0), _float(_MOST_LEVELS))

    def gather(self) -> ir.Expression:
        """Samples the centres of the four texels, so that they wrap as the texture says."""
        if self.axes != 2:
            raise ShaderError(f"`{self.name}` cannot take {self.type}")
        frame = self.frame
        given = frame.shared(self.take("the coordinate", ir.FLOAT, self.coordinates))
        layer = [part(given, 2)] if self.type.kind == "array" else []
        depth = frame.shared(self.take("the depth", ir.FLOAT)) if self.type.compare else None
        extent, texels = frame.copied(self.extent(integer(0)), "extent"), _leading(given, 2)
        texels = texels if self.type.shape == "2DRect" else apply("mul", texels, extent)
        corner = apply("floor", apply("sub", texels, _float(0.5)))
        if offset := self.offset():
            corner = apply("add", corner, convert(offset, ir.FLOAT))
        corner = frame.copied(corner, "corner")
        channel = self.take("the component", ir.INT) if self.arguments and not depth else integer(0)
        if not isinstance(channel, ir.Constant) or channel.value not in range(4):
            raise ShaderError("the component must be a constant from 0 to 3")
        assert isinstance(channel.value, int)
        found = []
        for centre in _GATHERED:
            position = apply("div", apply("add", corner, ir.Constant(ir.Vector(ir.FLOAT, 2), centre)), extent)
            at = _vector(position, *layer)
            if depth:
                found.append(self.read(ir.FLOAT, "compare", at, depth))
            else:
                found.append(part(self.read(self.texel, "level", at, _float(0.0)), channel.value))
        return _vector(*found)
