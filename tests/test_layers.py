"""Each layer imports only from those before it, so the code that discovers never sees an answer."""

import ast
from pathlib import Path

import pytest
from latentlaw.systems import SYSTEMS

PACKAGE = Path(__file__).parents[1] / "lib" / "latentlaw"
LAYERS = ["support", "data", "ode", "laws", "networks", "job", "sweeps", "discovery"]
KNOWING = ["systems", "companion"]


def nodes(layer):
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def imported(node):
    if isinstance(node, ast.ImportFrom):
        assert not node.level
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def test_the_top_level_holds_the_layers_and_nothing_else():
    found = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == {"__init__", *LAYERS, *KNOWING}


@pytest.mark.parametrize("layer", LAYERS + KNOWING)
def test_a_layer_imports_only_earlier_ones(layer):
    order = LAYERS + KNOWING
    for path, node in nodes(layer):
        for package, *rest in (name.split(".") for name in imported(node)):
            if package == "latentlaw":
                assert rest and rest[0] in order[: order.index(layer) + 1], f"{path}: {rest}"


@pytest.mark.parametrize("layer", LAYERS)
def test_discovering_code_never_names_a_system(layer):
    for path, node in nodes(layer):
        assert not (isinstance(node, ast.Constant) and node.value in SYSTEMS), path
