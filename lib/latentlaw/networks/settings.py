"""Everything that decides how one set of networks is built and trained."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate
from numbers import Real

from latentlaw.data.scales import STEP
from latentlaw.support.checks import require_integer

OPTIMIZERS = ("rmsprop", "adam", "bfgs", "soap")
CHOICES: dict[str, tuple[object, ...]] = {
    "order": (1, 2),
    "activation": ("relu", "tanh"),
    "structure": ("plain", "shortcuts", "linear_field", "linear_decoder"),
    "encoder_controls": (False, True),
    "weights": ("normal", "pytorch"),
    "standardise": (True, False),
    "schedule": ("geometric", "stepped", "linear"),
    "solver": ("fused", "adjoint", "backprop"),
    "guide": ("none", "linear", "derivatives"),
}
POSITIVE = ("learning_rate", "final_learning_rate", "prior_width", "time_step", "gain", "horizon")
WEIGHTS = ("clip", "field_curvature", "decoder_curvature", "field_decay", "decay", "stillness")

LOG_SIGMA_LIMIT = 5.0
"""log sigma saturates smoothly here; unbounded, it overflows in the first RMSProp steps."""

ROUND = 100
"""Steps in one of SOAP's epochs, whatever the number of trajectories."""

Stages = tuple[tuple[str, int], ...]


def staged(epochs: int, polish: float = 0.1) -> Stages:
    """Share epochs among RMSProp (20%), Adam, and limited-memory BFGS (`polish`)."""
    rmsprop, bfgs = round(0.2 * epochs), round(polish * epochs)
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
    weights: str = "normal"  # Kaiming's, of variance 2 / fan-in; "pytorch" has 1 / (3 fan-in)
    standardise: bool = True  # the observations and controls, to zero mean and unit variance
    time_step: float = STEP  # the typical sampling interval, in the field's time

    stages: Stages = staged(200)  # epochs; for BFGS, iterations on the whole set; see ROUND
    batch_size: int = 64
    learning_rate: float = 0.01
    final_learning_rate: float = 0.001
    schedule: str = "geometric"  # "stepped" drops after RMSProp; "linear" falls after 30%
    beta: float = 0.0  # weight of the KL term
    prior_width: float = 1.0  # sigma_h
    epsilon: float = 0.0  # standard deviation of the reparameterisation noise
    solver: str = "fused"
    substeps: int = 1  # above 1, the fused solver takes this many steps for each sample
    seed: int = 0
    start: int = 0  # which of the seed's independent initialisations

    # The paper has none of these.
    guide: str = "none"  # coordinates that the networks first imitate; see guides.py
    structure: str = "plain"  # Table 2's; the others are in model.py
    encoder_controls: bool = False  # whether the encoder reads the controls too
    tries: int = 1  # initialisations, of which culling.py leaves one
    gain: float = 1.0  # multiplies Kaiming's initial weights
    horizon: float = 1.0  # share of each trajectory used at first; all of it by 40% of the epochs
    clip: float = 0.0  # largest gradient norm
    field_curvature: float = 0.0  # weights of the smoothness priors in priors.py
    decoder_curvature: float = 0.0
    field_decay: float = 0.0
    decay: float = 0.0  # weights of the two priors that SOAP applies; see kernels/soap.py
    stillness: float = 0.0

    def __post_init__(self) -> None:
        def keep(name: str, value: object) -> None:
            """As a plain Python value: NumPy's would neither load from a checkpoint nor match."""
            object.__setattr__(self, name, value)

        for name, allowed in CHOICES.items():
            value = getattr(self, name)
            if not isinstance(value, str | Real) or value not in allowed:
                raise ValueError(f"{name} must be one of {allowed}, not {value!r}")
            keep(name, allowed[allowed.index(value)])
        sizes = ["latent_dim", "width", "field_width", "batch_size", "substeps", "tries"]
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
        for name in (*POSITIVE, "beta", "epsilon", *WEIGHTS):
            value = getattr(self, name)
            if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
                raise ValueError(f"{name} must be a finite number, not negative; got {value!r}")
            if name in POSITIVE and value == 0:
                raise ValueError(f"{name} must be above zero")
            keep(name, float(value))
        if self.horizon > 1:
            raise ValueError(f"horizon is a share of the trajectory, up to 1; got {self.horizon}")
        if self.latent_dim % self.order:
            raise ValueError(f"order 2 needs an even latent_dim, not {self.latent_dim}")

    @property
    def epochs(self) -> int:
        return sum(epochs for _, epochs in self.stages)

    @property
    def cpu_only(self) -> bool:
        """The GPU kernels have only Table 2's networks, and torch's optimizers."""
        return self.structure != "plain" or self.tries > 1 or "soap" in dict(self.stages)

    def rate(self, optimizer: str, progress: float) -> float:
        """The learning rate, after this share of the minibatch epochs."""
        first, last = self.learning_rate, self.final_learning_rate
        if self.schedule == "linear":
            return last + (first - last) * min(1, (1 - progress) / 0.7)
        fallen = progress if self.schedule == "geometric" else optimizer != "rmsprop"
        return first * (last / first) ** fallen

    def lasting(self, epochs: int) -> "Settings":
        """The same settings, with this many epochs shared among the stages as before."""
        ends = [round(epochs * end / self.epochs) for end in accumulate(n for _, n in self.stages)]
        spans = zip(self.stages, [0, *ends], ends, strict=False)
        return replace(self, stages=tuple((name, end - start) for (name, _), start, end in spans))
