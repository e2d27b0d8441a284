"""The vehicles that ship with Axlebox: one TOML file each, in this folder."""

import tomllib
from importlib import resources
from typing import Any

from axlebox.errors import InputError

PRESETS = {
    file.name.removesuffix(".toml"): file
    for file in sorted(resources.files(__name__).iterdir(), key=lambda file: file.name)
    if file.name.endswith(".toml")
}
"""Each preset's file, by name."""


def preset_text(name: str) -> str:
    """A preset's TOML, as a starting point for a file of your own.

    >>> 'kind = "metro"' in preset_text("Metro")
    True
    """
    if name.lower() not in PRESETS:
        raise InputError(f"There is no vehicle preset {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name.lower()].read_text(encoding="utf-8")


def preset_tables(name: str) -> dict[str, Any]:
    return tomllib.loads(preset_text(name))
