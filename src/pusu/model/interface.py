"""What a `Classifier` and a `Filter` both answer, so that the commands and the service can take either."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from numpy import ndarray

    from pusu.features.items import Item, Label
    from pusu.model.options import Options
    from pusu.model.verdicts.explanation import Explanation
    from pusu.model.verdicts.summary import Summary
    from pusu.model.verdicts.verdict import Verdict


class Model(Protocol):
    """Something that gives each item one label. A filter's answers include what its lists say."""

    @property
    def classes_(self) -> "ndarray":
        """The labels, sorted."""

    @property
    def options(self) -> "Options":
        """The options, checked and in their plain form."""

    @property
    def metadata(self) -> dict[str, Any]:
        """What was stored beside the model, such as the columns that it was read from."""

    def classify(self, item: "Item") -> "Verdict":
        """The verdict on one item."""

    def classify_many(self, items: Iterable["Item"], /) -> list["Verdict"]:
        """One verdict for each item, in order."""

    def explain(
        self, item: "Item", leave_out: "Label | None" = None, against: "Label | None" = None
    ) -> "Explanation":
        """The evidence for the verdict over the runner-up, or over `against`."""

    def summary(self) -> "Summary":
        """What it holds, and how well it expects to do."""
