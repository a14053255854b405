import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from forums import GOOD, UNKNOWN, example_comments, put_on_list
from support import run, text_set

import pusu
from pusu.errors import InputError
from pusu.moderation import queue as queue_module
from pusu.moderation.queue import NoFlagError, NotFoundError, Queue, QueueFullError
from pusu.moderation.trust import trust


@pytest.fixture
def queue(forum):
    put_on_list(forum, "block", "casino")
    return Queue(forum)


def told(queue, after=0):
    return [(decision.id, decision.action, decision.label) for decision in queue.decisions(after, 100)]


def held(queue, id, text=UNKNOWN):
    assert queue.moderate(id, text).action == "review"
    return queue.upcoming(100)[-1].number


def in_files(forum, text):
    return any(text.encode() in file.read_bytes() for file in forum.path.iterdir())


def test_a_comment_that_passes_is_not_stored(queue):
    assert queue.moderate(1, GOOD).action == "pass"
    assert queue.counts() == (0, 0, 0)
    assert not in_files(queue.filter, GOOD)


def test_a_decision_teaches_at_once_and_tells_the_site_with_its_own_id(queue):
    queue.decide(held(queue, 7), "block")
    assert queue.filter.classify(UNKNOWN).label == "abusive"
    queue.decide(held(queue, "post/8", "жщы"), "pass")
    assert told(queue) == [(7, "block", "abusive"), ("post/8", "pass", "ok")]
    assert queue.counts().waiting == 0


def test_asking_again_neither_queues_twice_nor_overrules_the_moderator(queue):
    number = held(queue, 1)
    assert held(queue, 1) == number
    queue.decide(number, "block")
    assert queue.moderate(1, UNKNOWN).action == "block"
    assert queue.counts() == (0, 0, 0)
    assert told(queue) == [(1, "block", "abusive")]


def test_an_approval_cannot_land_on_words_that_the_moderator_never_saw(queue):
    seen = held(queue, 1)
    held(queue, 1, "жщы")
    with pytest.raises(NotFoundError):
        queue.decide(seen, "pass")


def test_an_edit_cancels_an_approval_that_the_site_has_not_fetched(queue):
    queue.decide(held(queue, 1), "pass")
    assert queue.moderate(1, "casino").action == "block"
    assert told(queue) == []


def test_editing_a_rejected_comment_does_not_publish_it(queue):
    queue.decide(held(queue, 1), "block")
    assert queue.moderate(1, GOOD).action == "review"


def test_undo_restores_the_counts_the_place_in_line_and_the_sites_state(queue):
    before = queue.filter.summary()
    first, second = held(queue, 1), held(queue, 2, "жщы")
    queue.decide(first, "pass")
    cursor = queue.decisions(0, 10)[-1].cursor
    queue.undo(first)
    after = queue.filter.summary()
    assert (after.labels, after.features) == (before.labels, before.features)
    assert [comment.number for comment in queue.upcoming(10)] == [first, second]
    assert told(queue, cursor) == [(1, "review", None)]


def test_undoing_the_decision_on_an_edit_brings_back_the_earlier_lesson(queue):
    queue.decide(held(queue, 1), "pass")
    edited = held(queue, 1, "жщы")
    queue.decide(edited, "block")
    queue.undo(edited)
    assert (queue.filter.lesson(1).item, queue.filter.lesson(1).label) == (UNKNOWN, "ok")


def test_a_block_can_be_restored_and_that_can_be_undone(queue):
    queue.moderate(1, "The casino scene is the best in the film.")
    (blocked,) = queue.blocks(10)
    queue.decide(blocked.number, "pass")
    assert (told(queue), queue.blocks(10)) == ([(1, "pass", "ok")], [])
    queue.undo(blocked.number)
    assert (told(queue), queue.blocks(10)) == ([(1, "block", None)], [blocked])


def test_only_the_latest_blocks_are_kept(queue, monkeypatch):
    monkeypatch.setattr(queue_module, "BLOCKS_KEPT", 3)
    held(queue, "waits")
    for id in range(5):
        queue.moderate(id, "casino")
    assert [comment.site_id for comment in queue.blocks(10)] == [4, 3, 2]
    assert queue.counts().waiting == 1


def test_a_full_queue_refuses_the_new_and_drops_nothing(queue):
    queue.max_waiting = 2
    numbers = [held(queue, 1), held(queue, 2)]
    with pytest.raises(QueueFullError):
        queue.moderate(3, UNKNOWN)
    assert [queue.moderate(*given).action for given in [(1, UNKNOWN), (4, GOOD), (5, "casino")]] == [
        "review",
        "pass",
        "block",
    ]
    assert [comment.number for comment in queue.upcoming(10)] == numbers


def test_of_two_moderators_deciding_one_comment_only_one_is_heard(queue):
    number = held(queue, 1)
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(queue.decide, number, action) for action in ("pass", "block") * 3]
    (label,) = [attempt.result() for attempt in tries if not attempt.exception()]
    assert queue.filter.lesson(1).label == told(queue)[0][2] == label


def test_forgetting_erases_a_comment_from_the_queue_too(queue):
    queue.decide(held(queue, 1, "жщы ъэю"), "block")
    held(queue, 2)
    queue.filter.forget(1, 2)
    assert not in_files(queue.filter, "жщы")
    assert not in_files(queue.filter, UNKNOWN)


def test_a_withdrawn_comment_is_erased_but_the_site_cannot_take_a_lesson_away(queue):
    undone = held(queue, 1, "жщы")
    queue.decide(undone, "pass")
    queue.undo(undone)
    queue.withdraw("1")
    assert not in_files(queue.filter, "жщы")
    queue.decide(held(queue, 2), "block")
    with pytest.raises(NotFoundError):
        queue.withdraw("2")
    held(queue, 2, "ъэю")
    queue.withdraw("2")
    assert (queue.counts().waiting, queue.filter.lesson(2).item) == (0, UNKNOWN)
    assert not in_files(queue.filter, "ъэю")


def test_age_erases_blocks_but_never_what_waits(queue):
    queue.decide(held(queue, 1), "pass")
    held(queue, 1, "жщы")
    queue.moderate(2, "casino")
    queue.filter.forget_before(time.time() + 1)
    assert queue.counts() == (1, 0, 0)


def test_a_filter_that_flags_nothing_refuses_to_moderate(tmp_path):
    with pusu.Filter(tmp_path / "forum") as forum:
        forum.learn_many(*example_comments())
        with pytest.raises(NoFlagError, match="--flag"):
            Queue(forum).moderate(1, GOOD)


def test_rejecting_teaches_the_likeliest_bad_label_unless_one_is_named(tmp_path):
    with pusu.Filter(tmp_path / "forum", flag=[1, 2]) as forum:
        forum.learn_many(["nice work", "stupid idiot", "cheap pills"], [0, 1, 2])
        queue = Queue(forum)
        assert queue.decide(held(queue, "a", "pills, cheap"), "block") == 2
        assert queue.decide(held(queue, "b", "pills again"), "block", 1) == 1
        assert queue.decide(held(queue, "c", "hello"), "pass") == 0


def test_until_the_filter_is_trusted_only_phrases_keep_a_comment_from_review(empty):
    texts, labels = example_comments()
    queue = Queue(empty)
    put_on_list(empty, "block", "casino")
    put_on_list(empty, "allow", "weekly thread")
    assert trust(empty)[:2] == (False, 0)
    empty.learn_many(texts[:20], labels[:20])
    assert 0 < trust(empty).progress < 1
    actions = [queue.moderate(*given).action for given in enumerate([GOOD, "casino", "Weekly thread"])]
    assert actions == ["review", "block", "pass"]
    empty.learn_many(texts, labels)
    assert trust(empty).trusted
    assert queue.moderate("later", GOOD).action == "pass"


def test_many_lessons_that_teach_nothing_do_not_earn_trust(empty):
    texts, labels = example_comments()
    empty.learn_many(texts, random.Random(0).sample(labels, len(labels)))
    assert not trust(empty).trusted


def test_thirty_offensive_comments_among_three_hundred_do_not_earn_trust(tmp_path):
    rows = list(zip(*text_set("tweeteval-offensive", "train"), strict=True))
    bad = [row for row in rows if row[1] == "offensive"][:30]
    good = [row for row in rows if row[1] != "offensive"][:270]
    with pusu.Filter(tmp_path / "forum", flag="offensive") as forum:
        forum.learn_many(*zip(*bad, *good, strict=True))
        assert (forum.summary().bad_examples, trust(forum).trusted) == (30, False)


def test_past_comments_come_after_waiting_ones_with_the_doubtful_first(queue):
    taught = example_comments()[0][0]
    clear = [GOOD, "Shut up, you stupid useless idiot."]
    assert queue.add_past([*clear, UNKNOWN, UNKNOWN, " ", taught]) == (3, 3)
    assert queue.add_past(clear) == (0, 2)
    queue.moderate(1, "жщы")
    upcoming = queue.upcoming(10)
    assert [comment.text for comment in upcoming[:2]] == ["жщы", UNKNOWN]
    queue.decide(upcoming[1].number, "pass")
    assert (queue.counts().past, told(queue)) == (2, [])


def test_one_overlong_past_comment_is_named_and_nothing_is_loaded(queue):
    with pytest.raises(InputError, match="comment 2 has 100,001 characters"):
        queue.add_past(["fine", "x" * 100_001])
    assert queue.counts().past == 0


def test_the_command_line_starts_an_empty_filter_and_loads_past_comments(tmp_path):
    (tmp_path / "past.csv").write_text("text\nfirst comment\n第二条评论\n", encoding="utf-8")
    run("learn", "-m", tmp_path / "forum", "--flag", "abusive")
    run("learn", "-m", tmp_path / "forum", "--queue", tmp_path / "past.csv")
    with pusu.Filter(tmp_path / "forum") as forum:
        assert {comment.text for comment in Queue(forum).upcoming(10)} == {"first comment", "第二条评论"}
        assert forum.summary().examples == 0


def test_another_spelling_of_a_label_makes_no_second_label(queue):
    queue.teach(["what a muppet"], ["Abusive"], [None])
    assert queue.decide(held(queue, 1), "block", "ABUSIVE ") == "abusive"
    assert told(queue) == [(1, "block", "abusive")]
    with pytest.raises(InputError, match="blank"):
        queue.teach(["hello"], [" "], [None])
    assert queue.filter.counts() == {"abusive": 152, "ok": 150}


def test_the_site_misses_no_decision_of_a_filter_that_was_rebuilt(queue, tmp_path):
    queue.decide(held(queue, 1), "pass")
    cursor = queue.decisions(0, 10)[-1].cursor
    with pusu.Filter(tmp_path / "rebuilt", flag="abusive") as forum:
        rebuilt = Queue(forum)
        rebuilt.decide(held(rebuilt, 7), "pass")
        assert told(rebuilt, cursor) == [(7, "pass", "ok")]


def test_the_site_misses_no_decision_when_the_clock_is_set_back(queue, monkeypatch):
    first, second = held(queue, 1), held(queue, 2, "жщы")
    queue.decide(first, "pass")
    cursor = queue.decisions(0, 10)[-1].cursor
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    queue.decide(second, "pass")
    assert told(queue, cursor) == [(2, "pass", "ok")]
