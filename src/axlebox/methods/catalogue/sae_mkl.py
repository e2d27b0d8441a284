"""Stacked sparse autoencoders under a multiple-kernel support vector machine (Sui et al.)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.linalg import block_diag

from axlebox import learn
from axlebox.learn.layers import Layer
from axlebox.methods.fitting.method import Method
from axlebox.methods.fitting.settings import Autoencoding, Margin, options_of
from axlebox.methods.fitting.training_rows import TrainingRows


class SaeMkl(Margin, Autoencoding, Method):
    """One autoencoder and one Gaussian kernel a sensor; the machine learns how far to trust each.

    The paper does not say where the sensors meet. Its 27 inputs and single trade-off suggest at the kernels.
    """

    CANDIDATES = ({}, {"penalty": 0.3}, {"widths": (0.4,)}, {"widths": (0.4,), "penalty": 30})

    fusion: Literal["kernels", "codes", "inputs"] = Field(
        "kernels", description="Where the sensors meet. At the codes or inputs there is one kernel."
    )

    def fit_layers(self, training: TrainingRows) -> list[Layer]:
        parts = [training] if self.fusion == "inputs" else training.by_sensor()
        encoders = [
            learn.StackedSparseAutoencoder(**options_of(self, Autoencoding), random_state=training.seed).fit(
                part.rows, part.labels, part.unlabelled
            )
            for part in parts
        ]
        codes = [encoder.transform(part.rows) for encoder, part in zip(encoders, parts, strict=True)]
        chains = [encoder.as_layers()[:-1] for encoder in encoders]
        several_kernels = self.fusion == "kernels"
        machine = learn.MultipleKernelSVC(
            [code.shape[1] for code in codes] if several_kernels else None,
            **self.machine_options(len(codes), several_kernels=several_kernels),
            random_state=training.seed,
        ).fit(np.hstack(codes), training.labels)
        return [*map(_side_by_side, zip(*chains, strict=True)), *machine.as_layers()]


def _side_by_side(layers: Sequence[Layer]) -> Layer:
    """Layers of one class as one, in which each takes its own run of columns."""
    by_field = zip(*(vars(layer).values() for layer in layers), strict=True)
    joined = (block_diag(*arrays) if arrays[0].ndim == 2 else np.concatenate(arrays) for arrays in by_field)
    return type(layers[0])(*joined)


PAPER = SaeMkl(
    window=200,
    screen=False,
    inputs=("statistics",),
    optimizer="sgd",
    learning_rate=0.1,
    momentum=0.3,
    penalty=6.21,
    sigma=3.27,
)

DEFAULT = SaeMkl(
    inputs=("frame-statistics", "bands", "envelope", "cross"),
    inputs_with_speed=("lines", "contrast", "speed"),
    layers=(32, 16),
    pretrain_epochs=15,
)
