"""What the network estimators share: scale, pre-train, fine-tune, predict."""

import warnings
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from axlebox.arrays import Floats, Ints
from axlebox.dsp.checks import check_counts, check_not_negative, check_positive
from axlebox.errors import InputError
from axlebox.learn.core import network
from axlebox.learn.core.backpropagation import descend
from axlebox.learn.core.descent import Budget, Optimizer
from axlebox.learn.validation import new_rows, standard_scaling, training_data

_TOP = slice(-1, None)


class NetworkClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Hidden layers under a softmax layer. A subclass says what the layers are, and how they start."""

    epochs: int
    learning_rate: float
    momentum: float
    optimizer: str
    batch_size: int
    weight_decay: float
    random_state: int | None

    def fit(self, X: ArrayLike, y: ArrayLike, unlabelled: ArrayLike | None = None) -> Self:
        """Pre-train on `X` and `unlabelled`, both (n_rows, n_features), then fine-tune on `X` and `y`."""
        check_counts(at_least=0, epochs=self.epochs)
        optimizer, budget = self._optimizer(), self._budget(self.epochs)
        rows, classes, targets = training_data(self, X, y)
        if unlabelled is not None:
            extra = validate_data(self, unlabelled, dtype=np.float64, reset=False, ensure_min_samples=0)
            rows = np.vstack([rows, extra])
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        self.classes_ = classes
        self.offset_, self.scale_ = self._scaling(rows)
        rows = self._scaled(rows)

        hidden = self._hidden_layers(rows.shape[1])
        top = network.Layer(len(classes), hidden[-1].units * hidden[-1].positions, network.LINEAR)
        self.layout_ = network.lay_out(rows.shape[1], [*hidden, top])
        self.parameters_ = network.initial_parameters(self.layout_, random)
        self._pretrain(rows, random)
        rows = rows[: len(targets)]
        self.loss_curve_ = descend(
            self.layout_, self.parameters_, rows, targets, optimizer=optimizer, budget=budget, random=random
        )
        self._warn_if_collapsed(rows)
        return self

    def codes(self, X: ArrayLike) -> list[Floats]:
        """Each hidden layer's output, (n_rows, n_units), from the lowest up."""
        return self._outputs(X, slice(-1))

    def transform(self, X: ArrayLike) -> Floats:
        """The last hidden layer's output, (n_rows, n_units)."""
        return self._outputs(X, slice(-2, -1))[0]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Softmax outputs, (n_rows, n_classes), in the order of `classes_`."""
        return softmax(self._outputs(X, _TOP)[0], axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self._outputs(X, _TOP)[0].argmax(axis=1)
        return self.classes_[likeliest]

    @property
    def coefs_(self) -> list[Floats]:
        """Each layer's weights, (fan_in, units), as views of `parameters_`."""
        return [network.layer_parameters(layer, self.parameters_)[0].T for layer in self.layout_]

    @property
    def intercepts_(self) -> list[Floats]:
        """Each layer's biases, (units,), as views of `parameters_`."""
        return [network.layer_parameters(layer, self.parameters_)[1] for layer in self.layout_]

    @property
    def _n_features_out(self) -> int:
        return int(self.layout_[-1, network.FAN_IN])

    def _hidden_layers(self, n_inputs: int) -> list[network.Layer]:
        raise NotImplementedError

    def _pretrain(self, rows: Floats, random: np.random.Generator) -> None:
        """Without pre-training the random weights stay."""

    def _pretrain_layers(
        self, rows: Floats, fit_layer: Callable[[int, Floats, Floats, Floats], Floats]
    ) -> None:
        """Call `fit_layer(depth, weights, biases, inputs)` on each hidden layer, from the lowest up."""
        curves = []
        for depth, layer in enumerate(self.layout_[:-1]):
            inputs = (
                network.propagate(self.layout_[:depth], self.parameters_, rows, _TOP)[0] if depth else rows
            )
            curves.append(fit_layer(depth, *network.layer_parameters(layer, self.parameters_), inputs))
        self.pretrain_loss_curves_ = np.array(curves)

    def _scaling(self, rows: Floats) -> tuple[Floats, Floats]:
        return standard_scaling(rows)

    def _scaled(self, rows: Floats) -> Floats:
        return (rows - self.offset_) / self.scale_

    def _outputs(self, X: ArrayLike, layers: slice) -> list[Floats]:
        rows = new_rows(self, X)
        return network.propagate(self.layout_, self.parameters_, self._scaled(rows), layers)

    def _budget(self, epochs: int) -> Budget:
        check_counts(batch_size=self.batch_size)
        return Budget(epochs, self.batch_size)

    def _optimizer(self) -> Optimizer:
        check_positive(learning_rate=self.learning_rate)
        check_not_negative(momentum=self.momentum, weight_decay=self.weight_decay)
        if self.momentum >= 1:
            raise InputError(f"`momentum` must be below 1, but is {self.momentum}.")
        if self.optimizer not in ("adam", "sgd"):
            raise InputError(f'`optimizer` must be "adam" or "sgd", but is {self.optimizer!r}.')
        settings = self.learning_rate, self.momentum, self.weight_decay
        return Optimizer(self.optimizer == "adam", *map(float, settings))

    def _warn_if_collapsed(self, rows: Floats) -> None:
        answers: Ints = network.propagate(self.layout_, self.parameters_, rows, _TOP)[0].argmax(axis=1)
        if self.epochs and (answers == answers[0]).all():
            warnings.warn(
                f"{type(self).__name__} collapsed: it answers {self.classes_[answers[0]]} for every training "
                "row. Train for longer, change the learning rate, or check the features.",
                ConvergenceWarning,
                stacklevel=3,
            )


def layer_sizes(name: str, sizes: Sequence[int]) -> list[int]:
    """Check an option that lists the layers' sizes."""
    if np.ndim(sizes) != 1 or not len(sizes):
        raise InputError(f"`{name}` must list one size for each layer, such as (20, 10), but is {sizes!r}.")
    for size in sizes:
        check_counts(at_least=1, **{name: size})
    return list(sizes)


def sigmoid_layers(n_inputs: int, layers: Sequence[int]) -> list[network.Layer]:
    """Dense sigmoid layers of the given sizes."""
    sizes = layer_sizes("layers", layers)
    return [
        network.Layer(n, below, network.SIGMOID) for n, below in zip(sizes, [n_inputs, *sizes], strict=False)
    ]
