"""What `evaluate` returns for a `Tagger`: its figures as text, as JSON and as a report."""

from collections.abc import Iterator
from typing import Any

from pusu.analysis.evaluate.evaluation_page import labels_section, slices_section
from pusu.analysis.evaluate.evaluation_text import label_blocks, slice_blocks
from pusu.analysis.evaluate.tags.tag_measures import TagMeasures, TagPredictions
from pusu.analysis.evaluate.trial import Trial
from pusu.analysis.label_names import names
from pusu.analysis.report.cards import CaseCard, card_list, evidence_key, pill
from pusu.analysis.report.display import Block, Heading, Result, TableBlock, first_of, interval
from pusu.analysis.report.page import Opening, Section, page, room_beside
from pusu.analysis.report.words import words_section
from pusu.features.items import as_text
from pusu.terminal import counted, excerpt, likelihood, percent


class TagEvaluation(TagMeasures, Result):
    """The figures of `TagMeasures`, ready to show."""

    def __init__(self, record: TagPredictions, trial: Trial) -> None:
        super().__init__(record, trial)
        self.notes = list(trial.notes)
        if self.also_in_training:
            repeats = f"{self.also_in_training:,} of the {self.examples:,} test texts"
            self.notes.insert(0, f"{repeats} also stand in the training part, which flatters the scores.")

    def to_dict(self) -> dict[str, Any]:
        return {**self.figures(), "notes": self.notes}

    def blocks(self) -> Iterator[Block]:
        yield Heading(f"{counted(self.examples, 'text')}, scored {self.scheme}")
        yield from self._warnings()
        first, *rest = self._figure_rows()
        yield TableBlock(first, rest, "<>")
        yield from slice_blocks(self.slices, self.trial)
        yield from label_blocks(self.labels, self.worst_labels, self.name, self.trial, "tag")
        if shown := self.mistakes[: self.trial.top]:
            yield Heading(
                f"Texts with a wrong or missed tag, surest first ({len(shown):,} of {len(self.mistakes):,})"
            )
            rows = [
                [
                    case.place,
                    self.name(case.label),
                    self.name(case.predicted),
                    excerpt(as_text(case.item), 60),
                ]
                for case, _ in shown
            ]
            yield TableBlock(["where", "tags", "predicted", "text"], rows)

    def to_html(self) -> str:
        tested = f"{counted(self.examples, 'text')} with {counted(len(self.labels), 'tag')} were tested."
        opening = Opening(
            title=f"Micro-F1 is {percent(self.micro_f1)}; the baseline is {percent(self.baseline_micro_f1)}",
            lead=" ".join([*self._warnings(), tested]),
            about=self.trial.about(),
            notes=self.notes,
            figures=[
                (what[0].upper() + what[1:], share, remark) for what, share, remark in self._figure_rows()
            ],
        )
        sections = [
            slices_section(self.slices, self.trial),
            labels_section(self.labels, self.worst_labels, self.name, "tag"),
            words_section(self.model(), self.name),
        ]
        return page("evaluate", opening, [*sections, self._mistakes_section(room_beside(sections))])

    def _figure_rows(self) -> list[tuple[str, str, str]]:
        balance = f"precision {percent(self.precision)}, recall {percent(self.recall)}"
        return [
            ("micro-F1", percent(self.micro_f1), f"{interval(self.micro_f1_interval)}; {balance}"),
            (
                "baseline",
                percent(self.baseline_micro_f1),
                f"from always answering {names(self.baseline_tags, 3)}",
            ),
            ("macro-F1", percent(self.macro_f1), "each tag counts the same"),
            ("all tags right", percent(self.accuracy), f"against a baseline of {percent(self.baseline)}"),
        ]

    def _warnings(self) -> Iterator[str]:
        if not self.beats_baseline:
            yield (
                "As far as these texts show, the model is no better than the baseline of giving every"
                " text the commonest tags. More examples would help, and `pusu audit` finds missing tags."
            )

    def _mistakes_section(self, budget: int) -> Section:
        cards = []
        for (case, tag), grounds in self.worst_mistakes():
            side = "against" if tag in case.label else "of"
            verdict = [
                pill("tagged", self.name(case.label), is_models=False),
                pill("predicted", self.name(case.predicted), is_models=True),
                f"{likelihood(case.probability)} sure {side} {self.name(tag)}",
            ]
            cards.append(CaseCard(case, grounds, verdict))
        listed, shown = card_list(cards, len(cards), budget)
        hint = [
            f"Surest first, {first_of(shown, len(self.mistakes))}. Some may be tags that the data lacks. ",
            evidence_key("for the model's answer", "against it"),
        ]
        return Section("mistakes", "Worst mistakes", hint if shown else "There were none.", listed)
