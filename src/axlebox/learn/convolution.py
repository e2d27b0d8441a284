"""A small one-dimensional convolutional network, the baseline of Sui et al."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from axlebox.dsp.checks import check_counts
from axlebox.errors import InputError
from axlebox.learn.core.network import RELU, STRIDE, LayerShape
from axlebox.learn.layers import Convolution, Layer, Pick
from axlebox.learn.network_classifier import NetworkClassifier, layer_sizes


@dataclass(eq=False, repr=False)
class ConvolutionalNetwork(NetworkClassifier):
    """Unpadded convolutions with ReLU under a softmax layer. Columns are standardised inside.

    The paper gives only "27-20-10-3", which is read here as 20 and then 10 filters along the 27 statistics.

    Parameters
    ----------
    filters : sequence of int
        Filters in each layer.
    kernel_size : int
        Positions that a filter sees; fewer where the layer below is shorter.
    channels : int
        A row holds this many sequences of equal length, one after the other.
    epochs, patience, learning_rate, momentum, optimizer, batch_size, weight_decay, random_state
        As in `StackedSparseAutoencoder`.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_ : arrays
        Mean cross-entropy of each epoch, on the rows learnt from and on any held out.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> ConvolutionalNetwork(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    filters: Sequence[int] = (20, 10)
    _: KW_ONLY
    kernel_size: int = 3
    channels: int = 1

    def _hidden_shapes(self, n_inputs: int) -> list[LayerShape]:
        check_counts(channels=self.channels, kernel_size=self.kernel_size)
        if n_inputs % self.channels:
            raise InputError(f"{n_inputs} columns do not split into {self.channels} equal channels.")
        shapes = []
        length, depth = n_inputs // self.channels, self.channels
        for filters in layer_sizes("filters", self.filters):
            size = min(self.kernel_size, length)
            length -= size - 1
            shapes.append(LayerShape(filters, size * depth, RELU, positions=length, stride=depth))
            depth = filters
        return shapes

    def _input_layers(self) -> list[Layer]:
        """Also interleave the channels, since a convolution runs position by position."""
        by_position = np.arange(len(self.offset_)).reshape(self.channels, -1).T.ravel()
        return [*super()._input_layers(), Pick(by_position)]

    def _hidden_layer(self, depth: int) -> list[Layer]:
        weights, biases = self.coefs_[depth], self.intercepts_[depth]
        return [Convolution(weights.reshape(-1, self.layout_[depth, STRIDE], len(biases)), biases)]
