"""The errors that Axlebox raises on purpose. Each message names the cause and the way out."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel

_Model = TypeVar("_Model", bound="BaseModel")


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


def validated(model: type[_Model], fields: object, subject: str) -> _Model:
    """The model of these fields, or one input error with all that Pydantic finds wrong with `subject`."""
    from pydantic import ValidationError

    try:
        return model.model_validate(fields)
    except ValidationError as error:
        problems = (
            ": ".join(
                filter(None, [".".join(map(str, item["loc"])), item["msg"].removeprefix("Value error, ")])
            )
            for item in error.errors()
        )
        raise InputError(f"{subject} is not valid. {'; '.join(problems)}") from error
