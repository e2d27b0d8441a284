"""`axlebox.learn` on synthetic tables: three overlapping classes."""

import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from axlebox import learn
from benchmarks.speed.harness import Comparison, Contest, Growth


def table(n_rows, n_columns):
    X, y = make_classification(
        n_rows, n_columns, n_informative=10, n_classes=3, class_sep=1.5, random_state=1
    )
    return (X - X.mean(axis=0)) / X.std(axis=0), y


def fast_select_scores(X, y):
    from fast_select import ReliefF

    return ReliefF(n_neighbors=10, backend="cpu", n_jobs=1).fit(X, y).feature_importances_


def perceptron(X, y):
    """The same layers, optimiser, decay, batches and epochs, in single precision too."""
    model = MLPClassifier(
        (30, 30),
        activation="logistic",
        alpha=32e-4,
        batch_size=32,
        learning_rate_init=0.01,
        max_iter=100,
        n_iter_no_change=100,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X.astype(np.float32), y)


def relief_beside_fast_select(_):
    X, y = table(900, 54)
    ours, peer = lambda: learn.ReliefF().fit(X, y).scores_, partial(fast_select_scores, X, y)
    return Contest(ours, peer, partial(np.allclose, atol=1e-4))


def network_beside_perceptron(_):
    X, y = table(3900, 25)
    train, test = (X[:900], y[:900]), (X[900:], y[900:])
    return Contest(
        ours=lambda: learn.DeepBeliefNetwork(pretrain_epochs=0, random_state=0).fit(*train),
        peer=partial(perceptron, *train),
        agree=lambda ours, theirs: ours.score(*test) > theirs.score(*test) - 0.02,
    )


def fitting(estimator, scale, _):
    return partial(estimator.fit, *table(2000 * scale, 27))


def applying(estimator, method, scale, _):
    X, y = table(10_000 * scale, 27)
    return partial(getattr(estimator.fit(X[:500], y[:500]), method), X)


def cases():
    yield Comparison("ReliefF, 900 x 54", "fast-select", relief_beside_fast_select, 2, environment="peers")
    yield Comparison(
        "network 25-30-30-3, 900 rows, 100 epochs", "scikit-learn MLP", network_beside_perceptron, 12
    )
    for estimator in (
        learn.ReliefF(8),
        learn.KernelComponents(random_state=0),
        learn.MultipleKernelSVC((14, 13), random_state=0),
        learn.StackedSparseAutoencoder(random_state=0),
        learn.DeepBeliefNetwork(random_state=0),
        learn.ConvolutionalNetwork(epochs=20, random_state=0),
    ):
        name = type(estimator).__name__
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "transform"
        yield Growth(f"{name}.fit", "2,000 x 27", partial(fitting, estimator))
        yield Growth(f"{name}.{method}", "10,000 x 27", partial(applying, estimator, method))
