"""What a model holds and how good it expects to be, for people and as JSON."""

import math
from typing import Any, NamedTuple

from pusu.features.items import Label
from pusu.features.text.characters import SCRIPTS
from pusu.model.methods.scorer import Scorer
from pusu.model.tuning.calibration import Calibration
from pusu.model.tuning.intervals import wilson
from pusu.model.tuning.thresholds import FEWEST_BAD, FEWEST_GOOD, NEVER
from pusu.model.verdicts.verdict import Judge, logistic, percent
from pusu.terminal import printable

LANGUAGES = {
    "Han": "Chinese",
    "Kana": "Japanese",
    "Hangul": "Korean",
    "Latin": "Latin-script",
    "other": "other-script",
}
LABELS_SHOWN = 20


class Summary(NamedTuple):
    examples: int
    labels: dict[Label, int]
    features: int
    method: str
    pruned: bool
    columns: dict[str, Any]  # of a model of table rows
    accuracy: float | None  # on examples that were left out
    accuracy_interval: tuple[float, float] | None
    balanced_accuracy: float | None  # over the labels or, if some are flagged, over good and bad
    flagged: list[Label]
    good_examples: int
    bad_examples: int
    block_above: float | None  # the probability of the flagged labels
    review_above: float | None
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()

    def __str__(self) -> str:
        labels = [f"{printable(label)} {count:,}" for label, count in self.labels.items()]
        if len(labels) > LABELS_SHOWN:
            labels[LABELS_SHOWN:] = [f"and {len(labels) - LABELS_SHOWN:,} more"]
        lines = [
            f"Examples: {self.examples:,}" + (f" ({', '.join(labels)})" if labels else ""),
            f"Features: {self.features:,}" + (" (pruned)" if self.pruned else ""),
        ]
        if self.flagged:
            block = "never" if self.block_above is None else f"above {_threshold(self.block_above)}"
            review = "always" if self.review_above is None else f"above {_threshold(self.review_above)}"
            lines.append(
                f"Flagged: {', '.join(map(printable, self.flagged))}; block {block}, review {review}"
            )
        lines += [f"Note: {printable(note)}" for note in self.notes]
        if self.accuracy is not None and self.accuracy_interval:
            low, high = self.accuracy_interval
            lines.append(
                f"Expected accuracy: {self.accuracy:.1%} "
                f"(95% interval {low:.1%} to {high:.1%}, by leave-one-out)"
            )
        return "\n".join(lines)


def _threshold(probability: float) -> str:
    return percent(probability) if 0.001 < probability < 0.999 else f"{min(probability, 0.999999):.4%}"


def summarise(scorer: Scorer, judge: Judge, calibration: Calibration) -> Summary:
    counts, accuracy, thresholds = scorer.counts, calibration.accuracy, judge.thresholds
    fields = counts.schema.fields.values() if counts.schema.of_rows else ()
    return Summary(
        examples=int(scorer.examples.sum()),
        labels=dict(zip(scorer.classes.labels, scorer.examples.tolist(), strict=True)),
        features=counts.feature_count,
        method=scorer.options.method,
        pruned=counts.least_count > 0,
        columns={field.name: field.described() for field in fields if field.kind != "unused"},
        accuracy=accuracy,
        accuracy_interval=None
        if accuracy is None
        else wilson(accuracy * calibration.tested, calibration.tested),
        balanced_accuracy=calibration.balanced_accuracy,
        flagged=judge.flagged,
        good_examples=judge.good_examples,
        bad_examples=judge.bad_examples,
        block_above=logistic(max(thresholds.block, 0)) if judge.can_block else None,
        review_above=logistic(thresholds.review) if thresholds.review > -NEVER else None,
        notes=_notes(scorer, judge),
    )


def _notes(scorer: Scorer, judge: Judge) -> list[str]:
    options, notes = scorer.options, []
    if len(judge.labels) == 1:
        notes.append("Only one label is known, so every verdict is unsure.")
    notes += [f"The flagged label {label!r} has no examples." for label in options.unmet_flags(judge.labels)]
    budget = options.max_false_positives
    if not judge.flagged or not budget:
        return notes
    if not judge.can_block:
        needs = f"{FEWEST_GOOD} different good examples and {FEWEST_BAD} bad ones"
        return [*notes, f"Nothing is blocked until the model has been tuned on at least {needs}."]
    if judge.good_examples < (needed := math.ceil(round(3 / budget, 6))):
        notes.append(
            f"Showing that at most {100 * budget:g}% of good texts are blocked takes about {needed:,} good "
            f"examples. With {judge.good_examples:,}, that is a target, and the threshold errs toward review."
        )
    for bit, script in enumerate(SCRIPTS):
        good, bad = judge.good_by_script[bit], judge.bad_by_script[bit]
        if bad >= FEWEST_BAD and judge.untrusted_scripts >> bit & 1:
            language = LANGUAGES.get(script, script)
            seen = f"only {good:,} good" if good else "no good"
            notes.append(
                f"The model has {seen} {language} examples against {bad:,} bad ones, so text in {script} "
                "script is never blocked."
            )
    return notes
