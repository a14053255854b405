"""Finding wrong labels: each example is judged by a model that has learned all but it and its copies."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis.cases import CASE_COLUMNS, Case, Grounds, grounds
from pusu.analysis.dataset import Dataset, copy_key, lone_labels, sorted_labels
from pusu.analysis.report.display import Block, Heading, Result, TableBlock, data_frame, name, names, percent
from pusu.features.items import Label, as_text
from pusu.model.classifier import Classifier
from pusu.terminal import counted, excerpt

PRINTED = 20
EXPLAINED = 500_000  # characters; unless `top` asks for them, further suspects come without their words


class Suspect(NamedTuple):
    case: Case  # its `predicted` is the likeliest label but the given one
    doubt: float  # the probability that the label is not the given one
    grounds: Grounds | None
    copy_labels: list[Label]  # the other labels that copies of this text have

    @property
    def words(self) -> list[str]:
        """Those that speak most against the given label."""
        return self.grounds.words if self.grounds else []

    def to_dict(self) -> dict[str, Any]:
        extra = {"doubt": self.doubt, "words": self.words, "copy_labels": self.copy_labels}
        return {**self.case.to_dict(), **extra}


class Doubts(Result):
    """`doubt` has a probability for every example, in the order given; `ranking` lists their positions."""

    def __init__(self, data: Dataset, model: Classifier, top: int | None) -> None:
        self.model, self.examples = model, len(data)
        self._data, self._top = data, top
        self._classes: list[Label] = model.classes_.tolist()
        code = {label: number for number, label in enumerate(self._classes)}
        given = np.arange(len(data)), np.array([code[label] for label in data.labels])
        probabilities = np.array(model.leave_one_out(data.items, data.labels))
        own = probabilities[given]
        probabilities[given] = -1
        self._rival, self._rival_probability = probabilities.argmax(axis=1), probabilities.max(axis=1)
        self.doubt = 1 - own
        disputed = self._rival_probability > own
        self.disputed = int(disputed.sum())
        # By the given label's own probability, which keeps its digits where the doubt rounds to 1.
        self.ranking = np.lexsort((own, ~disputed))
        self._suspects: list[Suspect] = []
        self._explained = 0  # characters

        self._labels_of: dict[int, set[Label]] = defaultdict(set)
        for item, label in zip(data.items, data.labels, strict=True):
            self._labels_of[copy_key(item)].add(label)
        self.notes = []
        if conflicts := sum(len(labels) > 1 for labels in self._labels_of.values()):
            self.notes.append(
                f"{counted(conflicts, 'text stands', 'texts stand')} under more than one label."
            )
        if lone := lone_labels(data.labels):
            self.notes.append(
                f"A label with one example is always in doubt, and may be a typo: {names(lone)}."
            )

    @property
    def suspects(self) -> list[Suspect]:
        return self.first(self.examples)

    def first(self, most: int) -> list[Suspect]:
        """The most doubtful suspects. Each is explained when it is first asked for."""
        most = min(most, self._top or self.disputed)
        for row in self.ranking[len(self._suspects) : most].tolist():
            self._suspects.append(self._suspect(row))
        return self._suspects[:most]

    def to_dict(self) -> dict[str, Any]:
        suspects = [suspect.to_dict() for suspect in self.suspects]
        return {
            "examples": self.examples,
            "disputed": self.disputed,
            "suspects": suspects,
            "notes": self.notes,
        }

    def to_pandas(self) -> Any:
        """The suspects, most doubtful first, indexed by their position in the data."""
        rows = [suspect.to_dict() for suspect in self.suspects]
        columns = [*CASE_COLUMNS, "doubt", "words", "copy_labels"]
        return data_frame(rows, index=self.ranking[: len(rows)], columns=columns)

    def sentence(self) -> str:
        return (
            f"Judging each of {counted(self.examples, 'example')} without having learned it, the model"
            f" disputes {counted(self.disputed, 'label')} ({percent(self.disputed / self.examples)})."
        )

    def dispute_table(self, most: int = 10) -> TableBlock:
        """Which labels are disputed in favour of which, commonest first."""
        rows = self.ranking[: self.disputed].tolist()
        pairs = Counter((self._data.labels[row], self._classes[self._rival[row]]) for row in rows)
        cells = [[name(given), name(rival), f"{n:,}"] for (given, rival), n in pairs.most_common(most)]
        return TableBlock(["labelled", "looks like", "examples"], cells, "<<>")

    def blocks(self) -> Iterator[Block]:
        yield self.sentence()
        if shown := self.first(self._top or PRINTED):
            yield Heading(f"The {len(shown):,} most doubtful" if len(shown) > 1 else "The most doubtful")
            yield TableBlock(
                ["where", "doubt", "label", "looks like", "because of", "text"], list(map(_row, shown)), "<>"
            )

    def _suspect(self, row: int) -> Suspect:
        case = self._data.case(row, self._classes[self._rival[row]], float(self._rival_probability[row]))
        why = None
        if self._top or len(self._suspects) < PRINTED or self._explained < EXPLAINED:
            self._explained += len(as_text(case.item))
            against = case.label if case.probability > 1 - self.doubt[row] else case.predicted
            why = grounds(case, self.model.explain(case.item, leave_out=case.label, against=against))
        copies = sorted_labels(self._labels_of[copy_key(case.item)] - {case.label})
        return Suspect(case, float(self.doubt[row]), why, copies)


def _row(suspect: Suspect) -> list[str]:
    case, words = suspect.case, excerpt(", ".join(suspect.words[:4]), 40)
    labels = map(name, (case.label, case.predicted))
    return [case.place, percent(suspect.doubt), *labels, words, excerpt(as_text(case.item), 50)]
