"""The routes that change what a filter knows: lessons and phrase lists."""

from msgspec import UNSET

from pusu.features.items import as_text
from pusu.filter.phrases import Phrases, add_phrases, remove_phrase
from pusu.ledger.lessons import Lesson
from pusu.moderation.queue import NotFoundError, Queue
from pusu.serve.http import shapes
from pusu.serve.http.access import Role
from pusu.serve.http.endpoints import endpoint


class Teaching:
    def __init__(self, queue: Queue) -> None:
        self._queue, self._filter = queue, queue.filter

    @endpoint("POST", "/v1/lessons", Role.MODERATOR, 503)
    def learn(self, body: shapes.NewLessons) -> shapes.Taught | shapes.TaughtMany:
        """Teach lessons, all or none. A lesson with a queued comment's id and text also decides it."""
        lessons = body.as_list()
        taught = self._queue.teach(
            [lesson.text for lesson in lessons],
            [lesson.label for lesson in lessons],
            [None if lesson.id is None else str(lesson.id) for lesson in lessons],
        )
        outcomes = [shapes.Taught(each.id, each.outcome) for each in taught]
        return outcomes[0] if body.lessons is UNSET else shapes.TaughtMany(outcomes)

    @endpoint("GET", "/v1/lessons", Role.MODERATOR, 503)
    def lessons(self, query: shapes.LessonSearch) -> shapes.Lessons:
        """List or search the lessons, newest first."""
        found = list(self._filter.lessons(search=query.search, limit=query.limit + 1, offset=query.offset))
        return shapes.Lessons([_shown(lesson) for lesson in found[: query.limit]], len(found) > query.limit)

    @endpoint("PATCH", "/v1/lessons/{id}", Role.MODERATOR, 503)
    def relabel(self, id: shapes.Name, body: shapes.NewLabel) -> shapes.Lesson:
        """Move a lesson to another label. If it came from the queue, the site is told."""
        with self._filter.ledger.writing():
            self._queue.teach([self._lesson(id).item], [body.label], [id])
            return _shown(self._lesson(id))

    @endpoint("DELETE", "/v1/lessons/{id}", Role.MODERATOR, 503)
    def forget(self, id: shapes.Name) -> shapes.Done:
        """Undo a lesson exactly, and erase its text from the filter's folder."""
        self._filter.forget(self._lesson(id).id)
        return shapes.Done(True)

    @endpoint("GET", "/v1/phrases", Role.MODERATOR, 503)
    def phrases(self) -> shapes.Phrases:
        """List the phrases to block, review and allow."""
        with self._filter.ledger.reading() as db:
            listed = Phrases.load(db, self._filter.phrases).all
        return shapes.Phrases([shapes.Phrase(*phrase) for phrase in listed])

    @endpoint("POST", "/v1/phrases", Role.MODERATOR, 503)
    def add_phrases(self, body: shapes.NewPhrases) -> shapes.Phrases:
        """Put phrases on a list, moving any that are on another."""
        with self._filter.ledger.writing() as db:
            add_phrases(db, body.list, body.phrases)
        return self.phrases()

    @endpoint("DELETE", "/v1/phrases/{number}", Role.MODERATOR, 503)
    def remove_phrase(self, number: shapes.Number) -> shapes.Phrases:
        """Take a phrase off its list."""
        with self._filter.ledger.writing() as db:
            if not remove_phrase(db, number):
                raise NotFoundError("no phrase has this number")
        return self.phrases()

    def _lesson(self, id: str) -> Lesson:
        lesson = self._filter.lesson(id)
        if lesson is None:
            raise NotFoundError("no lesson has this id")
        return lesson


def _shown(lesson: Lesson) -> shapes.Lesson:
    return shapes.Lesson(lesson.id, lesson.label, as_text(lesson.item), lesson.time)
