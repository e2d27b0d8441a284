"""Timings. A topic is a module in this folder whose `cases()` yields the cases of `harness`."""

import importlib
import pkgutil

TOPICS = [
    found.name for found in pkgutil.iter_modules(__path__) if not found.ispkg and found.name != "__main__"
]


def cases_of(topic):
    return importlib.import_module(f"{__name__}.{topic}").cases()
