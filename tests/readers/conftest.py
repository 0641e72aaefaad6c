import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def exports():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("simulated_exports.py"))))


@pytest.fixture(scope="session")
def patients(exports):
    return exports.cohort(300)


@pytest.fixture(scope="session")
def shared_data(repository):
    if not (folder := repository.parent / "shared" / "data").is_dir():
        pytest.skip("the public sample files are not in ../shared/data")
    return folder
