"""How well a method does on vehicles or runs that it has not seen."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from axlebox import io
from axlebox.errors import InputError
from axlebox.methods.catalogue import choose_method
from axlebox.methods.data import splits
from axlebox.methods.data.labelled import Labelled, Source, list_recordings
from axlebox.methods.data.survey import Survey
from axlebox.methods.fitting.scoring import Score, cross_validate
from axlebox.methods.results import Evaluation, HeldOut, Split
from axlebox.progress import Progress, silent

_SHUFFLED_NOTE = (
    "Windows of each recording were both learnt from and tested. Meaningless labels score highly this way: "
    "use the figure only to compare with papers that did the same."
)
_SIMULATED_NOTE = "The recordings are simulated, so this is no evidence of accuracy on a real vehicle."


def evaluate(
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
    split: Split = "groups",
    folds: int = 5,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """Cross-validate a method, holding out whole groups and fitting everything inside each fold.

    Parameters
    ----------
    source, labels, groups, method, preset, settings, setup, label_column, group_column
        As for `train`.
    split
        "shuffled-windows" is the papers' protocol. It leaks, and exists only to compare with them.
    folds
        The most folds of groups; fewer where a label has fewer groups.

    Returns
    -------
    Evaluation

    Raises
    ------
    InputError
        If no split is free of leaks: a label has one group, or two groups share a recording.

    Examples
    --------
    >>> from axlebox import Channel, Recording
    >>> noise = np.random.default_rng(0).normal(size=(6, 1, 4096))
    >>> runs = [Recording(x * gain, 2000.0, (Channel("1L_z"),)) for x, gain in zip(noise, [1, 3] * 3)]
    >>> evaluate(runs, ["normal", "rough"] * 3, groups=range(6), method="rms").confusion
    ((3, 0), (0, 3))
    """
    if split not in get_args(Split):
        raise InputError(f"There is no split {split!r}. Choose from {', '.join(get_args(Split))}.")
    if folds < 2:
        raise InputError(f"Cross-validation needs two or more folds, not {folds}.")
    chosen = choose_method(method, preset, settings)
    recordings = list_recordings(
        source, labels, groups, setup=setup, label_column=label_column, group_column=group_column
    )
    survey = _survey_for(split, recordings, lambda done: progress(0.1 * done))
    chosen = survey.suit(chosen)
    dataset = survey.dataset(chosen, lambda done: progress(0.1 + 0.3 * done))
    if split == "groups":
        held_out = splits.group_folds(dataset, folds=folds, seed=seed)
    else:
        held_out = splits.shuffled_folds(dataset, seed=seed)
    score = cross_validate(chosen, dataset, held_out, seed, lambda done: progress(0.4 + 0.6 * done))
    notes = {_SHUFFLED_NOTE: split != "groups", _SIMULATED_NOTE: survey.origin == "simulated"}
    return Evaluation(
        method=method,
        preset=preset,
        split=split,
        accuracy=score.accuracy,
        accuracy_interval=score.accuracy_interval,
        window_accuracy=score.window_accuracy,
        confusion=score.confusion,
        labels=dataset.label_names,
        chance=score.chance,
        origin=survey.origin,
        groups=len(np.unique(dataset.groups)),
        folds=len(held_out),
        window_s=(chosen.window or 0) / survey.rate_hz,
        window_confusion=score.window_confusion,
        recordings=_held_out(recordings, score),
        roc=score.roc,
        notes=tuple(note for note, applies in notes.items() if applies),
    )


def _survey_for(split: Split, recordings: Sequence[Labelled], progress: Progress) -> Survey:
    """Survey the recordings, and refuse as early as can be any that would make a split by groups leak."""
    if split != "groups":
        return Survey.of(recordings, progress)
    splits.require_groups(recordings)
    survey = Survey.of(recordings, progress)
    splits.refuse_copies(survey.copies)
    return survey


def _held_out(recordings: Sequence[Labelled], score: Score) -> tuple[HeldOut, ...]:
    return tuple(
        HeldOut(
            file=each.name,
            group=each.group or "",
            label=each.label,
            predicted=score.dataset.label_names[probabilities.argmax()],
            probability=probabilities.max(),
        )
        for each, probabilities in zip(recordings, score.probabilities, strict=True)
    )
