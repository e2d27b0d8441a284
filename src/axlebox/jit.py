"""The one way to compile a Numba kernel. Importing this module imports Numba."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

# Reassociation lets sums vectorise. NaN and infinity keep their meaning.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}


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


@functools.cache
def _say_compiling() -> None:
    logging.getLogger("axlebox").info("Compiling for this computer. Later runs start faster.")


class _CompileNotice(event.Listener):
    def on_start(self, event: event.Event) -> None:
        _say_compiling()

    def on_end(self, event: event.Event) -> None:
        """The start is all that a user needs to hear of."""


event.register("numba:compile", _CompileNotice())
