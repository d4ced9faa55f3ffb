"""Making a Python function callable from a kernel, as part of that kernel alone. Imports numba.

numba's own `register_jitable` optimises each function together with all that it calls, and makes
machine code of it. The rules call each other eight deep, so each was compiled that many times, and
only the kernel's copy ever ran. Here a function stops at LLVM's intermediate code.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import codegen, compiler, registry
from numba.extending import lower_builtin, type_callable


class _Intermediate(codegen.JITCodeLibrary):
    """A library that can be linked into others, and is neither optimised nor run by itself."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@functools.cache
def inline(function: Callable[..., Any], body: Callable[..., Any], sized: bool = False) -> None:
    """Let kernels call `function`, with `body` compiled in its place.

    The last argument of a `sized` function must be a constant, and each value is compiled apart.
    """

    @functools.cache
    def translated(arguments: tuple[types.Type, ...]) -> compiler.CompileResult:
        flags, target = compiler.Flags(), registry.cpu_target
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt = False  # or each call that takes an array would cost two atomic operations
        flags.forceinline, flags.error_model = True, "numpy"
        library = _Intermediate(target.target_context.codegen(), body.__name__)
        contexts = target.typing_context, target.target_context
        return compiler.compile_extra(*contexts, body, arguments, None, flags, {}, library)

    def signature(*arguments: types.Type) -> Any:
        if sized and not isinstance(arguments[-1], types.IntegerLiteral):
            return None  # numba then asks again, with the constants
        kept = len(arguments) - sized
        return translated((*map(types.unliteral, arguments[:kept]), *arguments[kept:])).signature

    signature.pysig = inspect.signature(body)  # type: ignore[attr-defined]
    type_callable(function)(lambda _: signature)

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        callee = translated(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, arguments)
