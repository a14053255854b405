"""A tagger's weights, thresholds and expected F1, from the leave-one-out scores of its sample."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.encoder import Encoded
from pusu.features.items import Label
from pusu.model.counts.counts import Counts
from pusu.model.tags._tag_sums import FORMS
from pusu.model.tags.tag_sample import TagSample
from pusu.model.tags.tag_scorer import KINDS, TagScorer, TagWeights, logistic
from pusu.threads import parallel_for

# What tuning shrinks toward, for each kind of feature: the sums, the means by attention and the largest
# values of the lift, gain and excess. `benchmarks/tags.py --defaults` derives them.
DEFAULT_FORMS = [
    [0.1, 0.0, 0.0, 0.2, 0.5, 0.0, 0.5, 0.5, 0.0],
    [0.2, 0.0, 0.3, 0.2, 0.5, 0.0, 0.0, 1.0, 0.0],
    [0.2, 0.0, 0.3, 0.2, 0.5, 0.0, 0.0, 1.0, 0.0],
    [0.1, 0.0, 0.2, 0.2, 0.5, 0.0, 0.0, 1.0, 0.0],
    [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
]
FEWEST_TEXTS = 30  # with fewer, a tag is given wherever the text makes it likelier than usual
LIKELIER = 0.1  # in log-odds
PAIRS_FITTED = 100_000  # of a text and a tag that it lacks; more make no difference to 45 weights
FORM_PENALTY = 3.0  # the prior on a form's weight is worth about this many examples
SCALE_PENALTY = 3.0
OFFSET_PENALTY = 1.0
THRESHOLD_STEPS = np.linspace(-8, 8, 161)  # in log-odds
THRESHOLD_BLUR = 0.35  # a tag's best threshold is sought on a smoothed curve, whose peak is less by chance
OWN_THRESHOLD_AT = 10  # examples of a tag at which its own threshold counts as much as the common one


class TagTuning(NamedTuple):
    """Everything about a tagger that is tuned rather than counted."""

    weights: TagWeights = TagWeights(DEFAULT_FORMS, 0.0, {}, {})
    thresholds: dict[Label, float] = {}  # noqa: RUF012  # in log-odds; never changed in place
    common_threshold: float | None = None  # for a tag that came later
    micro_f1: float | None = None
    macro_f1: float | None = None
    unknown_because: str | None = None  # a sentence that says why those are not known

    def thresholds_for(self, scorer: TagScorer) -> ndarray:
        """The log-odds from which each of the scorer's tags is given."""
        if self.common_threshold is None:
            likelier: ndarray = scorer.prior + LIKELIER
            return likelier
        return np.array([self.thresholds.get(tag, self.common_threshold) for tag in scorer.tags])

    def withdrawn(self, reason: str) -> "TagTuning":
        """For a tagger that has changed too much: it claims no F1, and says why."""
        return self._replace(micro_f1=None, macro_f1=None, unknown_because=reason)

    def renamed(self, names: Mapping[Label, Label]) -> "TagTuning":
        """The same under other names for the tags."""

        def rename(by_tag: dict[Label, float]) -> dict[Label, float]:
            return {names[tag]: value for tag, value in by_tag.items() if tag in names}

        weights = self.weights._replace(
            scales=rename(self.weights.scales), offsets=rename(self.weights.offsets)
        )
        return self._replace(weights=weights, thresholds=rename(self.thresholds))

    def to_json(self) -> dict[str, Any]:
        """As the model file keeps it. A tag may be a number, so it is never a key."""
        weights = self.weights
        tags = [
            [tag, weights.scales[tag], weights.offsets[tag], self.thresholds[tag]] for tag in self.thresholds
        ]
        return {
            "forms": weights.forms,
            "offset": weights.offset,
            "tags": tags,
            "common_threshold": self.common_threshold,
            "micro_f1": self.micro_f1,
            "macro_f1": self.macro_f1,
            "unknown_because": self.unknown_because,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "TagTuning":
        """The reverse of `to_json`."""
        weights = TagWeights(
            forms=np.array(stored["forms"], float).reshape(len(KINDS), FORMS).tolist(),
            offset=float(stored["offset"]),
            scales={tag: float(scale) for tag, scale, _, _ in stored["tags"]},
            offsets={tag: float(offset) for tag, _, offset, _ in stored["tags"]},
        )
        thresholds = {tag: float(threshold) for tag, _, _, threshold in stored["tags"]}
        figures = [stored[name] for name in ("common_threshold", "micro_f1", "macro_f1")]
        common, micro, macro = (None if figure is None else float(figure) for figure in figures)
        return cls(weights, thresholds, common, micro, macro, stored["unknown_because"])


def tune_tags(counts: Counts, sample: TagSample, held_out: bool, threads: int) -> TagTuning:
    """Tune on a sample of the learned examples or, if `held_out`, of others."""
    scorer = TagScorer(counts, TagTuning().weights)
    drawn = sample.draw(scorer.tags)
    if len(drawn.items) < FEWEST_TEXTS or not drawn.truth.any() or not len(scorer.kinds):
        return TagTuning(unknown_because=f"The F1 is not known with under {FEWEST_TEXTS} different texts.")
    encoded = counts.encoder.encode(counts.schema, drawn.items)
    own = None if held_out else drawn.own
    # The sample's weights, scaled so that they add up to the number of examples that it really has.
    weight = drawn.frequency * drawn.importance.sum() / drawn.frequency.sum()

    shared = _shared_weights(scorer, encoded, drawn.truth, weight, own, threads)
    scorer = TagScorer(counts, shared)
    log_odds, known = scorer.score(encoded, threads, own)
    scales, offsets = np.ones(len(scorer.tags)), np.zeros(len(scorer.tags))
    judged = known > 0
    for tag in range(len(scorer.tags)):
        scores = log_odds[judged, tag]
        inputs = np.column_stack([scores - scorer.bias[tag], np.ones(len(scores))])
        penalty = np.array([SCALE_PENALTY, OFFSET_PENALTY])
        change = _logistic_regression(inputs, scores, drawn.truth[judged, tag], weight[judged], penalty)
        change[0] = max(change[0], -0.9)  # a few wrong examples must not turn a tag upside down
        scales[tag], offsets[tag] = 1 + change[0], change[1]
        log_odds[judged, tag] += inputs @ change
    log_odds[~judged] = -np.inf

    thresholds, common = _thresholds(log_odds, drawn.truth, weight)
    micro, macro = f1_scores(log_odds >= thresholds, drawn.truth, weight)

    def by_tag(values: ndarray) -> dict[Label, float]:
        return dict(zip(scorer.tags, values.tolist(), strict=True))

    weights = shared._replace(scales=by_tag(scales), offsets=by_tag(offsets))
    return TagTuning(weights, by_tag(thresholds), common, micro, macro)


def f1_scores(given: ndarray, truth: ndarray, weight: ndarray) -> tuple[float, float]:
    """The micro-F1 and the macro-F1 of [texts, tags] decisions, over the tags that are true or given."""
    hits, sizes = weight @ (given & truth), weight @ given + weight @ truth
    if not sizes.any():
        return 1.0, 1.0
    return float(2 * hits.sum() / sizes.sum()), float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0]))


def _shared_weights(
    scorer: TagScorer, encoded: Encoded, truth: ndarray, weight: ndarray, own: ndarray | None, threads: int
) -> TagWeights:
    """One regression over pairs of a text and a tag: the true ones, and a draw of the rest.

    A false pair is drawn the more often the higher it scores, since those that score low teach nothing.
    """
    defaults = scorer.weights[scorer.kinds]
    jobs = scorer.jobs(encoded)
    rate = PAIRS_FITTED / max(truth.sum(), 1) / 2
    parts: dict[int, tuple[ndarray, ...]] = {}

    def gather(_: int, job: tuple[int, int]) -> None:
        forms, known = scorer.inputs(encoded, *job, own)
        true, scores = truth[slice(*job)], scorer.prior + np.einsum("ektf,kf->et", forms, defaults)
        chance = np.where(true, 1.0, np.minimum(rate * (logistic(scores) + scorer.shares) / 2, 1))
        chosen = (np.random.default_rng(job[0]).random(true.shape) < chance) & (known[:, None] > 0)
        texts, tags = np.nonzero(chosen)
        inputs = np.ones((len(texts), defaults.size + 1), np.float32)
        inputs[:, :-1] = forms[texts, :, tags].reshape(len(texts), defaults.size)
        parts[job[0]] = inputs, scores[chosen], true[chosen], weight[job[0] + texts] / chance[chosen]

    parallel_for(gather, jobs, threads)
    inputs, scores, true, weights = map(
        np.concatenate, zip(*(parts[start] for start, _ in jobs), strict=True)
    )
    spread = (inputs**2).sum(0) / max(len(inputs), 1)
    change = _logistic_regression(inputs, scores, true, weights, FORM_PENALTY * spread + 1e-3)
    forms = np.array(DEFAULT_FORMS)
    forms[scorer.kinds] += change[:-1].reshape(defaults.shape)
    return TagWeights(forms.tolist(), float(change[-1]), {}, {})


def _logistic_regression(
    inputs: ndarray, scores: ndarray, truth: ndarray, weight: ndarray, penalty: ndarray
) -> ndarray:
    """The weights of `inputs` that best correct `scores`, each shrunk toward 0. By Newton's method."""

    def loss_at(weights: ndarray) -> tuple[float, ndarray]:
        moved = scores + inputs @ weights.astype(inputs.dtype)
        losses = np.log1p(np.exp(-np.abs(moved))) + np.maximum(moved, 0) - truth * moved
        return float(weight @ losses + penalty @ weights**2 / 2), moved

    weights = np.zeros(inputs.shape[1])
    loss, moved = loss_at(weights)
    for _ in range(30):
        p = logistic(moved)
        scaled = inputs * np.sqrt(weight * p * (1 - p)).astype(inputs.dtype)[:, None]
        gradient = (weight * (p - truth)).astype(inputs.dtype) @ inputs + penalty * weights
        step = -np.linalg.solve(scaled.T @ scaled + np.diag(penalty), gradient)
        if -gradient @ step < 0.1:  # twice the gain in log-likelihood that the step promises
            break
        for _ in range(20):
            trial, moved = loss_at(weights + step)
            if trial <= loss:
                break
            step /= 2
        weights, loss = weights + step, trial
    return weights


def _thresholds(log_odds: ndarray, truth: ndarray, weight: ndarray) -> tuple[ndarray, float]:
    """Each tag's threshold for the best F1, drawn toward the one that is best for all; and that one."""
    tags, steps = truth.shape[1], len(THRESHOLD_STEPS)
    given, hits = np.zeros((tags, steps)), np.zeros((tags, steps))
    for tag in range(tags):
        judged = np.isfinite(log_odds[:, tag])
        step = np.searchsorted(THRESHOLD_STEPS, log_odds[judged, tag]).clip(max=steps - 1)
        given[tag] = np.bincount(step, weight[judged], steps)
        hits[tag] = np.bincount(step, (weight * truth[:, tag])[judged], steps)
    passes = logistic((THRESHOLD_STEPS[:, None] - THRESHOLD_STEPS) / THRESHOLD_BLUR)
    given, hits, true = given @ passes, hits @ passes, weight @ truth
    common = THRESHOLD_STEPS[np.argmax(hits.sum(0) / (given.sum(0) + true.sum()))]
    best = THRESHOLD_STEPS[np.argmax(hits / (given + true[:, None] + 1e-9), axis=1)]
    trust = truth.sum(0) / (truth.sum(0) + OWN_THRESHOLD_AT)
    return trust * best + (1 - trust) * common, float(common)
