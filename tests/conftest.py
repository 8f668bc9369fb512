import os
from pathlib import Path

import latentlaw as ll
import pytest
import torch
from latentlaw.support import workers

ROOT = Path(__file__).parents[1]
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="add the long end-to-end tests")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if "slow" in item.keywords and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="needs --slow"))


@pytest.fixture(autouse=True)
def one_thread():
    with workers.one_thread():
        yield


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def realdata():
    folder = ROOT.parent / "shared" / "realdata"
    if not folder.exists():
        pytest.skip(f"the measured recordings are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def toy():
    return ll.simulate("toy", 5, count=192)


@pytest.fixture(scope="session")
def toy_fit(toy):
    return ll.train(
        toy.data, seed=1, stages=[("adam", 300), ("bfgs", 20)], device="cpu", progress=False
    )
