"""Auditing the labels of a data set."""

from collections.abc import Iterable
from typing import Any

from pusu.analysis.audit.audit_page import audit_page
from pusu.analysis.audit.suspects import Doubts
from pusu.analysis.dataset import gather
from pusu.analysis.evaluate.evaluate import new_classifier
from pusu.analysis.splits import require_whole
from pusu.features.items import Label


class Audit(Doubts):
    """What `audit` returns."""

    def to_html(self) -> str:
        return audit_page(self)


def audit(*data: Any, labels: Iterable[Label] | None = None, top: int | None = None, **options: Any) -> Audit:
    """Rank examples by how likely it is that their label is wrong.

    `data` is texts and their labels, or sources, or what `pusu.read` returned. The suspects are the `top`
    most doubtful examples; by default, all that the model would label otherwise. `options` are those of
    `Classifier`.
    """
    if top is not None:
        require_whole("top", top, 1)
    examples = gather(data, labels)
    examples.require_two_labels("an audit")
    model = new_classifier({**examples.options, **options}).fit(examples.items, examples.labels)
    return Audit(examples, model, top)
