"""The compiler's entry point, and the order of its passes."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple

from isoshade.backend import Capability, DriverInfo, Limits, Program, Workaround
from isoshade.compiler.batching import Batching
from isoshade.compiler.compute import ComputeVariant, lower_compute
from isoshade.compiler.copies import elide_large_copies
from isoshade.compiler.float_sums import sum_by_exchanges
from isoshade.compiler.graphics import GraphicsVariant, lower_graphics
from isoshade.compiler.link import link
from isoshade.compiler.standalone import lower_alone
from isoshade.compiler.unrolling import unroll_to_fold
from isoshade.compiler.workarounds import apply_workarounds
from isoshade.ir import Builtin, Module


class Profile(NamedTuple):
    """All that the compiler knows of a device."""

    uniform_bytes: int
    workarounds: frozenset[Workaround]
    capabilities: frozenset[Capability] = frozenset()

    @classmethod
    def of(cls, info: DriverInfo) -> "Profile":
        return cls(info.limits.uniform_bytes, info.needed_workarounds, info.capabilities)


# For code that is written out, when it is not known which driver will run it.
PORTABLE = Profile(
    Limits().uniform_bytes, frozenset({"flat_nesting"}), frozenset({"primitive_index", "barycentrics"})
)

# What every device gains from, in order. They run on the front ends' modules, before linking.
OPTIMISATIONS: tuple[Callable[[Module], Module], ...] = (elide_large_copies, unroll_to_fold)

# The built-ins that lowering must derive on a driver that lacks a capability.
_SUPPLIED_WITH: dict[Builtin | None, Capability] = {
    Builtin.PRIMITIVE_INDEX: "primitive_index",
    Builtin.BARYCENTRIC: "barycentrics",
}


class Compilation:
    """Compiles (vertex, fragment), or any one stage, for a device. The passes are, in order:

    1. `OPTIMISATIONS`, on each module.
    2. `link`, which checks that the stages fit and lays out their inputs.
    3. Lowering, to primitives, checked indices and numbered bindings, and to what the driver declares.
    4. The `WORKAROUND_PASSES` that the profile names.

    The first two run at once, so that a mistake is reported early and the caller can check its inputs
    against `linked`. The others run in `program`, once for each variant that a draw or a dispatch needs.
    """

    def __init__(
        self,
        modules: Sequence[Module],
        profile: Profile = PORTABLE,
        *,
        gl_clip_space: bool = False,
        exact: bool = True,
        wireframe: bool = False,
    ) -> None:
        for optimise in OPTIMISATIONS:
            modules = [optimise(module) for module in modules]
        self.profile = profile
        needed = {_SUPPLIED_WITH.get(variable.builtin) for variable in modules[-1].variables} - {None}
        unindexed = wireframe or not needed <= profile.capabilities
        self.linked = link(modules, profile.uniform_bytes, gl_clip_space, exact, unindexed=unindexed)
        self._modules = modules

    def relinked(
        self, batching: Batching | None = None, stored: frozenset[str] = frozenset()
    ) -> "Compilation":
        """The same stages, linked again to draw a batch, or to read the `stored` uniforms from buffers."""
        other, linked = copy(self), self.linked
        other.linked = link(
            self._modules,
            self.profile.uniform_bytes,
            linked.gl_clip_space,
            linked.exact,
            batching,
            stored,
            linked.unindexed,
        )
        return other

    def program(self, variant: GraphicsVariant | ComputeVariant | None = None) -> Program:
        """Without a variant, one stage is lowered with no pipeline around it."""
        match variant:
            case GraphicsVariant():
                lowered = lower_graphics(self.linked, variant)
            case ComputeVariant():
                lowered = lower_compute(self.linked, variant)
            case None:
                lowered = lower_alone(self.linked)
        if self.linked.float_sums and "float_atomics" not in self.profile.capabilities:
            lowered = sum_by_exchanges(lowered)
        return apply_workarounds(lowered, self.profile.workarounds)
