"""Fit what surrounds a law to it: the noise, the memory of the states, and the grid."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from latentlaw.laws.fitting import EXACT, FIRM, MEMORIES, Fitted, quietly
from latentlaw.laws.noise import FEW_MODES
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Entry

MOST_PARTS = 8
"""Nodes for each sample, on average."""


def remembering(fitted: Fitted, memory: float, iterations: int = 4) -> Fitted:
    return fitted.refit(iterations, noise=replace(fitted.noise, memory=memory))


def loosest(start: Fitted) -> Fitted:
    """A first guess at the short memory that suits its constants as they are."""
    trials = [remembering(start, memory, 0) for memory in MEMORIES if memory < FIRM]
    return min(trials, key=lambda fitted: fitted.unlikelihood)


def stiffened(fitted: Fitted, least: float = 0.0) -> Fitted:
    """With the longest memory that the likelihood allows, and at least `least`."""
    best, rising = fitted, False
    for memory in (m for m in MEMORIES if m > fitted.noise.memory):
        trial = remembering(best, memory)
        if not trial.unlikelihood < (
            np.inf if best.noise.memory < least else best.unlikelihood + 3
        ):
            break
        best, rising = trial, True
    for memory in (m for m in MEMORIES[::-1] if least <= m < fitted.noise.memory and not rising):
        trial = remembering(best, memory)
        if not trial.unlikelihood < best.unlikelihood - 3:
            break
        best = trial
    return best


@quietly
def regridded(fitted: Fitted) -> Fitted:
    """With nodes added where the defects' own error could be mistaken for a misfit."""
    if fitted.unexplained > 0.1 and fitted.noise.memory < FIRM:
        return fitted
    form, record, h = fitted.form, fitted.record, fitted.h
    f, dt, u = form.rates(h, record.u), record.dt[:, None], record.middle_u
    middle = (h[:-1] + h[1:]) / 2 + dt / 8 * (f[:-1] - f[1:])
    between, ends = form.rates(middle, u), (np.s_[:-1], np.s_[1:])
    early, late = (
        form.rates((h[end] + middle) / 2 + sign * dt / 16 * (f[end] - between), at)
        for end, sign, at in zip(ends, (1, -1), record.quarter_u, strict=True)
    )
    better = (h[:-1] + h[1:]) / 2 + dt / 24 * (f[:-1] - f[1:] + 4 * (early - late))
    quadrature = dt / 12 * (f[:-1] + f[1:] + 6 * between - 4 * (early + late))  # one step or two
    errors = np.abs(quadrature + dt / 2 * (between - form.rates(better, u)))  # and the cubic's own
    share = np.min(np.sqrt(np.mean(fitted.noise.sigma**2, axis=0)) / record.spread)
    excess = np.nan_to_num(errors / (0.01 * share * h.std(axis=0))).max(axis=1)
    worst = np.bincount(record.owner[:-1], excess, len(record.parts))
    parts = np.ceil(record.parts * np.maximum(worst, 1) ** 0.25).clip(1, 32)
    parts = np.maximum(record.parts, np.floor(parts * min(1, MOST_PARTS / parts.mean())))
    if (
        worst.max() < 5
        or parts.sum() < record.parts.sum() + 1
        or record.parts.mean() > 0.8 * MOST_PARTS
    ):
        return fitted
    finer = Record(record.runs, record.hold, parts)
    trial = fitted.refit(record=finer, h=finer.carried(h, record))
    return trial if trial.unlikelihood < np.inf else fitted


def tuned(fitted: Fitted, least: float = 0.0) -> Fitted:
    """A fit under its own noise."""
    if fitted.unlikelihood == np.inf:
        return fitted
    best = stiffened(regridded(fitted), least)
    for _ in range(2):
        trial = best.refit(4, noise=best.own_noise())
        if trial.unlikelihood == np.inf:
            break
        best, gain = trial, best.unlikelihood - trial.unlikelihood
        if gain < 10:
            break
    return best


def alike(a: Fitted, b: Fitted) -> bool:
    """Whether two fits have so nearly the same noise and grid that either would serve."""
    memories = {min(fitted.noise.memory, EXACT / 10) for fitted in (a, b)}
    ratios = np.log(a.noise.sigma / b.noise.sigma)
    inflation = abs(np.log(a.noise.inflation / b.noise.inflation))
    return a.record is b.record and len(memories) == 1 and ratios.std() < 0.1 and inflation < 0.2


def under(fitted: Fitted, other: Fitted) -> Fitted:
    """A form refitted with another's noise and grid, so that their scores compare."""
    h = other.record.carried(fitted.h, fitted.record)
    return fitted.refit(h=h, record=other.record, noise=other.noise)


def behind(a: Fitted, b: Fitted) -> float:
    """By how many nats `a` trails `b`, each under its own noise."""
    inflation = min(a, b, key=lambda fitted: fitted.unlikelihood).noise.inflation
    return (a.unlikelihood - b.unlikelihood) / inflation + a.complexity - b.complexity


def pruned(fitted: Fitted, spared: Container[Entry] = ()) -> list[Fitted]:
    """A form less the terms that the data do not ask for, and its nearest rivals; best first."""
    pool = [best := fitted]
    while best.covariance is not None and len(best.form.free) > 1:
        form, errors = best.form, np.sqrt(np.diag(best.covariance))
        firsts = {e: form.places[e].start for e in form.free if e not in spared}
        strength = {entry: abs(form.vector[i]) / errors[i] for entry, i in firsts.items()}
        weak = sorted(
            (entry for entry in strength if strength[entry] < 8), key=strength.__getitem__
        )
        faint = [entry for entry in weak if strength[entry] < 2]
        for dropped in [faint[:k] for k in {len(faint), len(faint) // 2} if k > 1] + [
            [e] for e in weak[:4]
        ]:
            pool.append(best.refit(form=form.without(dropped), bar=best.score))
            if pool[-1].score < best.score:
                best = pool[-1]
                break
        else:
            break
    return sorted((f for f in pool if f.score < np.inf), key=lambda f: f.score)


def firm(fitted: Fitted) -> Fitted:
    """A tuned fit, at a memory at which it can be judged."""
    return fitted if fitted.noise.memory >= FIRM else tuned(fitted, FIRM)


def lenient(fitted: Fitted) -> Fitted:
    """A fit whose misfit no form can remove: from now on, a term must lessen it greatly."""
    few = replace(fitted, noise=replace(fitted.noise, modes=FEW_MODES))
    return few.refit(2, noise=few.own_noise())


def relaxed(fitted: Fitted) -> Fitted:
    """With a memory so short that quite other terms still change the fit linearly."""
    memory = max(m for m in MEMORIES if m <= np.clip(len(fitted.record.samples) / 20, 1, 10))
    return remembering(fitted, memory, 2) if memory < fitted.noise.memory else fitted
