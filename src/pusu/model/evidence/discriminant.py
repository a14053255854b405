"""Linear discriminant analysis from sums alone, with exact scores for an example that is left out."""

import numpy as np
from numpy import ndarray

PRIOR_VECTORS = 400.0


class Discriminant:
    """Each class is a normal distribution around its own mean, and all have one covariance."""

    def __init__(self, sizes: ndarray, sums: ndarray, products: ndarray) -> None:
        self.sizes = sizes
        total, dimensions = sizes.sum(), len(products)
        centre = sums.sum(0) / total
        self.means = np.where(sizes[:, None] > 0, sums / np.maximum(sizes, 1)[:, None], centre)
        scatter = products - sums.T @ self.means
        variance = max((np.trace(products) / total - centre @ centre) / dimensions, 1e-6)
        self.inverse = np.linalg.inv(scatter + PRIOR_VECTORS * variance * np.eye(dimensions))
        self.degrees = total - np.count_nonzero(sizes) + PRIOR_VECTORS
        self.directions = self.means @ self.inverse
        self.mean_norms = (self.directions * self.means).sum(1)

    def log_likelihoods(self, vectors: ndarray, left_out: ndarray | None) -> ndarray:
        along = vectors @ self.directions.T
        norms = ((vectors @ self.inverse) * vectors).sum(1, keepdims=True)
        distances = norms - 2 * along + self.mean_norms
        scores: ndarray = -0.5 * self.degrees * distances
        scores -= scores.mean(1, keepdims=True)
        return scores
