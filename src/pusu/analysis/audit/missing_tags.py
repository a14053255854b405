"""Finding the tags that texts lack: raters who pick from a long list mostly err by overlooking one."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from pusu.analysis.audit.suspects import Doubts, Suspect
from pusu.analysis.cases import grounds
from pusu.analysis.dataset import lone_labels, sorted_labels
from pusu.analysis.label_names import names
from pusu.analysis.report.display import TableBlock
from pusu.terminal import counted, percent

LIKELY = 0.5  # a rare tag's threshold is often far lower, and would list many more texts than lack it


class MissingTags(Doubts):
    """A text's `doubt` is the probability of the likeliest tag that it lacks, its case's `predicted`."""

    verbs = ("tagged", "may lack")

    def title(self) -> str:
        return f"{counted(self.disputed, 'text')} may lack a tag" if self.disputed else "No tag looks missing"

    def sentence(self) -> str:
        return (
            f"Judging each of {counted(self.examples, 'example')} without having learned it, the model finds"
            f" a tag missing from {self.disputed:,} ({percent(self.disputed / self.examples)})."
        )

    def dispute_table(self) -> TableBlock:
        missing = Counter(self._classes[self._rival[row]] for row in self.ranking[: self.disputed])
        sizes = self.model.summary().labels
        rows = [[self.name(tag), f"{sizes[tag]:,}", f"{count:,}"] for tag, count in missing.most_common()]
        return TableBlock(["tag", "examples that have it", "examples that may lack it"], rows, "<>>")

    def _judge(self) -> None:
        data = self.data
        column_of = {tag: column for column, tag in enumerate(self._classes)}
        probabilities = np.array(self.model.leave_one_out(data.items, data.labels))
        for row, (original, tags) in enumerate(zip(data.originals.tolist(), data.labels, strict=True)):
            probabilities[row, [column_of[tag] for tag in tags]] = 0
            self._labels_of[original].update(tags)
        self._rival, self.doubt = probabilities.argmax(axis=1), probabilities.max(axis=1)
        self.disputed, self.wrong_lessons = int((self.doubt > LIKELY).sum()), 0
        self.ranking = np.argsort(-self.doubt, kind="stable")

    def _notes(self) -> Iterator[str]:
        if lone := lone_labels(self.data.every_label()):
            yield f"A tag with one example may be a typo: {names(lone)}."

    def _suspect(self, row: int) -> Suspect:
        case = self.data.case(row, self._classes[self._rival[row]], float(self.doubt[row]))
        why = None
        if self._may_explain(case):
            explanation = self.model.explain(case.item, case.predicted, leave_out=case.label)
            why = grounds(case.item, explanation, 1 if explanation.verdict.label == case.predicted else -1)
        copies = sorted_labels(self._labels_of[self.data.originals[row]] - set(case.label))
        return Suspect(case, case.probability, why, copies, looks_wrong=False)
