"""Simpler classifiers, to show what the papers' methods add."""

import numpy as np
from pydantic import Field
from sklearn.linear_model import LogisticRegression

from axlebox import learn
from axlebox.errors import InputError
from axlebox.learn.layers import Dense, Layer, Scale
from axlebox.methods.fitting.method import Method
from axlebox.methods.fitting.settings import Autoencoding, Descent, Margin, Sizes, options_of
from axlebox.methods.fitting.training_rows import TrainingRows

_DESCENT_CANDIDATES: tuple[dict[str, float], ...] = (
    {},
    {"epochs": 200},
    {"weight_decay": 3e-3},
    {"learning_rate": 0.03},
)


class Logistic(Method):
    """Multinomial logistic regression on standardised inputs."""

    CANDIDATES = ({}, {"penalty": 0.1}, {"penalty": 0.01}, {"penalty": 10})

    penalty: float = Field(1.0, gt=0, description="C: smaller values hold the weights nearer zero.")

    def fit_layers(self, training: TrainingRows) -> list[Layer]:
        scale = Scale.standardising(training.rows)
        fitted = LogisticRegression(C=self.penalty, max_iter=1000).fit(scale(training.rows), training.labels)
        weights, bias = fitted.coef_.T, fitted.intercept_
        if len(bias) == 1:  # Of two classes, scikit-learn scores only the second.
            weights, bias = np.pad(weights, ((0, 0), (1, 0))), np.pad(bias, (1, 0))
        return [scale, Dense(weights, bias)]


class SupportVectors(Margin, Method):
    """A Gaussian support vector machine on the inputs themselves."""

    CANDIDATES = ({}, {"penalty": 0.3}, {"widths": (0.4,)}, {"widths": (0.4,), "penalty": 30})

    kernel_per_sensor: bool = Field(False, description="Learn a weight for each sensor's own kernel.")

    def fit_layers(self, training: TrainingRows) -> list[Layer]:
        machine = learn.MultipleKernelSVC(
            training.blocks if self.kernel_per_sensor else None,
            **self.machine_options(len(training.blocks), several_kernels=self.kernel_per_sensor),
            random_state=training.seed,
        )
        return machine.fit(training.rows, training.labels).as_layers()


class Autoencoder(Autoencoding, Method):
    """One stacked sparse autoencoder on all sensors, under its own softmax layer."""

    CANDIDATES = _DESCENT_CANDIDATES

    def fit_layers(self, training: TrainingRows) -> list[Layer]:
        network = learn.StackedSparseAutoencoder(**options_of(self, Autoencoding), random_state=training.seed)
        return network.fit(training.rows, training.labels, training.unlabelled).as_layers()


class Convolutional(Descent, Method):
    """Convolutions along the inputs, with the sensors as channels."""

    CANDIDATES = _DESCENT_CANDIDATES

    filters: Sizes = Field((20, 10), description="Filters in each layer.")

    def fit_layers(self, training: TrainingRows) -> list[Layer]:
        if self.select is not None or self.screen:
            raise InputError("A convolution needs all its inputs in order. Leave `select` and `screen` off.")
        network = learn.ConvolutionalNetwork(
            self.filters,
            channels=len(training.blocks),
            **options_of(self, Descent),
            random_state=training.seed,
        )
        return network.fit(training.rows, training.labels).as_layers()
