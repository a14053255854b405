"""Everything that is tuned rather than counted: coefficients, expected accuracy, and thresholds."""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from pusu.features.schema import Family
from pusu.model.counts.counts import Counts
from pusu.model.methods.blend import UNTUNED, Blend, Coefficients
from pusu.model.methods.classic import Classic
from pusu.model.methods.scorer import LeftOut, Scorer
from pusu.model.options import Options
from pusu.model.tuning.coefficients import MOST_CLASSES, Trial, fit_coefficients, most_examples
from pusu.model.tuning.sample import KEPT, Budget, Sample
from pusu.model.tuning.thresholds import Thresholds, block_threshold, flagged_log_odds, review_threshold

FOR_TUNING = Budget(examples=10_000, features=3_000_000)
FEW_FEATURES = 10  # items this small repeat by chance, so their copies are evidence like any other
FEWEST_TO_FIT = 10


class Calibration(NamedTuple):
    coefficients: Coefficients = UNTUNED
    thresholds: Thresholds = Thresholds([])
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    tested: float = 0  # how many equally weighted examples the accuracy is worth

    def to_json(self) -> dict[str, Any]:
        forms, drifts, offsets, sources = self.coefficients
        gaussians = {family.field: weight for family, weight in sources.items()}
        families = [[*family, forms[family], list(drifts[family].items())] for family in sorted(forms)]
        coefficients = {"families": families, "offsets": list(offsets.items()), "gaussians": gaussians}
        return self._asdict() | {"coefficients": coefficients, "thresholds": self.thresholds._asdict()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibration":
        tuned = stored["coefficients"]
        coefficients = Coefficients(
            forms={Family(field, kind): forms for field, kind, forms, _ in tuned["families"]},
            drifts={Family(field, kind): dict(drifts) for field, kind, _, drifts in tuned["families"]},
            offsets=dict(tuned["offsets"]),
            sources={Family(field, "gaussian"): weight for field, weight in tuned["gaussians"].items()},
        )
        figures = (stored[name] for name in ("accuracy", "balanced_accuracy", "tested"))
        return cls(coefficients, Thresholds(**stored["thresholds"]), *figures)


def scorer_for(counts: Counts, options: Options, coefficients: Coefficients) -> Scorer:
    return Blend(counts, options, coefficients) if options.method == "auto" else Classic(counts, options)


def copies_to_leave_out(copies: ndarray, sizes: ndarray) -> ndarray:
    """A text that was learned five times must not vouch for itself four times."""
    return np.where(sizes < FEW_FEATURES, 1, copies)


def calibrate(counts: Counts, options: Options, sample: Sample, held_out: bool, threads: int) -> Calibration:
    scorer = scorer_for(counts, options, UNTUNED)
    labels = scorer.classes.labels
    flagged = options.flagged(labels)
    if len(labels) < 2:
        return Calibration()
    budget = _budget(scorer, bool(flagged))
    if isinstance(scorer, Blend):
        budget = budget._replace(examples=min(budget.examples, most_examples(scorer)))
    trial, frequency = _trial(scorer, sample, budget, held_out)
    coefficients, scores = UNTUNED, None
    if isinstance(scorer, Blend) and len(frequency) >= FEWEST_TO_FIT and len(np.unique(trial.truth)) > 1:
        coefficients, scores = fit_coefficients(scorer, trial, threads)
    if not len(frequency):
        return Calibration()
    if scores is None:
        scores = scorer_for(counts, options, coefficients).score(trial.encoded, threads, trial.left_out).joint

    guesses, thresholds = scores.argmax(1), Thresholds(flagged)
    sides = np.arange(len(labels))  # what balanced accuracy tells apart: the labels, or else good from bad
    if 0 < len(flagged) < len(labels):
        is_flagged = np.array([label in flagged for label in labels])
        odds, bad, sides = (
            flagged_log_odds(scores, is_flagged),
            is_flagged[trial.truth],
            is_flagged.astype(int),
        )
        thresholds = Thresholds(
            flagged,
            block_threshold(odds[~bad], frequency[~bad], int(bad.sum()), options.max_false_positives),
            review_threshold(odds[bad], frequency[bad], options.max_missed),
        )
    side = sides[trial.truth]
    hits, sizes = np.bincount(side, frequency * (sides[guesses] == side)), np.bincount(side, frequency)
    return Calibration(
        coefficients,
        thresholds,
        accuracy=float(np.average(guesses == trial.truth, weights=frequency)),
        balanced_accuracy=float(np.mean(hits[sizes > 0] / sizes[sizes > 0])),
        tested=float(
            min(frequency.sum() ** 2 / (frequency**2 / trial.importance).sum(), counts.examples.sum())
        ),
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
