"""Candidates of the linear form, from one variable upwards."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from latentlaw.data.trajectories import Trajectories
from latentlaw.laws import basis, linear, naming
from latentlaw.laws.basis import Matrices
from latentlaw.laws.evidence import TOLERANCE, Candidate, Evidence
from latentlaw.laws.fitting import Target, grow, quietly, refine
from latentlaw.laws.simulation import simulate
from latentlaw.laws.terms import Form

LARGEST = 6


def _regressed(h: np.ndarray, scaled: Trajectories, degree: int) -> Form:
    """The linear law that best follows the coordinates `h`, known for the first samples."""
    (_, length, n), controls = h.shape, scaled.u.shape[2]
    z = np.concatenate([h, scaled.u[:, :length]], axis=-1)
    f = np.gradient(h, scaled.t[:length], axis=1)
    field = linear.regress(linear.field_terms(n, controls, True), z, f, np.isfinite(f), 0)
    terms = linear.readout_terms(n, controls, degree)
    readout = linear.regress(terms, z, scaled.x[:, :length], scaled.mask[:, :length], n)
    return Form(n, scaled.x.shape[2], field | readout, h[:, 0].copy())


def _free_starts(evidence: Evidence, n: int) -> Iterator[Form]:
    """From the leading components of delayed observations, and from the networks' latents."""
    scaled = evidence.scales.apply(evidence.sample)
    delays = min(max(n + 1, len(scaled.t) // 3), len(scaled.t) - 2)
    windows = sliding_window_view(scaled.filled(), delays, axis=1)
    windows = windows.reshape(*windows.shape[:2], -1)
    _, sizes, axes = np.linalg.svd(np.concatenate(windows - windows.mean(axis=(0, 1))), False)
    if len(axes) >= n:
        h = windows @ axes[:n].T / (sizes[:n] + 1e-9 * sizes[0]) * np.sqrt(windows[..., 0].size)
        yield _regressed(h, scaled, degree=1)
    fits = [fit for fit in evidence.fits if fit.settings.latent_dim == n]
    if fits and n <= 4:
        h = min(fits, key=lambda fit: fit.validation_loss).concepts(evidence.sample)
        yield _regressed((h - h.mean(axis=(0, 1))) / (h.std(axis=(0, 1)) + 1e-12), scaled, degree=2)


def _in_data_units(law: Matrices, evidence: Evidence, centred: bool) -> Matrices:
    scales = evidence.scales
    field = law.field / scales.time / np.r_[1, scales.u_std][:, None, None]
    readout = law.readout * scales.x_std[:, None, None]
    if centred:
        field[0] -= np.tensordot(scales.u_mean, field[1:], 1)
        readout[:, -1, -1] += scales.x_mean
    return Matrices(field, readout, law.h0)


@quietly
def _sparse(dense: Candidate, scaled: Form, target: Target, evidence: Evidence) -> Candidate:
    """The shortest version of a dense linear law that is as good, with the most blocks."""
    scales, controls = evidence.scales, len(evidence.scales.u_std)
    h = np.concatenate(simulate(scaled, target.t, target.controls)[0])
    offsets = np.r_[scales.u_mean / scales.u_std, scales.x_mean / scales.x_std]
    found: list[Candidate] = []
    for split in (True, False)[: 1 + (scaled.latents > 2)]:
        law = basis.sparsest(Matrices.of(scaled, controls), h, offsets, evidence.rng, split)
        real, sizes = _in_data_units(law, evidence, centred=False), set()
        for threshold in (0.1, 0.03, 0.01, 1e-3, 1e-4):
            form = real.form(
                law.above(threshold * np.abs(law.field[1:]).max(initial=0).clip(0.1, 1))
            )
            if form.size in sizes or any(form.size >= other.size for other in found):
                continue
            sizes.add(form.size)
            form = refine(naming.normalised(form, controls), evidence.fitted_on(form), 10)
            candidate = evidence.shortened(evidence.judge("linear", form))
            if candidate.as_good_as(dense):
                found.append(replace(candidate, form=naming.normalised(candidate.form, controls)))
                break
    return min(found, key=lambda candidate: candidate.size, default=dense)


@quietly
def _dense(evidence: Evidence, n: int, shared: bool) -> tuple[Candidate, Form, Target]:
    """The best law with every constant free: as a candidate, and in scaled units."""
    if shared:
        target = Target.of(evidence.scales.apply(evidence.train[:96]), 1.0)
        enough = max(1e-3, 1.02 * float(np.sqrt(np.mean(evidence.noise**2))))
        form = linear.best_of_starts(n, target, evidence.rng, 20 if n % 2 == 0 else 5, enough)
    else:
        target = Target.of(evidence.scales.apply(evidence.sample), 1.0)
        plain, *curved = (refine(grow(f, target), target, 20) for f in _free_starts(evidence, n))
        form = min(
            [plain, *curved], key=lambda f: target.error(f) * (1 if f is plain else TOLERANCE)
        )
    real = _in_data_units(Matrices.of(form, target.u.shape[2]), evidence, centred=True)
    return evidence.judge("linear", real.form()), form, target


def candidates(evidence: Evidence) -> Iterator[Candidate]:
    """First from one initial state, if the first observations agree, and then from free ones.

    Only a dense law that could be chosen is made sparse. The others remain as rivals.
    """
    first = evidence.train.filled()[:, 0].std(axis=0) / evidence.scales.x_std
    modes = (False,) if np.any(first > 2 * evidence.noise + 1e-3) else (True, False)
    tried: list[tuple[Candidate, Form, Target]] = []
    for shared, n in product(modes, range(1, min(LARGEST, len(evidence.train.t) // 4) + 1)):
        if evidence.worth_trying(n):
            tried.append(_dense(evidence, n, shared))
            if tried[-1][0].complete:
                break
    for dense, form, target in tried:
        n, contends = dense.dimension, evidence.holds(dense, [other for other, _, _ in tried])
        if dense.complete or (contends and n < LARGEST - 1):
            sparse = _sparse(dense, form, target, evidence)
            longest = (2 + target.u.shape[2]) * n + form.observed * (n + 1)
            yield replace(sparse, rival=sparse.size > longest)
        else:
            yield replace(dense, rival=True)
