"""A pipeline's fixed-function options, checked."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from isoshade import ir
from isoshade.api.checks import finite, flag, listed, one_of, whole
from isoshade.backend import (
    Blend,
    BlendFactor,
    BlendOperation,
    ColorState,
    Compare,
    Format,
    Stencil,
    StencilOperation,
    Topology,
)
from isoshade.compiler import Linked, leaves_of
from isoshade.errors import Error, shown

_NAMED_BLENDS = {
    "alpha": Blend("src_alpha", "one_minus_src_alpha", "one", "one_minus_src_alpha"),
    "premultiplied": Blend("one", "one_minus_src_alpha", "one", "one_minus_src_alpha"),
    "add": Blend("one", "one", "one", "one"),
}

BlendOption: TypeAlias = Literal["alpha", "premultiplied", "add"] | Blend | tuple[BlendFactor, ...] | None


class State(NamedTuple):
    """`blends` and `masks` go by an image's name; the key None stands for every image."""

    topology: Topology
    cull: Literal["back", "front"] | None
    depth_test: Compare | None
    depth_write: bool
    depth_bias: tuple[float, float]
    blends: dict[str | None, Blend | None]
    masks: dict[str | None, str]
    wireframe: bool = False
    provoking_vertex: Literal["first", "last"] | None = None
    stencil: tuple[Stencil, Stencil] | None = None  # for the front and the back
    blend_constant: tuple[float, float, float, float] = (0, 0, 0, 0)

    @property
    def uses_blend_constant(self) -> bool:
        return any("constant" in factor for blend in self.blends.values() if blend for factor in blend[:4])

    def color(self, name: str, format: Format) -> ColorState:
        """One blend for every image leaves integer images, such as object ids, unblended."""
        floats = format.scalar is ir.FLOAT
        if self.blends.get(name) and not floats:
            raise Error(f"the image `{name}` holds integers, which cannot be blended")
        blend = self.blends.get(name, self.blends.get(None)) if floats else None
        return ColorState(blend, self.masks.get(name, self.masks.get(None, "rgba")))


def checked_state(
    topology: Topology,
    cull: Literal["back", "front"] | None,
    depth_test: Compare | None,
    depth_write: bool,
    depth_bias: object,
    blend: object,
    color_mask: object,
    wireframe: object,
) -> State:
    state = State(
        one_of(topology, "topology", get_args(Topology)),
        None if cull is None else one_of(cull, "cull mode", ("back", "front")),
        None if depth_test is None else one_of(depth_test, "depth test", get_args(Compare)),
        flag(depth_write, "`depth_write`"),
        _bias(depth_bias),
        {name: _blend(each) for name, each in _by_image(blend).items()},
        {name: _mask(each) for name, each in _by_image(color_mask).items()},
        flag(wireframe, "`wireframe`"),
    )
    if state.wireframe and not topology.startswith("triangle"):
        raise Error(f"a wireframe is the edges of triangles, but the topology is {topology!r}")
    if state.wireframe and cull:
        raise Error(
            "a wireframe is lines, which have no side to cull; "
            "to hide those behind, first draw the triangles' depth with a `depth_bias`"
        )
    return state


def with_provoking_vertex(state: State, linked: Linked) -> State:
    """Settles which vertex gives the flat varyings: "last" only if that could change the picture."""
    chosen = state.provoking_vertex
    if chosen is None:
        chosen = "last" if linked.gl_clip_space and linked.modules[1].flat_follows_api else "first"
    one_of(chosen, "provoking vertex", ("first", "last"))
    matters = state.topology != "points" and any(_is_flat(end) for pair in linked.varyings for end in pair)
    return state._replace(provoking_vertex=chosen if matters else "first")


def _is_flat(varying: ir.Variable) -> bool:
    scalars = {ir.scalar_of(leaf) for _, leaf in leaves_of(varying.type)}
    return varying.interpolation == "flat" or scalars != {ir.FLOAT}


def checked_stencil(option: object) -> tuple[Stencil, Stencil] | None:
    if option is None:
        return None
    sides = (option, option) if isinstance(option, Stencil) else option
    if (
        not isinstance(sides, tuple | list)
        or len(sides) != 2
        or not all(isinstance(s, Stencil) for s in sides)
    ):
        raise Error(
            f"`stencil` must be an `iso.Stencil`, or a pair for the front and the back, not {shown(option)}"
        )
    return _stencil_side(sides[0]), _stencil_side(sides[1])


def _stencil_side(side: Stencil) -> Stencil:
    one_of(side.test, "stencil test", get_args(Compare))
    for operation in side.on_pass, side.on_fail, side.on_depth_fail:
        one_of(operation, "stencil operation", get_args(StencilOperation))
    return side._replace(
        reference=whole(side.reference, "a stencil's `reference`", 0, 255),
        read_mask=whole(side.read_mask, "a stencil's `read_mask`", 0, 255),
        write_mask=whole(side.write_mask, "a stencil's `write_mask`", 0, 255),
    )


def checked_blend_constant(option: Any) -> tuple[float, float, float, float]:
    """Drivers differ on whether they clamp it."""
    given = listed(option, "`blend_constant`") if isinstance(option, Iterable) else [option] * 4
    numbers = [finite(each, "each number in `blend_constant`") for each in given]
    if len(numbers) != 4 or not all(0 <= each <= 1 for each in numbers):
        raise Error(f"`blend_constant` must be one or four numbers from 0 to 1, not {shown(option)}")
    return numbers[0], numbers[1], numbers[2], numbers[3]


def _by_image(option: object) -> Mapping[Any, Any]:
    return option if isinstance(option, Mapping) else {None: option}


def _bias(bias: Any) -> tuple[float, float]:
    try:
        constant, slope = bias if isinstance(bias, tuple | list) else (bias, 0)
        return finite(constant, "the constant"), finite(slope, "the slope")
    except (Error, ValueError):
        raise Error(
            f"`depth_bias` must be a number, or the pair (constant, slope), not {shown(bias)}"
        ) from None


def _blend(option: Any) -> Blend | None:
    if option is None:
        return None
    if not isinstance(option, tuple | list):
        return _NAMED_BLENDS[one_of(option, "blend", _NAMED_BLENDS)]
    if len(option) not in (2, 4, 6):
        raise Error(f"a blend takes 2 or 4 factors, or is an `iso.Blend`, not {shown(option)}")
    blend = Blend(*(option * 2 if len(option) == 2 else option))
    for factor in blend[:4]:
        one_of(factor, "blend factor", get_args(BlendFactor))
    for operation in blend[4:]:
        one_of(operation, "blend operation", get_args(BlendOperation))
    return blend


def _mask(mask: object) -> str:
    if not isinstance(mask, str) or not set(mask) <= set("rgba"):
        raise Error(f"`color_mask` must be letters out of 'rgba', not {shown(mask)}")
    return "".join(channel for channel in "rgba" if channel in mask)
