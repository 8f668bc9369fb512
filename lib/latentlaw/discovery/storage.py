"""Saved discoveries. Reading checks every field, and migrates those of earlier formats."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.discovery.ablation import Pending, Trained
from latentlaw.discovery.result import Discovery, Forecasts
from latentlaw.discovery.trace import Trace
from latentlaw.laws import stored as laws
from latentlaw.laws.finding import VERDICTS, Finding
from latentlaw.laws.stored import Stored
from latentlaw.support import archive
from latentlaw.support.checks import (
    checked_array,
    checked_flag,
    checked_list,
    checked_number,
    checked_text,
    checked_texts,
    require_integer,
    restoring,
)

if TYPE_CHECKING:
    from latentlaw.networks.fit import Fit

OUTDATED = (
    "Version 0.2 or earlier chose this, by rules that let wrong laws through: discover again."
)


def _networks_to_dict(source: Trained | Pending | None) -> Stored | None:
    if isinstance(source, Pending) and "trained" not in vars(source):
        data, how = source.data, ("context", "seed", "steps", "averaged")
        data = data[:: math.ceil(2 * (data.x.nbytes + data.u.nbytes) / archive.MOST_BYTES)]
        arrays = {"t": data.t, "x": data.x, "u": data.u, "trains": data.split == "train"}
        if (joined := source.joined) and 8 * (
            joined.x.nbytes + joined.u.nbytes
        ) < archive.MOST_BYTES:
            arrays |= {"joined_x": joined.x, "joined_u": joined.u}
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
        if not losses:
            raise ValueError("its networks have no losses")
        noise = checked_number("the noise", stored.get("noise", 0))
        return Trained(committee, losses, checked_flag("skilful", stored["skilful"]), noise)
    t = checked_array("t", stored["t"], None)
    hold, averaged = (checked_flag(name, stored[name]) for name in ("hold", "averaged"))

    def trajectories(prefix: str, split: np.ndarray | None) -> Trajectories:
        x = checked_array("x", stored[f"{prefix}x"], None, len(t), len(names[1]), above=None)
        u = checked_array("u", stored[f"{prefix}u"], len(x), len(t), len(names[2]))
        labels = {"names": names[1] + names[2], "time_name": names[0]}
        return Trajectories(t, x, u, mask=~np.isnan(x), hold=hold, split=split, **labels)

    data = trajectories("", np.where(stored["trains"], "train", "validation"))
    joined = trajectories("joined_", None) if "joined_x" in stored else None
    require_integer("seed", stored["seed"], 0)
    require_integer("steps", stored["steps"], 1)
    if stored["context"] is not None:
        require_integer("context", stored["context"], 1)
    return Pending(
        data, stored["context"], stored["seed"], stored["steps"], averaged, joined=joined
    )


def save(found: Discovery, path: str | Path) -> None:
    finding = vars(found.finding) | {
        "best": found.finding.best and laws.law_to_dict(found.finding.best),
        "candidates": [*map(laws.candidate_to_dict, found.candidates)],
    }
    parts = {"kind": "discovery", "finding": finding, "sweep": _networks_to_dict(found.sweep)}
    archive.write_archive(
        path, vars(found) | parts | {"trace": found.trace and asdict(found.trace)}
    )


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
        "remarks": [OUTDATED],
    }
    skilful = laws.misfit(stored["network_error"]) < laws.misfit(stored["trivial_error"]) / 2
    sweep = {"networks": stored["networks"], "losses": stored["losses"], "skilful": skilful}
    return stored | {"finding": finding, "sweep": sweep, "notes": [], "angles": []}


def _finding(stored: Stored, names: Any) -> Finding:
    best = None if stored["best"] is None else laws.law_from_dict(stored["best"])
    agreed = best.names == names if best else stored["verdict"] == "none"
    if stored["verdict"] not in VERDICTS or not agreed:
        raise ValueError("its verdict, its law and its names do not agree")
    require_integer("rows", stored["rows"], 0)
    sizes = len(names[1]), len(names[2])
    return Finding(
        stored["verdict"],
        checked_text("reason", stored["reason"]),
        best,
        [laws.candidate_from_dict(candidate, *sizes) for candidate in stored["candidates"]],
        stored["rows"],
        {name: checked_number("the noise", level) for name, level in stored["noise"].items()},
        checked_texts("the remarks", stored["remarks"]),
    )


def _forecasts(stored: Any, observed: int) -> Forecasts:
    context, horizon, errors = stored
    require_integer("context", context, 1)
    require_integer("horizon", horizon, 1)
    for row in errors.values():
        if [*map(type, checked_list("a forecast's errors", row))] != [float] * observed:
            raise ValueError("a forecast needs a number for each column's error")
    return Forecasts(context, horizon, errors)


def _provenance(stored: Stored) -> Stored:
    require_integer("seed", stored["seed"], 0)
    checked_texts("the versions and hashes", [stored["data"], *stored["versions"].values()])
    return {name: stored[name] for name in ("seed", "data", "versions")}


def _discovery(stored: Stored) -> Discovery:
    names, forecasts, trace = (
        laws.names_from(stored["names"]),
        stored["forecasts"],
        stored.get("trace"),
    )
    finding, window = (
        _finding(stored["finding"], names),
        checked_array("window", stored["window"], None),
    )
    if len(window) < 2 or np.diff(window).min() <= 0:
        raise ValueError("window must hold increasing times")
    return Discovery(
        finding,
        _networks_from_dict(stored["sweep"], names),
        names,
        window,
        _provenance(stored["provenance"]),
        None if forecasts is None else _forecasts(forecasts, len(names[1])),
        checked_texts("the notes", stored["notes"]),
        checked_texts("the angles", stored["angles"]),
        None if trace is None else Trace.from_dict(trace, names, finding.best),
    )


def load(path: str | Path) -> "Discovery | Fit":
    """Read what `Discovery.save` or `Fit.save` wrote."""
    stored = archive.read_archive(path)
    if stored.get("kind") == "fit":
        from latentlaw.networks.fit import Fit

        return Fit.from_dict(stored)
    if stored.get("kind") != "discovery":
        raise ValueError(f"{Path(path).name} holds neither a discovery nor a fit")
    with restoring("discovery"):
        return _discovery(stored if stored["format"] > 2 else _migrated(stored))
