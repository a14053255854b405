"""Fitting the blend's coefficients to a sample of examples, each scored as if it had never been seen."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.schema import FAMILIES, Family
from pusu.model.methods.blend import (
    DEFAULTS,
    FORMS,
    JOB_LENGTH,
    NOTHING,
    Blend,
    Coefficients,
)
from pusu.model.methods.scorer import LeftOut
from pusu.model.tuning import regression
from pusu.model.tuning._form_sums import FormSums
from pusu.threads import chunk_ranges, parallel_for

WIDTH = len(FORMS) + 1  # and the drift
# A category or a number is weighed by these forms alone, and never by a negative amount. Otherwise a column
# that echoes another, or stands in for the bias, would explain itself backwards.
CELL_FORMS = [FORMS.index(form) for form in ("L", "q*l", "M/sqrt(t)", "w*|w|*s*l")]
MOST_GROUPS = 60  # with more families than this, those of one kind share their coefficients
MOST_CLASSES = 32  # with more, each example is weighed against its likeliest rivals alone
MOST_INPUTS = 30_000_000  # over the whole sample
OFFSET_PENALTY = 0.3
HONEST_BELOW = 5000  # with fewer examples than this, the regression's own fit flatters them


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
    labels, every_class = blend.classes.labels, len(blend.examples) <= MOST_CLASSES
    question = blend.question(trial.encoded, threads, trial.left_out)
    sources = {family: source.evidence(question) for family, source in blend.sources.items()}
    source_defaults = [source.default_weight for source in blend.sources.values()]
    offsets = list(np.eye(len(labels))[1:, None, :]) if every_class else []
    by_group = np.array([DEFAULTS.get(group.kind, NOTHING) for group in groups]).reshape(-1, WIDTH)
    free = np.array([[group.kind in FAMILIES["text"]] * WIDTH for group in groups], bool).reshape(-1, WIDTH)
    used = free | np.isin(np.arange(WIDTH), CELL_FORMS)
    expected = np.concatenate([by_group[used], source_defaults, [0.0] * len(offsets)])
    inputs, rivals = _measure(blend, trial, group_of, used, [*sources.values(), *offsets], expected, threads)
    # The regression sees the labels in the sample's own shares, and the priors are put right afterwards:
    # weighting a rare label down to its true share would leave nothing to learn it from.
    seen = np.bincount(trial.truth, trial.importance, len(labels)) if every_class else blend.examples
    log_shares_seen = np.log(seen + 1e-3)
    problem = regression.Problem(
        inputs=inputs,
        base=log_shares_seen[rivals],
        truth=(rivals == trial.truth).argmax(0),
        importance=trial.importance,
        expected=expected,
        penalty=_penalty(inputs, expected, trial.importance.sum(), len(offsets)),
        floors=np.where([*free[used], *[False] * len(sources), *[True] * len(offsets)], -np.inf, 0.0),
    )
    solution = regression.solve(problem)
    small = trial.importance.sum() < HONEST_BELOW
    scores = regression.unseen_scores(problem, solution) if small else solution.scores

    by_group[used], rest = np.split(solution.weights, [used.sum()])
    forms, drifts, log_shares = {}, {}, blend.log_shares()
    for number in np.flatnonzero(group_of >= 0).tolist():
        family, (*weights, drift) = blend.counts.schema.families[number], by_group[group_of[number]].tolist()
        forms[family], drifts[family] = (
            weights,
            dict(zip(labels, (drift * log_shares[number]).tolist(), strict=True)),
        )
    coefficients = Coefficients(
        forms,
        drifts,
        offsets=dict(zip(labels[1:], rest[len(sources) :].tolist(), strict=False)),
        sources=dict(zip(sources, rest.tolist(), strict=False)),
    )
    return coefficients, scores.T - log_shares_seen + blend.log_prior if every_class else None


def _measure(
    blend: Blend,
    trial: Trial,
    group_of: ndarray,
    used: ndarray,
    extras: list[ndarray],
    expected: ndarray,
    threads: int,
) -> tuple[ndarray, ndarray]:
    """The regression's inputs, and the classes [rivals, examples] that they are for.

    `used` marks the forms [groups, forms] that are inputs.
    `extras` are further inputs, each [examples, classes] or [1, classes].
    """
    batch, classes, own = trial.encoded.batch, len(blend.examples), blend.own_copies(trial.left_out)
    kept, width = min(classes, MOST_CLASSES), len(expected) - len(extras)
    inputs = np.empty((kept - 1, batch.size, len(expected)), np.float32)
    rivals = np.tile(np.arange(kept)[:, None], batch.size)
    # An example's cost is its text's, plus that of its rows of inputs.
    jobs = chunk_ranges(batch.lengths() + classes * len(used), JOB_LENGTH)
    terms = blend.terms._replace(drift=np.ascontiguousarray(blend.log_shares()))
    summers = [FormSums(blend.reader(terms), blend.counts.examples) for _ in range(min(threads, len(jobs)))]

    def work(thread: int, job: tuple[int, int]) -> None:
        start, stop = job
        part = np.zeros((stop - start, classes, used.size + len(extras)), np.float32)
        summers[thread].measure(batch, start, stop, part, group_of, own)
        if not used.all():
            part = part[:, :, np.append(used, np.ones(len(extras), bool))]
        for place, extra in enumerate(extras, width):
            part[:, :, place] = extra[start:stop] if len(extra) > 1 else extra
        if classes > kept:
            scores = np.einsum("ecw,w->ec", part, expected.astype(np.float32)) + blend.log_prior
            scores[np.arange(stop - start), trial.truth[start:stop]] = np.inf
            likeliest = np.argsort(-scores, axis=1, kind="stable")[:, :kept]
            rivals[:, start:stop], part = likeliest.T, np.take_along_axis(part, likeliest[:, :, None], axis=1)
        np.subtract(part[:, 1:], part[:, :1], out=inputs[:, start:stop].transpose(1, 0, 2))

    parallel_for(work, jobs, threads)
    return inputs, rivals


def _penalty(inputs: ndarray, expected: ndarray, examples: float, offsets: int) -> ndarray:
    """Weights may stray from the defaults one by one, or all by one factor: the less data, the less far."""
    classes, sums = len(inputs) + 1, inputs.sum(0) if len(inputs) > 1 else inputs[0]
    # The inputs' variance across classes, which does not depend on which class is the first.
    squares = np.einsum("cew,cew->w", inputs, inputs) - np.einsum("ew,ew->w", sums, sums) / classes
    # It is taken over the examples that have the input, or a rare family would be free to overfit.
    having = np.maximum(np.count_nonzero(sums, axis=0), 1)
    each = max(1.0, 3000 / examples) * (squares.astype(float) / (having * classes) + 0.01)
    each[len(each) - offsets :] = OFFSET_PENALTY
    together = 2 + 20_000 / examples**2
    pull = each * expected  # Sherman and Morrison's inverse of the two variances added up
    penalty: ndarray = np.diag(each) - np.outer(pull, pull) / (together + pull @ expected)
    return penalty
