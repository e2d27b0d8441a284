"""The errors that Axlebox raises on purpose. Each message names the cause and the way out."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class AxleboxError(Exception):
    """Root of every deliberate error: a command prints its message and exits with 2."""


class InputError(AxleboxError, ValueError):
    """A file, option or array that Axlebox cannot use."""


def import_extra(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise AxleboxError(
            f'{purpose} needs the "{extra}" extra. In your Axlebox checkout, run: pip install ".[{extra}]"'
        ) from error


def inaccessible(path: object, error: OSError) -> InputError:
    """Word the system's refusal of a file as an input error."""
    return InputError(f"{path}: {error.strerror or error}. Check the path and its permissions.")


def invalid_fields(subject: str, error: "ValidationError") -> InputError:
    """Word Pydantic's findings about `subject` as one input error."""
    problems = (
        ": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")]))
        for item in error.errors()
    )
    return InputError(f"{subject} is not valid. {'; '.join(problems)}")
