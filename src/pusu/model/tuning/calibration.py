"""Everything that is tuned rather than counted: coefficients, expected accuracy, and thresholds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.inputs import label_order
from pusu.features.items import Label
from pusu.features.schema import Family
from pusu.model.counts.counts import Counts
from pusu.model.methods.blend import UNTUNED, Blend, Coefficients
from pusu.model.methods.classic import classic_scorer
from pusu.model.methods.open_set import SHARES, Fits, OpenScorer, in_scope
from pusu.model.methods.scorer import Scorer, Scores
from pusu.model.options import Options
from pusu.model.tuning.assessment import assess
from pusu.model.tuning.coefficients import fit_coefficients
from pusu.model.tuning.histogram import Histogram, quantiles
from pusu.model.tuning.measuring import most_examples
from pusu.model.tuning.sample import KEPT, Sample
from pusu.model.tuning.thresholds import NEVER, Thresholds, thresholds_for
from pusu.model.tuning.tuning_set import TuningSet, draw_tuning_set, leave_out_of_prior
from pusu.threads import one_blas_thread

FEWEST_TO_FIT = 10
FEWEST_FITS = 20
# What unknown features count for in a text's fit, against its best label's lead, each in standard deviations.
# On clinc150's training split, 0 catches 73% of the texts that fit no label, and 0.25 to 0.8 catch 86%. With
# a fifth of the labels withheld from three sets, 0.25 does best.
NOVELTY_WEIGHT = 0.35
LEAST_NOVELTY_SPREAD = 0.05


class Calibration(NamedTuple):
    """The outcome of tuning. `Summary` shows it, and `intervals.expected_accuracy` says what it may claim."""

    coefficients: Coefficients = UNTUNED
    thresholds: Thresholds = Thresholds([])
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    tested: float = 0  # how many equally weighted examples the accuracy is worth
    slack: float = 0  # how far leaving examples out of small labels may have lowered it
    histogram: Histogram | None = None  # format 1 has none
    wrong_lessons: int = 0
    disputed: float = 0  # the share of the texts that have more than one label
    fits: Fits | None = None  # only with the option `other`
    unknown_because: str | None = None  # a sentence that says why the accuracy is not known

    def for_budgets(self, options: Options) -> "Calibration | None":
        """With the thresholds that the options' budgets call for, or None if the scores were not kept."""
        if self.histogram is None:
            return None
        return self._replace(thresholds=thresholds_for(self.thresholds.flagged, self.histogram, options))

    def withdrawn(self, reason: str) -> "Calibration":
        """For a model that has changed too much: it blocks nothing and claims nothing, and says why."""
        thresholds = self.thresholds._replace(block=NEVER, withdrawn=True)
        return Calibration(self.coefficients, thresholds, fits=self.fits, unknown_because=reason)

    def renamed(self, names: Mapping[Label, Label]) -> "Calibration":
        """The same under other names for the labels. No two labels may get one name."""

        def rename(by_label: dict[Label, float]) -> dict[Label, float]:
            return {names.get(label, label): value for label, value in by_label.items()}

        drifts = {family: rename(by_label) for family, by_label in self.coefficients.drifts.items()}
        flagged = sorted((names.get(label, label) for label in self.thresholds.flagged), key=label_order)
        return self._replace(
            coefficients=self.coefficients._replace(drifts=drifts, offsets=rename(self.coefficients.offsets)),
            thresholds=self.thresholds._replace(flagged=flagged),
        )

    def to_json(self) -> dict[str, Any]:
        """What a model file keeps."""
        forms, drifts, offsets, sources, version = self.coefficients
        families = [[*family, forms[family], list(drifts[family].items())] for family in sorted(forms)]
        coefficients = {
            "version": version,
            "families": families,
            "offsets": list(offsets.items()),
            "sources": [[*family, sources[family]] for family in sorted(sources)],
        }
        return self._asdict() | {
            "coefficients": coefficients,
            "thresholds": self.thresholds._asdict(),
            "histogram": self.histogram.to_json() if self.histogram else None,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibration":
        """From a model file of any format."""
        tuned = stored["coefficients"]
        if "gaussians" in tuned:  # format 1, which had no other sources
            sources = [(field, "gaussian", weight) for field, weight in tuned["gaussians"].items()]
        else:
            sources = tuned["sources"]
        coefficients = Coefficients(
            forms={Family(field, kind): forms for field, kind, forms, _ in tuned["families"]},
            drifts={Family(field, kind): dict(drifts) for field, kind, _, drifts in tuned["families"]},
            offsets=dict(tuned["offsets"]),
            sources={Family(field, kind): weight for field, kind, weight in sources},
            version=tuned.get("version", 1),
        )
        return cls(
            coefficients,
            Thresholds(**stored["thresholds"]),
            stored["accuracy"],
            stored["balanced_accuracy"],
            stored["tested"],
            slack=float(stored.get("slack", 0)),
            histogram=Histogram.from_json(stored["histogram"]) if stored.get("histogram") else None,
            wrong_lessons=int(stored.get("wrong_lessons", 0)),
            disputed=float(stored.get("disputed", 0)),
            fits=Fits.from_json(stored["fits"]) if stored.get("fits") else None,
            unknown_because=stored.get("unknown_because"),
        )


def scorer_for(counts: Counts, options: Options, coefficients: Coefficients) -> Scorer:
    """The scorer of the method that the options name."""
    if options.method == "auto":
        return Blend(counts, options, coefficients)
    return classic_scorer(counts, options)


@one_blas_thread()
def calibrate(
    counts: Counts,
    options: Options,
    sample: Sample,
    held_out: bool,
    threads: int,
    coefficients: Coefficients | None = None,
) -> Calibration:
    """Tune on a sample of the learned examples or, if `held_out`, of others.

    Given `coefficients`, it keeps them, and only measures how the model does with them.
    """
    scorer = scorer_for(counts, options, UNTUNED)
    if len(scorer.examples) < 2:
        return Calibration()
    room = most_examples(scorer) if isinstance(scorer, Blend) else KEPT.examples
    tuning_set = draw_tuning_set(scorer, sample, held_out, room)
    encoded, truth, left_out = tuning_set[:3]
    if not len(truth):
        return Calibration(coefficients or UNTUNED)
    can_fit = len(truth) >= FEWEST_TO_FIT and len(np.unique(truth)) > 1
    if coefficients is None and isinstance(scorer, Blend) and can_fit:
        coefficients, scores = fit_coefficients(scorer, tuning_set, threads)
    else:
        coefficients = coefficients or UNTUNED
        scores = scorer_for(counts, options, coefficients).score(encoded, threads, left_out)
        if isinstance(scorer, Blend):
            leave_out_of_prior(scorer, tuning_set, scores.joint)

    base_passes, fits = _share_that_the_base_passes(scorer, tuning_set, threads), None
    if options.other is not None and isinstance(scorer, Blend):
        novelty = scorer.score_with_novelty(encoded, threads, left_out)[1]
        fits = _fits_of(scorer, tuning_set, scores, novelty)
        scorer = OpenScorer(scorer, fits)
        scores, tuning_set = scorer.opened(scores, novelty), _widened(tuning_set, scorer)
    found = assess(scorer, tuning_set, scores)
    found = found._replace(histogram=found.histogram._replace(base_passes=base_passes))
    thresholds = thresholds_for(scorer.flagged, found.histogram, options)
    return Calibration(coefficients, thresholds, fits=fits, **found._asdict())


def _share_that_the_base_passes(scorer: Scorer, tuning_set: TuningSet, threads: int) -> float | None:
    """Of the good examples, drawn toward a half while they are few. None if there is no base that judges."""
    base, labels = scorer.options.base, scorer.classes.labels
    is_flagged = np.array([label in scorer.flagged for label in labels])
    if base is None or not base.gives_risk or is_flagged.all() or not is_flagged.any():
        return None
    passes = base.passes(scorer.question(tuning_set.encoded, threads, None))
    importance = tuning_set.importance * ~is_flagged[tuning_set.truth]
    return float((importance @ passes + 3) / (importance.sum() + 6))


def _fits_of(blend: Blend, tuning_set: TuningSet, scores: Scores, novelty: ndarray) -> Fits | None:
    """How well texts that belong to a label fit the labels, or None if there are too few to tell."""
    is_in_scope = in_scope(blend)
    belongs = is_in_scope[tuning_set.truth] & (tuning_set.label_sizes[tuning_set.truth] > 1)
    if belongs.sum() < FEWEST_FITS or is_in_scope.sum() < 2:
        return None
    joint, novelty = scores.joint[belongs][:, is_in_scope], novelty[belongs]
    leads = joint.max(1) - joint.mean(1)
    novelty_weight = NOVELTY_WEIGHT * leads.std() / max(novelty.std(), LEAST_NOVELTY_SPREAD)
    levels = quantiles(leads - novelty_weight * novelty, tuning_set.weights[belongs], SHARES)
    return Fits(float(novelty_weight), levels.round(3).tolist())


def _widened(tuning_set: TuningSet, scorer: OpenScorer) -> TuningSet:
    """With the classes numbered as they are once "none of these" is among them."""
    label_sizes = np.full(len(scorer.examples), np.inf)
    label_sizes[scorer.columns] = tuning_set.label_sizes
    return tuning_set._replace(truth=scorer.columns[tuning_set.truth], label_sizes=label_sizes)
