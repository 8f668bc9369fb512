"""Everything that decides how one set of networks is built and trained."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate
from numbers import Real

from latentlaw.support.checks import require_integer

OPTIMIZERS = ("rmsprop", "adam", "bfgs")
CHOICES: dict[str, tuple[object, ...]] = {
    "order": (1, 2),
    "activation": ("relu", "tanh"),
    "solver": ("fused", "adjoint", "backprop"),
    "guide": ("none", "linear", "derivatives"),
}
WEIGHTS = ("clip", "field_curvature", "decoder_curvature", "field_decay")
EXTRAS = ("guide", "gain", "horizon", *WEIGHTS)
"""The options that the paper does not have. Each is off by default."""

LOG_SIGMA_LIMIT = 5.0
"""log sigma saturates smoothly here; unbounded, it overflows in the first RMSProp steps."""

Stages = tuple[tuple[str, int], ...]


def staged(epochs: int) -> Stages:
    """Share epochs among RMSProp (20%), Adam (70%) and limited-memory BFGS (10%)."""
    rmsprop, bfgs = round(0.2 * epochs), round(0.1 * epochs)
    return ("rmsprop", rmsprop), ("adam", epochs - rmsprop - bfgs), ("bfgs", bfgs)


@dataclass(frozen=True)
class Settings:
    """The defaults are Table 2's networks and a short run of the three stages."""

    latent_dim: int = 2
    order: int = 1  # 2 is Appendix E: (position, velocity) pairs, one network for each
    context: int | None = None  # samples that the encoder sees; None is all of them
    width: int = 64  # of the encoder's and decoder's two hidden layers
    activation: str = "relu"
    field_width: int = 16

    stages: Stages = staged(200)  # epochs; for BFGS, iterations on the whole training set
    batch_size: int = 64
    learning_rate: float = 0.01  # falls geometrically over the RMSProp and Adam epochs
    final_learning_rate: float = 0.001
    beta: float = 0.0  # weight of the KL term
    prior_width: float = 1.0  # sigma_h
    epsilon: float = 0.0  # standard deviation of the reparameterisation noise
    solver: str = "fused"
    substeps: int = 1  # above 1, the fused solver takes this many steps for each sample
    seed: int = 0
    start: int = 0  # which of the seed's independent initialisations

    guide: str = "none"  # coordinates that the networks first imitate; see guides.py
    gain: float = 1.0  # multiplies Kaiming's initial weights
    horizon: float = 1.0  # share of each trajectory used at first; all of it by 40% of the epochs
    clip: float = 0.0  # largest gradient norm
    field_curvature: float = 0.0  # weights of the smoothness priors in priors.py
    decoder_curvature: float = 0.0
    field_decay: float = 0.0

    def __post_init__(self) -> None:
        def keep(name: str, value: object) -> None:
            """As a plain Python value: NumPy's would neither load from a checkpoint nor match."""
            object.__setattr__(self, name, value)

        for name, allowed in CHOICES.items():
            value = getattr(self, name)
            if not isinstance(value, str | Real) or value not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
            keep(name, allowed[allowed.index(value)])
        sizes = ["latent_dim", "width", "field_width", "batch_size", "substeps"]
        sizes += [] if self.context is None else ["context"]
        for name in (*sizes, "seed", "start"):
            require_integer(name, getattr(self, name), 1 if name in sizes else 0)
            keep(name, int(getattr(self, name)))
        keep("stages", tuple((name, epochs) for name, epochs in self.stages))
        for name, epochs in self.stages:
            if name not in OPTIMIZERS:
                raise ValueError(f"stages may use {OPTIMIZERS}, not {name!r}")
            require_integer(f"the epochs of {name}", epochs, 0)
        keep("stages", tuple((str(name), int(epochs)) for name, epochs in self.stages))
        require_integer("the total of the stages' epochs", self.epochs, 1)
        positive = ("learning_rate", "final_learning_rate", "prior_width", "gain", "horizon")
        for name in (*positive, "beta", "epsilon", *WEIGHTS):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                raise ValueError(f"{name} must be a finite number, not negative; got {value!r}")
            if name in positive and value == 0:
                raise ValueError(f"{name} must be above zero")
            keep(name, float(value))
        if self.horizon > 1:
            raise ValueError(f"horizon is a share of the trajectory, up to 1; got {self.horizon}")
        if self.latent_dim % self.order:
            raise ValueError(f"order 2 needs an even latent_dim, not {self.latent_dim}")

    @property
    def epochs(self) -> int:
        return sum(epochs for _, epochs in self.stages)

    def lasting(self, epochs: int) -> "Settings":
        """The same settings, with this many epochs shared among the stages as before."""
        ends = [round(epochs * end / self.epochs) for end in accumulate(n for _, n in self.stages)]
        spans = zip(self.stages, [0, *ends], ends, strict=False)
        return replace(self, stages=tuple((name, end - start) for (name, _), start, end in spans))
