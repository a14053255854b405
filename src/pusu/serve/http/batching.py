"""Scoring together the short texts that arrive together, since a call costs more than a text does."""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Answer = TypeVar("Answer")


class Batcher(Generic[Answer]):
    """Gathers the texts of one turn of the event loop. A lone request waits for nothing.

    Counting is so quick that it is done in the loop. If `is_slow`, as with embeddings, it is in a thread.
    """

    def __init__(self, classify_many: Callable[[Any], list[Answer]], is_slow: bool = False) -> None:
        self.classify_many, self._is_slow = classify_many, is_slow
        self._texts: list[str] = []
        self._answers: list[asyncio.Future[Answer]] = []
        self._scoring: asyncio.Task[None] | None = None

    def classify(self, text: str) -> asyncio.Future[Answer]:
        """The text's verdict, once the texts that came with it are scored."""
        loop = asyncio.get_running_loop()
        self._texts.append(text)
        self._answers.append(loop.create_future())
        if self._scoring is None:
            self._scoring = loop.create_task(self._score_all())
        return self._answers[-1]

    async def _score_all(self) -> None:
        try:
            while self._texts:
                texts, answers = self._texts, self._answers
                self._texts, self._answers = [], []
                await self._score(texts, answers)
        finally:
            self._scoring = None

    async def _score(self, texts: list[str], answers: list[asyncio.Future[Answer]]) -> None:
        try:
            if self._is_slow:
                verdicts = await asyncio.to_thread(self.classify_many, texts)
            else:
                verdicts = self.classify_many(texts)
            for answer, verdict in zip(answers, verdicts, strict=True):
                if not answer.done():
                    answer.set_result(verdict)
        except Exception as error:  # no text is an error, so the fault is the model's and everyone gets it
            for answer in answers:
                if not answer.done():
                    answer.set_exception(error)
