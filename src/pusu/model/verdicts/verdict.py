"""From scores to a verdict: the label, how sure it is, and whether to block, review or pass."""

import math
from typing import Any, NamedTuple

import numpy as np

from pusu.features.items import Label
from pusu.features.text.characters import SCRIPTS
from pusu.model.methods.scorer import Scorer
from pusu.model.tuning.thresholds import FEWEST_GOOD, NEVER, Thresholds

GOOD_PER_BAD = 0.05  # a script with thousands of bad examples needs more than FEWEST_GOOD good ones,
ENOUGH_GOOD = 200  # but never more than this


class Verdict(NamedTuple):
    label: Label | None  # the likeliest; None only while the model knows no label
    probability: float
    probabilities: dict[Label, float]
    unsure: bool
    action: str | None = None  # "block", "review" or "pass"; None unless labels are flagged as bad
    risk: float | None = None  # the probability of the flagged labels
    log_odds: float | None = None  # the same, on a scale that does not saturate
    reason: str | None = None  # why it is unsure, or was not blocked

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()

    def __str__(self) -> str:
        notes = [percent(self.probability), *["unsure"] * self.unsure, *filter(None, [self.action])]
        return "no label" if self.label is None else f"{self.label} ({', '.join(notes)})"


def percent(probability: float) -> str:
    """Never rounded up to certainty."""
    return ">99.9%" if 0.999 < probability < 1.5 else f"{probability:.1%}"


def logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))


def _log_sum(scores: list[float]) -> float:
    top = max(scores)
    return top if len(scores) == 1 else top + math.log(sum([math.exp(score - top) for score in scores]))


class Judge:
    """Makes verdicts for one state of the counts."""

    def __init__(self, scorer: Scorer, thresholds: Thresholds) -> None:
        options, self.labels = scorer.options, scorer.classes.labels
        self.unsure_below = options.unsure_below
        self.flagged = options.flagged(self.labels)
        self.acts = bool(self.flagged or options.flag)
        self.thresholds = thresholds if thresholds.flagged == self.flagged else Thresholds(self.flagged)
        is_bad = np.array([label in self.flagged for label in self.labels], bool)
        self._bad, self._good = np.flatnonzero(is_bad).tolist(), np.flatnonzero(~is_bad).tolist()
        self.good_examples, self.bad_examples = (
            int(scorer.examples[side].sum()) for side in (~is_bad, is_bad)
        )
        scripts = scorer.counts.scripts[:, scorer.classes.numbers]
        self.good_by_script, self.bad_by_script = scripts[:, ~is_bad].sum(1), scripts[:, is_bad].sum(1)
        needed = np.clip(GOOD_PER_BAD * self.bad_by_script, FEWEST_GOOD, ENOUGH_GOOD)
        self.untrusted_scripts = int((self.good_by_script < needed) @ (1 << np.arange(len(needed))))

    @property
    def can_block(self) -> bool:
        return self.thresholds.block < NEVER and self.good_examples >= FEWEST_GOOD

    def verdict(self, scores: list[float], known: int, scripts: int) -> Verdict:
        if not scores:
            return Verdict(
                None, 0.0, {}, True, "review" if self.acts else None, reason="nothing is learned yet"
            )
        top = max(scores)
        odds = [math.exp(score - top) for score in scores]
        total = sum(odds)
        probabilities = {label: one / total for label, one in zip(self.labels, odds, strict=True)}
        reason = None
        if len(scores) < 2:
            reason = "only one label is known"
        elif not known:
            reason = "nothing in it is known"
        elif 1 / total < self.unsure_below:
            reason = "no label is likely enough"
        label, unsure = self.labels[scores.index(top)], reason is not None
        if not self.acts:
            return Verdict(label, 1 / total, probabilities, unsure, None, None, None, reason)
        if not (self._bad and self._good):
            reason = reason or f"no {'good' if self._bad else 'flagged'} label is known"
            return Verdict(
                label, 1 / total, probabilities, unsure, "review", float(not self._good), None, reason
            )
        log_odds = _log_sum([scores[i] for i in self._bad]) - _log_sum([scores[i] for i in self._good])
        if unsure:
            action = "review"
        elif log_odds <= min(self.thresholds.review, 0):
            action = "pass"
        elif log_odds > 0 and not self.can_block:
            action, reason = "review", "too few examples to block anything yet"
        elif log_odds <= max(self.thresholds.block, 0):
            action = "review"
        elif untrusted := scripts & self.untrusted_scripts:
            action, reason = (
                "review",
                f"too few good examples in {SCRIPTS[untrusted.bit_length() - 1]} script",
            )
        else:
            action = "block"
        return Verdict(label, 1 / total, probabilities, unsure, action, logistic(log_odds), log_odds, reason)
