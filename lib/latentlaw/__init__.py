"""Discover physical concepts and their equations from trajectories."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Discovery": "discovery.result",
    "Diverged": "networks.training",
    "Fit": "networks.fit",
    "Law": "laws.law",
    "Recording": "data.recording",
    "Settings": "networks.settings",
    "Trajectories": "data.trajectories",
    "discover": "discovery.procedure",
    "fit_law": "discovery.procedure",
    "load": "discovery.storage",
    "read": "data.reading.read",
    "score": "systems.scoring",
    "simulate": "systems",
    "train": "sweeps",
}
"""Each name is imported on first use, so that reading a file or finding a law needs no torch."""

__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'latentlaw' has no attribute {name!r}")
    return getattr(import_module(f"latentlaw.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
