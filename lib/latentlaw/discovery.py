"""The whole procedure: how many concepts, which ones, and which equation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from latentlaw import dimension, runs, sweeps, workers
from latentlaw.fit import Fit
from latentlaw.laws.evidence import Candidate
from latentlaw.laws.law import Law
from latentlaw.laws.search import search
from latentlaw.laws.symbols import Symbols, text
from latentlaw.laws.terms import Form
from latentlaw.tables import Table, figure
from latentlaw.training import Job
from latentlaw.trajectories import Trajectories, as_control

DIMENSIONS = (1, 2, 3, 4, 5)
STEPS = 3000


@dataclass(frozen=True, repr=False)
class Discovery:
    """The result of `discover`. Errors are validation RMSEs, as shares of the data's spread."""

    law: Law | None
    candidates: list[Candidate]  # best first
    network: Fit  # of the dimension that the rule chose; failing that, the most accurate
    losses: dict[int, float]  # the networks' validation loss at each dimension
    network_error: float
    trivial_error: float
    names: tuple[str, list[str], list[str]]
    provenance: dict[str, Any]

    @property
    def dimension(self) -> int | None:
        """The law's number of variables, or else the networks', or None if inconclusive."""
        return self.law.dimension if self.law else dimension.choose(self.losses)

    def concepts(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        """The law's variables (K, I, n), or the networks' latents where there is no law."""
        return (self.law or self.network).concepts(data, context)

    def predict(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        """The observations (K, I, J), predicted from at most the first `context` samples."""
        return (self.law or self.network).predict(data, context)

    def forecast(
        self, history: Trajectories, t: ArrayLike, u: ArrayLike | None = None
    ) -> np.ndarray:
        """The observations (K, len(t), J) at times `t`, under the control `u` at those times.

        `t` lies past the history, and may begin with some of the history's own last times. A
        control that is constant along each trajectory carries on if `u` is left out.
        """
        times, known = np.atleast_1d(np.array(t, dtype=float)), len(history.t)
        overlap = int(np.sum(times <= history.t[-1]))
        first = known - overlap
        if first < 0 or not np.allclose(times[:overlap], history.t[first:], rtol=1e-12):
            raise ValueError(f"t must continue the history, which ends at {history.t[-1]:g}")
        if u is None and np.any(history.u != history.u[:, :1]):
            raise ValueError("the control varies, so a forecast needs u at every time in t")
        future = history.u[:, :1].repeat(len(times), axis=1) if u is None else u
        control = as_control(future, len(history), len(times))
        if control.shape[2] != history.u.shape[2]:
            raise ValueError(f"u has {control.shape[2]} controls, the history {history.u.shape[2]}")
        ahead = [(0, 0), (0, len(times) - overlap), (0, 0)]
        whole = history.replace(
            t=np.r_[history.t[:first], times],
            x=np.pad(history.x, ahead),
            u=np.concatenate([history.u[:, :first], control], axis=1),
            mask=np.pad(history.mask, ahead),
        )
        return self.predict(whole, context=known)[:, first:]

    def describe(self, candidate: Candidate) -> str:
        """A candidate's equations and readout, as text."""
        form = candidate.form
        equations = Symbols(form, *self.names).equations(range(form.latents + form.observed))
        return "\n".join(map(text, equations))

    def ranking(self, count: int | None = 8) -> Table:
        """The most accurate candidates, and the two errors that they had to beat."""
        rows = [
            [
                f"{c.kind} (the law)" if self.law and c.error == self.law.error else c.kind,
                str(c.dimension),
                str(c.size),
                "shared" if c.form.shared else "free",
                figure(c.error),
            ]
            for c in self.candidates[:count]
        ]
        rows.append(["networks", "", "", "", figure(self.network_error)])
        rows.append(["no dynamics", "", "", "", figure(self.trivial_error)])
        return Table(["form", "variables", "terms", "initial state", "validation error"], rows)

    def __repr__(self) -> str:
        picked = dimension.choose(self.losses) or "inconclusive"
        lines = [f"The networks' dimension: {picked}. Their error: {figure(self.network_error)}."]
        if self.law is None:
            return f"{lines[0]}\nNo closed form holds; the networks remain."
        found = f"The law search found a form of the {self.law.kind} kind"
        return f"{lines[0]}\n{found}, with error {figure(self.law.error)}:\n{self.law}"

    def save(self, path: str | Path) -> None:
        """Write everything atomically, without pickle; `latentlaw.load` reads it."""
        parts = {
            "kind": "discovery",
            "law": self.law.to_dict() if self.law else None,
            "candidates": [vars(c) | {"form": c.form.to_dict()} for c in self.candidates],
            "network": self.network.to_dict(),
        }
        runs.write_archive(path, vars(self) | parts)


def load(path: str | Path) -> Discovery | Fit:
    """Read what `Discovery.save` or `Fit.save` wrote."""
    stored = runs.read_archive(path)
    del stored["format"]
    if stored.pop("kind") == "fit":
        return Fit.from_dict(stored)
    parts = {
        "law": stored["law"] and Law.from_dict(stored["law"]),
        "candidates": [
            Candidate(**(c | {"form": Form.from_dict(c["form"])})) for c in stored["candidates"]
        ],
        "network": Fit.from_dict(stored["network"]),
        "losses": {int(n): loss for n, loss in stored["losses"].items()},
    }
    return Discovery(**(stored | parts))


def discover(
    data: Trajectories,
    seed: int = 0,
    *,
    fits: Sequence[Fit] | None = None,
    device: str = "auto",
    folder: str | Path | None = None,
    progress: bool = True,
) -> Discovery:
    """Train networks of one to five latents, then look for the shortest closed form as good.

    Args:
        fits: A finished sweep on the same data, to use instead of training one.
        folder: Where to keep checkpoints; the same call then resumes after an interruption.

    >>> print(discover(simulate("schrodinger").data).law)
    h1'' = V*h1
    rho = h1**2
    """
    data = data.part("train", "validation")
    if fits is None:
        steps = math.ceil(STEPS * min(1, 100 / len(data.t)))
        base = replace(sweeps.for_steps(data, steps), seed=seed, horizon=0.3)
        chosen = workers.choose_device(device)
        jobs = [Job(data, replace(base, latent_dim=n), chosen) for n in DIMENSIONS]
        fits = sweeps.train_all(jobs, folder=folder, progress=progress)
    if not fits:
        raise ValueError("fits is empty; leave it out to train the networks")
    found, losses = search(data, fits, seed), dimension.losses(fits)
    size = dimension.choose(losses)
    return Discovery(
        found.law,
        found.candidates,
        sweeps.best(fit for fit in fits if size in (None, fit.settings.latent_dim)),
        losses,
        found.network_error,
        found.trivial_error,
        (data.time_name, list(data.names), list(data.control_names)),
        {"seed": seed, "data": data.digest(), "versions": runs.versions()},
    )
