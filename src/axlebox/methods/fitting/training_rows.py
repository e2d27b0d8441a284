"""What one fit learns from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from axlebox.arrays import Floats, Ints
from axlebox.methods.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """`rows` and `unlabelled` are (n, n_columns), and `sensors` is the channel that each column is from."""

    rows: Floats
    unlabelled: Floats | None
    sensors: Ints
    labels: Ints
    seed: int

    @classmethod
    def of(cls, dataset: Dataset, seed: int) -> Self:
        _, n_channels, n_features = dataset.features.shape
        extra = dataset.unlabelled
        return cls(
            rows=dataset.rows.astype(np.float64),
            unlabelled=None if extra is None else extra.reshape(len(extra), -1).astype(np.float64),
            sensors=np.repeat(np.arange(n_channels), n_features),
            labels=dataset.labels,
            seed=seed % 2**32,
        )

    @property
    def blocks(self) -> list[int]:
        """How many consecutive columns each sensor has."""
        return np.unique_counts(self.sensors).counts.tolist()

    def with_columns(self, columns: Ints) -> Self:
        extra = None if self.unlabelled is None else self.unlabelled[:, columns]
        return replace(self, rows=self.rows[:, columns], unlabelled=extra, sensors=self.sensors[columns])

    def by_sensor(self) -> list[Self]:
        return [
            self.with_columns(np.flatnonzero(self.sensors == sensor)) for sensor in np.unique(self.sensors)
        ]
