"""Labels as they are shown: short enough for a table, and still told apart."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from os.path import commonprefix

from pusu.features.items import Label
from pusu.terminal import excerpt

LONGEST = 40  # characters
OPENING = 12  # characters kept from the start of a label whose middle is left out
LEAD_IN = 10  # characters kept before the place where it differs from its like


class LabelNames:
    """Called with a label, it gives a name that none of the others has. Several get a list of names.

    >>> billing = "Customer support / billing and payments / "
    >>> LabelNames([billing + "cards", billing + "refunds"])(billing + "cards")
    'Customer sup…ayments / cards'
    """

    def __init__(self, labels: Iterable[Label]) -> None:
        whole = {label: " ".join(str(label).split()) for label in labels}
        shared = _shared_openings(whole.values())
        taken: Counter[str] = Counter()
        self._names: dict[Label, str] = {}
        for label, text in whole.items():
            name = _shortened(text, shared[text])
            taken[name] += 1
            self._names[label] = name if taken[name] == 1 else f"{name} ({taken[name]})"

    def __call__(self, label: Label | list[Label]) -> str:
        """The name of a label, or the names of a list of tags."""
        if isinstance(label, list):
            return ", ".join(map(self, label)) or "(none)"
        return self._names.get(label) or excerpt(str(label), LONGEST)


def names(labels: Iterable[Label], most: int = 5) -> str:
    """Some labels or words for a sentence, as in "a, b, c and 7 more"."""
    listed = list(labels)
    shown = ", ".join(map(LabelNames(listed), listed[:most]))
    if len(listed) > most:
        return f"{shown} and {len(listed) - most:,} more"
    return shown


def _shared_openings(texts: Iterable[str]) -> dict[str, int]:
    """For each text, how many of its first characters another has too."""
    shared = dict.fromkeys(texts, 0)
    for one, following in pairwise(sorted(shared)):
        length = len(commonprefix([one, following]))  # noqa: RUF071 (these are not paths)
        shared[one] = max(shared[one], length)
        shared[following] = length
    return shared


def _shortened(text: str, shared: int) -> str:
    if len(text) <= LONGEST or shared < LONGEST - LEAD_IN:
        return excerpt(text, LONGEST)
    return f"{text[:OPENING]}…{excerpt(text[shared - LEAD_IN :], LONGEST - OPENING - 1)}"
