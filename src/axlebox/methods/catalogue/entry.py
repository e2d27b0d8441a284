"""What the catalogue holds of one method."""

from typing import Any

from axlebox.methods.fitting.method import Method


class Entry:
    """A line that says what the method is, and its presets: `default` and any others, such as `paper`."""

    def __init__(self, summary: str, *, default: Method, **others: Method) -> None:
        self.summary = summary
        self.presets = {"default": default, **others}

    def but(self, summary: str, **changes: Any) -> "Entry":
        """A variant with these settings changed in every preset."""
        return Entry(summary, **{name: method.changed(changes) for name, method in self.presets.items()})
