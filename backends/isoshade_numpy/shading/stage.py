"""One compiled stage, and what it is bound to."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from isoshade import ir
from isoshade.backend import Bindings, Program
from isoshade.ir import Space, Variable
from isoshade_numpy.arrays import Array, pick
from isoshade_numpy.memory import Image, bytes_in
from isoshade_numpy.sampling.texture import Texture
from isoshade_numpy.shading.addresses import AddressSpace
from isoshade_numpy.shading.analysis import in_memory
from isoshade_numpy.shading.lanes import Lanes, Wave
from isoshade_numpy.shading.statements import FunctionCompiler
from isoshade_numpy.shading.values import Value, constant, from_bytes, leaves_of, zero

_WIDTH = 1 << 15  # enough lanes to hide numpy's cost for each call, and few enough to stay in the cache
_WORDS = 1 << 25  # in the variables of all the lanes of a wave


class ResourceValues(NamedTuple):
    draws: int
    uniforms: dict[Variable, Value]  # by draw, where the draws differ
    memory: dict[Variable, list[Array]]
    textures: dict[Variable, Texture]
    images: dict[Variable, Image]
    quads: bool  # whether the stage takes derivatives
    addressed: AddressSpace = AddressSpace()


class CompiledStage:
    def __init__(self, module: ir.Module, program: Program) -> None:
        compiler = FunctionCompiler()
        self._entry = compiler.compile(module.entry)
        self._program = program
        self._workgroup = prod(module.workgroup or ())
        nodes = list(ir.walk(*module.entry.body, calls=True))
        used = {node.variable for node in nodes if isinstance(node, ir.Load)}

        def of(*spaces: Space) -> list[Variable]:
            return [each for each in module.variables if each.space in spaces and each in used]

        self.inputs = of(Space.INPUT)  # those that it reads
        self.outputs = [each for each in module.variables if each.space is Space.OUTPUT]
        self.discards = any(isinstance(node, ir.Jump) and node.kind == "discard" for node in nodes)
        self.stores = any(map(_stores, nodes))
        self._derives = any(
            isinstance(node, ir.Operation) and node.name in ("dfdx", "dfdy") for node in nodes
        )
        reads = [node for node in nodes if isinstance(node, ir.TextureRead)]
        self._level_by_quad = {read.variable for read in reads if read.method in ("sample", "bias")}
        self._uniforms = of(Space.UNIFORM)
        self.joins_draws = not (self.stores or any(map(in_memory, self._uniforms)))
        self._constants = {v: constant(v.type, v.value) for v in of(Space.CONSTANT) if v.value is not None}
        self._shared = of(Space.SHARED)
        self._arrays = [each for each in of(Space.PRIVATE) if in_memory(each)]
        own = {each for each in used if each.space in (Space.LOCAL, Space.PRIVATE)} | compiler.arrays
        words = sum(map(_words, own)) + sum(map(_words, self._shared)) // self._workgroup
        self.width = max(min(_WORDS // (words + 1), _WIDTH), 4)  # the most lanes to run at once

    def bind(self, records: Sequence[bytes], bindings: Bindings) -> ResourceValues:
        """Takes the uniforms of several draws only if the stage `joins_draws`."""
        program = self._program
        table = np.frombuffer(b"".join(records), np.uint8).reshape(len(records), -1)
        given = self._constants | {v: _uniform(v, table) for v in self._uniforms}
        for variable, held in zip(program.buffers, bindings.buffers, strict=True):
            given[variable] = from_bytes(variable.type, bytes_in(held))
        textures = {v: Texture(*pair) for v, pair in zip(program.textures, bindings.textures, strict=True)}
        images = dict(zip(program.images, bindings.images, strict=True))
        return ResourceValues(
            len(records),
            {variable: value for variable, value in given.items() if not in_memory(variable)},
            {variable: value for variable, value in given.items() if in_memory(variable)},
            textures,
            images | {variable: texture.image for variable, texture in textures.items()},
            self._derives or any(textures[variable].has_levels for variable in self._level_by_quad),
        )

    def run(
        self,
        bound: ResourceValues,
        count: int,
        inputs: Mapping[Variable, Value],
        draws: Array = None,
        helpers: Array = None,
    ) -> Lanes:
        """Gives the lanes as they end.

        `draws` says which of the bound draws each lane is of. `helpers` is given exactly if `bound.quads`.
        """
        memory = bound.memory | {variable: zero(variable.type) for variable in self._arrays}
        for variable in self._shared:
            groups = count // self._workgroup
            memory[variable] = [
                np.zeros((groups, *shape), dtype) for dtype, shape in leaves_of(variable.type)
            ]
        discarded = np.zeros(count, bool)
        lanes = Lanes(
            Wave(
                count,
                memory,
                bound.textures,
                bound.images,
                bound.addressed,
                self._workgroup,
                helpers,
                discarded,
            ),
            count,
        )
        lanes.update({v: [pick(leaf, draws) for leaf in value] for v, value in bound.uniforms.items()})
        lanes.update(inputs)
        self._entry(lanes, ())
        return lanes


def _uniform(variable: Variable, table: Array) -> list[Array]:
    """`table` has a row of bytes for each draw."""
    first = from_bytes(variable.type, table[0, variable.offset :])
    if len(table) == 1:
        return first
    rows = table[:, variable.offset :][:, : ir.padded(variable.type)[0]]
    columns = zip(first, rows.view(f"u{first[0].itemsize}").T, strict=True)
    return [leaf if (words == words[0]).all() else words.view(leaf.dtype) for leaf, words in columns]


def _words(variable: Variable) -> int:
    return sum(prod(leaf.shape) for leaf in leaves_of(variable.type))


def _stores(node: ir.Node) -> bool:
    root = ir.root_of(node.place) if isinstance(node, ir.Assign | ir.Atomic) else None
    is_texel = isinstance(node, ir.ImageStore) or (isinstance(node, ir.Atomic) and root is None)
    return is_texel or (root is not None and root.space is Space.STORAGE)
