import numpy as np
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def make_rows():
    """Features on unlike scales, of which the first three tell the classes apart."""

    def make(rows=90, columns=8, share=0.4, gap=1.5, seed=0):
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.arange(rows) < share * rows).astype(int)
        X = rng.normal(size=(rows, columns))
        X[:, :3] += gap * y[:, None]
        return (X * np.geomspace(0.01, 100, columns) + 5).astype(np.float32), y

    return make
