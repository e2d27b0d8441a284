"""`python -m benchmarks.speed` leaves nothing out. The cases are listed here, not run."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import pydantic
import pytest
import typer

import axlebox
from axlebox.cli.app import app
from benchmarks.speed import TOPICS, cases_of
from benchmarks.speed.harness import Growth


@pytest.fixture(scope="module")
def works():
    return [case.work for topic in TOPICS for case in cases_of(topic) if isinstance(case, Growth)]


def untimed(names, works):
    """A case's name starts with what it times: `read, CSV`, `Fleet.add` or `axlebox fleet add`."""
    return [
        name for name in names if not any(re.match(rf"{re.escape(name)}($|[ ,.])", work) for work in works)
    ]


def commands(command, name):
    members = getattr(command, "commands", {})
    return [full for word in members for full in commands(members[word], f"{name} {word}")] or [name]


def does_work(exported):
    """Records and errors do none. Any other class is timed by one of its methods."""
    if inspect.isclass(exported):
        return not (
            dataclasses.is_dataclass(exported) or issubclass(exported, pydantic.BaseModel | tuple | Exception)
        )
    return callable(exported)


def public_callables():
    root = Path(axlebox.__file__).parent
    for stub in root.rglob("__init__.pyi"):
        package = importlib.import_module(".".join(stub.parent.relative_to(root.parent).parts))
        yield from (name for name in package.__all__ if does_work(getattr(package, name)))


def test_every_command_has_a_case(works):
    names = commands(typer.main.get_command(app), "axlebox")
    assert "axlebox fleet add" in names
    assert untimed(names, works) == []


def test_every_public_function_has_a_case(works):
    names = list(public_callables())
    assert {"vmd", "Fleet"} <= set(names)
    assert untimed(names, works) == []


def test_a_longer_name_does_not_stand_in_for_a_shorter():
    assert untimed(["read", "axlebox reproduce oor"], ["read_text", "axlebox reproduce oor-model"]) == [
        "read",
        "axlebox reproduce oor",
    ]
