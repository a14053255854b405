"""Scoring together the short texts that arrive together, since a call costs more than a text does."""

import asyncio
from collections.abc import Callable

from pusu.model.verdicts.verdict import Verdict


class Batcher:
    """Gathers the texts of one turn of the event loop. A lone request waits for nothing."""

    def __init__(self, classify_many: Callable[[list[str]], list[Verdict]]) -> None:
        self._classify_many = classify_many
        self._texts: list[str] = []
        self._answers: list[asyncio.Future[Verdict]] = []

    def classify(self, text: str) -> asyncio.Future[Verdict]:
        loop = asyncio.get_running_loop()
        if not self._texts:
            loop.call_soon(self._flush)
        self._texts.append(text)
        self._answers.append(loop.create_future())
        return self._answers[-1]

    def _flush(self) -> None:
        texts, answers = self._texts, self._answers
        self._texts, self._answers = [], []
        try:
            for answer, verdict in zip(answers, self._classify_many(texts), strict=True):
                if not answer.done():
                    answer.set_result(verdict)
        except Exception as error:  # no text is an error, so the fault is the model's and everyone gets it
            for answer in answers:
                if not answer.done():
                    answer.set_exception(error)
