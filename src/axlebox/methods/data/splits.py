"""Which windows to learn from and which to hold out."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from sklearn.model_selection import LeaveOneGroupOut, StratifiedGroupKFold, StratifiedKFold

from axlebox.arrays import Bools
from axlebox.errors import InputError
from axlebox.methods.data.dataset import Dataset
from axlebox.methods.data.labelled import Labelled

_SHUFFLED_FOLDS = 10  # The 90/10 split of Sui et al.


def require_groups(recordings: Sequence[Labelled]) -> None:
    """Refuse recordings that no split can score without a leak."""
    if any(each.group is None for each in recordings):
        raise InputError(
            "An honest score needs to know which recordings share a vehicle or run. Add a `group` column, or "
            "pick one with --group. If every file is from a different vehicle, use --group file."
        )
    groups = defaultdict(set)
    for each in recordings:
        groups[each.label].add(each.group)
    if alone := sorted(label for label, found in groups.items() if len(found) < 2):
        raise InputError(
            f"No leak-free split exists: the labels {', '.join(alone)} have one group each, so "
            "a model could score by recognising the vehicle or run. Record each label in two or more groups."
        )


def refuse_copies(copies: Sequence[tuple[Labelled, Labelled]]) -> None:
    for original, copy in copies:
        if original.group != copy.group:
            raise InputError(
                f"{copy.name} (group {copy.group}) holds the same samples as {original.name} (group "
                f"{original.group}), so a model would be tested on what it learnt from. Remove one."
            )


def fewest_groups(dataset: Dataset) -> int:
    """The number of groups of the label that has fewest."""
    return min(len(np.unique(dataset.groups[dataset.labels == label])) for label in np.unique(dataset.labels))


def group_folds(dataset: Dataset, *, folds: int, seed: int) -> list[Bools]:
    """Each fold's held-out windows: whole groups, leaving every label something to learn from."""
    one_each = [windows[0] for windows in dataset.by_recording()]
    labels, groups = dataset.labels[one_each], dataset.groups[one_each]
    balanced = StratifiedGroupKFold(
        min(folds, fewest_groups(dataset)), shuffle=True, random_state=seed % 2**32
    )
    splits = list(balanced.split(labels, labels, groups))
    if not all(len(test) and set(labels[train]) == set(labels) for train, test in splits):
        splits = list(LeaveOneGroupOut().split(labels, labels, groups))
    return [np.isin(dataset.groups, groups[test]) for _, test in splits]


def shuffled_folds(dataset: Dataset, *, seed: int, folds: int = _SHUFFLED_FOLDS) -> list[Bools]:
    """The papers' protocol: windows dealt at random, so neighbours of each test window are learnt from."""
    if (fewest := np.bincount(dataset.labels).min()) < 2:
        raise InputError("A label has only one window, which cannot be both learnt from and held out.")
    splitter = StratifiedKFold(min(folds, fewest), shuffle=True, random_state=seed % 2**32)
    return [
        np.isin(np.arange(len(dataset)), test) for _, test in splitter.split(dataset.labels, dataset.labels)
    ]
