"""PySINDy and Operon on one noisy trajectory, each tuned without the truth.

A peer proposes right-hand sides for each variable, as text in x_0, x_1, ..., under many settings.
`choose` then keeps the system whose solution fits the noisy record best for its size.
Any edit to this file voids the peers' saved runs.
"""

import itertools
import re
import warnings

import numpy as np
import pyoperon
import pysindy
from pyoperon.sklearn import SymbolicRegressor
from scipy.integrate import cumulative_simpson
from scipy.interpolate import BSpline
from scipy.linalg import eigh

NAMES = {name: getattr(np, name) for name in ("sin", "cos", "exp", "log", "abs")}
# The cost of a term, as a multiple of the Bayesian information criterion's. Each was the best of a
# few on the odd-numbered systems at 3% noise, on a seed that is not the published one.
PENALTIES = {"pysindy": 12, "operon": 20}
FINALISTS = 6  # for each variable
PIECES, STEP = 6, 0.02  # a system is solved over this many pieces of the record, in such steps
EVALUATIONS = 900_000  # Operon's for a whole system: about 5 s


class Record:
    """The noisy states, their weights, and the smoothed states and rates."""

    def __init__(self, t, x, penalty):
        self.t, self.x, self.penalty = t, x, penalty
        fits = [smooth(t, column) for column in x.T]
        self.states, self.rates, self.weights = (np.array(a).T for a in zip(*fits, strict=True))
        self.symbols = [f"x_{i}" for i in range(x.shape[1])]
        # Below this misfit lies the error of the solver and the smoother, not of the equation.
        self.floor = 1e-7 * x.var(axis=0) + 1e-300

    def compile(self, texts):
        return eval(f"lambda {', '.join(self.symbols)}: ({', '.join(texts)},)", dict(NAMES))

    def criterion(self, misfit, size):
        n = len(self.t)
        value = n * np.log(misfit).sum() + self.penalty * size * np.log(n)
        return value if np.isfinite(value) else np.inf


def smooth(t, y):
    """A quintic P-spline, its penalty and its crowding of knots at the start cross-validated.

    A second pass weighs each point by the noise expected at its height. Gives the smoothed values,
    their rates and those weights.
    """
    n, span = len(t), t[-1] - t[0]
    count = min(int(0.7 * n), 200)
    knots = np.arange(-5, count + 1) / (count - 5)
    differences = np.diff(np.eye(count), 4, axis=0)
    roughness = differences.T @ differences
    penalties = np.logspace(-8, 11, 58)[:, None]

    def fit(weights, delay):
        stretch = np.log1p(span / delay)
        u = np.clip(np.log1p((t - t[0]) / delay) / stretch, 0, 1)
        basis = BSpline.design_matrix(u, knots, 5).toarray()
        gram = basis.T @ (weights[:, None] * basis)
        share, vectors = eigh(gram, gram + roughness)
        share = np.clip(share, 0, 1)
        gains = 1 / (share + penalties * (1 - share))
        coefficients = (gains * (vectors.T @ (basis.T @ (weights * y)))) @ vectors.T
        values = coefficients @ basis.T
        free = np.maximum(n - 1.3 * gains @ share, 1e-9)
        errors = ((values - y) ** 2 @ weights) / free**2
        best = np.argmin(errors)
        rates = BSpline(knots, coefficients[best], 5)(u, 1) / (stretch * (delay + t - t[0]))
        return errors[best], delay, values[best], rates

    fits = (fit(np.ones(n), span * share) for share in (100, 0.1, 0.01))
    _, delay, values, _ = min(fits, key=lambda found: found[0])
    variances = [values**2 + floor * np.mean(values**2) + 1e-300 for floor in (0.01, 0.1, 100)]
    variance = min(variances, key=lambda v: np.log(np.mean((y - values) ** 2 / v) * v).mean())
    weights = 1 / variance / np.mean(1 / variance)
    return *fit(weights, delay)[2:], weights


def shortlist(record, i, proposals):
    """The best of (text, size) for one variable, by their integrals along the smoothed states."""
    weights, best = record.weights[:, i], {}
    for text, size in {*proposals, ("0", 0)}:
        try:
            rate = record.compile([text])(*record.states.T)[0] + 0 * record.t
        except (ArithmeticError, NameError):  # a constant that overflows, or prints as nan
            continue
        left = record.x[:, i] - cumulative_simpson(rate.real, x=record.t, initial=0)
        pieces = zip(np.array_split(left, 3), np.array_split(weights, 3), strict=True)
        misfit = sum(w @ (r - w @ r / w.sum()) ** 2 for r, w in pieces) / len(left)
        entry = (record.criterion(misfit + record.floor[i], size), text, size)
        best[size] = min(entry, best.get(size, entry))
    return [entry[1:] for entry in sorted(best.values()) if entry[0] < np.inf][:FINALISTS]


def solved(record, system):
    """The criterion of a system solved over each piece of the record from its smoothed start."""
    field = record.compile([f"{text} + 0 * x_0" for text, _ in system])
    length = len(record.t) // PIECES
    starts = np.linspace(0, len(record.t) - 1 - length, PIECES).astype(int)
    gap = record.t[1] - record.t[0]
    substeps = int(np.ceil(gap / STEP))
    h, y, total = gap / substeps, record.states[starts].T, 0
    for row in range(1, length + 1):
        for _ in range(substeps):
            a = np.array(field(*y))
            b = np.array(field(*(y + h / 2 * a)))
            c = np.array(field(*(y + h / 2 * b)))
            y = y + h / 6 * (a + 2 * b + 2 * c + np.array(field(*(y + h * c))))
        total = total + record.weights[starts + row] * (y.real.T - record.x[starts + row]) ** 2
    misfit = total.mean(axis=0) / length + record.floor
    return record.criterion(misfit, sum(size for _, size in system))


def choose(record, proposals):
    """One right-hand side for each variable, swapped in turn while the solved system gains."""
    lists = [shortlist(record, i, found) for i, found in enumerate(proposals)]
    system = [entries[0] for entries in lists]
    score = solved(record, system)
    for i, entries in enumerate(lists):
        for entry in entries[1:]:
            trial = [*system[:i], entry, *system[i + 1 :]]
            if (value := solved(record, trial)) < score:
                system, score = trial, value
    return [text for text, _ in system]


def libraries(symbols):
    def polynomials(degree):
        powers = (itertools.combinations_with_replacement(symbols, k) for k in range(degree + 1))
        return ["*".join(factors) or "1" for factors in itertools.chain(*powers)]

    waves = [f"{name}({x})" for x in symbols for name in ("sin", "cos")]
    found = [polynomials(degree) for degree in ((1, 2, 3, 5) if len(symbols) == 1 else (1, 2, 3))]
    found.append(polynomials(1) + waves)
    if len(symbols) <= 2:
        products = [f"{a}*{b}" for a, b in itertools.combinations(waves, 2)]
        others = [form.format(x) for x in symbols for form in ("exp(-{})", "1/(1 + {}**2)")]
        found += [polynomials(2) + waves + products, polynomials(2) + others]
    return found


def sindy(record, seed):
    """Sparse regression in the weak form and on smoothed rates, single and bagged."""
    np.random.seed(seed)  # PySINDy draws its windows and its bags from the global generator
    options = libraries(record.symbols)
    terms = list(dict.fromkeys(itertools.chain(*options)))

    def features(x):
        values = np.column_stack(np.broadcast_arrays(*record.compile(terms)(*x.T)))
        return np.clip(np.nan_to_num(values), -1e100, 1e100)

    weak = pysindy.WeakPDELibrary(
        pysindy.IdentityLibrary(), spatiotemporal_grid=record.t, K=120, H_xt=np.ptp(record.t) / 25
    )
    forms = [
        (np.asarray(weak.fit_transform(features(record.x))), weak.convert_u_dot_integral(record.x)),
        (features(record.states), record.rates),
    ]
    proposals = [set() for _ in record.symbols]

    def propose(optimizer, form, library, scaled, bagged=False):
        a, b = forms[form][0][:, [terms.index(term) for term in library]], forms[form][1]
        across, down = (np.linalg.norm(m, axis=0) ** scaled + 1e-300 for m in (a, b))
        a, b = a / across, b / down
        coefficients = optimizer.fit(a, b).coef_
        if bagged:  # keep the terms that most bags keep
            coefficients = np.mean(np.array(optimizer.coef_list) != 0, axis=0) > 0.5
        for i, row in enumerate(coefficients):
            kept = np.flatnonzero(row)
            values = np.linalg.lstsq(a[:, kept], b[:, i])[0] * down[i] / across[kept]
            text = " + ".join(f"{v:.12g}*{library[k]}" for v, k in zip(values, kept, strict=True))
            functions = len(re.findall("sin|cos|exp|/", text))
            proposals[i].add((text or "0", len(kept) + functions / 2))

    def sparse(threshold, ridge):
        return pysindy.STLSQ(threshold, ridge, unbias=False)

    for library in options:
        for form in (0, 1):
            for threshold, ridge in ((0.003, 1e-9), (0.03, 1e-6), (0.1, 1e-4), (0.25, 1e-3)):
                propose(sparse(threshold, ridge), form, library, scaled=True)
            for threshold in (0.05, 0.2):
                propose(sparse(threshold, 1e-3), form, library, scaled=False)
        bags = pysindy.EnsembleOptimizer(sparse(0.1, 1e-5), bagging=True, n_models=9)
        propose(bags, 0, library, scaled=True, bagged=True)
    return proposals


def operon(record, seed):
    """The fronts of error against length from genetic programming on the smoothed rates."""
    n, proposals = len(record.t), []
    rows = np.unique(np.round(1 + (n - 4) * np.linspace(0, 1, 128) ** 1.3).astype(int))
    sets = ("add,sub,mul", "add,sub,mul,div,sin,cos,exp,log,square")
    for rates in record.rates.T:
        proposals.append(set())
        for symbols, share in zip(sets, (0.3, 0.7), strict=True):
            model = SymbolicRegressor(
                allowed_symbols=symbols + ",constant,variable",
                objectives=["r2", "length"],
                population_size=200,
                max_length=20,
                optimizer_iterations=5,
                max_evaluations=int(share * EVALUATIONS / len(record.symbols)),
                epsilon=1e-7,
                n_threads=1,
                random_state=seed,
            )
            try:
                model.fit(record.states[rows], rates[rows])
            except ValueError:  # a model on the front is not finite on the data
                continue
            names = dict(zip(model.variables_, record.symbols, strict=True))
            for entry in model.pareto_front_:
                text = pyoperon.InfixFormatter.Format(entry["tree"], names, 12).replace("^", "**")
                proposals[-1].add((text, entry["length"] / 2))
    return proposals


def fit(method, t, x, seed):
    """The right-hand sides that "pysindy" or "operon" settles on, for evenly spaced times."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        record = Record(t, x, PENALTIES[method])
        return choose(record, {"pysindy": sindy, "operon": operon}[method](record, seed))
