"""A trained classifier with all that it must remember, and its file."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from axlebox import io
from axlebox.errors import InputError
from axlebox.learn.layers import LAYERS
from axlebox.methods.data.recordings import same_rate
from axlebox.methods.features.front_end import FrontEnd
from axlebox.methods.features.inputs import BY_SPEED
from axlebox.methods.models.classifier import Classifier, pool
from axlebox.methods.models.model_file import damaged_model, read_model_file, write_model_file
from axlebox.methods.models.placement import Placement
from axlebox.methods.models.training_range import TrainingRange
from axlebox.methods.results import Prediction
from axlebox.progress import Progress, silent
from axlebox.recording import Origin, Recording

KIND = "classifier"

SHIPPED_FOLDER = Path(__file__).parents[1] / "shipped"


class ModelCard(BaseModel):
    """What a model is, what it learnt from and what it takes.

    `wheel` is the one that the labels describe, where the channels are of both sides. `settings` are a
    record only.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: str
    preset: str
    settings: dict[str, Any]
    seed: int
    labels: tuple[str, ...] = Field(min_length=2)
    sound_labels: tuple[str, ...]
    trained_on: Origin
    recordings: int
    channels: tuple[str, ...] = Field(min_length=1)
    wheel: str | None
    rate_hz: PositiveFloat
    setup: io.Setup
    front_end: FrontEnd

    @property
    def window_s(self) -> float:
        return (self.front_end.window or 0) / self.rate_hz


class _Description(BaseModel):
    card: ModelCard
    layers: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Model:
    """Made by `train` or `load_model`."""

    card: ModelCard
    classifier: Classifier

    def predict(
        self, source: Recording | str | Path, *, wheel: str | None = None, progress: Progress = silent
    ) -> Prediction:
        """Label one recording.

        Parameters
        ----------
        source
            A path is read as the training files were.
        wheel : such as "2R", optional
            Apply a model that learnt from one wheel's or one wheelset's sensors to another's.

        Raises
        ------
        InputError
            If a channel is missing, the rate differs, or no whole undamaged window exists.
        """
        card = self.card
        recording = source if isinstance(source, Recording) else io.read(source, card.setup)
        name = recording.source or "The recording"
        if wheel is not None:
            recording = Placement.of(card.channels, card.wheel).as_trained(recording, wheel)
        if missing := [channel for channel in card.channels if channel not in recording.names]:
            raise InputError(
                f"{name} has no channel {', '.join(missing)}, which the model needs; it has "
                f"{', '.join(recording.names)}. Name them with --channel PATTERN=NAME, or give --wheel."
            )
        front_end = card.front_end
        if recording.rate_hz > card.rate_hz and BY_SPEED.issuperset(front_end.inputs):
            front_end = front_end.model_copy(update={"window": round(card.window_s * recording.rate_hz)})
        elif not same_rate(recording.rate_hz, card.rate_hz):
            raise InputError(
                f"{name} is sampled at {recording.rate_hz:g} Hz, but the model at {card.rate_hz:g} Hz. "
                "Record at that rate, or train a model at this one."
            )
        rows = front_end.describe(recording.pick(*card.channels), progress, top_hz=card.rate_hz / 2)
        span = self.classifier.training_range
        if (rows.features[0].size, rows.conditions[0].size) != (
            span.features.shape[1],
            span.conditions.shape[1],
        ):
            raise damaged_model("The model", "its inputs do not fit its layers")
        by_window, inside = self.classifier.classify(rows.features, rows.conditions)
        verdict = pool(by_window, inside)
        notes = [*recording.notes, *rows.notes]
        if not verdict.in_range:
            notes += span.departures(rows.conditions[~inside], card.channels)
        elif not inside.all():
            notes.append(f"Left out: {np.sum(~inside)} of {len(inside)} windows beyond the training range.")
        label = card.labels[verdict.probabilities.argmax()]
        return Prediction(
            file=recording.source,
            label=label,
            probability=verdict.probabilities.max(),
            in_range=verdict.in_range,
            is_fault=label not in card.sound_labels if card.sound_labels else None,
            trained_on=card.trained_on,
            probabilities=dict(zip(card.labels, verdict.probabilities.tolist(), strict=True)),
            windows=verdict.windows_used,
            notes=tuple(notes),
        )

    def predict_wheels(self, recording: Recording) -> dict[str, Prediction]:
        """Label every wheel that has the sensors which the model needs.

        A wheel whose signals cannot be used is left out with a warning. A model of a whole wheelset says the
        same of both its wheels.
        """
        return dict(self._wheel_predictions(recording))

    def _wheel_predictions(self, recording: Recording) -> Iterator[tuple[str, Prediction]]:
        for wheels in Placement.of(self.card.channels, self.card.wheel).fitting_wheels(recording):
            try:
                prediction = self.predict(recording, wheel=wheels[0])
            except InputError as error:
                logging.getLogger("axlebox").warning("The model has no opinion on %s. %s", wheels[0], error)
            else:
                yield from ((wheel, prediction) for wheel in wheels)

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, atomically."""
        layers = self.classifier.layers
        parts: dict[str, Any] = {"range": self.classifier.training_range}
        parts |= {str(index): layer for index, layer in enumerate(layers)}
        arrays = {
            f"{key}.{field.name}": getattr(part, field.name)
            for key, part in parts.items()
            for field in fields(part)
        }
        description = _Description(card=self.card, layers=tuple(type(layer).__name__ for layer in layers))
        write_model_file(path, kind=KIND, description=description.model_dump_json(), arrays=arrays)


def load_model(model: str | Path) -> Model:
    """Load a model file, or by its name a model shipped with Axlebox. Loading runs no code from the file."""
    shipped = {path.stem: path for path in SHIPPED_FOLDER.glob("*.safetensors")}
    path = model if Path(model).is_file() else shipped.get(str(model), model)
    text, arrays = read_model_file(path, kind=KIND)

    def rebuilt(kind: Any, key: object) -> Any:
        return kind(*(arrays[f"{key}.{field.name}"] for field in fields(kind)))

    try:
        description = _Description.model_validate_json(text)
        layers = tuple(rebuilt(LAYERS[name], index) for index, name in enumerate(description.layers))
        loaded = Model(description.card, Classifier(layers, rebuilt(TrainingRange, "range")))
        span = loaded.classifier.training_range
        with np.errstate(all="ignore"):
            trial, _ = loaded.classifier.classify(span.features, span.conditions)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise damaged_model(model, "its parts do not fit together") from error
    if trial.shape != (2, len(loaded.card.labels)) or not np.isfinite(trial).all():
        raise damaged_model(model, "it gives no probability for each label")
    return loaded
