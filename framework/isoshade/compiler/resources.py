"""Gives a program's buffers, textures and images their lowered form and their binding numbers."""

from dataclasses import replace
from typing import NamedTuple

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.layout import WordFormat, element_of, word_scalar, words_in
from isoshade.compiler.link import Linked
from isoshade.compiler.uniforms import Implicit
from isoshade.ir import Expression, Space, Variable
from isoshade.ir.build import load

_WORDS = ir.Array(ir.UINT, None)


class ResourceVariant(NamedTuple):
    """What the code must know of the objects bound, in the order of `Linked`."""

    buffers: tuple[WordFormat, ...]
    image_formats: tuple[str, ...]
    # The textures and images whose v runs upwards: in OpenGL's clip space, those that were drawn to.
    bottom_up: frozenset[str] = frozenset()
    anisotropies: tuple[tuple[str, int], ...] = ()  # of the textures that have one above 1
    # Of the textures whose levels the code counts, those that are sampled from the nearest level alone.
    nearest: frozenset[str] = frozenset()


class BoundResources:
    def __init__(self, linked: Linked, variant: ResourceVariant) -> None:
        self.linked = linked
        self.bottom_up, self.nearest = variant.bottom_up, variant.nearest
        self.anisotropies = dict(variant.anisotropies)
        self.fields = {(field.name, field.implicit): field for field in linked.uniforms}
        self.sources = {v.name: source for v, source in zip(linked.buffers, variant.buffers, strict=True)}
        self.bound: dict[str, Variable] = {}
        for buffer in linked.buffers:
            self._bind(
                buffer,
                _WORDS if buffer.name in linked.float_sums else _words_of(buffer, self.sources[buffer.name]),
                Space.STORAGE,
            )
        for attribute in linked.pulled:
            self._bind(attribute, _WORDS, Space.STORAGE)
        for texture in linked.textures:
            assert isinstance(texture.type, ir.Texture)
            kind = "array" if texture.name in linked.each else texture.type.kind
            self._bind(texture, replace(texture.type, kind=kind), Space.TEXTURE)
        for image, format in zip(linked.images, variant.image_formats, strict=True):
            assert isinstance(image.type, ir.Image)
            self._bind(image, replace(image.type, format=format), Space.IMAGE)

    def _bind(self, variable: Variable, type: ir.Type, space: Space) -> None:
        name, written = variable.name, variable.name in self.linked.written
        self.bound[name] = Variable(
            name, type, space, variable.span, binding=len(self.bound) + 1, written=written
        )

    def bind_words(self, name: str) -> Variable:
        """Adds a buffer that the shader does not declare, to be bound after the others."""
        self._bind(Variable(name, _WORDS), _WORDS, Space.STORAGE)
        return self.bound[name]

    def implicit(self, kind: Implicit, about: str = "") -> Expression | None:
        field = self.fields.get((about, kind))
        return load(field.members[0]) if field else None

    def program(self, *modules: ir.Module) -> Program:
        def of(space: Space) -> tuple[Variable, ...]:
            return tuple(variable for variable in self.bound.values() if variable.space is space)

        return Program(
            modules, self.linked.uniform_size, of(Space.STORAGE), of(Space.TEXTURE), of(Space.IMAGE)
        )


def with_extra_buffer(program: Program, name: str, written: bool) -> tuple[Program, Variable]:
    """Adds a buffer of uints, to be bound after the others. The modules that use it must still list it."""
    binding = _free_binding(program)
    buffer = Variable(name, _WORDS, Space.STORAGE, binding=binding, written=written)
    return program._replace(buffers=(*program.buffers, buffer)), buffer


def with_extra_image(program: Program, name: str) -> tuple[Program, Variable]:
    """The same, for a storage image in the format r32u."""
    type = ir.Image("2d", ir.UINT, "r32u")
    image = Variable(name, type, Space.IMAGE, binding=_free_binding(program), written=True)
    return program._replace(images=(*program.images, image)), image


def _free_binding(program: Program) -> int:
    bound = (*program.buffers, *program.textures, *program.images)
    return max((variable.binding or 0 for variable in bound), default=0) + 1


def _words_of(buffer: Variable, source: WordFormat) -> ir.Array:
    """Floats are grouped in vectors, which load faster. Integers stay scalars, for atomics."""
    scalar = source.scalar(word_scalar(buffer.type))
    words = words_in(element_of(buffer))
    width = next(width for width in (4, 2, 1) if words % width == 0) if scalar is ir.FLOAT else 1
    return ir.Array(ir.shaped(scalar, width), None)
