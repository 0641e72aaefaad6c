"""The simulated tables, and what R makes of them (see tests/reference/stats.R)."""

from pathlib import Path

import numpy as np
import pytest

from prehospital.stats.tally import Tally

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.fixture(scope="session")
def from_r():
    def read(name):
        path = REFERENCE / "stats" / f"{name}.csv"
        return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8", ndmin=1)

    return read


@pytest.fixture(scope="session")
def patients():
    return np.genfromtxt(REFERENCE / "simulated_patients.csv", delimiter=",", names=True)


@pytest.fixture(scope="session")
def event(patients):
    return patients["event"] == 1


@pytest.fixture(scope="session")
def plateau():
    path = REFERENCE / "simulated_plateau.csv"
    values, events, sizes = np.loadtxt(path, delimiter=",", skiprows=1, dtype=np.int64, unpack=True)
    return Tally(values.astype(float), events, sizes - events)


@pytest.fixture(scope="session")
def counted():
    """Builds a tally from lists of values, events and others."""
    return lambda values, *counts: Tally(np.array(values, float), *np.array(counts, np.int64))
