"""Rebuild a saved fit's parts, trusting nothing in the file."""

from typing import Any

import torch

from latentlaw.data.scales import Scales
from latentlaw.networks.model import Model, shapes
from latentlaw.networks.settings import Settings
from latentlaw.support.checks import checked_array, checked_number, require_integer, restoring

HARMLESS = 10**6
"""This many weights may be allocated before they are compared with the stored ones."""


def _model(weights: dict[str, Any], s: Settings, context: int, scales: Scales) -> Model:
    n, observed, controls = s.latent_dim, len(scales.x_mean), len(scales.u_mean)
    held = max(HARMLESS, sum(w.size for w in weights.values()))
    if n * n > held or held < sum(
        width * max(width, inputs, outputs) + inputs * outputs * (s.structure != "plain")
        for inputs, width, outputs, *_ in shapes(s, context, observed, controls)
    ):
        raise ValueError("its settings and context need more weights than it holds")
    model = Model(s, context, observed, controls).double()
    wanted = model.state_dict()
    if weights.keys() != wanted.keys():
        raise ValueError("its weights are not those of the networks that model.py defines")
    model.load_state_dict(
        {
            name: torch.from_numpy(checked_array(name, weights[name], *w.shape))
            for name, w in wanted.items()
        }
    )
    return model.eval()


def _provenance(stored: dict[str, Any]) -> dict[str, Any]:
    texts = [stored["data"], stored["device"], *stored["versions"].values()]
    if stored["custom"] is not False or not all(isinstance(text, str) for text in texts):
        raise ValueError("provenance must give the data, the device and the versions as text")
    return {name: stored[name] for name in ("data", "custom", "device", "versions")}


def _fields(stored: dict[str, Any]) -> dict[str, Any]:
    settings, scales = Settings(**stored["settings"]), Scales.from_dict(stored["scales"])
    require_integer("context", stored["context"], 1)
    context = int(stored["context"])
    if settings.context not in (None, context):
        raise ValueError("context differs from that of its settings")
    examples = checked_array("examples", stored["examples"], None, settings.latent_dim)
    if not len(examples):
        raise ValueError("examples is empty")
    return {
        "model": _model(stored["weights"], settings, context, scales),
        "scales": scales,
        "settings": settings,
        "history": checked_array("history", stored["history"], None, 3, above=None),
        "encoder_times": checked_array("encoder_times", stored["encoder_times"], context),
        "examples": examples,
        "validation_loss": checked_number("validation_loss", stored["validation_loss"]),
        "validation_noise": checked_number("validation_noise", stored.get("validation_noise", 0)),
        "seconds": checked_number("seconds", stored["seconds"]),
        "provenance": _provenance(stored["provenance"]),
    }


def restored(stored: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Fit`, from what `Fit.to_dict` gave."""
    with restoring("fit"):
        return _fields(stored)
