"""The lock files install on every Python that the docs promise."""

import tomllib
from importlib.metadata import distributions

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

PYTHONS = [f"3.{minor}.{patch}" for minor in range(11, 15) for patch in range(16)]


def pins(root):
    lines = (line for path in root.glob("*.lock") for line in path.read_text().splitlines())
    pinned = (Requirement(line) for line in lines if not line.startswith("#"))
    return {canonicalize_name(pin.name): pin.specifier for pin in pinned}


def test_no_installed_pin_excludes_a_promised_python(root):
    pinned = pins(root)
    for package in distributions():
        if package.version in pinned.get(canonicalize_name(package.name), ()):
            allowed = SpecifierSet(package.metadata.get("Requires-Python", ""))
            assert [python for python in PYTHONS if python not in allowed] == [], package.name


def test_every_declared_dependency_is_pinned(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    declared = sum(project["optional-dependencies"].values(), project["dependencies"])
    assert {canonicalize_name(Requirement(line).name) for line in declared} <= set(pins(root))
