"""Find the state from which a law best explains new observations."""

from dataclasses import dataclass, replace

import numpy as np

from latentlaw.data.runs import period
from latentlaw.laws.fitting import FIRM, Fitted, quietly
from latentlaw.laws.kernels.simulation import simulate, stage_controls
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Form
from latentlaw.ode.least_squares import matched, nearest


def horizons(length: int, shortest: int = 25) -> list[int]:
    """Lengths that double up to the whole trajectory. Fitting each in turn avoids false minima."""
    return [*horizons(length // 2, shortest), length] if length >= 2 * shortest else [length]


def _ahead(record: Record, values: np.ndarray, nodes: np.ndarray, t: np.ndarray) -> np.ndarray:
    """`values` at the times `t` after some nodes, as (nodes, t, columns)."""
    clock = np.r_[0, np.cumsum(np.where(record.linked, record.dt, 1e3 * (t[-1] + record.step)))]
    at = clock[nodes, None] + t
    ahead = np.empty((*at.shape, values.shape[1]))
    for j, column in enumerate(values.T):
        known = ~np.isnan(column)
        ahead[..., j] = np.interp(at, clock[known], column[known])
    return ahead


@dataclass(frozen=True)
class Examples:
    """States that a law visited, each with the observations at times `t` after it."""

    t: np.ndarray
    states: np.ndarray
    x: np.ndarray

    @classmethod
    def of(cls, fitted: Fitted) -> "Examples":
        record, t = fitted.record, fitted.record.step * np.arange(10)
        nodes = np.union1d(record.firsts[:128], np.linspace(0, len(record.t) - 1, 384).astype(int))
        return cls(t, fitted.h[nodes], _ahead(record, fitted.predicted, nodes, t))

    @quietly
    def place(
        self, form: Form, t: np.ndarray, x: np.ndarray, u: np.ndarray, controls: np.ndarray,
        spread: np.ndarray,
    ) -> np.ndarray:  # fmt: skip
        """Initial states (K, n) for observations `x` (K, I, J), from the nearest examples."""
        elapsed, weights, x = t - t[0], ~np.isnan(x) / spread, np.nan_to_num(x)
        covered = self.t <= elapsed[-1] * (1 + 1e-9)
        at = np.abs(self.t[covered, None] - elapsed).argmin(axis=1)
        examples = self.states[nearest(x[:, at], weights[:, at], self.x[:, covered])]
        h0, lengths = examples.copy(), horizons(len(t), 6)
        for i, (j, offset) in form.seen.items():
            h0[:, i] = np.where(weights[:, 0, j], x[:, 0, j] - offset, h0[:, i])
        if form.turning and form.latents == form.observed:  # each angle is its own best guess
            origins = x - np.outer(elapsed, form.rates(h0[0], u[0, 0]))
            h0 = np.sum(origins * weights, axis=1) / (weights.sum(axis=1) + 1e-300)
            lengths = lengths[-1:]
        nudges = 1e-7 * (self.states.std(axis=0) + 1e-3 * np.abs(h0).max(axis=0)) + 1e-100
        nudges[form.clocks] = nudges[form.clocks].clip(max=1e-6)

        def fit(h0: np.ndarray, length: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The states of these trajectories that match their first samples, and the misfits."""
            steps = controls.shape[1] // max(1, len(t) - 1) * (length - 1)
            given, part = (t[:length], controls[rows, :steps]), np.s_[rows, :length]

            def predict(h: np.ndarray) -> np.ndarray:
                copies = u[part].repeat(len(h) // len(rows), axis=0)
                return form.observations(simulate(form, h, *given), copies)

            h0 = matched(h0, predict, x[part], weights[part], nudges, 15 if length == len(t) else 5)
            misfits = np.sum(((predict(h0) - x[part]) * weights[part]) ** 2, axis=(1, 2))
            return h0, np.nan_to_num(misfits, nan=np.inf)

        best = h0.copy()
        for length in lengths:
            best, misfits = fit(best, length, np.arange(len(h0)))
        # A few noisy samples may say little of a variable, which then runs far away.
        far = (np.abs(best - h0) > np.ptp(self.states, axis=0)).any(axis=1)
        if len(lengths) > 1 and len(
            rows := np.flatnonzero(far | (misfits > 1.5 * np.median(misfits)))
        ):
            direct, others = fit(examples[rows], len(t), rows)
            best[rows] = np.where((others < misfits[rows])[:, None], direct, best[rows])
        return best


@quietly
def extended(fitted: Fitted, record: Record) -> Fitted:
    """The same form fitted to a larger record, from states placed in windows along it."""
    form, step = fitted.form, fitted.record.step
    run = np.cumsum(np.r_[0, ~record.linked])
    since = record.t - record.t[record.firsts][run]
    durations = np.maximum.reduceat(since, record.firsts)
    span = min(48 * step, np.median(durations))
    window = np.minimum(since // span, np.ceil(durations / span - 1.3)[run].clip(0))
    opens = np.r_[True, (np.diff(window) != 0) | ~record.linked]
    nodes, owner = np.flatnonzero(opens), np.cumsum(opens) - 1
    elapsed = record.t - record.t[nodes][owner]
    t = step * np.arange(round(elapsed.max() / step) + 2)
    x, u = (_ahead(record, values, nodes, t) for values in (record.x, record.u))
    x[t > (durations[run] - since)[nodes, None] + step / 2] = np.nan
    controls = stage_controls(t, u, record.hold, step / fitted.record.parts.mean())
    if form.h0 is None:
        h0 = Examples.of(fitted).place(form, t, x, u, controls, record.spread)
    else:
        h0 = np.tile(form.h0, (len(nodes), 1))
        t = step * np.arange(round(since.max() / step) + 2)
        u = _ahead(record, record.u, record.firsts, t)
        owner, elapsed, h0 = run, since, h0[: len(u)]
        controls = stage_controls(t, u, record.hold, step)
    paths, (index, share) = simulate(form, h0, t, controls), np.divmod(elapsed / step, 1)
    index, share = index.astype(int), share[:, None]
    h = paths[owner, index] * (1 - share) + paths[owner, index + 1] * share
    for i in form.drives:
        h[:, i] = np.unwrap(h[:, i])
    h = np.where(np.abs(h - fitted.h.mean(0)) < 1e3 * np.ptp(fitted.h, axis=0), h, fitted.h.mean(0))
    noise = replace(fitted.noise, memory=min(FIRM / 3, fitted.noise.memory))
    noise = noise.refitted(record, form.observations(h, record.u))
    return fitted.refit(3, h=h, record=record, noise=noise)


@quietly
def replicas(fitted: Fitted, count: int = 24) -> list[Fitted]:
    """The fit repeated on its own curve plus fresh noise: their scatter is its uncertainty."""
    record, rng, found = fitted.record, np.random.default_rng(0), []
    clean = np.where(record.known, fitted.predicted, np.nan)[record.samples]
    ends = np.cumsum([len(run.t) for run in record.runs])[:-1]
    sigma = fitted.noise.sigma * np.sqrt(fitted.noise.inflation)
    for _ in range(count):
        parts = np.split(clean + sigma * rng.normal(size=clean.shape), ends)
        runs = [run._replace(x=x) for run, x in zip(record.runs, parts, strict=True)]
        found.append(fitted.refit(2, record=Record(runs, record.hold, record.parts)))
    return found


@quietly
def _drift(fitted: Fitted, steps: int) -> float:
    """How far a true solution typically leaves the fit within some steps, over the spread."""
    form, record = fitted.form, fitted.record
    t = record.step * np.arange(min(steps, max(len(run.t) for run in record.runs) // 2))
    ends = np.array([run.t[-1] for run in record.runs])[np.cumsum(np.r_[0, ~record.linked])]
    nodes = np.flatnonzero(record.t + t[-1] <= ends)
    nodes = nodes[:: 1 + len(nodes) // 32]
    u, wanted = (_ahead(record, values, nodes, t) for values in (record.u, fitted.predicted))
    controls = stage_controls(t, u, record.hold, record.step / 4 / record.parts.mean())
    misses = form.observations(simulate(form, fitted.h[nodes], t, controls), u) - wanted
    return float(np.median(np.nan_to_num(np.abs(misses / record.spread), nan=np.inf).max((1, 2))))


def strays(fitted: Fitted) -> bool:
    """Whether true solutions leave the fit by more than the noise within a few steps; or, where
    its misfit is systematic, by half the spread within one period of the fastest motion.

    Fast modes that cancel can turn the states' leeway into free noise. Integration exposes that.
    """
    if _drift(fitted, 12) > 1.5 * fitted.noise.share(fitted.record) + 0.005:
        return True
    longest = max(fitted.record.runs, key=lambda run: len(run.t))
    return not fitted.complete and _drift(fitted, int(min(period(longest.x), 200))) > 0.5
