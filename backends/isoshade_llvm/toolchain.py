"""LLVM's targets and passes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import llvmlite.binding as llvm

# LLVM's code generators take `a < b ? a : b` for a minimum, which may pick the other of two zeros.
# They leave a choice between integers alone. The passes would turn that back, so it is made after them.
_FLOAT_CHOICE = re.compile(r"%([\w.]+) = select i1 (\S+), float (\S+), float ([^\s,]+).*")
_CHOICE_OF_BITS = r"""%then.\1 = bitcast float \3 to i32
  %otherwise.\1 = bitcast float \4 to i32
  %chosen.\1 = select i1 \2, i32 %then.\1, i32 %otherwise.\1
  %\1 = bitcast i32 %chosen.\1 to float"""


def target_machine(triple: str, name: str, features: str, code_model: str = "small") -> llvm.TargetMachine:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=2, reloc="pic", codemodel=code_model)


@contextmanager
def optimised(
    text: str, machine: llvm.TargetMachine, thorough: bool, coroutines: bool = False
) -> Iterator[llvm.ModuleRef]:
    """A module in a context of its own, as LLVM frees types and constants only with that.

    Unless it is `thorough`, only a few passes run. The emitter has already inlined, made SSA form and shared
    values, and LLVM's usual passes would narrow its masks to a form that x86 is slow at.
    """
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()  # an exception, where the passes would end the process
        if thorough or coroutines:
            _run_passes(module, machine, 2 if thorough else 0)
        if not thorough:
            _run_passes(module, machine, None)
        text, count = _FLOAT_CHOICE.subn(_CHOICE_OF_BITS, str(module))
        if count:
            with llvm.parse_assembly(text, context) as rewritten:
                yield rewritten
        else:
            yield module


def _run_passes(module: llvm.ModuleRef, machine: llvm.TargetMachine, level: int | None) -> None:
    with (
        llvm.create_pipeline_tuning_options(level or 0) as options,
        llvm.create_pass_builder(machine, options) as builder,
    ):
        passes = _few_passes() if level is None else builder.getModulePassManager()
        try:
            passes.run(module, builder)
        finally:
            # Its `close` frees nothing, as the wrong base class comes first. That loses 1 MB for each kernel.
            llvm.NewPassManager._dispose(passes)
            passes.detach()


def _few_passes() -> llvm.ModulePassManager:
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_sroa_pass()
    passes.add_sccp_pass()
    passes.add_dead_arg_elimination_pass()
    passes.add_aggressive_dce_pass()
    passes.add_simplify_cfg_pass()
    return passes
