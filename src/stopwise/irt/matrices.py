"""Small symmetric matrices inside kernels, which may not allocate."""

import math

from stopwise._kernels import Floats, subroutine


@subroutine
def cholesky(matrix: Floats, lower: Floats) -> bool:
    """Write the lower factor, and say whether the matrix is positive definite."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if i == j and not rest > 0:
                return False
            lower[j, i] = 0.0
            lower[i, j] = math.sqrt(rest) if i == j else rest / lower[j, j]
    return True


@subroutine
def solve(lower: Floats, vector: Floats) -> None:
    """Replace the vector by the solution of the system whose Cholesky factor is `lower`."""
    size = len(vector)
    for i in range(size):
        for k in range(i):
            vector[i] -= lower[i, k] * vector[k]
        vector[i] /= lower[i, i]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            vector[i] -= lower[k, i] * vector[k]
        vector[i] /= lower[i, i]


@subroutine
def invert(lower: Floats, inverse: Floats) -> None:
    for i in range(len(lower)):
        for j in range(len(lower)):
            inverse[i, j] = i == j
        solve(lower, inverse[i])
