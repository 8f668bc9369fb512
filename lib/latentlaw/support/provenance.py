"""What made a result: the versions and the machine."""

import platform
from importlib.metadata import version

from llvmlite.binding import get_host_cpu_name
from loky import cpu_count


def versions() -> dict[str, str]:
    packages = ("latentlaw", "torch", "numpy", "numba", "scipy")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def machine() -> str:
    return f"{cpu_count()} cores of {platform.machine()} ({get_host_cpu_name()})"
