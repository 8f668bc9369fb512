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
    parser.addoption("--recordings", type=Path, help="the folder of the public recordings")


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
def realdata(request):
    if (folder := request.config.getoption("--recordings")) is None:
        pytest.skip("needs --recordings=FOLDER; docs/results.md lists the files")
    return folder


@pytest.fixture(scope="session")
def toy():
    return ll.simulate("toy", 5, count=192)


@pytest.fixture(scope="session")
def toy_fit(toy):
    return ll.train(
        toy.data, seed=1, stages=[("adam", 300), ("bfgs", 20)], device="cpu", progress=False
    )
