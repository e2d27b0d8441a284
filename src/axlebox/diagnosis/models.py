"""The trained models that may add to a diagnosis."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from axlebox import methods
from axlebox.diagnosis.diameter import MODEL_KIND, DifferenceModel, load_difference_model
from axlebox.errors import InputError


class Models(NamedTuple):
    """Without a `difference` model, the shipped one is used."""

    classifier: "methods.Model | None" = None
    difference: DifferenceModel | None = None


def load_models(models: Iterable[str | Path]) -> Models:
    """Load files, or shipped models by name: at most one classifier and one model of diameter difference."""
    loaded: dict = {}
    for model in models:
        is_difference = Path(model).is_file() and methods.model_kind(model) == MODEL_KIND
        role, load = (
            ("difference", load_difference_model) if is_difference else ("classifier", methods.load_model)
        )
        if role in loaded:
            raise InputError(f"{model} is a second {role} model. Give at most one of each kind.")
        loaded[role] = load(model)
    return Models(**loaded)
