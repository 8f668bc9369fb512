"""One row of Table 1: its data, its trained networks, its law and their scores."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import solve_ivp
from scipy.interpolate import make_interp_spline

from latentlaw import sweeps
from latentlaw.companion import table1
from latentlaw.companion.notebook import Run, reference_folder, stored_discovery
from latentlaw.companion.paper import CASES, RECIPES
from latentlaw.discovery import procedure
from latentlaw.discovery.ablation import Trained
from latentlaw.discovery.result import Discovery
from latentlaw.job import Job
from latentlaw.networks import dimension
from latentlaw.networks import recipe as improved
from latentlaw.networks.devices import choose_device
from latentlaw.networks.fit import Fit
from latentlaw.networks.settings import ROUND, Settings
from latentlaw.support import archive, files, first_use, provenance
from latentlaw.support.tables import Table
from latentlaw.systems import simulate
from latentlaw.systems.scoring import Scores, score


def _place(fit: Fit) -> tuple[int, int]:
    return fit.settings.latent_dim, fit.settings.start


class Study:
    """Simulates on construction; `prepare` then trains or loads every recipe's networks."""

    def __init__(self, name: str, run: Run) -> None:
        self.name, self.case = name, CASES[name]
        self.run = run
        seed = run.seed if run.trains else run.published()["seed"]
        count = run.trajectories or run.budget.count
        size: dict[str, Any] = {"count": count} if count else {}
        self.experiment = simulate(self.case.system, seed, noise=run.noise, **size)
        self.test = self.experiment.part("test")
        self.recipes = self.case.recipes
        self.fits: dict[str, list[Fit]] = {}  # every option of each recipe
        self.found: Discovery | None = None
        self._law: dict[str, Any] | None = None

    def check(
        self, rate: Callable[..., ArrayLike], start: ArrayLike, readout: Callable[..., ArrayLike]
    ) -> None:
        """Solve h' = rate(*h, *u) from `start`, and compare readout(*h) with the data."""
        t, x, u = self.test.data.t, self.test.data.x[0], self.test.data.u[0]
        controls = [make_interp_spline(t, column, k=5) for column in u.T]

        def field(now: float, h: np.ndarray) -> ArrayLike:
            return rate(*h, *(control(now) for control in controls))

        h = solve_ivp(field, t[[0, -1]], start, t_eval=t, rtol=1e-8, atol=1e-10).y
        miss = np.sqrt(np.mean((np.atleast_2d(readout(*h)).T - x) ** 2) / self.test.data.x.var())
        print(f"This code gives the first test trajectory, to {miss:.1%} of the data's spread.")

    def starts(self) -> int:
        """How many seeds of the networks a recipe gets at the paper's dimension."""
        return max(self.run.starts, 1 if self.case.order else self.run.budget.starts)

    def options(self, recipe: str, n: int) -> list[Settings]:
        """What a recipe trains with n latents, in this run."""
        if recipe == "paper" and (paper := self.case.paper):
            shortened = paper.lasting(self.run.length(paper.epochs, recipe))
            return [self.run.overridden(replace(shortened, latent_dim=n, solver=self.run.solver))]
        steps = ROUND * self.run.length(improved.STEPS // ROUND, recipe)
        options = improved.options(self.experiment.data, n, steps=steps, order=self.case.order)
        return [*map(self.run.overridden, options)]

    def jobs(self, recipe: str) -> list[Job]:
        """One job for each dimension, start and option, alike in everything else."""
        sizes = [] if self.case.order else self.run.dimensions or self.case.dimensions
        starts = dict.fromkeys(sizes, self.run.starts) | {self.case.dimension: self.starts()}
        return [
            Job(self.experiment.data, replace(option, start=start), choose_device(self.run.device))
            for n, count in sorted(starts.items())
            for option in self.options(recipe, n)
            for start in range(count)
        ]

    @property
    def sweeps(self) -> dict[str, list[Fit]]:
        """Each recipe's fits under equal conditions: as many starts at every dimension."""
        return {
            recipe: [fit for fit in fits if fit.settings.start < self.run.starts]
            for recipe, fits in self.fits.items()
        }

    def _contenders(self, recipe: str) -> list[Fit]:
        """At the paper's dimension, the option that each start selects."""
        fits = [f for f in self.fits[recipe] if f.settings.latent_dim == self.case.dimension]
        if not fits:
            raise RuntimeError(
                f"every start of the {RECIPES[recipe]} diverged; lower learning_rate"
            )
        starts = sorted({fit.settings.start for fit in fits})
        return [improved.select(f for f in fits if f.settings.start == i) for i in starts]

    def fit(self, recipe: str = "improved") -> Fit:
        """A recipe's best start, by validation loss, at the paper's dimension."""
        return improved.select(self._contenders(recipe))

    def settings(self) -> Table:
        """What each recipe's selected networks trained with."""

        def column(s: Settings) -> dict[str, str]:
            plain, controls = s.structure == "plain", ", with the controls" * s.encoder_controls
            epochs = (
                f"{name} {n}" + f" × {ROUND} steps" * (name == "soap") for name, n in s.stages
            )
            return {
                "networks": "Table 2's" if plain else improved.describe(s),
                "samples that the encoder reads": f"{s.context or 'all'}{controls}",
                "hidden layers of the encoder": f"two of {s.width}, {s.activation}",
                "initial weights": "PyTorch's default" if s.weights == "pytorch" else "normal",
                "data standardised": "yes" if s.standardise else "no",
                "time for each sample": f"{s.time_step:.2g}",
                "epochs": ", ".join(epochs),
                "batch size": str(s.batch_size),
                "learning rate": f"{s.learning_rate:g} to {s.final_learning_rate:g}, {s.schedule}",
                "β, and σ_h": f"{s.beta:g}, and {s.prior_width:g}" if s.beta else "no KL term",
                "solver": s.solver,
                f"random starts at n = {self.case.dimension}": str(self.starts()),
                "seed": str(s.seed),
            }

        columns = [column(self.fit(recipe).settings) for recipe in self.recipes]
        rows = [[name, *(c[name] for c in columns)] for name in columns[0]]
        return Table(["setting", *(RECIPES[r] for r in self.recipes)], rows)

    def choice(self) -> Table:
        """The improved recipe's options, at its selected start."""
        chosen = self.fit()
        rows = [
            [improved.describe(f.settings), f"{f.validation_loss:.1e}", "yes" * (f is chosen)]
            for f in self.fits["improved"]
            if _place(f) == _place(chosen)
        ]
        return Table(["option of the improved recipe", "validation loss", "selected"], rows)

    def _dimension(self, recipe: str) -> int | None:
        fits = self.sweeps[recipe]
        return dimension.choose(dimension.excess(dimension.losses(fits), dimension.noise(fits)))

    def ablation(self) -> Table:
        """Validation loss at each dimension, and what the rule makes of it."""
        losses = {recipe: dimension.losses(self.sweeps[recipe]) for recipe in self.recipes}
        sizes = sorted({n for loss in losses.values() for n in loss})
        rows = [
            [RECIPES[recipe], *(f"{loss[n]:.1e}" if n in loss else "diverged" for n in sizes)]
            + [str(self._dimension(recipe) or "inconclusive")]
            for recipe, loss in losses.items()
        ]
        return Table(["validation loss", *(f"n = {n}" for n in sizes), "the rule picks"], rows)

    @cached_property
    def _every_score(self) -> dict[str, dict[int, Scores]]:
        return {
            recipe: {f.settings.start: score(f, self.experiment) for f in self._contenders(recipe)}
            for recipe in self.recipes
        }

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """Of each recipe's selected start."""
        return {r: each[self.fit(r).settings.start] for r, each in self._every_score.items()}

    def discover(self) -> Discovery:
        """Search the observations for their law, or load the stored search."""
        if self.run.trains:
            data, fits = self.experiment.data, self.fits["improved"]
            with first_use.announced("the law search"):
                found = procedure.discover(data[: self.run.budget.searched], self.run.seed)
            losses = dimension.losses(self.sweeps["improved"])  # with as many starts at each size
            self.found = replace(found, sweep=Trained.of(fits, data)._replace(losses=losses))
        else:
            self.found = stored_discovery(self.name)
        self._law = None
        if law := self.found.law:
            self._law = asdict(score(law, self.experiment))
            self._law |= {"dimension": law.dimension, "text": str(law), "latex": law.latex()}
        return self.found

    @cached_property
    def _recipe_results(self) -> dict[str, Any]:
        recipes = {}
        for recipe, scores in self.scores.items():
            losses = dimension.losses(self.sweeps[recipe])
            recipes[recipe] = asdict(scores) | {
                "losses": losses,
                "dimension": "not ablated" if self.case.order else self._dimension(recipe),
                "settings": asdict(self.fit(recipe).settings),
                "starts": [asdict(each) for each in self._every_score[recipe].values()],
                "tried": self.starts(),
                "seconds": sum(fit.seconds for fit in self.fits[recipe]),
            }
        return recipes

    def results(self) -> dict[str, Any]:
        """Everything that Table 1 and `results.json` hold about this case."""
        return {"recipes": self._recipe_results} | ({"law": self._law} if self.found else {})

    def comparison(self) -> Table:
        """This case's scores on the test trajectories, beside the paper's."""
        return table1.details({self.name: self.results()})

    def spread(self) -> Table:
        """How those scores vary with the seed of the networks."""
        return table1.spread({self.name: self.results()})

    def save(self) -> None:
        """Leave this case's weights, law and results in the run's folder."""
        if not (self.run.trains and self.run.folder):
            return
        weights = self.run.folder / "weights" / self.name
        saved: dict[str, Fit | Discovery] = {"law.zip": self.found} if self.found else {}
        for recipe, fits in self.fits.items():
            for (n, start), options in groupby(sorted(fits, key=_place), _place):
                saved |= {f"{recipe}-{n}-{start}-{i}.zip": fit for i, fit in enumerate(options)}
        for name, content in saved.items():
            content.save(weights / name)
        for recipe in RECIPES:
            for path in weights.glob(f"{recipe}-*.zip"):
                if path.name not in saved:
                    path.unlink(missing_ok=True)
        devices = {fit.provenance["device"] for fits in self.fits.values() for fit in fits}
        origin = {
            "run": {"seed": self.run.seed} | self.run.changes | {"profile": self.run.profile_name},
            "machine": provenance.machine(),
            "device": ", ".join(sorted(devices)),
            "versions": provenance.versions(),
        }
        files.write_json(self.run.folder / "results" / f"{self.name}.json", self.results() | origin)


def finish(*studies: Study) -> None:
    """Save the studies of a run that trained, and say what to make of it and where it is."""
    for study in studies:
        study.save()
    if caveat := studies[0].run.caveat:
        print(caveat)
    studies[0].run.finish()


def prepare(*studies: Study) -> None:
    """Train the studies' networks together on all cores, or load the reference weights."""
    run = studies[0].run
    if not run.trains:
        for study in studies:
            folder = reference_folder() / "weights" / study.name
            for recipe in study.recipes:
                paths = sorted(folder.glob(f"{recipe}-*.zip"))
                study.fits[recipe] = [Fit.from_dict(archive.read_archive(path)) for path in paths]
        print(f"Loaded the reference weights of a {run.profile_name}-profile run from data/.")
        print("Nothing was trained; scores and plots are recomputed from those weights.")
        return
    assert run.folder
    jobs = {(study, recipe): study.jobs(recipe) for study in studies for recipe in study.recipes}
    everything = [job for group in jobs.values() for job in group]
    fits = sweeps.train_all(everything, folder=run.folder / "checkpoints")
    for (study, recipe), group in jobs.items():
        wanted = {(job.settings, job.data.digest()) for job in group}
        study.fits[recipe] = [f for f in fits if (f.settings, f.provenance["data"]) in wanted]
