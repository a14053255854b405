"""Which of another service's categories a model's labels can speak for."""

import re
from collections.abc import Iterable, Mapping

from pusu.features.items import Label
from pusu.features.labels import label_key
from pusu.model.verdicts.verdict import Verdict

SPAM_NAMES = "spam junk ad ads advertising 广告 垃圾"


def labels_by_category(names: Mapping[str, str], labels: Iterable[Label]) -> dict[str, list[Label]]:
    """For each category that has any, the labels that go by its name, or by one of its other `names`."""
    labels, found = list(labels), {}
    for category, others in names.items():
        wanted = set(map(_plain, [category, *others.split()]))
        if matching := [label for label in labels if _plain(label) in wanted]:
            found[category] = matching
    return found


def score_of(verdict: Verdict, labels: Iterable[Label]) -> float:
    """The probability that a text has one of these labels."""
    return min(sum(verdict.probabilities.get(label, 0.0) for label in labels), 1.0)


def _plain(label: Label) -> str:
    return re.sub(r"[\s_/-]", "", label_key(label))
