"""Making machine code of a kernel once, as a whole.

Numba optimises each function and makes machine code of it, and then does both again inside every caller. Here a
function is only simplified and kept for linking. The entry point for Python takes in all that it calls.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import llvmlite
from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import Environment
from numba.core.runtime import rtsys

_SHORT = 10  # basic blocks
# Earlier versions put an attribute on the function's return value, and LLVM then aborts.
_SETS_ATTRIBUTES = tuple(map(int, llvmlite.__version__.split(".")[:2])) >= (0, 48)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Only enough to be rid of the stack slots and reference counts that Numba writes around everything."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())


class _Callee(_Library):
    """Code that never runs by itself."""

    def _optimize_final_module(self) -> None:
        self._shared_module = whole = self._final_module
        for function in _defined(whole):
            if function.linkage == binding.Linkage.external:
                function.linkage = "linkonce_odr"
        # Numba sets the address of every function's environment, so those alone are loaded.
        names = [variable.name for variable in whole.global_variables if "NumbaEnv" in variable.name]
        self._final_module = binding.parse_assembly("\n".join(f'@"{name}" = common global i8* null' for name in names))


class _Entry(_Library):
    def _optimize_final_module(self) -> None:
        for function in _defined(self._final_module):
            if function.name.startswith("_ZN") and function.linkage == binding.Linkage.linkonce_odr:
                # Optimising changes how it is called. If it kept a symbol, later Numba code would be linked to that.
                function.linkage = "private"
                if _SETS_ATTRIBUTES and _stays_a_call(function):
                    function.add_function_attribute("noinline")
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _stays_a_call(function: Any) -> bool:
    """A long function of ours is inlined only if it asks to be: LLVM takes longer over one than over its parts."""
    ours, asks = function.name.startswith("_ZN5riata"), b"alwaysinline" in b" ".join(function.attributes)
    return ours and not asks and len(list(function.blocks)) > _SHORT


def _defined(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


def entry_point(callee: Any, arguments: Any, release_gil: bool) -> Any:
    """Numba's compile result for calling this dispatcher from Python. The caller holds the compiler's lock."""
    codegen = callee.targetctx.codegen()
    with _compiling_callees(codegen):
        callee.compile(arguments)
        result, library = callee.overloads[arguments], _Entry(codegen, callee.__name__)
        context, function = result.target_context, copy(result.fndesc)
        # Environments are shared by name, and the callee's lacks the constants that boxing the result needs.
        function.env_name += "_entry"
        environment = Environment.from_fndesc(function)
        library.enable_object_caching()
        with context.push_code_library(library):
            context.create_cpython_wrapper(library, function, environment, result.call_helper, release_gil)
        library.add_linking_library(result.library)
        library.add_linking_library(rtsys.library)
        executable = context.get_executable(library, function, environment)
    return result._replace(
        library=library, entry_point=executable, fndesc=function, environment=environment, metadata={}
    )


@contextmanager
def _compiling_callees(codegen: Any) -> Iterator[None]:
    """Looking for garbage among the compiler's many objects would take an eighth of its time."""
    usual, collecting = codegen._library_class, gc.isenabled()
    codegen._library_class = _Callee
    gc.disable()
    try:
        yield
    finally:
        codegen._library_class = usual
        if collecting:
            gc.enable()
