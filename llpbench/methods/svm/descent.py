"""conv-pSVM's SVMs on sparse rows, by dual coordinate descent (Hsieh et al. 2008).

Each labeling adds a copy of the features, so most rows lie on the margin, where Newton's method is
ten times slower. This keeps w = sum_i alpha_i x_i, so a step costs one row's entries.
"""

import numpy as np
from sklearn.utils.extmath import row_norms

from llpbench.arrays import Array
from llpbench.jit import CSR, FLOAT, INT, compiled, csr_arrays, reads, writes
from llpbench.methods.svm.primal import Rows

MOST_VISITS = 2000  # of each row, on average


def solve(rows: Rows, C: float, alpha: Array, tol: float) -> tuple[Array, Array]:
    """The multipliers and the scores, where every label is 1."""
    X, signs, alpha = rows.X, np.ascontiguousarray(rows.signs), alpha.copy()
    offset, signed = X @ rows.mean - rows.mean @ rows.mean / 2, alpha[:, None] * signs
    # K_ij = x_i.x_j - offset_i - offset_j, so beside w, the centring needs two sums.
    sums = np.vstack([X.T @ signed, signed.sum(axis=0), offset @ signed]).T.copy()
    diagonal = (row_norms(X, squared=True) - 2 * offset).clip(1e-300)
    _descend(*csr_arrays(X), offset, signs, diagonal, C, tol, alpha, sums, np.arange(len(alpha)))
    parts = X @ sums[:, :-2].T - np.outer(offset, sums[:, -2]) - sums[:, -1]
    return alpha, np.einsum("it,it->i", parts, signs)


@compiled(
    *(*CSR, reads(FLOAT), reads(FLOAT, 2), reads(FLOAT), FLOAT, FLOAT),
    *(writes(FLOAT), writes(FLOAT, 2), writes(INT)),
)
def _descend(
    indptr: Array,
    indices: Array,
    data: Array,
    offset: Array,
    signs: Array,
    diagonal: Array,
    C: float,
    tol: float,
    alpha: Array,
    sums: Array,
    order: Array,
) -> None:
    """Rows that sit firmly at a bound are set aside, until the others have settled."""
    m, active, visits, state = len(alpha), len(alpha), 0, 1
    firmly = np.inf
    while visits < MOST_VISITS * m:
        worst, kept, visited = 0.0, 0, active
        for place in range(active):
            state = (state * 1103515245 + 12345) % 2147483648
            other = place + (state * (active - place) >> 31)
            i, order[other] = order[other], order[place]
            score = 0.0
            for t in range(len(sums)):
                part = -offset[i] * sums[t, -2] - sums[t, -1]
                for entry in range(indptr[i], indptr[i + 1]):
                    part += data[entry] * sums[t, indices[entry]]
                score += signs[i, t] * part
            slope, old = score - 1, alpha[i]
            is_held = (old <= 0 and slope > 0) or (old >= C and slope < 0)
            order[place] = i
            if not (is_held and abs(slope) > firmly):
                order[place], order[kept] = order[kept], i
                kept += 1
            if is_held:
                continue
            worst = max(worst, abs(slope))
            alpha[i] = min(max(old - slope / diagonal[i], 0.0), C)
            for t in range(len(sums)):
                step = (alpha[i] - old) * signs[i, t]
                sums[t, -2] += step
                sums[t, -1] += step * offset[i]
                for entry in range(indptr[i], indptr[i + 1]):
                    sums[t, indices[entry]] += step * data[entry]
        visits, active, firmly = visits + active + 1, kept, worst
        if firmly < tol / 2:
            if visited == m:
                break
            active, firmly = m, tol
