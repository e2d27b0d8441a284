"""What a classifier says of one recording, and how well a method did on recordings it had not seen."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from axlebox.recording import Origin

Split = Literal["groups", "shuffled-windows"]


class _Result(BaseModel):
    model_config = ConfigDict(frozen=True)


class Prediction(_Result):
    """One recording's likeliest label.

    Where `in_range` is false the recording is unlike those the model learnt from, `notes` says how, and
    the label is a guess. `is_fault` is None then, and also if the model knows no label that means sound.
    `probability` is that of a typical one of the `windows` used. `Model.predict` makes one.
    """

    file: str
    label: str
    probability: float
    in_range: bool
    is_fault: bool | None
    trained_on: Origin
    probabilities: dict[str, float]
    windows: int
    notes: tuple[str, ...] = ()


class HeldOut(_Result):
    """One recording, as judged by a model that had not learnt from the windows judged."""

    file: str
    group: str
    label: str
    predicted: str
    probability: float


class RocCurve(_Result):
    """One label against the rest, over held-out windows."""

    label: str
    area: float
    false_positive_rate: tuple[float, ...]
    true_positive_rate: tuple[float, ...]


class Evaluation(_Result):
    """A method's score. `accuracy` is per recording, and `accuracy_interval` its 95% interval.

    Rows of the confusion matrices are true labels and columns predicted ones, both in the order of
    `labels`. `confusion` counts recordings and `window_confusion` windows. `chance` is the accuracy of
    always answering the commonest label. `notes` are warnings that belong beside the figures.
    `evaluate` makes one.
    """

    method: str
    preset: str
    split: Split
    accuracy: float
    accuracy_interval: tuple[float, float]
    window_accuracy: float
    confusion: tuple[tuple[int, ...], ...]
    labels: tuple[str, ...]
    chance: float
    origin: Origin
    groups: int
    folds: int
    window_s: float
    window_confusion: tuple[tuple[int, ...], ...]
    recordings: tuple[HeldOut, ...]
    roc: tuple[RocCurve, ...]
    notes: tuple[str, ...] = ()
