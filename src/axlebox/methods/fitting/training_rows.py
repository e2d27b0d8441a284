"""What one fit learns from."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from axlebox.arrays import Bools, Floats, Ints
from axlebox.methods.data.dataset import Dataset
from axlebox.methods.data.splits import fewest_groups, group_folds

_STOPPING_FOLDS = 5


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """A dataset as an estimator takes it, with only the columns that were selected.

    Attributes
    ----------
    rows : (n_rows, n_columns)
    labels : (n_rows,)
        Numbers from 0.
    unlabelled : (n_other_rows, n_columns), optional
    sensors : (n_columns,)
        The channel that each column is from.
    """

    rows: Floats
    labels: Ints
    unlabelled: Floats | None
    sensors: Ints
    seed: int
    _dataset: Dataset

    @classmethod
    def of(cls, dataset: Dataset, seed: int) -> Self:
        _, n_channels, n_features = dataset.features.shape
        extra = dataset.unlabelled
        return cls(
            rows=dataset.rows.astype(np.float64),
            labels=dataset.labels,
            unlabelled=None if extra is None else extra.reshape(len(extra), -1).astype(np.float64),
            sensors=np.repeat(np.arange(n_channels), n_features),
            seed=seed % 2**32,
            _dataset=dataset,
        )

    @property
    def blocks(self) -> list[int]:
        """How many consecutive columns each sensor has."""
        return np.unique_counts(self.sensors).counts.tolist()

    def held_out(self) -> Bools:
        """The rows of a fifth or more of the groups, for early stopping to watch; none if none can be spared."""
        if fewest_groups(self._dataset) > 1:
            return group_folds(self._dataset, folds=_STOPPING_FOLDS, seed=self.seed)[0]
        logging.getLogger("axlebox").warning("A fit cannot stop early: that needs each label in two groups.")
        return np.zeros(len(self.labels), bool)

    def with_columns(self, columns: Ints) -> Self:
        extra = None if self.unlabelled is None else self.unlabelled[:, columns]
        return replace(self, rows=self.rows[:, columns], unlabelled=extra, sensors=self.sensors[columns])

    def by_sensor(self) -> list[Self]:
        return [
            self.with_columns(np.flatnonzero(self.sensors == sensor)) for sensor in np.unique(self.sensors)
        ]
