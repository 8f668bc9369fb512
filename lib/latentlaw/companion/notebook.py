"""One execution of a notebook: its options, and where its files come from and go."""

import json
import logging
import re
from dataclasses import dataclass, fields, replace
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import matplotlib.pyplot as plt
from IPython.display import Image, display
from matplotlib.figure import Figure

from latentlaw.companion import parameters, plots, table1
from latentlaw.companion.paper import PROFILES, Profile
from latentlaw.data.recording import Recording
from latentlaw.discovery import procedure
from latentlaw.discovery.result import Discovery
from latentlaw.discovery.storage import load
from latentlaw.networks.devices import choose_device
from latentlaw.networks.settings import Settings
from latentlaw.support import files
from latentlaw.support.checks import require_integer

RESULTS = ("results", "results.json", "weights", "sweeps.json")
"""Only a run that computed its own results leaves one of these in its folder."""


@dataclass(frozen=True)
class Run:
    """A notebook's parameters. With none of the training ones changed, it loads `data/`."""

    profile: str = "reference"
    seed: int = 0
    device: str = "auto"
    out: str = ""
    dimensions: list[int] | None = None
    epochs: int | None = None
    beta: float | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    solver: str = "fused"
    starts: int = 1
    trajectories: int | None = None
    noise: float = 0.0
    source: str = ""  # names the reader's own recording
    sweeps: str = ""  # or the reader's own robustness sweeps

    def __post_init__(self) -> None:
        if self.profile not in ("reference", *PROFILES):
            raise ValueError(
                f"profile must be reference, {', '.join(PROFILES)}; not {self.profile!r}"
            )
        choose_device(self.device)
        for name in ("epochs", "starts", "trajectories"):
            if getattr(self, name) is not None:
                require_integer(name, getattr(self, name), 1)
        for n in self.dimensions or []:
            require_integer("each of dimensions", n, 1)
        if self.noise < 0:
            raise ValueError(f"noise cannot be negative; got {self.noise}")
        self.overridden(Settings(solver=self.solver))
        if self.out:
            require_scratch(Path(self.out))

    @classmethod
    def of(cls, namespace: dict[str, Any]) -> "Run":
        """The run that a notebook's `globals()` describe. It also sets the plotting style."""
        parameters.check(namespace)
        plt.style.use(plots.STYLE)
        # Embedding Matplotlib's own mathematical fonts in a PDF warns of their dates.
        logging.getLogger("fontTools.ttLib.tables._h_e_a_d").setLevel(logging.ERROR)
        return cls(**{f.name: namespace[f.name] for f in fields(cls) if f.name in namespace})

    @property
    def changes(self) -> dict[str, Any]:
        """The training parameters that differ from their defaults."""
        training = (f for f in fields(self) if f.name not in ("device", "out"))
        return {f.name: value for f in training if (value := getattr(self, f.name)) != f.default}

    @property
    def trains(self) -> bool:
        return bool(self.changes)

    @property
    def profile_name(self) -> str:
        if self.profile != "reference":
            return self.profile
        return "standard" if self.trains else self.published()["profile"]

    @property
    def budget(self) -> Profile:
        return PROFILES[self.profile_name]

    @property
    def folder(self) -> Path | None:
        """Where files go. A run that only loads writes none, unless `out` asks for them."""
        if self.out or not self.trains:
            return Path(self.out) if self.out else None
        name = ",".join(f"{name}={value}" for name, value in self.changes.items())
        return Path("runs", "custom", re.sub(r"[^\w=,.-]", "", name))

    @property
    def caveat(self) -> str:
        """Why this run may miss targets that the published one meets, if it was shortened."""
        if not self.trains or (self.profile_name == "paper" and not self.epochs):
            return ""
        how = f"epochs={self.epochs}" if self.epochs else f"the {self.profile_name} profile"
        return (
            f"This run was shortened ({how}). Where its networks miss a target that the published "
            "ones meet, expect that to come from being short; the paper profile trains in full."
        )

    def finish(self) -> None:
        """A notebook's last words: where its files are, if it left any."""
        if self.folder and self.folder.exists():
            parts = [part for part in ("figures", *RESULTS) if (self.folder / part).exists()]
            print(f"This run's files are in {self.folder.resolve()}: {', '.join(parts)}.")

    def as_trained(self) -> "Run":
        """With only `out` set, the run that left its results there, if there was one."""
        if self.out and not self.trains:
            for result in table1.gather(Path(self.out)).values():
                return replace(self, profile=result["run"]["profile"], seed=result["run"]["seed"])
        return self

    def _figure_path(self, name: str) -> Path:
        assert self.folder
        if not self.trains and any((self.folder / entry).exists() for entry in RESULTS):
            raise ValueError(
                f"out={self.out!r} holds another run's results, and the published ones would "
                "replace them. Name another folder, or pass that run's parameters too."
            )
        return self.folder / "figures" / name

    def published(self) -> dict[str, Any]:
        return files.read_json(reference_folder() / "results.json")

    def overridden(self, settings: Settings) -> Settings:
        """With this run's parameters in place of a recipe's."""
        names = ("beta", "learning_rate", "batch_size", "seed")
        changes = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        if self.learning_rate is not None:
            fall = settings.final_learning_rate / settings.learning_rate
            changes["final_learning_rate"] = self.learning_rate * fall
        return replace(settings, **changes)

    def length(self, epochs: int, recipe: str) -> int:
        """How many of a recipe's epochs this run takes."""
        fewest = 3 if recipe == "paper" else 1  # one for each stage
        return self.epochs or max(fewest, round(self.budget.shares[recipe] * epochs))

    def discover(self, recording: Recording, name: str, **known: Any) -> Discovery:
        """`discover` on a recording, saved as `name` if this run computes its own results."""
        folder = self.folder if self.trains else None
        found = procedure.discover(
            recording,
            self.seed,
            steps=self.budget.steps,
            device=self.device,
            folder=folder and folder / "checkpoints",
            **known,
        )
        if folder:
            found.save(folder / "weights" / name / "law.zip")
        return found

    def show(self, figure: Figure, name: str) -> None:
        """Display a figure, and save it as PNG and PDF if this run has a folder."""
        if self.folder:
            for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
                with files.atomic(self._figure_path(f"{name}.{suffix}")) as partial:
                    figure.savefig(partial, metadata=metadata)
                figure.set_layout_engine("none")  # laid out once, for every format
        plt.show()

    def play(self, gif: bytes, name: str) -> None:
        """Display an animation, and save it if this run has a folder."""
        if self.folder:
            files.write_bytes(self._figure_path(f"{name}.gif"), gif)
        display(Image(gif, format="gif"))


def require_scratch(out: Path) -> None:
    """Refuse a checkout, or its `data/`, as the place for a run's files."""
    folder = out.resolve()
    if ((folder.parent if folder.name == "data" else folder) / "run_all.sh").exists():
        raise ValueError(f"out={str(out)!r} would overwrite committed files; name another folder")


def stored_discovery(name: str) -> Discovery:
    stored = load(reference_folder() / "weights" / name / "law.zip")
    assert isinstance(stored, Discovery)
    return stored


def reference_folder() -> Path:
    """The `data/` of the checkout that holds the working directory, or that pip installed."""
    origin = json.loads(distribution("latentlaw").read_text("direct_url.json") or '{"url": ""}')
    for root in (Path.cwd(), *Path.cwd().parents, Path(url2pathname(urlparse(origin["url"]).path))):
        if (root / "data" / "results.json").exists() and (root / "lib" / "latentlaw").exists():
            return root / "data"
    raise FileNotFoundError(
        "the reference weights are in a checkout's data/ folder, and none was found: "
        "run from a checkout, or pass -p profile standard to train"
    )
