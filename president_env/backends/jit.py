"""`Kernel`: a function that numba compiles once, for all processes. Imports numba."""

import pickle
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numba
import numpy as np
from numba.core import caching, compiler_lock, registry, serialize

from president_env.backends import cache
from president_env.backends.inlining import inline
from president_env.progress import waiting_for_the_compiler
from president_env.rules.ops import PORTABLE

LONGEST_WAIT = 120  # seconds for another process, which may have been suspended, to save a kernel
KERNELS: list["Kernel"] = []  # of the modules imported so far


def array_of(dtype: Any, dimensions: int = 1) -> Any:
    """Return numba's type for a contiguous array, with which a kernel annotates a parameter."""
    return numba.typeof(np.empty((0,) * dimensions, dtype))


Flags: TypeAlias = Annotated[np.ndarray, array_of(np.bool_)]
Int8s: TypeAlias = Annotated[np.ndarray, array_of(np.int8)]
Int16s: TypeAlias = Annotated[np.ndarray, array_of(np.int16)]
Int64s: TypeAlias = Annotated[np.ndarray, array_of(np.int64)]
Int8Rows: TypeAlias = Annotated[np.ndarray, array_of(np.int8, 2)]
Int16Rows: TypeAlias = Annotated[np.ndarray, array_of(np.int16, 2)]
Int64Rows: TypeAlias = Annotated[np.ndarray, array_of(np.int64, 2)]
Floats: TypeAlias = Annotated[np.ndarray, array_of(np.float32, 1)]
FloatRows: TypeAlias = Annotated[np.ndarray, array_of(np.float32, 2)]


class _Serializer(caching.CompileResultCacheImpl):
    """numba's way from machine code to plain values and back, without its choice of a folder."""

    def __init__(self) -> None:
        pass


class Kernel:
    """A function that may call portable ones. Its first call loads it, or else compiles it.

    Its annotations give the types of its arguments, so that it can be compiled ahead. Calls are not
    checked against them: that costs more than a turn, and an AEC step would take twice as long.
    """

    def __init__(self, function: Callable[..., Any], keep_gil: bool = False) -> None:
        self.function, self.keep_gil = function, keep_gil
        self.name = f"{function.__module__.removeprefix('president_env.')}.{function.__name__}"
        self.run: Callable[..., Any] = self._load_and_run
        self.loaded = self.saved = False
        KERNELS.append(self)

    def __call__(self, *arguments: Any) -> Any:
        return self.run(*arguments)

    @property
    def argument_types(self) -> tuple[Any, ...]:
        """numba's type for each parameter."""
        hints = typing.get_type_hints(self.function, include_extras=True)
        return tuple(
            typing.get_args(hint)[-1] if typing.get_args(hint) else numba.typeof(hint())
            for name, hint in hints.items()
            if name != "return"
        )

    def load(self) -> None:
        """Make it ready to run. Of processes that need it at once, only one compiles it."""
        if self.loaded or self._read():
            return
        with waiting_for_the_compiler(), cache.claim(self.name, LONGEST_WAIT):
            if not self._read():
                self._compile()

    def _load_and_run(self, *arguments: Any) -> Any:
        self.load()
        return self.run(*arguments)

    def _read(self) -> bool:
        with compiler_lock.global_compiler_lock:
            if self.loaded:  # by another thread
                return True
            try:
                payload = pickle.loads(cache.read(f"{self.name}.nbc"))
            except (EOFError, pickle.UnpicklingError):  # it is missing, or was cut short
                return False
            (context := registry.cpu_target.target_context).refresh()
            self._use(_Serializer().rebuild(context, payload))
            self.saved = True
            return True

    def _compile(self) -> None:
        from president_env.backends import numba_ops  # noqa: F401 (compiles the operations)

        options = {"nogil": not self.keep_gil, "_nrt": False, "error_model": "numpy"}
        with compiler_lock.global_compiler_lock:
            for function in PORTABLE:
                inline(function, function)
            dispatcher = numba.njit(no_cfunc_wrapper=True, **options)(self.function)
            dispatcher.compile(self.argument_types)
            (result,) = dispatcher.overloads.values()
            data = serialize.dumps(_Serializer().reduce(result))
            self._use(result)
        self.saved = cache.still_fits() and cache.write(f"{self.name}.nbc", data)

    def _use(self, result: Any) -> None:
        self._machine_code = result  # which must outlive its entry point
        self.run, self.loaded = result.entry_point, True
