"""Saved discoveries. Reading checks every field, and migrates those of earlier formats."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.discovery.ablation import Pending, Trained
from latentlaw.discovery.result import Discovery, Forecasts
from latentlaw.laws import stored as laws
from latentlaw.laws.finding import VERDICTS, Finding
from latentlaw.laws.stored import Stored
from latentlaw.support import archive
from latentlaw.support.checks import (
    checked_array,
    checked_number,
    checked_text,
    require_integer,
    restoring,
)

if TYPE_CHECKING:
    from latentlaw.networks.fit import Fit


def _networks_to_dict(source: Trained | Pending | None) -> Stored | None:
    if isinstance(source, Pending) and "trained" not in vars(source):
        data, how = source.data, ("context", "seed", "steps", "averaged")
        data = data[:: math.ceil(2 * (data.x.nbytes + data.u.nbytes) / archive.MOST_BYTES)]
        arrays = {"t": data.t, "x": data.x, "u": data.u, "trains": data.split == "train"}
        return arrays | {"hold": data.hold} | {name: getattr(source, name) for name in how}
    trained = source.trained if isinstance(source, Pending) else source
    return trained and trained._asdict() | {"networks": trained.networks.to_dict()}


def _networks_from_dict(stored: Stored | None, names: Any) -> Trained | Pending | None:
    if stored is None:
        return None
    if "networks" in stored:
        from latentlaw.networks.averaging import Committee

        losses = {int(n): checked_number("a loss", loss) for n, loss in stored["losses"].items()}
        if not (committee := Committee.from_dict(stored["networks"])).fits:
            raise ValueError("it has no networks")
        return Trained(committee, losses, bool(stored["skilful"]))
    t = checked_array("t", stored["t"], None)
    x = checked_array("x", stored["x"], None, len(t), len(names[1]), above=None)
    data = Trajectories(
        t, x, checked_array("u", stored["u"], len(x), len(t), len(names[2])),
        names=names[1] + names[2], mask=~np.isnan(x), hold=bool(stored["hold"]), time_name=names[0],
        split=np.where(stored["trains"], "train", "validation"),
    )  # fmt: skip
    for name, least in (("seed", 0), ("steps", 1), ("context", 1))[
        : 2 + bool(stored["context"] is not None)
    ]:
        require_integer(name, stored[name], least)
    return Pending(
        data, stored["context"], stored["seed"], stored["steps"], bool(stored["averaged"])
    )


def save(found: Discovery, path: str | Path) -> None:
    finding = vars(found.finding) | {
        "best": found.finding.best and laws.law_to_dict(found.finding.best),
        "candidates": [*map(laws.candidate_to_dict, found.candidates)],
    }
    parts = {"kind": "discovery", "finding": finding, "sweep": _networks_to_dict(found.sweep)}
    archive.write_archive(path, vars(found) | parts)


def _migrated(stored: Stored) -> Stored:
    """Formats 1 and 2 had a law or an approximation, chosen by thresholds, and trained networks."""
    best = stored["law"] or stored["approximation"]
    finding = {
        "verdict": "law" if stored["law"] else "approximation" if best else "none",
        "reason": "" if stored["law"] else "no closed form held",
        "best": best and laws.migrated(best),
        "candidates": [*map(laws.migrated, stored["candidates"])],
        "rows": 0,
        "noise": {},
        "remarks": [
            "Version 0.2 or earlier chose this, by rules that let wrong laws through: run discover again."
        ],
    }
    skilful = laws.misfit(stored["network_error"]) < laws.misfit(stored["trivial_error"]) / 2
    sweep = {"networks": stored["networks"], "losses": stored["losses"], "skilful": skilful}
    return stored | {"finding": finding, "sweep": sweep, "notes": [], "angles": []}


def _texts(values: Any) -> list[str]:
    return [checked_text("a note", value) for value in values]


def _discovery(stored: Stored) -> Discovery:
    names, found = laws.names_from(stored["names"]), stored["finding"]
    sizes, best = (
        (len(names[1]), len(names[2])),
        found["best"] and laws.law_from_dict(found["best"]),
    )
    require_integer("rows", found["rows"], 0)
    if found["verdict"] not in VERDICTS or (
        best.names != names if best else found["verdict"] != "none"
    ):
        raise ValueError("its verdict, its law and its names do not agree")
    finding = Finding(
        found["verdict"],
        checked_text("reason", found["reason"]),
        best or None,
        [laws.candidate_from_dict(candidate, *sizes) for candidate in found["candidates"]],
        found["rows"],
        {name: checked_number("the noise", level) for name, level in found["noise"].items()},
        _texts(found["remarks"]),
    )
    forecasts = None
    if stored["forecasts"] is not None:
        context, horizon, errors = stored["forecasts"]
        for name, value in (("context", context), ("horizon", horizon)):
            require_integer(name, value, 1)
        table = {
            name: np.array(row, float).reshape(sizes[0]).tolist() for name, row in errors.items()
        }
        forecasts = Forecasts(context, horizon, table)
    window = checked_array("window", stored["window"], None)
    if len(window) < 2 or np.diff(window).min() <= 0:
        raise ValueError("window must hold increasing times")
    sweep, origin = _networks_from_dict(stored["sweep"], names), dict(stored["provenance"])
    return Discovery(
        finding,
        sweep,
        names,
        window,
        origin,
        forecasts,
        _texts(stored["notes"]),
        _texts(stored["angles"]),
    )


def load(path: str | Path) -> "Discovery | Fit":
    """Read what `Discovery.save` or `Fit.save` wrote."""
    stored = archive.read_archive(path)
    if stored.get("kind") == "fit":
        from latentlaw.networks.fit import Fit

        return Fit.from_dict(stored)
    with restoring("discovery"):
        return _discovery(stored if stored["format"] > 2 else _migrated(stored))
