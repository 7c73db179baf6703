"""What the functions of one LLVM module share."""

from collections.abc import Hashable

from isoshade import ir
from isoshade.backend import Program
from isoshade_llvm.emitter.analysis import KernelAnalysis
from isoshade_llvm.emitter.elementary import WithFormulas
from isoshade_llvm.emitter.layout import Memory, Place, by_column
from isoshade_llvm.emitter.machine import Architecture
from isoshade_llvm.emitter.values import Shape


class Unit:
    def __init__(self, program: Program, machine: Architecture) -> None:
        (self.module,) = program.modules
        self.program = program
        self.machine = machine
        self.entry = WithFormulas(machine.approximated).function(self.module.entry)
        self.analysis = KernelAnalysis(self.entry, machine.inline_weight)
        self.definitions: list[str] = []
        # The name of each function that is not inlined, and its results, by the shapes that it is given.
        self.specialised: dict[Hashable, tuple[str, list[Shape]]] = {}
        self._tables: dict[ir.Variable | ir.Constant, Place] = {}

    def table(self, source: ir.Variable | ir.Constant) -> Place:
        if source not in self._tables:
            assert source.value is not None
            name, data = f"@table{len(self._tables)}", by_column(source.type, [source.value])
            pointer, escaped = self.machine.global_pointer, data.hex("\\")
            space = pointer.removeprefix("ptr")
            self.definitions.append(
                f'{name} = private{space} constant [{len(data)} x i8] c"\\{escaped}", align 8'
            )
            self._tables[source] = Place(source.type, Memory("table", f"{pointer} {name}", read_only=True))
        return self._tables[source]
