"""The improved recipe: a few general options, among which the validation data choose.

Eq. 12 fixes the latents only up to a smooth change of coordinates. A linear field or a linear
decoder leaves little more than mixtures, so the recipe takes one of those unless it fits worse.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from latentlaw.data.scales import STEP, Scales
from latentlaw.data.trajectories import Trajectories
from latentlaw.networks import dimension
from latentlaw.networks.culling import frequency
from latentlaw.networks.fit import Fit
from latentlaw.networks.settings import ROUND, Settings

STEPS = 15_000
"""For each option, after its tries."""

LONGEST_CONTEXT = 48

BASE = Settings(
    width=16,
    activation="tanh",
    encoder_controls=True,
    batch_size=16,
    learning_rate=0.01,
    final_learning_rate=3e-5,
    schedule="linear",
    gain=0.5,
    horizon=0.3,
)


DIRECT: dict[str, Any] = {
    "structure": "linear_decoder",
    "field_width": 32,
    "gain": 0.25,
    "learning_rate": 3e-3,
    "final_learning_rate": 1e-6,
}
"""Behind a linear decoder the field must hold all that is not linear, so it is wider."""

SLOWEST = 0.3
"""Time is shrunk until the motion has this angular frequency, lest the velocities be tiny."""


def _time_step(data: Trajectories) -> float:
    some = data.part("train")[:256]
    return float(np.clip(STEP * frequency(Scales.of(some).apply(some)) / SLOWEST, STEP / 10, STEP))


def contexts(data: Trajectories, n: int) -> tuple[int, int]:
    """The fewest samples in which every variable is observed, and enough to reveal n latents."""
    fewest = int(np.argmax(data.part("train", "validation").mask, axis=1).max()) + 1
    third = min(len(data.t) // 3, LONGEST_CONTEXT)
    return fewest, min(len(data.t), max(fewest, third, n + 1))


def options(
    data: Trajectories,
    n: int,
    seed: int = 0,
    steps: int = STEPS,
    *,
    context: int | None = None,
    order: int | None = None,
) -> list[Settings]:
    """What to train with n latents. A `context` or an `order`, if given, holds for all."""
    short, long = contexts(data, n) if context is None else (context, context)
    rounds = math.ceil(steps / ROUND)
    base = replace(BASE, latent_dim=n, seed=seed, order=order or 1, context=long)
    base = replace(base, stages=(("soap", rounds),))
    few, many = (min(most, math.ceil(rounds / 2)) if n > 1 else 1 for most in (4, 4 * n + 4))
    linear = replace(base, structure="linear_field", stillness=0.2)
    direct = replace(base, **DIRECT, order=order or 2 - n % 2, time_step=_time_step(data))
    many = many if short < long else few
    return [
        replace(linear, context=short, decay=0.03, horizon=0.6, tries=many),
        replace(linear, decay=0.002, tries=few),
        direct,
        replace(base, structure="shortcuts", decay=0.004),
    ]


def describe(s: Settings) -> str:
    """An option in words."""
    name = {"shortcuts": "neither linear"}.get(s.structure, s.structure.replace("_", " "))
    seen = f"{s.context} samples" if s.context != 1 else "1 sample"
    return f"{name}{', second order' * (s.order == 2)}, from {seen}"


def select(fits: Iterable[Fit]) -> Fit:
    """The lowest validation loss with a linear part, unless a free model is much better."""
    ranked = sorted(fits, key=lambda fit: fit.validation_loss)
    loss = dimension.excess(
        {i: fit.validation_loss for i, fit in enumerate(ranked)}, dimension.noise(ranked)
    )
    allowed = max(dimension.ENOUGH, dimension.SIGNIFICANT * loss[0])
    straight = (i for i, fit in enumerate(ranked) if fit.settings.structure.startswith("linear"))
    return ranked[next((i for i in straight if loss[i] <= allowed), 0)]
