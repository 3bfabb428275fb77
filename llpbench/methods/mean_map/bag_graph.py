"""Estimates of the mean operator from the bag means (Patrini et al. 2014, section 2).

Each estimate is a weighted sum of the bag means, so it is returned as one soft label for each bag:
m mu = sum_j m_j label_j b_j. That takes one solve with one right-hand side, whatever the features.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

from llpbench.arrays import Array
from llpbench.bags import Bags
from llpbench.errors import InputError

MOST_BAGS = 25_000  # their similarities take 5 GB
MOST_FACTORED = 400  # conjugate gradients are faster past this many bags


def homogeneous_labels(bags: Bags) -> Array:
    """MM: least squares of the bag means on (p_j, 1 - p_j) gives the two class means."""
    totals = bags.counts.sum(axis=0) * [-1, 1]
    return np.asarray(totals @ np.linalg.pinv(bags.proportions) / bags.sizes)


def laplacian_labels(bags: Bags, similarity: str, sigma: float, gamma: float) -> Array:
    """LMM: Lemma 2 and step 2 of Algorithm 1, with D_w = I.

    The class means of all bags are (Pi Pi' + gamma L)^-1 Pi B, and mu weights them by the signed
    counts. The matrix is symmetric, so it is solved against those counts instead of against B.
    """
    V, scale = bags.shared(_similarities, similarity, sigma)
    # The solution has a limit as the smoothing vanishes; the floor stops rounding from hiding it.
    strength = max(gamma * scale, 1e-6)
    degree = strength * V.sum(axis=1)
    diagonal = degree + 1e-12 * max(1.0, degree.max())  # the paper's epsilon
    shares, right = bags.proportions.T, (bags.counts * [-1, 1]).T  # both (2, n)
    n = len(V)

    if n <= MOST_FACTORED:
        Pi = np.vstack([np.diag(share) for share in shares])
        system = Pi @ Pi.T
        for half in (slice(n), slice(n, None)):
            system[half, half] += np.diag(diagonal) - strength * V
        solution = np.linalg.solve(system, right.ravel())
    else:

        def times(flat: Array) -> Array:
            x = flat.reshape(2, n)
            smooth = diagonal * x - strength * (x @ V)
            return np.ravel(shares * (shares * x).sum(axis=0) + smooth)

        def over_own_block(flat: Array) -> Array:  # each bag's 2 x 2 block, by Sherman-Morrison
            x = flat.reshape(2, n)
            along = (shares * x).sum(axis=0) / (diagonal + (shares**2).sum(axis=0))
            return np.ravel((x - shares * along) / diagonal)

        A, M = (LinearOperator((2 * n, 2 * n), f, dtype=float) for f in (times, over_own_block))
        solution = cg(A, right.ravel(), rtol=1e-9, maxiter=2000, M=M)[0]
    return np.asarray((shares * solution.reshape(2, n)).sum(axis=0) / bags.sizes)


def _similarities(bags: Bags, similarity: str, sigma: float) -> tuple[Array, float]:
    """V and a scale whose product is eq. 11 (`gaussian`) or eq. 10 (`nc`), with a zero diagonal."""
    n = len(bags.sizes)
    if n > MOST_BAGS:
        raise InputError(
            f"LMM compares every pair of bags, and takes at most {MOST_BAGS:,}; there are {n:,}. "
            "Use MM, AMM started from MM, or auto."
        )
    means = bags.mean(bags.X)
    if sparse.issparse(means) and means.nnz > 0.05 * n * means.shape[1]:
        means = means.toarray()
    if similarity == "nc":
        variance = bags.mean(row_norms(bags.X, squared=True)) - row_norms(means, squared=True)
        variance = variance.clip(0)
    V = np.empty((n, n))
    for rows in gen_batches(n, 500):
        V[rows] = euclidean_distances(means[rows], means, squared=similarity == "nc")
        if similarity == "nc":
            V[rows] = _association(V[rows], rows, bags.sizes, variance)
    if similarity == "nc":
        np.fill_diagonal(V, 0)
        return V, 1.0
    np.fill_diagonal(V, np.inf)
    nearest = V.min()  # taken out as the scale, so that distant bags do not all underflow
    V -= nearest
    V /= -sigma
    return np.exp(V, out=V), float(np.exp(-nearest / sigma))


def _association(squared: Array, rows: slice, sizes: Array, variance: Array) -> Array:
    """Eq. 10 in closed form: ASSOC(j, l) = m_j m_l (var_j + var_l + |b_j - b_l|^2)."""
    within = 2.0 * sizes**2 * variance
    across = sizes[rows, None] * sizes * (variance[rows, None] + variance + squared) + 1e-300
    own = within[rows, None]
    return np.asarray((own / (own + across) + within / (within + across)) / 2)
