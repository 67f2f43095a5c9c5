"""Numba's compiler, set up to optimise the engine once. This shortens the first run.

By default Numba optimises each function and makes machine code of it, and does both again inside
every caller. Nothing here affects what the engine computes.
"""

from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonTypeInference


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _pass_builder(self) -> Any:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization, tuning.slp_vectorization = True, False
        # Unrolling doubles LLVM's time, and a small network's loops are too short to gain from it.
        tuning.loop_interleaving = tuning.loop_unrolling = False
        return llvm.create_pass_builder(self.codegen._tm, tuning)

    def _optimize_functions(self, module: Any) -> None:
        """Simplify a function before its callees are linked in."""
        module.data_layout = self.codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                builder = self._pass_builder()
                builder.getFunctionPassManager().run(function, builder)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:  # a callee
                # Its unused arguments are then dropped. If it were only `internal`, the JIT would
                # still offer it by name to code that passes them all.
                function.linkage = llvm.Linkage.private
        builder = self._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)


class _KernelLibrary(_Library):
    """Only ever linked into a caller, which optimises it and makes the machine code."""

    def _optimize_final_module(self) -> None:
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._pass_builder())

    def _finalize_final_module(self) -> None:
        self._finalized = True


@register_pass(mutates_CFG=False, analysis_only=True)
class _DropReferenceCounts(FunctionPass):  # type: ignore[misc]
    """Kernels allocate nothing. Type inference needs the counts on, or refuses a returned view."""

    _name = "nnexp_drop_reference_counts"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.targetctx = state.targetctx.subtarget(enable_nrt=False)
        return False


class KernelCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        [passes] = super().define_pipelines()
        passes.add_pass_after(_DropReferenceCounts, NopythonTypeInference)
        passes.finalize()
        return [passes]

    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.flags.no_compile = True
        self.state.library = _KernelLibrary(context.codegen(), function.__qualname__)
        # Numba looks a callee up by its entry point, which must be a built-in function of its own.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        context.insert_user_function(result.entry_point, result.fndesc, [result.library])
        return result


class EntryCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)
