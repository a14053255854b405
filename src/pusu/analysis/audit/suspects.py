"""Finding wrong labels: each example is judged by a model that has learned all but it and its copies."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pusu.analysis.cases import CASE_COLUMNS, Case, Grounds, grounds
from pusu.analysis.dataset import Dataset, lone_labels, sorted_labels
from pusu.analysis.label_names import LabelNames, names
from pusu.analysis.metrics import Flags, Floats, Integers
from pusu.analysis.report.display import Block, Heading, Result, TableBlock, data_frame, first_of
from pusu.features.items import Label, as_text
from pusu.model.tuning.wrong_lessons import looks_wrong
from pusu.terminal import counted, excerpt, likelihood, percent

PRINTED = 20
EXPLAINED = 20_000_000  # characters; unless `top` asks for them, further suspects come without their words
LEAST_COST = 4000  # characters' worth of explaining that even a short text takes


class Suspect(NamedTuple):
    """An example whose label is in doubt."""

    case: Case  # its `predicted` is the likeliest label but the given one
    doubt: float  # the probability that the label is not the given one
    grounds: Grounds | None
    copy_labels: list[Label]  # the other labels that copies of this text have
    looks_wrong: bool  # whether it is one of those that `train`, `learn` and `status` count

    @property
    def words(self) -> list[str]:
        """Those that speak most against the given label."""
        return self.grounds.words if self.grounds else []

    def to_dict(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {
            **self.case.to_dict(),
            "doubt": self.doubt,
            "words": self.words,
            "copy_labels": self.copy_labels,
            "looks_wrong": self.looks_wrong,
        }


class Doubts(Result):
    """`doubt` has a probability for every example, in the order given; `ranking` lists their positions.

    The model would label `disputed` examples otherwise. The first `wrong_lessons` most likely are wrong.
    """

    verbs = ("labelled", "looks like")  # what stands before the given label, and before the model's

    def __init__(self, data: Dataset, model: Any, model_description: str, top: int | None) -> None:
        self.model, self.examples = model, len(data)
        self.data, self.model_description, self._top = data, model_description, top
        self._classes: list[Label] = model.classes_.tolist()
        self.name = LabelNames(self._classes)
        self._suspects: list[Suspect] = []
        self._explained = 0  # characters
        self._labels_of: dict[int, set[Label]] = defaultdict(set)
        self._judge()
        self.notes = [*self._notes(), *data.notes]

    @property
    def suspects(self) -> list[Suspect]:
        """The `top` most doubtful examples or, by default, all the disputed ones."""
        return list(self.each_suspect())

    @property
    def suspect_count(self) -> int:
        """How many `suspects` there are."""
        return min(self._top or self.disputed, self.examples)

    def each_suspect(self, most: int | None = None) -> Iterator[Suspect]:
        """The suspects, most doubtful first. Each is explained when it is first asked for."""
        for rank, row in enumerate(self.ranking[: self.suspect_count][:most].tolist()):
            if rank == len(self._suspects):
                self._suspects.append(self._suspect(row))
            yield self._suspects[rank]

    def to_dict(self) -> dict[str, Any]:
        return {
            "examples": self.examples,
            "disputed": self.disputed,
            "wrong_lessons": self.wrong_lessons,
            "suspects": [suspect.to_dict() for suspect in self.suspects],
            "notes": self.notes,
        }

    def to_pandas(self) -> Any:
        """The suspects, most doubtful first, indexed by their position in the data."""
        rows = [suspect.to_dict() for suspect in self.suspects]
        columns = [*CASE_COLUMNS, "doubt", "words", "copy_labels", "looks_wrong"]
        return data_frame(rows, index=self.ranking[: len(rows)], columns=columns)

    def title(self) -> str:
        """The finding in a few words."""
        return f"{counted(self.disputed, 'label')} may be wrong" if self.disputed else "No label looks wrong"

    def sentence(self) -> str:
        """The finding, with what to compare it to."""
        commonest = max(Counter(self.data.labels).values())
        sentence = (
            f"Judging each of {counted(self.examples, 'example')} without having learned it, the model"
            f" disputes {counted(self.disputed, 'label')} ({percent(self.disputed / self.examples)})."
        )
        if self.wrong_lessons:
            sentence += f" The first {counted(self.wrong_lessons, 'looks', 'look')} wrong"
            sentence += "." if self.wrong_lessons == self.disputed else "; the others may only be hard."
        if self.disputed and self.disputed >= 0.9 * (self.examples - commonest):
            sentence += (
                " That is little or no better than the baseline of always answering the commonest label"
                f" ({percent(1 - commonest / self.examples)}), so its doubts mean little."
            )
        return sentence

    def dispute_table(self) -> TableBlock:
        """Which labels are disputed in favour of which, commonest first."""
        rows = self.ranking[: self.disputed].tolist()
        pairs = Counter((self.data.labels[row], self._classes[self._rival[row]]) for row in rows)
        cells = [
            [self.name(given), self.name(rival), f"{count:,}"]
            for (given, rival), count in pairs.most_common()
        ]
        return TableBlock(["labelled", "looks like", "examples"], cells, "<<>")

    def blocks(self) -> Iterator[Block]:
        yield self.sentence()
        shown = list(self.each_suspect(self._top or max(PRINTED, min(self.wrong_lessons, 10 * PRINTED))))
        if shown:
            more = "; --top N or --json gives more" if len(shown) < self.disputed else ""
            yield Heading(
                f"Most doubtful first ({first_of(len(shown), max(self.disputed, len(shown)))}{more})"
            )
            header = ["where", "doubt", *self.verbs, "because of", "text"]
            yield TableBlock(header, list(map(self._cells, shown)), "<>")

    def _judge(self) -> None:
        data = self.data
        column_of = {label: column for column, label in enumerate(self._classes)}
        truth = np.array([column_of[label] for label in data.labels])
        given = np.arange(len(data)), truth
        probabilities = np.array(self.model.leave_one_out(data.items, data.labels))
        own = probabilities[given]
        self._looks_wrong = self._as_counted(probabilities, truth, own)
        probabilities[given] = -1
        self._rival, self._rival_probability = probabilities.argmax(axis=1), probabilities.max(axis=1)
        self.doubt = 1 - own
        is_disputed = (self._rival_probability > own) | self._looks_wrong
        self.disputed, self.wrong_lessons = int(is_disputed.sum()), int(self._looks_wrong.sum())
        # By the given label's own probability, which keeps its digits where the doubt rounds to 1.
        self.ranking = np.lexsort((own, ~is_disputed, ~self._looks_wrong))
        for original, label in zip(data.originals.tolist(), data.labels, strict=True):
            self._labels_of[original].add(label)

    def _as_counted(self, probabilities: Floats, truth: Integers, own: Floats) -> Flags:
        """Which examples look wrong: as many as the model's summary says, and first those that meet its rule.

        The summary counts on its tuning sample, where the scores differ a little from these.
        """
        summary = self.model.summary()
        is_flagged = np.array([label in summary.flagged for label in self._classes])
        meets_rule = looks_wrong(np.log(np.maximum(probabilities, 1e-300)), truth, is_flagged)
        is_lone = np.bincount(truth)[truth] == 1  # such an example always looks like another label's
        is_wrong = np.zeros(len(truth), bool)
        is_wrong[np.lexsort((own, ~meets_rule, is_lone))[: summary.wrong_lessons]] = True
        return is_wrong

    def _notes(self) -> Iterator[str]:
        if conflicts := sum(len(labels) > 1 for labels in self._labels_of.values()):
            yield f"{counted(conflicts, 'text stands', 'texts stand')} under more than one label."
        if lone := lone_labels(self.data.labels):
            yield f"A label with one example is always in doubt, and may be a typo: {names(lone)}."

    def _may_explain(self, case: Case) -> bool:
        self._explained += max(LEAST_COST, len(as_text(case.item)))
        return bool(self._top) or len(self._suspects) < PRINTED or self._explained < EXPLAINED

    def _suspect(self, row: int) -> Suspect:
        case = self.data.case(row, self._classes[self._rival[row]], float(self._rival_probability[row]))
        why = None
        if self._may_explain(case):
            against = case.label if case.probability > 1 - self.doubt[row] else case.predicted
            explanation = self.model.explain(case.item, leave_out=case.label, against=against)
            why = grounds(case.item, explanation, -1 if explanation.verdict.label == case.label else 1)
        copies = sorted_labels(self._labels_of[self.data.originals[row]] - {case.label})
        return Suspect(case, float(self.doubt[row]), why, copies, bool(self._looks_wrong[row]))

    def _cells(self, suspect: Suspect) -> list[str]:
        case, words = suspect.case, excerpt(", ".join(suspect.words[:4]), 40)
        labels = map(self.name, (case.label, case.predicted))
        return [case.place, likelihood(suspect.doubt), *labels, words, excerpt(as_text(case.item), 50)]
