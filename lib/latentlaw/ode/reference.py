"""The adaptive reference solver: Tsit5 inside torchdiffeq, with or without the adjoint.

This is the only file that touches torchdiffeq's private names.
"""

import math
from bisect import bisect_right
from itertools import pairwise

import numpy as np
import torch
import torchdiffeq
from torch import Tensor, nn
from torchdiffeq._impl.odeint import SOLVERS
from torchdiffeq._impl.rk_common import RKAdaptiveStepsizeODESolver, _ButcherTableau

from latentlaw.ode.tableau import TSIT5

LONGEST_STEP = 4
"""In samples, under a control that varies. From rest, a longer step could pass over a pulse."""


class _Tsit5(RKAdaptiveStepsizeODESolver):
    order = 5
    tableau = _ButcherTableau(
        alpha=torch.tensor(TSIT5.c[1:]),
        beta=[torch.tensor(row[:s]) for s, row in enumerate(TSIT5.a) if s],
        c_sol=torch.tensor(TSIT5.b),
        c_error=torch.tensor(TSIT5.error),
    )
    mid = torch.tensor(TSIT5.dense @ 0.5 ** np.arange(1, 6))


SOLVERS["tsitouras"] = _Tsit5


class Driven(nn.Module):
    """f(h, u(t)) as a function of t and h, with u given by `control.pieces`."""

    def __init__(self, field: nn.Module, t: Tensor, pieces: Tensor) -> None:
        super().__init__()
        self.field = field
        self.knots = t.tolist()
        self.pieces = pieces
        self.powers = torch.arange(pieces.shape[-1], device=pieces.device)

    def forward(self, t: Tensor, h: Tensor) -> Tensor:
        now = min(max(t.item(), self.knots[0]), self.knots[-1])
        i = min(bisect_right(self.knots, now), len(self.knots) - 1) - 1
        fraction = (now - self.knots[i]) / (self.knots[i + 1] - self.knots[i])
        return self.field(h, self.pieces[:, i] @ h.new_tensor(fraction) ** self.powers)


def _breaks(pieces: Tensor) -> list[int]:
    """The first sample, the last, and those at which any trajectory's held control jumps.

    Each stretch between two is solved on its own. torchdiffeq's `jump_t` will not do: after a
    step that ends exactly on one jump, it ignores all the later ones.
    """
    held = pieces.shape[-1] == 1
    jumps = (pieces[:, 1:] != pieces[:, :-1]).any(dim=(0, 2, 3)) & held
    return [0, *(jumps.nonzero().flatten() + 1).tolist(), pieces.shape[1]]


def solve(
    field: nn.Module,
    h0: Tensor,
    t: Tensor,
    pieces: Tensor,
    *,
    adjoint: bool = False,
    tolerance: float = 1e-7,
    method: str = "tsitouras",
) -> Tensor:
    """States (K, I, n) of dh/dt = field(h, u) from `h0` (K, n): Eq. 2.

    With `adjoint`, gradients come from integrating Eqs. 5 and 6 backwards; without, from
    backpropagation through the solver's steps.
    """
    odeint = torchdiffeq.odeint_adjoint if adjoint else torchdiffeq.odeint
    varies = pieces.shape[-1] > 1 or bool((pieces != pieces[:, :1]).any())
    longest = LONGEST_STEP * t.diff().median().item() if varies else math.inf
    states = [h0[None]]
    for first, last in pairwise(_breaks(pieces)):
        times = t[first : last + 1]
        # An automatic first step depends on the weights, and would leak into their gradient.
        first_step = times[1] - times[0]
        options = {} if method == "rk4" else {"first_step": first_step, "max_step": longest}
        h = odeint(
            Driven(field, times, pieces[:, first:last]), states[-1][-1], times,
            rtol=tolerance, atol=tolerance, method=method, options=options,
        )  # fmt: skip
        states.append(h[1:])
    return torch.cat(states).transpose(0, 1)
