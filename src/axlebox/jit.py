"""The one way to compile a Numba kernel. Importing this module imports Numba."""

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

# Reassociation lets sums vectorise. NaN and infinity keep their meaning.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(*, reorder: bool = False, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function at first call and cache it on disk. `options` go to `numba.njit`."""
    settings = {
        "error_model": "numpy",
        "nogil": True,
        "fastmath": _REORDERING if reorder else False,
        **options,
    }

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **settings)(function)
        except RuntimeError:  # Numba found no writable folder for its cache.
            return numba.njit(**settings)(function)

    return decorate


def formula(function: _Function) -> _Function:
    """Let kernels call a plain function of numbers, inlined. It stays plain Python for everyone else."""
    return register_jitable(error_model="numpy", fastmath=True, forceinline=True)(function)


@functools.cache
def _say_compiling() -> None:
    logging.getLogger("axlebox").info("Compiling for this computer. Later runs start faster.")


class _CompileNotice(event.Listener):
    def on_start(self, event: event.Event) -> None:
        _say_compiling()

    def on_end(self, event: event.Event) -> None:
        """The start is all that a user needs to hear of."""


event.register("numba:compile", _CompileNotice())
