"""Everything that is tuned rather than counted: coefficients, expected accuracy, and thresholds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pusu.features.inputs import label_order
from pusu.features.items import Label
from pusu.features.schema import Family
from pusu.model.counts.counts import Counts
from pusu.model.methods.blend import UNTUNED, Blend, Coefficients
from pusu.model.methods.classic import classic_scorer
from pusu.model.methods.scorer import Scorer
from pusu.model.options import Options
from pusu.model.tuning.assessment import assess
from pusu.model.tuning.coefficients import fit_coefficients
from pusu.model.tuning.histogram import Histogram
from pusu.model.tuning.measuring import most_examples
from pusu.model.tuning.sample import KEPT, Sample
from pusu.model.tuning.thresholds import NEVER, Thresholds, thresholds_for
from pusu.model.tuning.tuning_set import draw_tuning_set, leave_out_of_prior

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
            Histogram.from_json(stored["histogram"]) if stored.get("histogram") else None,
            stored.get("wrong_lessons", 0),
            stored.get("unknown_because"),
        )


def scorer_for(counts: Counts, options: Options, coefficients: Coefficients) -> Scorer:
    return (
        Blend(counts, options, coefficients) if options.method == "auto" else classic_scorer(counts, options)
    )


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
    room = most_examples(scorer) if isinstance(scorer, Blend) else KEPT.examples
    tuning_set = draw_tuning_set(scorer, sample, held_out, room)
    if not len(tuning_set.truth):
        return Calibration(coefficients or UNTUNED)
    can_fit = len(tuning_set.truth) >= FEWEST_TO_FIT and len(np.unique(tuning_set.truth)) > 1
    if coefficients is None and isinstance(scorer, Blend) and can_fit:
        coefficients, scores = fit_coefficients(scorer, tuning_set, threads)
    else:
        coefficients = coefficients or UNTUNED
        scores = scorer_for(counts, options, coefficients).score(
            tuning_set.encoded, threads, tuning_set.left_out
        )

        if isinstance(scorer, Blend):
            leave_out_of_prior(scorer, tuning_set, scores.joint)

    found = assess(scorer, tuning_set, scores)
    return Calibration(
        coefficients,
        thresholds_for(flagged, found.histogram, options),
        found.accuracy,
        found.balanced_accuracy,
        found.tested,
        found.histogram,
        found.wrong_lessons,
    )
