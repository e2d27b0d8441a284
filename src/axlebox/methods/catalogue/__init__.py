"""Every method by name. A new one is a file here that has `ENTRIES`, and its name in `_FILES`."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from axlebox.errors import InputError
from axlebox.methods.catalogue.entry import Entry
from axlebox.methods.fitting.method import Method

_FILES = ("sae_mkl", "kpca_dbn", "baselines")

METHODS: dict[str, Entry] = {
    name: entry for file in _FILES for name, entry in import_module(f"{__name__}.{file}").ENTRIES.items()
}
"""Each method's `summary` and `presets`, by the name that `--method` takes."""


def choose_method(name: str, preset: str = "default", settings: Mapping[str, Any] | None = None) -> Method:
    """A method's preset, with any settings changed.

    Parameters
    ----------
    name : a key of `METHODS`
    preset : "default", or "paper" for the published settings
    settings : mapping, optional
        As `axlebox methods NAME` lists them. A value may be text, as typed after `--set`.

    Examples
    --------
    >>> choose_method("sae-mkl", "paper", {"layers": "16,8"}).layers
    (16, 8)
    """
    presets = find_entry(name).presets
    if preset.lower() not in presets:
        raise InputError(f"{name} has no preset {preset!r}. Choose from {', '.join(presets)}.")
    return presets[preset.lower()].changed(settings or {})


def find_entry(name: str) -> Entry:
    if (key := name.strip().lower().replace("_", "-")) not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    return METHODS[key]
