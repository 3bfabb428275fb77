"""The RBF kernel exp(-gamma |x - x'|^2): whole, as a score, and as a feature map."""

import numpy as np
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from llpbench.arrays import Array, Matrix
from llpbench.bags import Bags
from llpbench.errors import InputError

MOST_KERNEL_ROWS = 12_000  # the kernel takes 1.2 GB, and conv-pSVM holds three such matrices
MOST_FEATURE_ENTRIES = 300_000_000  # 2.4 GB, held twice


def kernel(X: Matrix, Y: Matrix, gamma: float) -> Array:
    """scikit-learn's checks its input again, and its module takes a third of a second to import."""
    exponent = np.ascontiguousarray(safe_sparse_dot(X, Y.T, dense_output=True))
    exponent *= 2 * gamma
    exponent -= gamma * row_norms(X, squared=True)[:, None]
    exponent -= gamma * row_norms(Y, squared=True)
    return np.exp(np.minimum(exponent, 0, out=exponent), out=exponent)


def gram(bags: Bags, gamma: float) -> Array:
    m = bags.X.shape[0]
    if m > MOST_KERNEL_ROWS:
        raise InputError(
            f"An RBF kernel on {m:,} rows would take {8e-9 * m * m:.1f} GB; the limit is "
            f"{MOST_KERNEL_ROWS:,} rows. Use kernel='linear', or LMM or AMM with kernel='rbf', "
            "which approximate it."
        )
    return kernel(bags.X, bags.X, gamma)


def expand(X: Matrix, landmarks: Matrix, gamma: float, weights: Array) -> Array:
    """k(X, landmarks) @ weights, without holding the kernel."""
    batches = gen_batches(X.shape[0], max(1, 2**21 // landmarks.shape[0]))
    return np.concatenate([kernel(X[rows], landmarks, gamma) @ weights for rows in batches])


def nystroem(
    bags: Bags, gamma: float, components: int, seed: int | None
) -> tuple[Bags, Matrix, Array]:
    """The bags over the features k(X, landmarks) @ whitening; the landmarks; the whitening."""
    m = bags.X.shape[0]
    components = min(m, components)
    if m * components > MOST_FEATURE_ENTRIES:
        raise InputError(
            f"{components:,} kernel features of {m:,} rows would take {8e-9 * m * components:.1f} "
            f"GB. Use kernel='linear', or at most {MOST_FEATURE_ENTRIES // m:,} components."
        )
    landmarks = bags.X[np.random.default_rng(seed).permutation(m)[:components]]
    weights = whitening(kernel(landmarks, landmarks, gamma), floor=1e-10 * components)
    return bags.with_rows(expand(bags.X, landmarks, gamma, weights)), landmarks, weights


def whitening(K: Array, floor: float) -> Array:
    """Nystroem's map, from the landmarks' own kernel. Eigenvalues under `floor` are left out."""
    values, vectors = np.linalg.eigh(K)
    return vectors[:, values > floor] / np.sqrt(values[values > floor])
