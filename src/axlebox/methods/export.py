"""Fitted estimators written down as layers."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np
from scipy.linalg import block_diag

from axlebox import learn
from axlebox.arrays import Floats
from axlebox.learn.layers import Convolution, Dense, KernelMachine, Layer, Likeness, Pick, Scale, Sigmoid
from axlebox.learn.validation import standard_scaling

SigmoidNetwork = learn.StackedSparseAutoencoder | learn.DeepBeliefNetwork


def standardiser(rows: Floats) -> Scale:
    return Scale(*standard_scaling(rows))


def encoder_layers(networks: Sequence[SigmoidNetwork]) -> list[Layer]:
    """The hidden layers of equally deep networks, side by side: each takes its own run of columns."""
    offsets, scales = zip(*((network.offset_, network.scale_) for network in networks), strict=True)
    layers: list[Layer] = [Scale(np.concatenate(offsets), np.concatenate(scales))]
    for depth in range(len(networks[0].coefs_) - 1):
        weights = block_diag(*(network.coefs_[depth] for network in networks))
        layers += [
            Dense(weights, np.concatenate([network.intercepts_[depth] for network in networks])),
            Sigmoid(),
        ]
    return layers


def network_layers(network: SigmoidNetwork) -> list[Layer]:
    return [*encoder_layers([network]), Dense(network.coefs_[-1], network.intercepts_[-1])]


def convolution_layers(network: learn.ConvolutionalNetwork) -> list[Layer]:
    by_position = np.arange(len(network.offset_)).reshape(network.channels, -1).T.ravel()
    layers: list[Layer] = [Scale(network.offset_, network.scale_), Pick(by_position)]
    depth = network.channels
    for weights, bias in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True):
        layers.append(Convolution(weights.reshape(-1, depth, len(bias)), bias))
        depth = len(bias)
    return [*layers, Dense(network.coefs_[-1], network.intercepts_[-1])]


def machine_layers(machine: learn.MultipleKernelSVC) -> list[Layer]:
    return [
        Scale(machine.offset_, machine.scale_),
        KernelMachine(*(getattr(machine, f"{field.name}_") for field in fields(KernelMachine))),
    ]


def component_layers(components: learn.KernelComponents) -> list[Layer]:
    return [
        Scale(components.offset_, np.ones(1)),
        Likeness(components.rows_.astype(np.float32), np.array([components.gamma_])),
        Dense(components.projection_, components.intercept_),
    ]
