"""Groups of settings that several methods share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Sizes = Annotated[tuple[Annotated[int, Field(ge=1, le=1024)], ...], Field(min_length=1, max_length=8)]
Epochs = Annotated[int, Field(ge=0, le=100_000)]


class Descent(BaseModel):
    epochs: Epochs = Field(100, description="Passes of supervised training.")
    optimizer: Literal["adam", "sgd"] = Field("adam", description="adam, or sgd with momentum.")
    learning_rate: float = Field(0.01, gt=0, description="Size of a training step.")
    momentum: float = Field(0.9, ge=0, lt=1, description="Share of the last step that carries over.")
    batch_size: int = Field(32, ge=1, le=100_000, description="Windows in a training step.")
    weight_decay: float = Field(1e-4, ge=0, description="Penalty on the squared weights.")


class Autoencoding(Descent):
    layers: Sizes = Field((20, 10), description="Units in each hidden layer.")
    pretrain_epochs: Epochs = Field(200, description="Passes of unsupervised training for each layer.")
    sparsity: float = Field(0.03, gt=0, lt=1, description="Mean activation that pre-training aims for.")
    sparsity_weight: float = Field(0.1, ge=0, description="Weight of that aim.")


class Margin(BaseModel):
    penalty: float = Field(1.0, gt=0, le=1e6, description="The support vector machine's C.")
    sigma: float | None = Field(None, gt=0, description="Kernel width. Unset, the median distance.")
    widths: tuple[float, ...] = Field((1.0,), max_length=8, description="One kernel for each multiple of it.")
    p: float = Field(2.0, ge=1, description="Norm of the kernel weights: 1 drops kernels, 2 keeps them.")
    kernel_weights: tuple[float, ...] | None = Field(
        None, description="Fixed weights. Unset, they are learnt."
    )

    def machine_options(self, n_blocks: int, *, several_kernels: bool) -> dict[str, Any]:
        """With one sensor and one width there would be no kernels to weigh, so two more widths are added."""
        alone = several_kernels and n_blocks == len(self.widths) == 1 and self.kernel_weights is None
        widths = tuple(self.widths[0] * factor for factor in (0.5, 1, 2)) if alone else self.widths
        return {
            "calibration_folds": 0,  # `Method.fit` calibrates the whole chain.
            "C": self.penalty,
            "sigma": self.sigma,
            "widths": widths,
            "p": self.p,
            "kernel_weights": self.kernel_weights,
        }


def options_of(settings: BaseModel, kind: type[BaseModel]) -> dict[str, Any]:
    """The settings that `kind` declares, as an estimator's keywords."""
    return {name: getattr(settings, name) for name in kind.model_fields}
