"""The routes of the review queue: the site's side, and the moderator's."""

from starlette.concurrency import run_in_threadpool

from pusu.ledger.queue_tables import Comment
from pusu.moderation.queue import Queue
from pusu.moderation.trust import sides, trust
from pusu.serve.http import shapes
from pusu.serve.http.access import Role
from pusu.serve.http.endpoints import endpoint
from pusu.serve.http.judging import highlights, phrase_matches
from pusu.serve.http.monitoring import Metrics

_HIGHLIGHTED_LENGTH = 3000  # characters; explaining all of a few huge comments would hang the page


class Moderating:
    def __init__(self, queue: Queue, metrics: Metrics) -> None:
        self._queue, self._filter, self._metrics = queue, queue.filter, metrics

    @endpoint("POST", "/v1/moderate", Role.SITE, 409, 503)
    async def moderate(self, body: shapes.NewComment) -> shapes.Moderated:
        """Judge a new or edited comment, and queue it if the action is `review`. It is safe to repeat."""
        verdict = await run_in_threadpool(self._queue.moderate, body.id, body.text)
        self._metrics.count_verdict("/v1/moderate", verdict.action)
        return shapes.Moderated(**verdict.to_dict(), id=body.id)

    @endpoint("GET", "/v1/decisions", Role.SITE, 503)
    def decisions(self, query: shapes.Since) -> shapes.Decisions:
        """Fetch what moderators have decided since a cursor, oldest first."""
        found = self._queue.decisions(query.after, query.limit + 1)
        page = found[: query.limit]
        decisions = [shapes.Decision(d.id, d.action, d.label, d.time) for d in page]
        return shapes.Decisions(decisions, page[-1].cursor if page else query.after, len(found) > len(page))

    @endpoint("DELETE", "/v1/comments/{id}", Role.SITE, 503)
    def withdraw(self, id: shapes.Name) -> shapes.Done:
        """Erase a waiting or blocked comment, as when its author deletes it."""
        self._queue.withdraw(id)
        return shapes.Done(True)

    @endpoint("GET", "/v1/queue", Role.MODERATOR, 503)
    def upcoming(self, query: shapes.Limit) -> shapes.Comments:
        """List the comments to decide next: waiting ones, oldest first, then the most useful past ones."""
        counts = self._queue.counts()
        return self._shown(self._queue.upcoming(query.limit), counts.waiting + counts.past)

    @endpoint("POST", "/v1/queue", Role.MODERATOR, 503)
    def add_past(self, body: shapes.PastComments) -> shapes.Loaded:
        """Load past comments, unlabelled, for the moderator to teach from."""
        return shapes.Loaded(*self._queue.add_past(body.texts))

    @endpoint("GET", "/v1/blocks", Role.MODERATOR, 503)
    def blocks(self, query: shapes.Limit) -> shapes.Comments:
        """List the latest comments that were blocked without a moderator."""
        return self._shown(self._queue.blocks(query.limit), self._queue.counts().blocked)

    @endpoint("POST", "/v1/queue/{number}/decision", Role.MODERATOR, 409, 503)
    def decide(self, number: shapes.Number, body: shapes.Ruling) -> shapes.NewLabel:
        """Approve or reject a waiting, past or blocked comment, which teaches the filter."""
        return shapes.NewLabel(self._queue.decide(number, body.action, body.label))

    @endpoint("DELETE", "/v1/queue/{number}/decision", Role.MODERATOR, 503)
    def undo(self, number: shapes.Number) -> shapes.Done:
        """Undo a decision and its lesson."""
        self._queue.undo(number)
        return shapes.Done(True)

    @endpoint("GET", "/v1/status", Role.MODERATOR, 503)
    def status(self) -> shapes.Status:
        """Say how the filter is doing."""
        summary, labels = self._filter.summary(), sides(self._filter)
        return shapes.Status(
            examples=summary.examples,
            features=summary.features,
            labels={str(label): count for label, count in summary.labels.items()},
            good_labels=labels.good,
            bad_labels=labels.bad,
            accuracy=summary.accuracy,
            accuracy_interval=summary.accuracy_interval,
            block_above=summary.block_above,
            review_above=summary.review_above,
            notes=list(summary.notes),
            trust=shapes.Trust(*trust(self._filter)),
            queue=shapes.QueueCounts(*self._queue.counts()),
        )

    def _shown(self, comments: list[Comment], total: int) -> shapes.Comments:
        shown = []
        for c in comments:
            explanation = shapes.Marks(
                shapes.Verdict.of(self._filter.classify(c.text)),
                highlights(self._filter.model.explain(c.text[:_HIGHLIGHTED_LENGTH])),
                phrase_matches(self._filter, c.text),
            )
            shown.append(shapes.Comment(c.number, c.id, c.text, c.tray, c.time, c.reason, explanation))
        return shapes.Comments(shown, total)
