"""Fitting the blend's coefficients to a sample of examples, each scored as if it had never been seen."""

import numpy as np
from numpy import ndarray

from pusu.model.methods.blend import Blend, Coefficients
from pusu.model.methods.forms import WIDTH
from pusu.model.methods.scorer import Scores, softmax
from pusu.model.tuning import regression
from pusu.model.tuning.measuring import Groups, groups_of, measure
from pusu.model.tuning.thresholds import flagged_log_odds
from pusu.model.tuning.tuning_set import TuningSet, leave_out_of_prior
from pusu.model.tuning.wrong_lessons import chance_of_being_wrong

OFFSET_PENALTY = 0.3
HONEST_BELOW = 5000  # with fewer examples than this, the regression's own fit flatters them
FEWEST_FOR_AN_OFFSET = 5
MOST_OFFSETS = 32
POWER = 4
STRAY = 6000
LEAST = 1
TOGETHER = 20000
TOGETHER0 = 2
PSEUDO = 1
REFIT = True
ECHO = 2


def fit_coefficients(blend: Blend, tuning_set: TuningSet, threads: int) -> tuple[Coefficients, Scores]:
    """The coefficients, and the examples' held-out scores under them, other sources' evidence included."""
    groups, classes = groups_of(blend), len(blend.examples)
    question = blend.question(tuning_set.encoded, threads, tuning_set.left_out)
    evidence = [source.evidence(question) for source in blend.sources.values()]
    source_defaults = np.array([source.default_weight for source in blend.sources.values()])

    importance = tuning_set.importance * _say(tuning_set.label_sizes)[tuning_set.truth]
    # The regression sees the labels in the sample's own shares, and the priors are put right afterwards:
    # weighting a rare label down to its true share would leave nothing to learn it from.
    seen = np.bincount(tuning_set.truth, importance, classes)
    log_seen = np.log(seen + 1e-6)
    with_offsets = _labels_with_offsets(seen)
    start_from = np.broadcast_to(log_seen, (len(importance), classes))
    for weight, one in zip(source_defaults, evidence, strict=True):
        start_from = start_from + weight * one
    indicators = [(np.arange(classes) == column).astype(np.float32) for column in with_offsets]
    inputs, rivals, facts = measure(blend, tuning_set, groups, [*evidence, *indicators], start_from, threads)

    form_floors = np.where(groups.is_text[:, None], -np.inf, np.zeros(WIDTH))[groups.is_used]
    source_floors, offset_floors = np.zeros(len(evidence)), np.full(len(with_offsets), -np.inf)
    expected = np.concatenate([groups.defaults[groups.is_used], source_defaults, np.zeros(len(with_offsets))])
    problem = regression.Problem(
        inputs=inputs,
        base=log_seen[rivals],
        truth=(rivals == tuning_set.truth).argmax(0),
        importance=importance,
        expected=expected,
        penalty=_penalty(inputs, expected, max(importance.sum(), 1e-3), len(with_offsets)),
        floors=np.concatenate([form_floors, source_floors, offset_floors]),
    )
    solution = regression.solve(problem)
    is_flagged = np.array([label in blend.flagged for label in blend.classes.labels])
    if REFIT and is_flagged.any() and not is_flagged.all() and len(rivals) == classes:
        log_odds = flagged_log_odds(solution.scores.T - log_seen + blend.log_prior, is_flagged)
        wrong = chance_of_being_wrong(log_odds, is_flagged[tuning_set.truth], tuning_set.weights)
        if wrong @ importance >= 1:
            problem = problem._replace(importance=importance * (1 - wrong))
            solution = regression.solve(problem, solution.weights)

    form_weights, source_weights, fitted = np.split(
        solution.weights, np.cumsum([len(form_floors), len(source_floors)])
    )
    offsets = np.zeros(classes)
    offsets[with_offsets] = fitted
    coefficients = _named(blend, groups, form_weights, source_weights, offsets)
    if len(rivals) == classes:
        joint = solution.scores.T - log_seen + blend.log_prior
    else:
        tuned = Blend(blend.counts, blend.options, coefficients)
        joint = tuned.score_counts(tuning_set.encoded, threads, tuning_set.left_out).joint
        for weight, one in zip(source_weights, evidence, strict=True):
            joint += weight * one
    if importance.sum() < HONEST_BELOW:
        # An example's label is also in the inputs of every example that shares a feature with it, and pulls
        # the weights as far again through those. It does not pull the offsets so.
        echo = np.where(np.arange(len(expected)) < len(expected) - len(with_offsets), ECHO, 1)
        joint[np.arange(len(joint)), rivals] += regression.flattery(problem, solution, echo)
    if classes > 2 and PSEUDO:
        evened = _evening_offsets(joint - blend.log_prior, tuning_set, blend.examples / blend.examples.sum())
        joint += evened
        coefficients = _named(blend, groups, form_weights, source_weights, offsets + evened)

    if classes > 2:
        leave_out_of_prior(blend, tuning_set, joint, ~np.isin(np.arange(classes), with_offsets))
    elif not len(with_offsets) or tuning_set.label_sizes.min() < 2:
        leave_out_of_prior(blend, tuning_set, joint)
    scores = Scores(joint, facts[:, 0], facts[:, 1])
    for weight, one in zip(source_weights, evidence, strict=True):
        if weight:
            scores.known[:] += one.any(axis=1)
    return coefficients, scores


def _say(label_sizes: ndarray) -> ndarray:
    """How much each label's examples count in the regression: from 0 for a lone example, toward 1.

    Leaving out one of a few examples changes the label so much that the regression could tell which label was
    changed, and would learn to name that one. A lone example leaves nothing at all to be recognised by.
    """
    say: ndarray = (1 - 1 / np.maximum(label_sizes, 1)) ** POWER
    return say


def _labels_with_offsets(seen: ndarray) -> ndarray:
    """The columns of the labels that have enough examples for an offset of their own."""
    largest_first = np.argsort(-seen, kind="stable")
    chosen = largest_first[seen[largest_first] >= FEWEST_FOR_AN_OFFSET]
    if len(seen) == 2:
        return np.ones(min(len(chosen), 1), np.int64)  # one offset against the other label is all there is
    return np.sort(chosen[:MOST_OFFSETS])


def _evening_offsets(evidence: ndarray, tuning_set: TuningSet, shares: ndarray) -> ndarray:
    """Offsets under which each label is predicted about as often as it occurs.

    A label with a few examples full of common words otherwise draws texts of every kind to itself.
    """
    weights = tuning_set.weights * tuning_set.importance.sum() / tuning_set.weights.sum()
    probabilities = softmax(evidence + np.log(shares))
    wanted, factors = shares * weights.sum(), np.ones(len(shares))
    for _ in range(5):
        predicted = factors * ((weights / (probabilities @ factors)) @ probabilities)
        factors *= (wanted + PSEUDO) / (predicted + PSEUDO * factors)
    offsets: ndarray = np.log(factors)
    return offsets


def _named(
    blend: Blend, groups: Groups, form_weights: ndarray, source_weights: ndarray, offsets: ndarray
) -> Coefficients:
    """The regression's weights, by the names of their families and labels."""
    labels, log_shares = blend.classes.labels, blend.log_shares()
    by_group = groups.defaults.copy()
    by_group[groups.is_used] = form_weights
    forms, drifts = {}, {}
    for number in np.flatnonzero(groups.of_family >= 0).tolist():
        family = blend.counts.schema.families[number]
        *forms[family], drift = by_group[groups.of_family[number]].tolist()
        drifts[family] = dict(zip(labels, (drift * log_shares[number]).tolist(), strict=True))
    return Coefficients(
        forms,
        drifts,
        offsets=dict(zip(labels, offsets.tolist(), strict=True)),
        sources=dict(zip(blend.sources, source_weights.tolist(), strict=True)),
    )


def _penalty(inputs: ndarray, expected: ndarray, examples: float, offsets: int) -> ndarray:
    """Weights may stray from the defaults one by one, or all by one factor: the less data, the less far."""
    classes = len(inputs) + 1
    sums = inputs.sum(0) if len(inputs) > 1 else inputs[0]
    # The inputs' variance across classes, which does not depend on which class is the first.
    squares = np.einsum("cew,cew->w", inputs, inputs) - np.einsum("ew,ew->w", sums, sums) / classes
    # It is taken over the examples that have the input, or a rare family would be free to overfit.
    having = np.maximum(np.count_nonzero(sums, axis=0), 1)
    variance = np.maximum(squares.astype(float), 0) / (having * classes)
    each = max(LEAST, STRAY / examples) * (variance + 0.01)
    each[len(each) - offsets :] = OFFSET_PENALTY
    together = TOGETHER0 + TOGETHER / examples**2
    pull = each * expected  # Sherman and Morrison's inverse of the two variances added up
    penalty: ndarray = np.diag(each) - np.outer(pull, pull) / (together + pull @ expected)
    return penalty
