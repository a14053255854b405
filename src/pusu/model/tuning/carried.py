"""The held-out scores of a loaded model's new lessons, which its file carries in place of their texts.

A model that is saved and loaded between its lessons never holds enough texts to tune on. So each save adds
the new lessons' scores to a histogram, and that gives thresholds and figures once it stands for the model.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.inputs import label_order
from pusu.features.items import Label
from pusu.model.counts.counts import Counts
from pusu.model.methods.blend import UNTUNED, Blend
from pusu.model.methods.scorer import Scorer
from pusu.model.options import Options
from pusu.model.tuning.assessment import SHARED_TRAINING, assess
from pusu.model.tuning.calibration import Calibration
from pusu.model.tuning.histogram import Histogram
from pusu.model.tuning.sample import KEPT, Sample
from pusu.model.tuning.thresholds import thresholds_for
from pusu.model.tuning.tuning_set import draw_tuning_set
from pusu.model.tuning.wrong_lessons import chance_of_being_wrong

KEY_WIDTH = 5  # a bin's side, log-odds, confidence, whether anything is known, and scripts
MOST_TESTED = 10_000_000


class LabelScores(NamedTuple):
    """What became of one label's new lessons."""

    taught: int = 0
    tested: float = 0  # how many independent examples of those were scored
    hits: float = 0

    def plus(self, other: "LabelScores") -> "LabelScores":
        """Of both sets of lessons."""
        return LabelScores(self.taught + other.taught, self.tested + other.tested, self.hits + other.hits)


class CarriedScores(NamedTuple):
    """Sums over the lessons since the last tuning. Like the tuning's histogram, it has nothing per text."""

    by_defaults: bool  # whether they were scored by the default weights, as the tuned ones are being outgrown
    labels: dict[Label, LabelScores]
    bins: dict[tuple[int, ...], float]  # how many examples each of `Histogram`'s bins has

    @property
    def taught(self) -> Counter[Label]:
        """How many lessons of each label these scores stand for."""
        return Counter({label: scores.taught for label, scores in self.labels.items()})

    def with_sample(
        self, scorer: Scorer, sample: Sample, taught: Mapping[Label, int], threads: int
    ) -> "CarriedScores":
        """With the scores of a sample of the lessons that were `taught` since the model was loaded."""
        own = Sample()  # drawing settles a sample, and other threads may be reading this one
        own.absorb(sample)
        tuning_set = draw_tuning_set(scorer, own, False, KEPT.examples)
        truth, importance = tuning_set.truth, tuning_set.importance
        if not len(truth):
            return self
        scores = scorer.score(tuning_set.encoded, threads, tuning_set.left_out)
        is_hit = scores.joint.argmax(1) == truth
        labels = dict(self.labels)
        for column in np.unique(truth).tolist():
            label, weights = scorer.classes.labels[column], importance * (truth == column)
            new = LabelScores(taught.get(label, 0), float(weights.sum()), float(weights @ is_hit))
            labels[label] = labels.get(label, LabelScores()).plus(new)

        histogram = assess(scorer, tuning_set._replace(weights=importance), scores).histogram
        bins = dict(self.bins)
        for *key, share, _ in zip(*histogram.to_json()["bins"], strict=True):
            bins[tuple(key)] = round(bins.get(tuple(key), 0) + share * float(importance.sum()), 3)
        return self._replace(labels=labels, bins=bins)

    def calibration(self, scorer: Scorer, last: Calibration) -> Calibration:
        """The thresholds and figures that these scores give, with the weights of the `last` tuning."""
        sizes = dict(zip(scorer.classes.labels, scorer.examples.tolist(), strict=True))
        labels = [label for label, scores in self.labels.items() if sizes.get(label) and scores.tested]
        examples = np.array([sizes[label] for label in labels])
        _, tested, hits = np.array([self.labels[label] for label in labels]).T
        histogram = self._histogram(last.histogram.base_passes if last.histogram else None)
        recalls = _recalls_of_sides(histogram) if histogram.log_odds.any() else hits / tested
        return last._replace(
            thresholds=thresholds_for(scorer.flagged, histogram, scorer.options),
            accuracy=float(np.average(hits / tested, weights=examples)),
            balanced_accuracy=float(np.mean(recalls)),
            tested=float(examples.sum() ** 2 / (examples**2 / tested).sum() / SHARED_TRAINING),
            slack=0,
            histogram=histogram,
            unknown_because=None,
        )

    def renamed(self, names: Mapping[Label, Label]) -> "CarriedScores":
        """The same under other names for the labels."""
        return self._replace(labels={names.get(label, label): each for label, each in self.labels.items()})

    def to_json(self) -> dict[str, Any]:
        """What a model file keeps. A label may be a number, so it is never a key."""
        return {
            "by_defaults": self.by_defaults,
            "labels": [[label, *self.labels[label]] for label in sorted(self.labels, key=label_order)],
            "bins": [[*key, self.bins[key]] for key in sorted(self.bins)],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "CarriedScores":
        """Raises ValueError if it is not well formed."""
        labels = {label: LabelScores(*scores) for label, *scores in stored["labels"]}
        bins = {tuple(key): size for *key, size in stored["bins"]}
        are_bins = all(len(key) == KEY_WIDTH and max(map(abs, key)) < 2**32 for key in bins)
        are_sizes = all(size > 0 for size in bins.values()) and 0 < sum(bins.values()) < MOST_TESTED
        are_scores = all(
            each.taught >= 0 and 0 <= each.hits <= each.tested < MOST_TESTED and each.tested > 1e-9
            for each in labels.values()
        )
        if not (are_bins and are_sizes and are_scores):
            raise ValueError("the scores of its newest lessons are damaged")
        return cls(stored["by_defaults"], labels, bins)

    def _histogram(self, base_passes: float | None) -> Histogram:
        keys, sizes = np.array(list(self.bins)).T, np.array(list(self.bins.values()))
        is_bad, shares = keys[0] > 0, sizes / sizes.sum()
        tested = {"good_tested": round(sizes[~is_bad].sum()), "bad_tested": round(sizes[is_bad].sum())}
        histogram = Histogram.from_json({"bins": [*keys, shares], **tested, "base_passes": base_passes})
        # Wrong lessons are told by how many lie where, so each bin is spread into its examples again.
        repeats = np.maximum(sizes.round(), 1).astype(int)
        bin_of = np.repeat(np.arange(len(sizes)), repeats)
        wrong = chance_of_being_wrong(histogram.log_odds[bin_of], is_bad[bin_of], (sizes / repeats)[bin_of])
        return histogram._replace(believed=shares * (1 - np.bincount(bin_of, wrong) / repeats))


def with_default_weights(calibration: Calibration, counts: Counts, options: Options) -> Calibration:
    """For a model that has outgrown its weights. Its other sources of evidence keep theirs.

    The defaults are written out, since a model with no weights at all is still led by its base.
    """
    tuned = calibration.coefficients
    if not tuned.forms:
        return calibration
    blend = Blend(counts, options, UNTUNED)
    families, labels = counts.schema.families, blend.classes.labels
    forms = dict(zip(families, blend.terms.coefficients.tolist(), strict=True))
    drifts = {
        family: dict(zip(labels, drift, strict=True))
        for family, drift in zip(families, blend.terms.drift.tolist(), strict=True)
    }
    return calibration._replace(
        coefficients=UNTUNED._replace(forms=forms, drifts=drifts, sources=tuned.sources)
    )


def _recalls_of_sides(histogram: Histogram) -> ndarray:
    is_right = (histogram.log_odds > 0) == histogram.is_bad
    sizes = np.bincount(histogram.is_bad, histogram.shares)
    hits = np.bincount(histogram.is_bad, histogram.shares * is_right)
    recalls: ndarray = hits[sizes > 0] / sizes[sizes > 0]
    return recalls
