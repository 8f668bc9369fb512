"""Discover physical concepts and their equations from trajectories."""

from latentlaw.discovery import Discovery, discover, load
from latentlaw.fit import Fit
from latentlaw.laws.law import Law
from latentlaw.scoring import score
from latentlaw.settings import Settings
from latentlaw.sweeps import train
from latentlaw.systems import simulate
from latentlaw.training import Diverged
from latentlaw.trajectories import Trajectories

__all__ = [
    "Discovery",
    "Diverged",
    "Fit",
    "Law",
    "Settings",
    "Trajectories",
    "discover",
    "load",
    "score",
    "simulate",
    "train",
]
