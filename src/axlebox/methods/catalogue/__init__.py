"""Every method by name. A new one is a `Method` subclass and a line here."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from axlebox.errors import InputError
from axlebox.methods.catalogue import kpca_dbn, sae_mkl
from axlebox.methods.catalogue.baselines import Autoencoder, Convolutional, Logistic, SupportVectors
from axlebox.methods.fitting.method import Method

PRESETS = ("default", "paper")


class Entry(NamedTuple):
    summary: str
    default: Method
    paper: Method

    def but(self, summary: str, **changes: Any) -> "Entry":
        return Entry(summary, self.default.changed(changes), self.paper.changed(changes))


def _baseline(summary: str, kind: type[Method], *, paper: Mapping[str, Any] = {}, **both: Any) -> Entry:
    """A baseline is given the same windows and inputs as sae-mkl."""
    return Entry(
        summary,
        kind(**sae_mkl.DEFAULT.front_end().model_dump()).changed(both),
        kind(**sae_mkl.PAPER.front_end().model_dump(), screen=False).changed({**both, **paper}),
    )


_SAE_MKL = Entry(
    "Sui et al.: an autoencoder and a kernel a sensor, then MKL-SVM", sae_mkl.DEFAULT, sae_mkl.PAPER
)
_KPCA_DBN = Entry(
    "Huang et al.: VMD and wavelets, kernel PCA, deep belief network", kpca_dbn.DEFAULT, kpca_dbn.PAPER
)
_PUBLISHED_CNN = {"optimizer": "sgd", "learning_rate": 0.15, "momentum": 0.6, "epochs": 28}
_PUBLISHED_SAE = {
    "optimizer": "sgd",
    "learning_rate": 0.3,
    "momentum": 0.1,
    "pretrain_epochs": 80,
    "epochs": 50,
}

METHODS: dict[str, Entry] = {
    "sae-mkl": _SAE_MKL,
    "kpca-dbn": _KPCA_DBN,
    "cnn": _baseline(
        "Baseline: a small convolutional network",
        Convolutional,
        epochs=30,
        screen=False,
        paper=_PUBLISHED_CNN,
    ),
    "sae": _baseline(
        "Baseline: one autoencoder under a softmax", Autoencoder, pretrain_epochs=15, paper=_PUBLISHED_SAE
    ),
    "mkl-svm": _baseline(
        "Baseline: a kernel a sensor, no autoencoder", SupportVectors, penalty=6.21, kernel_per_sensor=True
    ),
    "svm": _baseline("Baseline: one Gaussian kernel", SupportVectors, penalty=6.21),
    "logistic": _baseline("Baseline: logistic regression", Logistic),
    "rms": _baseline("Baseline: each sensor's RMS alone", Logistic, inputs="rms"),
    "speed": _baseline("Baseline: the speed alone, which should score at chance", Logistic, inputs="speed"),
    "orders": _baseline(
        "Baseline: order amplitudes alone", SupportVectors, inputs="orders", penalty=6.21, window=None
    ),
    "sae-mkl-no-pretraining": _SAE_MKL.but("Ablation: autoencoders start at random", pretrain_epochs=0),
    "sae-mkl-one-kernel": _SAE_MKL.but("Ablation: one kernel on all the codes", fusion="codes"),
    "kpca-dbn-no-denoising": _KPCA_DBN.but("Ablation: no VMD or wavelets", denoise="none"),
    "kpca-dbn-no-pretraining": _KPCA_DBN.but("Ablation: the network starts at random", pretrain_epochs=0),
}


def choose_method(name: str, preset: str = "default", settings: Mapping[str, Any] | None = None) -> Method:
    """A method's preset, with any settings changed.

    >>> choose_method("sae-mkl", "paper", {"layers": "16,8"}).layers
    (16, 8)
    """
    if (key := name.strip().lower().replace("_", "-")) not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    if preset.lower() not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    return getattr(METHODS[key], preset.lower()).changed(settings or {})
