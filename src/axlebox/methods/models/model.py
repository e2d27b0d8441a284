"""A trained classifier with all that it must remember: applying it, saving it and loading it."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from axlebox import io
from axlebox.errors import InputError
from axlebox.learn.layers import LAYERS
from axlebox.methods.data.labelled import as_recording
from axlebox.methods.features.front_end import WindowFeatures
from axlebox.methods.models import model_file
from axlebox.methods.models.card import ModelCard
from axlebox.methods.models.classifier import Classifier, pool
from axlebox.methods.models.placement import Placement
from axlebox.methods.models.training_range import TrainingRange
from axlebox.methods.results import Prediction
from axlebox.progress import Progress, silent
from axlebox.recording import Recording

KIND = "classifier"

SHIPPED_FOLDER = Path(__file__).parents[1] / "shipped"


class _Description(BaseModel):
    card: ModelCard
    layers: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Model:
    """A trained method, as `train` and `load_model` give it.

    Attributes
    ----------
    card : ModelCard
        Its method, settings and labels, the origin of its training data, and the channels and rate it takes.
    classifier : Classifier
        Its fitted layers and its training range.

    Examples
    --------
    >>> card = load_model("out-of-round").card
    >>> card.channels, card.rate_hz, card.window_s
    (('1L_z', '1R_z'), 2000.0, 8.0)
    """

    card: ModelCard
    classifier: Classifier

    def predict(
        self,
        source: Recording | str | Path,
        *,
        wheel: str | None = None,
        setup: io.Setup | None = None,
        progress: Progress = silent,
    ) -> Prediction:
        """Label one recording.

        Parameters
        ----------
        source
            A path is read as the training files were.
        wheel : such as "2R", optional
            Apply a model that learnt from one wheel's or one wheelset's sensors to another's.
        setup : optional
            What to do otherwise in reading a path.

        Raises
        ------
        InputError
            If a channel is missing, the rate differs, or no whole undamaged window exists.
        """
        recording = as_recording(source, self.card.setup_for(wheel, setup))
        if wheel is not None:
            recording = self._placement().as_trained(recording, wheel)
        front_end = self.card.front_end_for(recording)
        described = front_end.describe(
            recording.pick(*self.card.channels), progress, top_hz=self.card.rate_hz / 2
        )
        if not self.classifier.takes(described):
            raise model_file.damaged_model("The model", "its inputs do not fit its layers")
        return self._prediction(recording.source, described)

    def predict_wheels(self, recording: Recording) -> dict[str, Prediction]:
        """Label every wheel that has the sensors which the model needs.

        A wheel whose signals cannot be used is left out with a warning. A model of a whole wheelset says the
        same of both its wheels.
        """
        predictions: dict[str, Prediction] = {}
        for wheels in self._placement().fitting_wheels(recording):
            try:
                predictions |= dict.fromkeys(wheels, self.predict(recording, wheel=wheels[0]))
            except InputError as error:
                logging.getLogger("axlebox").warning("The model has no opinion on %s. %s", wheels[0], error)
        return predictions

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, atomically."""
        layers = self.classifier.layers
        description = _Description(card=self.card, layers=tuple(type(layer).__name__ for layer in layers))
        parts = {str(index): layer for index, layer in enumerate(layers)}
        arrays = model_file.arrays_of({"range": self.classifier.training_range, **parts})
        model_file.write_model_file(path, kind=KIND, description=description.model_dump_json(), arrays=arrays)

    def _placement(self) -> Placement:
        return Placement.of(self.card.channels, self.card.wheel)

    def _prediction(self, file: str, described: WindowFeatures) -> Prediction:
        card = self.card
        by_window, inside = self.classifier.classify(described.features, described.conditions)
        pooled = pool(by_window, inside)
        notes = list(described.notes)
        if not pooled.in_range:
            notes += self.classifier.training_range.departures(described.conditions[~inside], card.channels)
        elif not inside.all():
            notes.append(f"Left out: {np.sum(~inside)} of {len(inside)} windows beyond the training range.")
        label = card.labels[pooled.probabilities.argmax()]
        return Prediction(
            file=file,
            label=label,
            probability=pooled.probabilities.max(),
            in_range=pooled.in_range,
            is_fault=label not in card.sound_labels if card.sound_labels and pooled.in_range else None,
            trained_on=card.trained_on,
            probabilities=dict(zip(card.labels, pooled.probabilities.tolist(), strict=True)),
            windows=pooled.windows_used,
            notes=tuple(notes),
        )


def load_model(model: str | Path) -> Model:
    """Open a classifier. Loading runs no code from the file.

    Parameters
    ----------
    model
        A file from `Model.save`, or the name of a model shipped with Axlebox.

    Raises
    ------
    InputError
        If the file is missing, damaged, of another kind or of a newer format.

    Examples
    --------
    >>> load_model("out-of-round").card.labels
    ('incipient', 'normal', 'serious')
    """
    shipped = {path.stem: path for path in SHIPPED_FOLDER.glob("*.safetensors")}
    path = model if Path(model).is_file() else shipped.get(str(model), model)
    with model_file.opened_model(path, kind=KIND) as stored:
        description = _Description.model_validate_json(stored.description)
        layers = tuple(stored.part(str(index), LAYERS[name]) for index, name in enumerate(description.layers))
        extremes = stored.part("range", TrainingRange)
        classifier = Classifier(layers, extremes)
        trial, _ = classifier.classify(extremes.features, extremes.conditions)
        if trial.shape != (2, len(description.card.labels)) or not np.isfinite(trial).all():
            raise ValueError
    return Model(description.card, classifier)
