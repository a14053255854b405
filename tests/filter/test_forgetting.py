"""Forgetting takes all that it names, from every file, and nothing else; and a dry run says the same."""

import json
import sqlite3
import time
from contextlib import closing

import pytest
from filter_support import SECRET, assert_model_is_its_lessons, files_holding, lessons, taught
from forums import upcoming
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

import pusu
from pusu.ledger import texts
from pusu.moderation.queue import Queue
from pusu.sources.example import Example

GOOD = [("first good", "ham"), ("second good", "ham"), ("buy pills", "spam")]


@pytest.fixture
def inbox(tmp_path):
    with pusu.Filter(tmp_path / "inbox") as made:
        yield made


def learn_file(inbox, name, rows):
    file = inbox.path.with_name(name)
    file.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in rows), encoding="utf-8")
    inbox.learn_examples(pusu.read(file))
    return file


def held(inbox):
    return [(lesson.item, lesson.label) for lesson in inbox]


def forget(inbox, **selection):
    """Forget, after checking that a dry run foretells it and changes nothing."""
    before = held(inbox)
    planned = inbox.forget_where(**selection, dry_run=True)
    assert held(inbox) == before
    assert inbox.forget_where(**selection) == planned
    return planned


def waiting(inbox):
    return [comment.text for comment in upcoming(Queue(inbox))]


@pytest.mark.parametrize("good_file_stays", [True, False])
def test_forgetting_a_bad_file_restores_the_lessons_that_it_relabelled(inbox, good_file_stays):
    good = learn_file(inbox, "good.csv", GOOD)
    if not good_file_stays:
        good.unlink()
    bad = learn_file(
        inbox, "bad.csv", [GOOD[0], ("second good", "spam"), ("buy pills", "ham"), (SECRET, "ham")]
    )
    forgotten = forget(inbox, learned_from=bad)
    assert [len(ids) for ids in (forgotten.lessons, forgotten.restored, forgotten.kept)] == [1, 2, 1]
    assert held(inbox) == GOOD
    assert {lesson.source for lesson in inbox} == {str(good)}
    assert_model_is_its_lessons(inbox)
    assert not files_holding(inbox.path)
    assert len(forget(inbox, learned_from=good).lessons) == 3


@pytest.mark.parametrize(("name", "left"), [("new.csv", 0), ("newest.csv", 0), ("old.csv", 1)])
def test_a_renamed_file_is_forgotten_under_any_name(inbox, name, left):
    learn_file(inbox, "old.csv", GOOD[:2]).unlink()
    for _ in range(2):
        new = learn_file(inbox, "new.csv", GOOD)
    new.unlink()
    learn_file(inbox, "newest.csv", GOOD)
    forget(inbox, learned_from=new.with_name(name))
    assert len(held(inbox)) == left


@pytest.mark.parametrize("first", ["a", "b"])
def test_a_lesson_that_two_sources_of_one_run_taught_goes_with_the_second(inbox, first):
    inbox.learn_examples([Example("shared", "ham", source=source) for source in "ab"])
    assert len(forget(inbox, learned_from=first).kept) == 1
    assert len(forget(inbox, learned_from="ab".replace(first, "")).lessons) == 1


def test_a_later_file_with_a_renamed_files_old_name_is_another_source(inbox):
    learn_file(inbox, "today.csv", GOOD[:2]).unlink()
    archived = learn_file(inbox, "monday.csv", GOOD[:2])
    learn_file(inbox, "today.csv", GOOD[2:])
    forget(inbox, learned_from=archived)
    assert held(inbox) == GOOD[2:]


def test_a_text_that_a_bad_import_replaced_comes_back_and_can_be_erased_meanwhile(inbox):
    inbox.learn_many(["original", SECRET], ["ham", "ham"], ["a", "b"], source="first")
    inbox.learn_many(["overwritten", "overwritten too"], ["spam", "spam"], ["a", "b"], source="import")
    assert forget(inbox, examples=[Example(SECRET)]).lessons == []
    assert not files_holding(inbox.path)
    forget(inbox, learned_from="import")
    assert held(inbox) == [("original", "ham")]
    assert not files_holding(inbox.path, "overwritten")


def test_an_edits_old_words_are_erased_unasked(inbox):
    inbox.learn_many(*lessons(100))
    inbox.learn(SECRET, "ham", id="c1", by="ann")
    inbox.learn(SECRET, "ham", id="c1", by="bob")
    inbox.learn("harmless", "ham", id="c1", by="ann")
    assert not files_holding(inbox.path)


def test_the_command_takes_back_one_teachers_recent_lessons(inbox):
    week_ago = time.time() - 7 * 86400
    inbox.learn_examples([Example(text, label, time=week_ago, by="alice") for text, label in GOOD])
    run("learn", "-m", inbox.path, "--by", "alice", "spam=-", stdin="first good\nnewsletter")
    inbox.learn("more pills", "spam", by="bob", source="spamd")
    words = ["forget", "-m", inbox.path, "--by", "alice", "--newer-than", "2d"]
    listed = run(*words, "--dry-run").out
    assert "spam  newsletter" in listed
    assert "1 forgotten; 1 back as taught before" in run(*words).out
    assert held(inbox) == [*GOOD, ("more pills", "spam")]
    assert "taught by 'alise'" in run("forget", "-m", inbox.path, "--by", "alise", status=1).err
    assert (
        json.loads(run("forget", "-m", inbox.path, "--learned-from", "spamd", "--json").out)["forgotten"] == 1
    )


@pytest.mark.parametrize("item", [SECRET, pusu.Document(text=SECRET, author=["ann"])], ids=["text", "fields"])
@pytest.mark.parametrize("way", ["ids", "examples", "by"])
def test_a_forgotten_text_goes_from_the_comments_that_have_it(inbox, item, way):
    Queue(inbox).moderate("c1", SECRET.replace(" ", "\u3000"))
    Queue(inbox).moderate("c2", "another comment")
    inbox.learn(item, "spam", id="lesson", by="ann")
    selection = {"ids": ["lesson"], "examples": [Example(SECRET)], "by": "ann"}
    forgotten = forget(inbox, **{way: selection[way]})
    assert (forgotten.lessons, forgotten.comments) == (["lesson"], ["c1"])
    assert waiting(inbox) == ["another comment"]
    assert not files_holding(inbox.path)


def test_a_named_text_goes_from_the_personal_filters_in_the_folder_too(inbox):
    with pusu.Filter(inbox.path / "users/ann", base=inbox, trust_base=True) as ann:
        ann.learn_many([SECRET, "her own"], ["ham", "ham"])
        assert "Also forgot 1 lesson" in run("forget", "-m", inbox.path, "-", stdin=SECRET).err
        assert held(ann) == [("her own", "ham")]
    assert not files_holding(inbox.path)


def test_an_id_takes_one_lesson_and_names_the_others_with_its_text(inbox):
    inbox.learn_many(["thanks", "thanks"], ["ham", "ham"], ["c1", "c2"])
    Queue(inbox).moderate("c3", "thanks")
    forgotten = forget(inbox, ids=["c1"])
    assert (forgotten.lessons, forgotten.comments, forgotten.twins) == (["c1"], [], ["c2"])


def test_the_edit_that_waits_under_a_forgotten_lessons_id_stays(inbox):
    inbox.learn(SECRET, "spam", id="c1")
    Queue(inbox).moderate("c1", "an edit")
    assert inbox.forget("c1") == 1
    assert waiting(inbox) == ["an edit"]
    assert not files_holding(inbox.path)


def test_erasing_a_comment_touches_neither_its_copies_nor_the_model(tmp_path):
    with taught(tmp_path / "inbox", 5) as inbox:
        for id, text in [("c1", SECRET), ("c2", "me too"), ("c3", "me too")]:
            Queue(inbox).moderate(id, text)
        before = (inbox.path / "snapshot.pusu").stat()
        inbox.erase_comments(["c1", "c2"])
        assert waiting(inbox) == ["me too"]
        assert not files_holding(inbox.path)
        assert (inbox.path / "snapshot.pusu").stat().st_mtime_ns == before.st_mtime_ns


def test_the_room_of_erased_texts_is_used_again_and_no_stale_copy_is_made(inbox):
    for round in range(6):
        items = [f"{round} {n} " + "pad " * (n % 700) + SECRET * (n % 2) for n in range(700)]
        ids = [taught.id for taught in inbox.learn_many(items, ["ham", "spam"] * 350)]
        inbox.forget(*ids[::2], *ids[1:-40:2])
    assert (inbox.path / "ledger.sqlite").stat().st_size < 4_000_000  # 6 MB of text went through it
    inbox.verify()
    inbox.forget(*(lesson.id for lesson in inbox))
    assert not files_holding(inbox.path)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 9000), st.booleans()), max_size=120))
def test_an_erased_text_is_nowhere_in_the_database(steps):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(texts.SCHEMA + "PRAGMA secure_delete = ON;")
        stored = {}
        for place, (size, erase) in enumerate(steps):
            data = (b"<%d>" % place) * (1 + size // 30)
            stored[texts.store(db, data)] = data
            if erase:
                number = list(stored)[size % len(stored)]
                texts.erase(db, [number])
                assert stored.pop(number).partition(b">")[0] + b"><" not in db.serialize()
        assert {number: texts.load(db, number) for number in stored} == stored


TEACHINGS = st.tuples(st.sampled_from("xyz"), st.sampled_from(["ham", "spam"]), st.sampled_from("abc"))


@settings(max_examples=15)
@given(st.lists(TEACHINGS, max_size=10))
def test_forgetting_a_teacher_leaves_each_text_as_the_others_last_taught_it(tmp_path_factory, teachings):
    with pusu.Filter(tmp_path_factory.mktemp("inbox")) as inbox:
        for text, label, by in teachings:
            inbox.learn(text, label, by=by)
        for gone in ("a", "ab"):
            forget(inbox, by=gone[-1])
            assert dict(held(inbox)) == {text: label for text, label, by in teachings if by not in gone}
        assert_model_is_its_lessons(inbox)
