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
from pusu.model.methods.classic import Classic
from pusu.model.methods.scorer import LeftOut, Scorer
from pusu.model.options import Options
from pusu.model.tuning.assessment import assess
from pusu.model.tuning.coefficients import MOST_CLASSES, Trial, fit_coefficients, most_examples
from pusu.model.tuning.histogram import Histogram
from pusu.model.tuning.sample import KEPT, Budget, Sample
from pusu.model.tuning.thresholds import NEVER, Thresholds, thresholds_for

FOR_TUNING = Budget(examples=10_000, features=3_000_000)
FEW_FEATURES = 10  # items this small repeat by chance, so their copies are evidence like any other
FEWEST_TO_FIT = 10


class Calibration(NamedTuple):
    coefficients: Coefficients = UNTUNED
    thresholds: Thresholds = Thresholds([])
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    tested: float = 0  # how many equally weighted examples the accuracy is worth
    histogram: Histogram | None = None  # format 1 has none
    wrong_lessons: int = 0
    unknown_because: str | None = None  # a sentence that says why the accuracy is not known

    def for_budgets(self, options: Options) -> "Calibration | None":
        """With the thresholds that the options' budgets call for, or None if the scores were not kept."""
        if self.histogram is None:
            return None
        return self._replace(thresholds=thresholds_for(self.thresholds.flagged, self.histogram, options))

    def withdrawn(self, reason: str) -> "Calibration":
        """For a model that has changed too much: it blocks nothing and claims nothing, and says why."""
        thresholds = self.thresholds._replace(block=NEVER, withdrawn=True)
        return Calibration(self.coefficients, thresholds, unknown_because=reason)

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
        forms, drifts, offsets, sources = self.coefficients
        gaussians = {family.field: weight for family, weight in sources.items()}
        families = [[*family, forms[family], list(drifts[family].items())] for family in sorted(forms)]
        coefficients = {"families": families, "offsets": list(offsets.items()), "gaussians": gaussians}
        return self._asdict() | {
            "coefficients": coefficients,
            "thresholds": self.thresholds._asdict(),
            "histogram": self.histogram.to_json() if self.histogram else None,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibration":
        tuned = stored["coefficients"]
        coefficients = Coefficients(
            forms={Family(field, kind): forms for field, kind, forms, _ in tuned["families"]},
            drifts={Family(field, kind): dict(drifts) for field, kind, _, drifts in tuned["families"]},
            offsets=dict(tuned["offsets"]),
            sources={Family(field, "gaussian"): weight for field, weight in tuned["gaussians"].items()},
        )
        return cls(
            coefficients,
            Thresholds(**stored["thresholds"]),
            stored["accuracy"],
            stored["balanced_accuracy"],
            stored["tested"],
            Histogram.from_json(stored["histogram"]) if stored.get("histogram") else None,
            stored.get("wrong_lessons", 0),
            stored.get("unknown_because"),
        )


def scorer_for(counts: Counts, options: Options, coefficients: Coefficients) -> Scorer:
    return Blend(counts, options, coefficients) if options.method == "auto" else Classic(counts, options)


def copies_to_leave_out(copies: ndarray, sizes: ndarray) -> ndarray:
    """A text that was learned five times must not vouch for itself four times."""
    return np.where(sizes < FEW_FEATURES, 1, copies)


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
    labels, flagged = scorer.classes.labels, scorer.flagged
    if len(labels) < 2:
        return Calibration()
    budget = _budget(scorer, bool(flagged))
    if isinstance(scorer, Blend):
        budget = budget._replace(examples=min(budget.examples, most_examples(scorer)))
    trial, frequency = _trial(scorer, sample, budget, held_out)
    if not len(frequency):
        return Calibration(coefficients or UNTUNED)
    joint = None
    can_fit = len(frequency) >= FEWEST_TO_FIT and len(np.unique(trial.truth)) > 1
    if coefficients is None and isinstance(scorer, Blend) and can_fit:
        coefficients, joint = fit_coefficients(scorer, trial, threads)
    coefficients = coefficients or UNTUNED
    scores = scorer_for(counts, options, coefficients).score(trial.encoded, threads, trial.left_out)
    if joint is not None:
        scores = scores._replace(joint=joint)

    found = assess(scores, trial.truth, frequency, np.array([label in flagged for label in labels]))
    tested = min(frequency.sum() ** 2 / (frequency**2 / trial.importance).sum(), counts.examples.sum())
    return Calibration(
        coefficients,
        thresholds_for(flagged, found.histogram, options),
        found.accuracy,
        found.balanced_accuracy,
        float(tested),
        found.histogram,
        found.wrong_lessons,
    )


def _budget(scorer: Scorer, flagged: bool) -> Budget:
    if (classes := len(scorer.examples)) > MOST_CLASSES:
        # A common feature now costs as much as there are labels, and no label has a weight of its own to fit.
        return Budget(KEPT.examples, KEPT.features * MOST_CLASSES // classes, per_label=0)
    if flagged:
        return KEPT  # a rate of 0.1% takes thousands of examples to see
    # More labels, and more families than a text's four, take more examples to tune.
    more = (classes / 2 * max(np.count_nonzero(scorer.counts.sizes) / 4, 1)) ** 0.5
    return Budget(int(FOR_TUNING.examples * more), int(FOR_TUNING.features * more))


def _trial(scorer: Scorer, sample: Sample, budget: Budget, held_out: bool) -> tuple[Trial, ndarray]:
    """The examples to tune on, and how many of the learned ones each stands for."""
    column = {label: place for place, label in enumerate(scorer.classes.labels)}
    drawn = sample.draw(budget, column)
    truth = np.array([column[label] for label in drawn.labels], np.int64)
    own = copies_to_leave_out(drawn.copies, drawn.sizes)
    times = drawn.copies / own  # how many independent examples each one is

    in_sample = np.bincount(truth, times, len(column))
    encoded = scorer.counts.encoder.encode(scorer.counts.schema, drawn.items)
    trial = Trial(encoded, truth, None if held_out else LeftOut(truth, own), times)
    return trial, times * scorer.examples[truth] / in_sample[truth]
