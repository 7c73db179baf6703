"""Kernels. A wave of lanes holds whole workgroups."""

from math import prod

import numpy as np

from isoshade.backend import Dispatch, Program
from isoshade.ir import Builtin
from isoshade_numpy.arrays import Array
from isoshade_numpy.memory import bytes_in
from isoshade_numpy.shading.addresses import AddressSpace
from isoshade_numpy.shading.stage import CompiledStage


class Kernel:
    def __init__(self, program: Program) -> None:
        (module,) = program.modules
        assert module.workgroup is not None
        self._stage = CompiledStage(module, program)
        self._workgroup = module.workgroup

    def run(self, dispatch: Dispatch) -> None:
        extent = dispatch.groups
        if dispatch.indirect is not None:
            extent = tuple(bytes_in(dispatch.indirect).view(np.uint32)[:3].tolist())
        stage, size, total = self._stage, prod(self._workgroup), prod(extent)
        space = AddressSpace(dispatch.addressed, dispatch.stored)
        bound = stage.bind([dispatch.uniforms], dispatch.bindings)._replace(addressed=space)
        step = max(min(stage.width // size, total), 1)
        local = _ids(np.tile(np.arange(size), step), self._workgroup, 1)
        for first in range(0, total, step):
            groups = np.arange(first, min(first + step, total))
            count = len(groups) * size
            ids = {
                Builtin.LOCAL_ID: [axis[:count] if axis.ndim else axis for axis in local],
                Builtin.GROUP_ID: _ids(groups, extent, size),
            }
            stage.run(bound, count, {each: ids[each.builtin] for each in stage.inputs if each.builtin})


def _ids(serials: Array, extent: tuple[int, int, int], repeats: int) -> list[Array]:
    axes = zip(np.unravel_index(serials, extent, order="F"), extent, strict=True)
    return [axis.astype(np.int32).repeat(repeats) if side > 1 else np.int32(0) for axis, side in axes]
