"""Fitting the blend's coefficients to a sample of examples, each scored as if it had never been seen."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.schema import Family
from pusu.model import regression
from pusu.model.blend import DEFAULTS, FORMS, GAUSSIAN_DEFAULT, JOB_LENGTH, NOTHING, Blend, Coefficients
from pusu.model.scorer import LeftOut
from pusu.model.threads import share_out, stretches

WIDTH = len(FORMS) + 1  # and the drift
MOST_GROUPS = 60  # with more families than this, those of one kind share their coefficients
MOST_CLASSES = 32  # with more, each example is weighed against its likeliest rivals alone
MOST_INPUTS = 30_000_000  # over the whole sample
PENALTY = 3.0
SCALE_PENALTY = 4.0
OFFSET_PENALTY = 0.3
HONEST_BELOW = 3000  # with fewer examples than this, the regression's own fit flatters them


class Trial(NamedTuple):
    """Examples to tune on."""

    encoded: Encoded
    truth: ndarray  # each one's class
    left_out: LeftOut | None
    importance: ndarray


def groups_of(blend: Blend) -> tuple[list[Family], ndarray]:
    """The groups of families that get coefficients, and each family's group, or -1 if it is empty."""
    families, sizes = blend.counts.schema.families, blend.counts.sizes.tolist()
    if np.count_nonzero(sizes) > MOST_GROUPS:
        families = [Family("", family.kind) for family in families]
    groups = sorted({family for family, size in zip(families, sizes, strict=True) if size})
    number = {group: place for place, group in enumerate(groups)}
    return groups, np.array([number[f] if size else -1 for f, size in zip(families, sizes, strict=True)])


def most_examples(blend: Blend) -> int:
    return MOST_INPUTS // (min(len(blend.examples), MOST_CLASSES) * WIDTH * max(len(groups_of(blend)[0]), 1))


def fit_coefficients(blend: Blend, trial: Trial, threads: int) -> tuple[Coefficients, ndarray | None]:
    """The coefficients, and, where they came for free, the examples' held-out scores under them."""
    groups, group_of = groups_of(blend)
    gaussians = blend.gaussian_inputs(trial.encoded, trial.left_out)
    defaults = np.array(
        [weight for group in groups for weight in DEFAULTS.get(group.kind, NOTHING)]
        + [GAUSSIAN_DEFAULT] * len(gaussians)
    )
    inputs, rivals = _measure(blend, trial, group_of, list(gaussians.values()), defaults, threads)
    labels, every_class = blend.classes.labels, len(blend.examples) <= MOST_CLASSES
    truth = (rivals == trial.truth[:, None]).argmax(1)
    weights, offsets, scores = _regress(
        inputs, blend.log_prior[rivals], truth, trial.importance, defaults, every_class
    )

    by_group = weights[: len(groups) * WIDTH].reshape(-1, WIDTH)
    tuned = [
        (number, family)
        for number, family in enumerate(blend.counts.schema.families)
        if group_of[number] >= 0
    ]
    drifts = by_group[group_of, -1:] * blend.log_shares() if groups else np.zeros(0)
    coefficients = Coefficients(
        forms={family: by_group[group_of[number], :-1].tolist() for number, family in tuned},
        drifts={family: dict(zip(labels, drifts[number].tolist(), strict=True)) for number, family in tuned},
        offsets=dict(zip(labels, offsets.tolist(), strict=False)),
        gaussians=dict(zip(gaussians, weights[len(groups) * WIDTH :].tolist(), strict=True)),
    )
    return coefficients, scores if every_class else None


def _measure(
    blend: Blend, trial: Trial, group_of: ndarray, extras: list[ndarray], defaults: ndarray, threads: int
) -> tuple[ndarray, ndarray]:
    """The inputs [examples, rivals - 1, inputs], each less the first rival's, and the rivals' classes."""
    batch, classes, own = trial.encoded.batch, len(blend.examples), blend.own_copies(trial.left_out)
    kept, groups = min(classes, MOST_CLASSES), int(group_of.max()) + 1
    inputs = np.empty((batch.size, kept - 1, len(defaults)), np.float32)
    rivals = np.tile(np.arange(kept), (batch.size, 1))
    # An example's cost is its text's, plus that of its row of inputs.
    jobs = stretches(batch.lengths() + classes * groups, JOB_LENGTH)
    terms = blend.terms._replace(drift=np.ascontiguousarray(blend.log_shares()))
    weighers = [blend.weigher(terms) for _ in range(min(threads, len(jobs)))]

    def work(thread: int, job: tuple[int, int]) -> None:
        start, stop = job
        part = np.zeros((stop - start, classes, groups, WIDTH), np.float32)
        weighers[thread].measure(batch, start, stop, part, group_of, own)
        part = part.reshape(stop - start, classes, -1)
        if extras:
            part = np.dstack([part, *(extra[start:stop] for extra in extras)])
        if classes > kept:
            scores = (part * defaults).sum(2) + blend.log_prior
            scores[np.arange(stop - start), trial.truth[start:stop]] = np.inf
            rivals[start:stop] = np.argsort(-scores, axis=1, kind="stable")[:, :kept]
            part = np.take_along_axis(part, rivals[start:stop, :, None], axis=1)
        np.subtract(part[:, 1:], part[:, :1], out=inputs[start:stop])

    share_out(work, jobs, threads)
    return inputs, rivals


def _regress(
    inputs: ndarray,
    log_prior: ndarray,
    truth: ndarray,
    importance: ndarray,
    defaults: ndarray,
    with_offsets: bool,
) -> tuple[ndarray, ndarray, ndarray]:
    """Weights that stray from the defaults, or from a multiple of them, only as far as the examples demand."""
    examples, rest, width = inputs.shape
    flat = inputs.reshape(examples * rest, width)
    # The inputs' spread across classes, which does not depend on which class is the first.
    squares = np.einsum("ij,ij->j", flat, flat) - (inputs.sum(1) ** 2).sum(0) / (rest + 1)
    variance = squares.astype(float) / (examples * (rest + 1))
    default_scores = (flat @ defaults.astype(np.float32)).reshape(examples, rest)
    own_class = np.broadcast_to(
        np.eye(rest, rest * with_offsets, dtype=np.float32), (examples, rest, rest * with_offsets)
    )
    problem = regression.Problem(
        inputs=np.concatenate([inputs, default_scores[:, :, None], own_class], axis=2),
        base=log_prior + np.pad(default_scores, ((0, 0), (1, 0))),
        truth=truth,
        importance=importance,
        penalties=np.concatenate(
            [PENALTY * (variance + 0.01), [SCALE_PENALTY], [OFFSET_PENALTY] * own_class.shape[2]]
        ),
    )
    solution = regression.solve(problem)
    scores = regression.unseen_scores(problem, solution) if examples < HONEST_BELOW else solution.scores
    weights = defaults * (1 + solution.weights[width]) + solution.weights[:width]
    return weights, np.append(0.0, solution.weights[width + 1 :]), scores
