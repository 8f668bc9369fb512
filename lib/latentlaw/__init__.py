"""Discover physical concepts and their equations from trajectories."""

from latentlaw.discovery import discover
from latentlaw.fit import Fit
from latentlaw.laws.law import Law
from latentlaw.recordings.reading import read
from latentlaw.recordings.recording import Recording
from latentlaw.result import Discovery, load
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
    "Recording",
    "Settings",
    "Trajectories",
    "discover",
    "load",
    "read",
    "score",
    "simulate",
    "train",
]
