"""A small softmax regression, by Newton's method, in which every class shares one set of weights."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.model.scorer import softmax

MOST_STEPS = 40
CONVERGED = 0.02  # the gain in total log-likelihood that one more step promises


class Problem(NamedTuple):
    inputs: ndarray  # [examples, classes, inputs], float32
    base: ndarray  # [examples, classes]: the scores while all the weights are 0
    truth: ndarray  # each example's class
    importance: ndarray  # how much each example counts
    penalties: ndarray  # each weight costs half its square times this


class Solution(NamedTuple):
    weights: ndarray
    scores: ndarray
    curvature: ndarray  # the Hessian


def solve(problem: Problem) -> Solution:
    """Scores only matter against the first class's, so that class's inputs must be 0, and are left out."""
    inputs, base, truth, importance, penalties = problem
    examples, rest, width = inputs.shape
    flat, rows = inputs.reshape(-1, width), np.arange(examples)

    def at(weights: ndarray) -> tuple[float, ndarray, ndarray]:
        scores = base.copy()
        scores[:, 1:] += (flat @ weights.astype(np.float32)).reshape(examples, rest)
        p = softmax(scores)
        loss = -importance @ np.log(np.maximum(p[rows, truth], 1e-300)) + penalties @ weights**2 / 2
        return float(loss), scores, p

    weights = np.zeros(width)
    loss, scores, p = at(weights)
    for _ in range(MOST_STEPS):
        curvature = _curvature(inputs, p[:, 1:], importance) + np.diag(penalties)
        p[rows, truth] -= 1
        gradient = (p[:, 1:] * importance[:, None]).astype(np.float32).ravel() @ flat + penalties * weights
        step = np.linalg.solve(curvature, -gradient)
        promised = -gradient @ step / 2
        for _ in range(20):
            trial = at(weights + step)
            if trial[0] <= loss + CONVERGED:
                break
            step /= 2
        weights, (loss, scores, p) = weights + step, trial
        if promised < CONVERGED:
            break
    return Solution(weights, scores, curvature)


def _curvature(inputs: ndarray, p: ndarray, importance: ndarray) -> ndarray:
    if inputs.shape[1] == 1:
        spread = inputs[:, 0] * np.sqrt(importance[:, None] * p * (1 - p)).astype(np.float32)
        return (spread.T @ spread).astype(float)  # type: ignore[no-any-return]
    # Centred on the expected input before squaring: in float32, E[x*x] - E[x]*E[x] would not be positive.
    mean = (p.astype(np.float32)[:, None, :] @ inputs)[:, 0]
    spread = inputs - mean[:, None]
    spread *= np.sqrt(importance[:, None] * p).astype(np.float32)[:, :, None]
    spread = spread.reshape(-1, inputs.shape[2])
    mean *= np.sqrt(importance * np.maximum(1 - p.sum(1), 0)).astype(np.float32)[:, None]
    return (spread.T @ spread + mean.T @ mean).astype(float)  # type: ignore[no-any-return]


def unseen_scores(problem: Problem, solution: Solution) -> ndarray:
    """Each example's scores had the regression not seen it, to within one Newton step."""
    inputs, rows = problem.inputs, np.arange(len(problem.truth))
    p = softmax(solution.scores)
    residual = p.copy()
    residual[rows, problem.truth] -= 1
    gradients = (residual[:, None, 1:].astype(np.float32) @ inputs)[:, 0]
    moves = gradients @ np.linalg.inv(solution.curvature).astype(np.float32) * problem.importance[:, None]
    # The example's own part of the curvature goes too; this is exact for two classes.
    right = p[rows, problem.truth]
    leverage = (moves * gradients).sum(1) * right / np.maximum(1 - right, 1e-6)
    scores = solution.scores.copy()
    scores[:, 1:] += (inputs @ moves[:, :, None])[:, :, 0] / np.maximum(1 - leverage, 0.1)[:, None]
    return scores
