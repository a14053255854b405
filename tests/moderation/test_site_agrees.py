"""Whatever a site and its moderators do, the site ends up showing what pusu holds to be right."""

import contextlib
import random

import pytest
from forums import GOOD, in_files

from pusu.ledger.schema import queue_tables
from pusu.moderation.comment_fields import comment_item
from pusu.moderation.deciding import decide, relabel
from pusu.moderation.refusals import ConflictError, NotFoundError

WORDINGS = [GOOD, "casino жщы", "ζξψ жщы", "ζξψ ωφθ жщы", "you stupid idiot жщы"]
STEPS = ["send"] * 4 + ["decide"] * 3 + ["undo", "undo", "relabel", "report", "delete", "list", "sync"]


@pytest.mark.parametrize("seed", range(4))
def test_the_site_agrees_with_the_queue_and_deleting_everything_leaves_no_trace(queue, seed):
    rng, forum = random.Random(seed), queue.filter
    before, sent, shown, cursor = forum.counts(), {}, {}, 0

    def kept(id):
        with forum.ledger.reading() as db:
            return queue_tables.find(db, "id", f"@blog/{id}")

    def sync():
        nonlocal cursor
        page = queue.decisions(cursor, 1000, "blog")
        shown.update({decision.id: decision.action for decision in page.decisions})
        cursor = page.cursor
        assert shown.keys() == sent.keys()
        for id, item in sent.items():
            if comment := kept(id):
                assert (comment.item, comment.action or queue_tables.ACTION_IN[comment.tray]) == (
                    item,
                    shown[id],
                )
            else:
                assert shown[id] == "pass"

    def take(step, id, action, by):
        if step == "send":
            sent[id] = comment_item(rng.choice(WORDINGS), author=rng.choice([None, "Щукарь"]))
            shown[id] = queue.moderate(id, sent[id], "blog").action
            sent[id] = kept(id).item if kept(id) else sent[id]  # the same words without an author are no edit
        elif step == "decide" and kept(id):
            decide(forum, kept(id).number, action, by=by)
        elif step == "undo" and kept(id):
            queue.undo(kept(id).number, by)
        elif step == "relabel":
            relabel(forum, f"@blog/{id}", "ok" if action == "pass" else "abusive", by=by)
        elif step == "report" and id in sent:
            queue.report(id, sent[id], action, "blog")
        elif step == "delete" and id in sent:
            del sent[id], shown[id]
            queue.withdraw(id, "blog")
        elif step == "list":
            forum.add_to_list("block" if action == "block" else "review", "ωφθ")
        elif step == "sync":
            sync()

    for _ in range(120):
        with contextlib.suppress(ConflictError, NotFoundError):
            take(
                rng.choice(STEPS),
                rng.randrange(3),
                rng.choice(["pass", "block"]),
                rng.choice(["ann", "ann", "bo"]),
            )
    sync()
    for id in range(3):
        with contextlib.suppress(NotFoundError):
            queue.withdraw(id, "blog")
    assert forum.counts() == before
    assert not in_files(forum, "жщы")
    assert not in_files(forum, "Щукарь")
