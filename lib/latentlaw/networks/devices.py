"""Where the networks train."""

from importlib.util import find_spec

import torch


def has_triton() -> bool:
    """Triton ships with CUDA builds of torch on Linux, but not on Windows."""
    return find_spec("triton") is not None


def choose_device(device: str) -> str:
    if device not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {device!r}")
    if device == "cuda" and not torch.cuda.is_available():
        raise ValueError("device is cuda, but torch sees no CUDA device here; use cpu or auto")
    if device == "auto":
        return "cuda" if torch.cuda.is_available() and has_triton() else "cpu"
    return device
