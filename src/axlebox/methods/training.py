"""From labelled recordings to a model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from axlebox import io
from axlebox.errors import InputError
from axlebox.io.text import plain_name
from axlebox.methods.catalogue import choose_method
from axlebox.methods.data.labelled import Source, as_recording, list_recordings
from axlebox.methods.data.survey import Survey
from axlebox.methods.models.card import ModelCard
from axlebox.methods.models.model import Model
from axlebox.methods.models.placement import Placement
from axlebox.places import wheel_name
from axlebox.progress import Progress, silent
from axlebox.recording import Recording

# As `plain_name` spells them.
_SOUND_LABELS = re.compile(r"normal|ok|sound|healthy|good|round|none|nofault|0+(mm)?")


def train(
    source: Source,
    labels: Sequence[object] | None = None,
    groups: Sequence[object] | None = None,
    *,
    method: str = "sae-mkl",
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    setup: io.Setup | None = None,
    label_column: str = "label",
    group_column: str = "group",
    sound_labels: Sequence[str] = (),
    wheel: str | None = None,
    unlabelled: Sequence[Recording | str | Path] = (),
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Fit a method to labelled recordings.

    Parameters
    ----------
    source : a manifest's path, or recordings
    labels, groups : one for each recording, where `source` is not a manifest
        A group is a vehicle or run. Probabilities are calibrated on held-out groups.
    method, preset, settings
        As `axlebox methods` lists them. The presets are "default" and "paper".
    setup
        How to read the files. The model remembers it, except for a constant speed.
    label_column, group_column
        The manifest's columns.
    sound_labels
        The labels that mean no fault. By default, those such as normal, ok, sound, healthy or 0 mm.
    wheel : such as "1L"
        The wheel that the labels describe, where both boxes of its axle have sensors. By default, both.
    unlabelled
        More recordings for pre-training.

    Returns
    -------
    Model

    Examples
    --------
    >>> import numpy as np
    >>> from axlebox import Channel
    >>> noise = np.random.default_rng(0).normal(size=(7, 1, 4096))
    >>> runs = [Recording(x * gain, 2000.0, (Channel("1L_z"),)) for x, gain in zip(noise, [1, 3] * 4)]
    >>> model = train(runs[:6], ["normal", "rough"] * 3, method="rms")
    >>> model.predict(runs[6]).label, model.card.sound_labels
    ('normal', ('normal',))
    """
    chosen = choose_method(method, preset, settings)
    recordings = list_recordings(
        source, labels, groups, setup=setup, label_column=label_column, group_column=group_column
    )
    sound = _sound_labels(sorted({each.label for each in recordings}), sound_labels)
    survey = Survey.of(recordings, lambda done: progress(0.2 * done))
    if wheel is not None:
        wheel = wheel_name(wheel)
        Placement.of(survey.channels, wheel)  # Refuses a wheel that has none of the channels.
    chosen = survey.suit(chosen)
    dataset = survey.dataset(chosen, lambda done: progress(0.2 + 0.5 * done))
    if unlabelled:
        others = (as_recording(each, setup) for each in unlabelled)
        dataset = replace(dataset, unlabelled=survey.unlabelled_features(others, chosen, chosen.max_windows))
    classifier = chosen.fit(dataset, seed)
    progress(1.0)
    card = ModelCard(
        method=method,
        preset=preset,
        settings=chosen.model_dump(mode="json"),
        seed=seed,
        labels=dataset.label_names,
        sound_labels=sound,
        trained_on=survey.origin,
        recordings=len(recordings),
        channels=survey.channels,
        wheel=wheel,
        rate_hz=survey.rate_hz,
        setup=_lasting(setup or io.Setup()),
        front_end=chosen.front_end(),
    )
    return Model(card, classifier)


def _sound_labels(labels: Sequence[str], named: Sequence[str]) -> tuple[str, ...]:
    if not named:
        return tuple(label for label in labels if _SOUND_LABELS.fullmatch(plain_name(label)))
    wanted = {name.casefold() for name in ([named] if isinstance(named, str) else named)}
    if unknown := wanted - {label.casefold() for label in labels}:
        raise InputError(f"No recording is labelled {min(unknown)!r}. The labels are {', '.join(labels)}.")
    return tuple(label for label in labels if label.casefold() in wanted)


def _lasting(setup: io.Setup) -> io.Setup:
    """Without what is true of the training runs only: their speed, or the one file that holds it."""
    speed_file = setup.speed_file if "{stem}" in (setup.speed_file or "") else None
    return setup.model_copy(update={"speed_kmh": None, "speed_file": speed_file})
