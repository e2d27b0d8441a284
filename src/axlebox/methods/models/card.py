"""What a model is, what it learnt from and what it takes."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from axlebox import io
from axlebox.errors import InputError
from axlebox.methods.data.labelled import same_rate
from axlebox.methods.features.front_end import FrontEnd
from axlebox.recording import Origin, Recording


class ModelCard(BaseModel):
    """`wheel` is the one that the labels describe, where both sides have channels. `settings` are a record only."""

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

    def setup_for(self, wheel: str | None, changes: io.Setup | None) -> io.Setup:
        """How to read a new file. The remembered channel patterns pick the trained wheel, so not another."""
        remembered = self.setup if wheel is None else self.setup.model_copy(update={"channels": ()})
        return remembered.changed(**changes.model_dump(exclude_defaults=True)) if changes else remembered

    def front_end_for(self, recording: Recording) -> FrontEnd:
        """How to describe this recording. Raises `InputError` if its channels or rate do not fit."""
        name = recording.source or "The recording"
        if missing := [channel for channel in self.channels if channel not in recording.names]:
            raise InputError(
                f"{name} has no channel {', '.join(missing)}, which the model needs; it has "
                f"{', '.join(recording.names)}. Name them with --channel PATTERN=NAME, or give --wheel."
            )
        if recording.rate_hz > self.rate_hz and self.front_end.follows_wheel_only:
            return self.front_end.model_copy(update={"window": round(self.window_s * recording.rate_hz)})
        if not same_rate(recording.rate_hz, self.rate_hz):
            raise InputError(
                f"{name} is sampled at {recording.rate_hz:g} Hz, but the model at {self.rate_hz:g} Hz. "
                "Record at that rate, or train a model at this one."
            )
        return self.front_end
