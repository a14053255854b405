"""What `evaluate` returns for one model, where each text has one label."""

from collections.abc import Iterator
from typing import Any

from pusu.analysis.evaluate.evaluation_page import evaluation_page
from pusu.analysis.evaluate.evaluation_text import evaluation_blocks, notes_on
from pusu.analysis.evaluate.measures import Measures
from pusu.analysis.evaluate.predictions import Predictions
from pusu.analysis.evaluate.trial import Trial
from pusu.analysis.report.display import Block, Result


class Evaluation(Measures, Result):
    """The figures of `Measures`, as text, as JSON and as a report."""

    def __init__(self, record: Predictions, trial: Trial) -> None:
        super().__init__(record, trial)
        self.notes = [*notes_on(self), *trial.notes]

    def blocks(self) -> Iterator[Block]:
        return evaluation_blocks(self)

    def to_dict(self) -> dict[str, Any]:
        return {**self.figures(), "notes": self.notes}

    def to_html(self) -> str:
        return evaluation_page(self, self.notes)
