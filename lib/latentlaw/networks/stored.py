"""Rebuild a saved fit's parts, trusting nothing in the file."""

import math
from typing import Any

import numpy as np
import torch

from latentlaw.data.scales import Scales
from latentlaw.networks.model import Model
from latentlaw.networks.settings import Settings
from latentlaw.support.checks import require_integer

HARMLESS = 10**6
"""This many weights may be allocated before they are compared with the stored ones."""


def _array(name: str, value: Any, *shape: int | None, above: float | None = -math.inf) -> Any:
    """Floats of this shape, where None is any size; finite and `above`, unless that is None."""
    if not isinstance(value, np.ndarray) or value.dtype not in (np.float32, np.float64):
        raise ValueError(f"{name} is not an array of floats")
    if value.ndim != len(shape) or any(
        wanted not in (None, size) for wanted, size in zip(shape, value.shape, strict=True)
    ):
        raise ValueError(f"{name} has shape {value.shape}, where {shape} is needed")
    if above is not None and not (np.isfinite(value) & (value > above)).all():
        raise ValueError(f"{name} must be finite{' and above zero' * (above == 0)}")
    return value.astype(float)


def _number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"{name} must be a finite number, not negative")
    return float(value)


def _scales(stored: dict[str, Any]) -> Scales:
    x_mean, u_mean = (_array(name, stored[name], None) for name in ("x_mean", "u_mean"))
    x_std = _array("x_std", stored["x_std"], len(x_mean), above=0)
    u_std = _array("u_std", stored["u_std"], len(u_mean), above=0)
    if not (len(x_mean) and _number("time", stored["time"])):
        raise ValueError("scales need an observed variable, and a time above zero")
    return Scales(x_mean, x_std, u_mean, u_std, float(stored["time"]))


def _model(weights: dict[str, Any], s: Settings, context: int, scales: Scales) -> Model:
    n, observed, controls = s.latent_dim, len(scales.x_mean), len(scales.u_mean)
    branches = n // 2 if s.order == 2 else 1
    fewest = s.width * max(s.width, context * observed, n)
    fewest += branches * s.field_width * max(s.field_width, n + controls)
    if fewest > max(HARMLESS, sum(w.size for w in weights.values())):
        raise ValueError("its settings and context need more weights than it holds")
    model = Model(s, context, observed, controls).double()
    wanted = model.state_dict()
    if weights.keys() != wanted.keys():
        raise ValueError("its weights are not those of the networks that model.py defines")
    model.load_state_dict(
        {
            name: torch.from_numpy(_array(name, weights[name], *w.shape))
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
    settings, scales = Settings(**stored["settings"]), _scales(stored["scales"])
    require_integer("context", stored["context"], 1)
    context = int(stored["context"])
    if settings.context not in (None, context):
        raise ValueError("context differs from that of its settings")
    examples = _array("examples", stored["examples"], None, settings.latent_dim)
    if not len(examples):
        raise ValueError("examples is empty")
    return {
        "model": _model(stored["weights"], settings, context, scales),
        "scales": scales,
        "settings": settings,
        "history": _array("history", stored["history"], None, 3, above=None),
        "encoder_times": _array("encoder_times", stored["encoder_times"], context),
        "examples": examples,
        "validation_loss": _number("validation_loss", stored["validation_loss"]),
        "seconds": _number("seconds", stored["seconds"]),
        "provenance": _provenance(stored["provenance"]),
    }


def restored(stored: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `Fit`, from what `Fit.to_dict` gave."""
    try:
        return _fields(stored)
    except KeyError as error:
        raise ValueError(f"the stored fit is damaged: it lacks {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
        raise ValueError(f"the stored fit is damaged: {error}") from error
