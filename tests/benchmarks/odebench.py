"""ODEBench (d'Ascoli et al., arXiv:2310.05573), beside PySINDy and Operon.

    ./run_all.sh bench odebench FILE [methods=latentlaw,pysindy,operon] [ids=all|odd|even|3,17]
        [sigmas=0,0.01,0.03,0.05] [points=512,150] [seed=1] [processes=N]

FILE is the benchmark's strogatz_extended.json. Every fit is saved under runs/odebench/, and is used
again while the method's source and the data are the same. Options add a line for each system.
"""

import functools
import hashlib
import itertools
import os
import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

os.environ |= {f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

import latentlaw as ll  # noqa: E402
import numpy as np  # noqa: E402
import sympy  # noqa: E402
from latentlaw.support import files, provenance  # noqa: E402
from latentlaw.support.tables import Table  # noqa: E402
from loky import cpu_count  # noqa: E402
from scipy.integrate import ODEintWarning, odeint  # noqa: E402
from scipy.optimize import least_squares  # noqa: E402
from scipy.stats import qmc  # noqa: E402

OURS = "latentlaw"
METHODS = (OURS, "pysindy", "operon")
DEFAULTS = {
    "methods": ",".join(METHODS),
    "ids": "all",
    "sigmas": "0,0.01,0.03,0.05",
    "points": "512,150",
    "seed": "1",
    "processes": str(cpu_count()),
}
COLUMNS = {
    "reconstructs, of {all}": "reconstructs",
    "generalises": "generalises",
    "on the {even} even ids": "even_generalises",
    "laws stated": "laws",
    "of them wrong": "wrong",
    "exact terms": "exact",
    "median seconds": "median_seconds",
    "longest": "longest_seconds",
}
DURATION = 10
EVALUATIONS = 200_000  # of a field in one solution; a candidate that needs more has failed
FOLLOWS = 0.1  # 1 - R², below which a solution reconstructs or generalises
WRONG = 0.1  # the RMS error from the second start, as a share of that trajectory's spread
CHAOTIC = 0.03  # a Lyapunov exponent well above what a cycle shows in a finite time
NUDGE = 1e-3  # as a share of the spread
SAME_FIELD = 1e-6  # the relative RMS error of the right terms with the right constants
CANCELLING = 100  # the most that one of them may be, as a multiple of their sum
SCORER = provenance.source_digest(Path(__file__))


def symbols(dimension):
    return sympy.symbols(f"x_:{dimension}", real=True)


def parse(texts):
    names = {str(x): x for x in symbols(len(texts))}
    return [sympy.sympify(text, names) for text in texts]


def as_function(sides):
    field = sympy.lambdify(symbols(len(sides)), sides, "numpy")
    return lambda t, y: field(*y)


def solve(field, start, t, tolerance=1e-9):
    """The states at these times, or NaN throughout if the solver fails or takes too many steps."""
    calls = itertools.count()

    def limited(now, y):
        rates = np.asarray(field(now, y), float)
        if next(calls) > EVALUATIONS or not np.isfinite(rates).all():
            raise ArithmeticError
        return rates

    limits = {"rtol": tolerance, "atol": tolerance / 100, "mxstep": EVALUATIONS}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("error", ODEintWarning)
        try:
            return odeint(limited, start, t, tfirst=True, **limits)
        except (ArithmeticError, ValueError, TypeError, ODEintWarning):
            return np.full((len(t), len(start)), np.nan)


def unexplained(states, truth):
    """1 - R², variance-weighted, over as many rows as there are states; infinite on failure."""
    with np.errstate(all="ignore"):
        share = np.mean((states - truth[: len(states)]) ** 2) / truth.var(axis=0).mean()
    return float(share) if np.isfinite(share) else np.inf


class System:
    def __init__(self, entry):
        self.id, self.dimension = entry["id"], entry["dim"]
        self.sides = parse(entry["substituted"][0])
        self.field = as_function(self.sides)
        self.starts = np.array(entry["init"], float)
        self.given = [np.array(solution["y"]).T for solution in entry["solutions"][0]]
        self.solutions = {len(self.given[0]): self.given}

    def clean(self, points):
        """The times, and both trajectories: the file's own if it has that many points."""
        t = np.linspace(0, DURATION, points)
        if points not in self.solutions:
            self.solutions[points] = [solve(self.field, y, t, 1e-12) for y in self.starts]
        return t, self.solutions[points]

    def noisy(self, sigma, points, seed):
        t, (x, _) = self.clean(points)
        random = np.random.default_rng([seed, self.id, round(sigma * 1e6), points])
        return t, x * (1 + sigma * random.standard_normal(x.shape))

    @functools.cached_property
    def lyapunov(self):
        """The largest exponent on what the second start settles to, from a renormalised twin."""

        def pair(t, y):
            return [*self.field(t, y[: self.dimension]), *self.field(t, y[self.dimension :])]

        y, gap, growth = self.starts[1], np.ones(self.dimension), []
        for _ in range(250):
            size = 1e-5 * (1 + np.linalg.norm(y))
            start = np.concatenate([y, y + size * gap / np.linalg.norm(gap)])
            y, twin = solve(pair, start, [0, 1])[1].reshape(2, -1)
            gap = twin - y
            growth.append(np.log(np.linalg.norm(gap) / size))
        return float(np.mean(growth[50:]))

    @functools.cached_property
    def chaotic(self):
        """For good, or for long enough that a nudge to the second start makes the truth wrong."""
        t, (_, x) = self.clean(len(self.given[1]))
        nudges = NUDGE * np.sqrt(x.var(axis=0).mean()) * np.eye(self.dimension)
        errors = (unexplained(solve(self.field, x[0] + nudge, t), x) for nudge in nudges)
        return max(errors) > WRONG**2 or self.lyapunov > CHAOTIC

    @functools.cached_property
    def box(self):
        """Points over three times the range of both trajectories; a positive variable stays so."""
        x = np.concatenate(self.given)
        low, high = x.min(axis=0) - np.ptp(x, axis=0), x.max(axis=0) + np.ptp(x, axis=0)
        low = np.where(x.min(axis=0) >= 0, np.maximum(low, 0), low)
        return low + (high - low) * qmc.Halton(self.dimension, seed=0).random(500)


@functools.cache
def systems(file):
    return {entry["id"]: System(entry) for entry in files.read_json(file)}


def terms(side):
    """The additive terms without their coefficients. Denominators and arguments stay whole."""

    def expanded(part):
        if part.is_Add:
            return [term for argument in part.args for term in expanded(argument)]
        if part.is_Pow and part.base.is_Add and part.exp.is_Integer and part.exp > 0:
            factors = [part.base] * int(part.exp)
        elif part.is_Mul:
            factors = part.args
        else:
            return [part]
        return [sympy.Mul(*choice) for choice in itertools.product(*map(expanded, factors))]

    whole = side.replace(
        lambda part: part.is_Pow and part.exp.is_Float and float(part.exp).is_integer(),
        lambda part: part.base ** int(part.exp),
    )
    found = sympy.Add.make_args(sympy.Add(*expanded(whole)))
    shapes = (term.as_independent(*side.free_symbols, as_Add=False) for term in found)
    return list(dict.fromkeys(shape for factor, shape in shapes if factor != 0))


def longest_spelling(side):
    """How many terms it has with sin(x - y) and log(k x) opened, and each quotient split in two."""
    found = terms(sympy.expand_trig(sympy.expand_log(side, force=True)))
    return len(found) + sum(sympy.denom(term).has(sympy.Add) for term in found)


def same_terms(side, truth, box):
    """Whether these are the true terms, however they are spelled and whatever their constants.

    They must be no more than the truth's; give its values throughout the box once their constants
    are fitted to it; and all be needed for that. An inner constant keeps its sign and its order of
    magnitude, and large terms may not cancel, so that nothing turns into another term in a limit,
    as sin(k x) / k does into x, or (x^p - x) / (p - 1) into x log x.
    """
    shapes, inner, variables = terms(side), {}, symbols(box.shape[1])
    if not 0 < len(shapes) <= longest_spelling(truth):
        return False

    def freed(part):
        if part.is_Float:
            inner[name := sympy.Dummy()] = float(part)
            return name
        return part.func(*map(freed, part.args)) if part.args else part

    shapes = [freed(shape) for shape in shapes]
    evaluate = sympy.lambdify([*variables, *inner], shapes, "numpy")
    wanted = sympy.lambdify(variables, truth, "numpy")(*box.T) + np.zeros(len(box))
    box, wanted = box[np.isfinite(wanted)], wanted[np.isfinite(wanted)]
    scale = abs(wanted) + np.median(abs(wanted))  # so that a pole or a corner hides nothing

    def fitted(decades, without=()):
        """The relative errors at the best outer constants, and the largest term's relative size."""
        columns = evaluate(*box.T, *(np.array([*inner.values()]) * 10**decades))
        a = np.delete(np.column_stack([column / scale for column in columns]), without, axis=1)
        if np.iscomplexobj(a) or not np.isfinite(a).all():
            return np.ones(len(box)), np.inf
        a = a / (abs(a).max(axis=0) + 1e-300)
        outer = np.linalg.lstsq(a, wanted / scale)[0]
        return a @ outer - wanted / scale, abs(outer).max(initial=0)

    def matches(*arguments):
        errors, largest = fitted(*arguments)
        return np.sqrt(np.mean(errors**2)) < SAME_FIELD and largest < CANCELLING

    decades = np.zeros(len(inner))
    if inner:
        limits = {"bounds": (-1, 1), "gtol": 1e-15, "max_nfev": 200}
        decades = least_squares(lambda trial: fitted(trial)[0], decades, **limits).x
    return bool(matches(decades)) and not any(matches(decades, k) for k in range(len(shapes)))


def score(system, points, field, sides):
    if field is None:
        return {"reconstructs": False, "generalises": False, "wrong": True, "exact": False}
    t, clean = system.clean(points)
    first, second = (
        unexplained(solve(field, start, t), truth)
        for start, truth in zip(system.starts, clean, strict=True)
    )
    wrong = second > WRONG**2
    if wrong and system.dimension > 2:  # no flow in the plane is chaotic
        early = unexplained(solve(field, system.starts[1], t[: points // 10]), clean[1])
        wrong = early > WRONG**2 or not system.chaotic
    with np.errstate(all="ignore"):
        pairs = zip(sides, system.sides, strict=True)
        exact = all(same_terms(side, truth, system.box) for side, truth in pairs)
    follows = {"reconstructs": first < FOLLOWS, "generalises": second < FOLLOWS}
    return follows | {"wrong": wrong, "exact": exact}


def discover(t, x):
    """Our answer, and its field if it has the system's dimension."""
    began = time.process_time()
    found = ll.discover(ll.Recording(t, x), progress=False)
    run = {"seconds": time.process_time() - began, "verdict": found.verdict, "equations": []}
    best = found.law or found.approximation
    if best is None:
        return run, None
    if found.candidates:
        run["probability"] = float(found.candidates[0].probability)
    if best.dimension != x.shape[1]:
        run["hidden"] = found.verdict == "law" and best.dimension > x.shape[1]
        return run | {"equations": [f"{e.lhs} = {e.rhs}" for e in best.equations]}, None
    names = {e.lhs.expr: y for e, y in zip(best.equations, symbols(best.dimension), strict=True)}
    return run | {
        "equations": [str(e.rhs.xreplace(names)) for e in best.equations]
    }, best.function()


def ask_peer(method, t, x, seed):
    import odebench_peers  # only when needed: ours runs without the peers installed

    began = time.process_time()
    equations = odebench_peers.fit(method, t, x, seed)
    return {"seconds": time.process_time() - began, "equations": equations}


def folder(root, method):
    """Where a method's runs lie, named after everything that it is made of."""
    if method == OURS:
        parts = [provenance.PACKAGE / p for p in ("laws", "laws/kernels", "data", "discovery")]
        made_of = provenance.source_digest(*filter(Path.exists, parts))
    else:
        made_of = provenance.source_digest(Path(__file__).with_name("odebench_peers.py"))
        made_of += version("pysindy") + version("pyoperon")
    return root / "runs" / "odebench" / f"{method}-{digest(made_of.encode())}"


def digest(content):
    return hashlib.sha256(content).hexdigest()[:12]


def run_one(file, seed, job):
    """One scored fit. After an edit to this file a peer's is scored again, and ours is redone."""
    points, sigma, method, number, place = job
    system = systems(file)[number]
    t, x = system.noisy(sigma, points, seed)
    path = place / f"id{number:02d}-sigma{sigma:g}-points{points}-seed{seed}.json"
    data = digest(x.tobytes())
    saved = files.read_json(path) if path.exists() else {}
    if saved.get("data") == data and saved["scorer"] == SCORER:
        return saved["run"] | saved["score"]
    if method == OURS:
        try:
            run, field = discover(t, x)
        except Exception as error:
            error.add_note(f"while fitting {path.stem}")
            raise
    else:
        run = saved["run"] if saved.get("data") == data else ask_peer(method, t, x, seed)
        field = as_function(parse(run["equations"]))
    marks = score(system, points, field, parse(run["equations"]) if field else None)
    files.write_json(path, {"data": data, "run": run, "scorer": SCORER, "score": marks})
    return run | marks


def settings(file, options):
    """The points, sigmas, methods and ids to run, the seed and the number of processes."""
    given = dict(option.partition("=")[::2] for option in options)
    if unknown := sorted(given.keys() - DEFAULTS.keys()):
        raise ValueError(f"no option is called {unknown[0]!r}; there are {', '.join(DEFAULTS)}")
    given = DEFAULTS | given

    def listed(name, kind, allowed):
        try:
            values = list(dict.fromkeys(map(kind, given[name].split(","))))
        except ValueError:
            values = []
        if not values or not all(map(allowed, values)):
            raise ValueError(f"cannot use {name}={given[name]}; the default is {DEFAULTS[name]}")
        return values

    ids = sorted(systems(file))
    named = {"all": ids, "odd": [i for i in ids if i % 2], "even": [i for i in ids if i % 2 == 0]}
    grid = (
        listed("points", int, lambda points: points >= 20),
        listed("sigmas", float, lambda sigma: 0 <= sigma < 1),
        listed("methods", str, METHODS.__contains__),
        named.get(given["ids"]) or listed("ids", int, ids.__contains__),
    )
    [seed] = listed("seed", int, lambda seed: seed >= 0 and "," not in given["seed"])
    [processes] = listed("processes", int, lambda n: n > 0 and "," not in given["processes"])
    return grid, seed, processes


def line(job, run):
    points, sigma, method, number, _ = job
    flags = [k if run.get(k) else "-" * len(k) for k in ("wrong", "generalises", "exact")]
    verdict = (
        f"{run['verdict']:13} {run.get('probability', np.nan):4.2f} " if method == OURS else ""
    )
    equations = re.sub(r"\d+\.\d+", lambda m: f"{float(m[0]):.4g}", "; ".join(run["equations"]))
    return (
        f"{points} {sigma:<4g} {method} {number:2} {verdict}{run['seconds']:5.1f} s "
        f"{' '.join(flags)}  {equations}"
    )


def summary(runs, ours):
    """The counts over one method's runs, which are keyed by id."""
    every, even = list(runs.values()), [run for i, run in runs.items() if i % 2 == 0]
    seconds = [run["seconds"] for run in every]
    facts = {"systems": len(every), "even_systems": len(even)}
    for key in ("reconstructs", "generalises", "exact"):
        facts[key] = sum(run[key] for run in every)
        facts[f"even_{key}"] = sum(run[key] for run in even)
    facts["median_seconds"] = round(float(np.median(seconds)), 2)
    facts["longest_seconds"] = round(max(seconds), 2)
    if ours:
        for prefix, part in (("", every), ("even_", even)):
            laws = [run for run in part if run["verdict"] == "law"]
            facts[f"{prefix}laws"] = len(laws)
            facts[f"{prefix}wrong"] = sum(run["wrong"] for run in laws)
        facts["false_hidden"] = sum(run.get("hidden", False) for run in every)
        facts["calibration"] = [
            [round(run["probability"], 3), not run["wrong"]]
            for run in every
            if "probability" in run
        ]
    return facts


def measure(root, file=None, *options):
    if file is None or not Path(file).is_file():
        raise SystemExit(f"The benchmark's file comes first.\n\n{__doc__}")
    try:
        grid, seed, processes = settings(file, options)
    except ValueError as error:
        raise SystemExit(str(error)) from None
    places = {method: folder(root, method) for method in grid[2]}
    jobs = [(*job, places[job[2]]) for job in itertools.product(*grid)]
    work, groups = functools.partial(run_one, file, seed), {}
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        runs = map(work, jobs) if processes == 1 else pool.map(work, jobs)
        for job, run in zip(jobs, runs, strict=True):
            groups.setdefault(job[:3], {})[job[3]] = run
            if options:
                print(line(job, run), flush=True)

    facts, rows = {"seed": seed}, []
    for (points, sigma, method), runs in groups.items():
        found = summary(runs, method == OURS)
        noise = "s" + f"{100 * sigma:02g}".replace(".", "_")
        facts.setdefault(f"p{points}", {}).setdefault(noise, {})[method] = found
        cells = [str(found.get(key, "")) for key in COLUMNS.values()]
        rows.append([str(points), f"{sigma:g}", method, *cells])
    counts = {"all": found["systems"], "even": found["even_systems"]}
    header = ["points", "σ", "method", *(title.format(**counts) for title in COLUMNS)]
    return Table(header, rows), facts
