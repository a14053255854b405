"""Linear discriminant analysis from sums alone, which can score an example as if it had not been learned.

Each class is a normal distribution around its own mean, and all share one covariance. Under that covariance's
inverse, a vector's score for a class is its projection on the line from the centre of all the examples to the
class's mean. The means are taken to be equally far from the centre, since with few examples their distances
are mostly noise: that gained 3 points with 100 examples of banking77's labels, and 2 of THUCNews's.
"""

import numpy as np
from numpy import ndarray

# The covariance is shrunk toward a sphere as if by this many vectors. From 300 to 1,000 did equally well.
PRIOR_VECTORS = 600.0
TINY = 1e-9


class Discriminant:
    """From each class's number of vectors and their sum, and the sum of all the vectors' outer products."""

    def __init__(self, sizes: ndarray, sums: ndarray, products: ndarray) -> None:
        self._sizes = sizes
        total, dimensions = sizes.sum(), len(products)
        self._centre = sums.sum(0) / total
        means = np.where(sizes[:, None] > 0, sums / np.maximum(sizes, 1)[:, None], self._centre)
        self._means = means - self._centre
        variance = max((np.trace(products) / total - self._centre @ self._centre) / dimensions, TINY)
        scatter = products - sums.T @ means + PRIOR_VECTORS * variance * np.eye(dimensions)
        self._inverse = np.linalg.inv(scatter)
        self._directions = self._means @ self._inverse
        self._mean_squares = (self._directions * self._means).sum(1)

    def scores(self, vectors: ndarray, left_out: ndarray | None = None) -> ndarray:
        """[vectors, classes]. `left_out` has how many copies of each to take out of each class first."""
        offsets = vectors - self._centre
        if left_out is None:
            sizes, along, squares = self._sizes[None], offsets @ self._directions.T, self._mean_squares[None]
        else:
            sizes, along, squares = self._without(offsets, np.minimum(left_out, self._sizes))
        total = sizes.sum(1, keepdims=True)
        squares = np.maximum(squares, 0) * (sizes > 0)
        radius = np.sqrt((sizes * squares).sum(1, keepdims=True) / np.maximum(total, 1))
        degrees = total - np.count_nonzero(sizes, axis=1, keepdims=True) + PRIOR_VECTORS
        scores: ndarray = degrees * radius * along * (squares > TINY) / np.sqrt(np.maximum(squares, TINY))
        return scores

    def _without(self, offsets: ndarray, copies: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """The classes' sizes, each vector's product with their means, and theirs with themselves.

        Taking a vector out lessens the scatter by one outer product, so Sherman and Morrison's formula gives
        the new inverse. That is exact for a vector of one class, and close for one that has several.
        """
        sizes = self._sizes - copies
        lessening = copies * self._sizes / np.maximum(sizes, 1) * (sizes > 0)
        amount = lessening.sum(1, keepdims=True)
        residuals = offsets - (lessening / np.maximum(amount, TINY)) @ self._means
        solved = residuals @ self._inverse
        leverage = amount * (solved * residuals).sum(1, keepdims=True)
        growth = amount / np.maximum(1 - leverage, 0.01)

        # Products under the new inverse, of the vector and the old means.
        on_vector = (solved * offsets).sum(1, keepdims=True)
        on_means = solved @ self._means.T
        vector_square = ((offsets @ self._inverse) * offsets).sum(1, keepdims=True) + growth * on_vector**2
        vector_by_mean = offsets @ self._directions.T + growth * on_vector * on_means
        mean_squares = self._mean_squares + growth * on_means**2

        # The centre and the vector's own classes' means move away from it.
        centre_shift = copies.sum(1, keepdims=True) / np.maximum(sizes.sum(1, keepdims=True), 1)
        mean_shifts = copies / np.maximum(sizes, 1)
        of_mean, of_vector = 1 + mean_shifts, centre_shift - mean_shifts
        along = (1 + centre_shift) * (of_mean * vector_by_mean + of_vector * vector_square)
        squares = of_mean**2 * mean_squares + 2 * of_mean * of_vector * vector_by_mean
        return sizes, along, squares + of_vector**2 * vector_square
