"""What a trained classifier says of each wheel, gathered block by block."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from axlebox.diagnosis.results import Opinion
from axlebox.errors import InputError
from axlebox.recording import Recording

if TYPE_CHECKING:
    from axlebox.methods import Model, Prediction


@dataclass
class OpinionLog:
    model: "Model"
    _predictions: dict[str, list["Prediction"]] = field(default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        if not self.model.card.sound_labels:
            raise InputError(
                "The model does not know which label means a sound wheel. Train it with --sound-label."
            )

    def add(self, block: Recording) -> None:
        for wheel, prediction in self.model.predict_wheels(block).items():
            if prediction.in_range:
                self._predictions[wheel].append(prediction)

    def opinion(self, wheel: str) -> Opinion | None:
        """The label that most blocks gave, or None where every block lay outside the model's training range."""
        if not (predictions := self._predictions.get(wheel)):
            return None
        [(label, _)] = Counter(prediction.label for prediction in predictions).most_common(1)
        agreeing = [prediction for prediction in predictions if prediction.label == label]
        return Opinion(
            label=label,
            probability=sum(prediction.probability for prediction in agreeing) / len(predictions),
            is_fault=bool(agreeing[0].is_fault),
            trained_on=agreeing[0].trained_on,
        )
