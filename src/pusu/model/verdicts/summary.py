"""What a model holds and how good it expects to be, for people and as JSON."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from pusu.features.items import Label
from pusu.features.text.characters import SCRIPTS
from pusu.model.methods.scorer import Scorer
from pusu.model.options import Options
from pusu.model.tuning.calibration import Calibration
from pusu.model.tuning.intervals import wilson
from pusu.model.tuning.thresholds import FEWEST_BAD, FEWEST_GOOD, NEVER
from pusu.model.verdicts.forecast import Forecast, Outlook, in_hundreds
from pusu.model.verdicts.reasons import Obstacle
from pusu.model.verdicts.verdict import Judge, logistic
from pusu.terminal import counted, percent, printable

LANGUAGES = {
    "Han": "Chinese",
    "Kana": "Japanese",
    "Hangul": "Korean",
    "Latin": "Latin-script",
    "other": "other-script",
}
LABELS_SHOWN = 20


@dataclass(frozen=True)
class Summary:
    """What a model holds, and what it expects to do with new texts like its examples.

    It prints, and `to_dict()` gives it as JSON would have it. A figure that is not known is None.

    >>> import pusu
    >>> summary = pusu.Classifier().fit(["win cash now", "see you at six"], ["spam", "ham"]).summary()
    >>> summary.labels, summary.baseline
    ({'ham': 1, 'spam': 1}, 0.5)
    """

    examples: int
    labels: dict[Label, int]
    features: int
    method: str
    pruned: bool
    columns: dict[str, Any]  # of a model of table rows
    forecast: Forecast | None  # for "good" and "bad" texts, the shares "block", "review" and "pass"
    accuracy: float | None  # on examples that were left out
    accuracy_interval: tuple[float, float] | None
    baseline: float | None  # the accuracy of always answering the commonest label
    balanced_accuracy: float | None  # over the labels or, if some are flagged, over good and bad
    unsure_share: float | None  # of texts like the examples, how many will be unsure,
    unknown_share: float | None  # and how many will hold nothing that the model knows
    wrong_lessons: int  # about how many examples look mislabelled
    flagged: list[Label]
    good_examples: int
    bad_examples: int
    block_above: float | None  # the probability of the flagged labels
    review_above: float | None
    blocks_nothing: Obstacle | None  # why it blocks nothing, if that is so
    passes_nothing: Obstacle | None
    base: (
        dict[str, Any] | None
    )  # its "name", its "weight", and whether it "leads": the verdicts are still its
    embeddings: str | None  # the encoder's name
    notes: list[str]
    _outlook: Outlook = field(repr=False, compare=False)

    def forecast_at(
        self, max_false_positives: float | None = None, max_missed: float | None = None
    ) -> Forecast | None:
        """The forecast as it would be under other budgets. The model does not change."""
        return self._outlook.forecast(max_false_positives, max_missed)

    def to_dict(self) -> dict[str, Any]:
        """The fields, by name."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __str__(self) -> str:
        lines = [*self.forecast_lines(), self._examples_line()]
        lines.append(f"Features: {self.features:,}" + (" (pruned)" if self.pruned else ""))
        if self.base:
            part = "leads" if self.base["leads"] else f"has a weight of {self.base['weight']:.2f}"
            lines.append(f"Base: {printable(self.base['name'])}, which {part}")
        if self.embeddings:
            lines.append(f"Embeddings: {printable(self.embeddings)}")
        if self.flagged:
            block = "never" if self.block_above is None else f"above {_threshold(self.block_above)}"
            review = "always" if self.review_above is None else f"above {_threshold(self.review_above)}"
            flagged = ", ".join(map(printable, self.flagged))
            lines.append(f"Flagged: {flagged}; block {block}, review {review}")
        lines += [f"Note: {printable(note)}" for note in self.notes]
        if len(self.labels) > 1 and self.examples:
            lines.append(self._accuracy_line())
        return "\n".join(lines)

    def forecast_lines(self) -> list[str]:
        """The forecast in words: a line for good texts and one for bad, or none."""
        lines = []
        for side, shares in (self.forecast or {}).items():
            blocked, held, passed = in_hundreds(shares)
            lines.append(f"Of 100 {side} texts, it will block {blocked}, hold {held} and pass {passed}.")
        return lines

    def _examples_line(self) -> str:
        labels = [f"{printable(label)} {count:,}" for label, count in self.labels.items()]
        if len(labels) > LABELS_SHOWN:
            labels[LABELS_SHOWN:] = [f"and {len(labels) - LABELS_SHOWN:,} more"]
        return f"Examples: {self.examples:,}" + (f" ({', '.join(labels)})" if labels else "")

    def _accuracy_line(self) -> str:
        baseline = f"the baseline is {percent(self.baseline or 0)}"
        if self.accuracy is None or self.accuracy_interval is None:
            return f"Expected accuracy: not known; {baseline}"
        low, high = map(percent, self.accuracy_interval)
        return f"Expected accuracy: {percent(self.accuracy)} (95% interval {low} to {high}); {baseline}"


def _threshold(probability: float) -> str:
    """A threshold near certainty needs more decimals than other shares do."""
    if 0.001 < probability < 0.999:
        return percent(probability)
    return f"{min(probability, 0.999999):.4%}"


def summarise(scorer: Scorer, judge: Judge, calibration: Calibration) -> Summary:
    """The summary of a model, from its parts."""
    counts, accuracy, thresholds = scorer.counts, calibration.accuracy, judge.thresholds
    columns = counts.schema.fields.values() if counts.schema.of_rows else ()
    examples = int(scorer.examples.sum())
    outlook = Outlook(judge, calibration.histogram, scorer.options)
    unsure_share, unknown_share = outlook.doubts()
    interval = None if accuracy is None else wilson(accuracy * calibration.tested, calibration.tested)
    summary = Summary(
        examples=examples,
        labels=dict(zip(scorer.classes.labels, scorer.examples.tolist(), strict=True)),
        features=counts.feature_count,
        method=scorer.options.method,
        pruned=counts.least_count > 0,
        columns={column.name: column.described() for column in columns if column.kind != "unused"},
        forecast=outlook.forecast(),
        accuracy=accuracy,
        accuracy_interval=interval,
        baseline=int(scorer.examples.max()) / examples if examples else None,
        balanced_accuracy=calibration.balanced_accuracy,
        unsure_share=unsure_share,
        unknown_share=unknown_share,
        wrong_lessons=calibration.wrong_lessons,
        flagged=judge.flagged,
        good_examples=judge.good_examples,
        bad_examples=judge.bad_examples,
        block_above=logistic(max(thresholds.block, 0)) if judge.can_block else None,
        review_above=logistic(thresholds.review) if thresholds.review > -NEVER else None,
        blocks_nothing=judge.blocks_nothing,
        passes_nothing=judge.passes_nothing,
        base=_base_of(scorer, calibration),
        embeddings=getattr(scorer.options.embeddings, "name", None),
        notes=[],
        _outlook=outlook,
    )
    return replace(summary, notes=notes_on(summary, scorer.options, judge, calibration))


def _base_of(scorer: Scorer, calibration: Calibration) -> dict[str, Any] | None:
    base = scorer.options.base
    if base is None:
        return None
    weight = calibration.coefficients.sources.get(base.family, base.default_weight)
    return {"name": base.name, "weight": 1.0 if scorer.base_leads else weight, "leads": scorer.base_leads}


def notes_on(summary: Summary, options: Options, judge: Judge, calibration: Calibration) -> list[str]:
    """What the model's owner should know, and what would help."""
    if summary.base and summary.base["leads"]:
        return list(_while_the_base_leads(summary, options))
    notes = []
    if summary.base and not options.base.matches(judge.labels, judge.flagged).any():
        theirs = ", ".join(map(repr, options.base.labels[:LABELS_SHOWN]))
        notes.append(f"The base is not used: flag the bad label, or name the labels as it does ({theirs}).")
    if len(summary.labels) == 1:
        notes.append("Only one label is known, so every verdict is unsure.")
    notes += [f"The flagged label {label!r} has no examples." for label in options.unmet_flags(judge.labels)]
    if calibration.unknown_because:
        notes.append(calibration.unknown_because)
    notes += _weaknesses(summary, options)
    if summary.wrong_lessons:
        lessons = counted(summary.wrong_lessons, "lesson looks", "lessons look")
        notes.append(f"About {lessons} wrong. To see which, run `pusu audit` on the filter or the data.")
    if judge.flagged and options.max_false_positives:
        notes += _limits_on_blocking(options.max_false_positives, judge)
    return notes


def _while_the_base_leads(summary: Summary, options: Options) -> Iterator[str]:
    if options.trust_base:
        yield "Verdicts are the base's, except on texts that resemble a lesson."
    else:
        needs = f"{FEWEST_BAD} good and {FEWEST_BAD} bad lessons" if summary.flagged else "more lessons"
        yield f"Until there are {needs}, verdicts are the base's, except on texts that resemble a lesson."
    if summary.forecast:
        yield "The forecast is for texts like those that the base was tuned on."
    if summary.flagged and summary.blocks_nothing and options.max_false_positives:
        needs = f"{FEWEST_GOOD} different good lessons and {FEWEST_BAD} bad ones"
        yield "The base blocks nothing." + (
            "" if options.trust_base else f" Blocking needs at least {needs}."
        )


def _weaknesses(summary: Summary, options: Options) -> Iterator[str]:
    """Say so if the model is no better than the baseline, or holds most good texts."""
    if summary.accuracy_interval and summary.baseline and summary.accuracy_interval[0] <= summary.baseline:
        commonest = max(summary.labels, key=summary.labels.__getitem__)
        rarest = min(summary.labels, key=summary.labels.__getitem__)
        lacking = f" of {rarest!r}" if summary.labels[commonest] > 2 * summary.labels[rarest] else ""
        yield (
            f"Its accuracy is not shown to be better than the baseline of always answering {commonest!r}. "
            f"More examples{lacking} would help, and so might embeddings."
        )
    if summary.forecast and summary.forecast["good"]["review"] > 0.5:
        scarcer = "bad" if summary.bad_examples <= summary.good_examples else "good"
        yield (
            f"It will hold most good texts for review, to pass at most {100 * options.max_missed:g}% of "
            f"bad ones. More {scarcer} examples would help, or a base model; a higher max_missed holds fewer."
        )


def _limits_on_blocking(budget: float, judge: Judge) -> Iterator[str]:
    """Say what keeps the model from blocking, or from showing that it keeps its budget."""
    if judge.blocks_nothing == "not tuned":
        yield "Nothing is blocked until the model is tuned again."
        return
    if judge.blocks_nothing:
        needs = f"{FEWEST_GOOD} different good examples and {FEWEST_BAD} bad ones"
        yield f"Nothing is blocked until the model has been tuned on at least {needs}."
        return
    needed = math.ceil(round(3 / budget, 6))
    if judge.good_examples < needed:
        yield (
            f"Showing that at most {100 * budget:g}% of good texts are blocked takes about {needed:,} good "
            f"examples. With {judge.good_examples:,}, that is a target, and the threshold errs toward review."
        )
    for bit, script in enumerate(SCRIPTS):
        good, bad = judge.good_by_script[bit], judge.bad_by_script[bit]
        if bad >= FEWEST_BAD and judge.untrusted_scripts >> bit & 1:
            language = LANGUAGES.get(script, script)
            seen = f"only {good:,} good" if good else "no good"
            yield (
                f"The model has {seen} {language} examples against {bad:,} bad ones, so text in {script} "
                "script is never blocked."
            )
