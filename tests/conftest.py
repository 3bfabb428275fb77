import os

import numpy as np
import pytest
from hypothesis import settings

os.environ.update(LLPBENCH_OFFLINE="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
os.environ.pop("LLPBENCH_DATA", None)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test sees the user's cache, or writes into the checkout."""
    monkeypatch.setenv("LLPBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def blobs():
    """Make Gaussian classes in bags of varied proportions: X, bags, proportions, labels."""

    def make(classes=2, bags=12, size=20, features=4, seed=0):
        random = np.random.default_rng(seed)
        shares = random.dirichlet(np.ones(classes), bags)
        y = np.concatenate([random.choice(classes, size, p=share) for share in shares])
        index = np.repeat(np.arange(bags), size)
        X = random.normal(size=(len(y), features)) * 0.4 + np.eye(classes, features)[y] * 2 - 0.7
        proportions = np.eye(classes)[y].reshape(bags, size, classes).mean(axis=1)
        return X, index, proportions[:, 1] if classes == 2 else proportions, y

    return make
