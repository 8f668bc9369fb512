"""What made a result: the source, the versions and the machine."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_name
from loky import cpu_count

PACKAGE = Path(__file__).parents[1]


def source_digest(*paths: Path) -> str:
    """A hash of these Python files, and of those in these folders."""
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.glob("[!.]*.py")) if path.is_dir() else [path]:
            digest.update(file.read_bytes())
    return digest.hexdigest()


def versions() -> dict[str, str]:
    packages = ("latentlaw", "torch", "numpy", "numba", "scipy")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def machine() -> str:
    return f"{cpu_count()} cores of {platform.machine()} ({get_host_cpu_name()})"
