"""A backup is the whole filter, and an export restores all but its queue."""

import json
import sqlite3
import stat
import threading
from contextlib import closing

import pytest
import released
from filter_support import SECRET, assert_model_is_its_lessons, lesson, lessons, taught
from support import run

import pusu
from pusu.errors import InputError, StorageError
from pusu.filter.exporting import export
from pusu.moderation.queue import Queue


@pytest.fixture
def forum(tmp_path):
    with taught(tmp_path / "forum", 60, flag="ham", max_missed=0.2) as made:
        made.add_to_list("block", ["casino"])
        made.add_to_list("allow", ["ann"], kind="author")
        made.learn("by a moderator", "ham", by="bob")
        yield made


def settings(filter):
    return filter.stored_options, [entry[1:] for entry in filter.lists.entries]


def exported(forum):
    file = forum.path.with_suffix(".jsonl")
    file.write_text("".join(json.dumps(record) + "\n" for record in export(forum.path)))
    return file


def test_a_backup_has_the_lessons_settings_queue_and_keys_and_is_private(forum, tmp_path):
    Queue(forum).add_past([SECRET])
    (forum.path / "token").write_text("key")
    (forum.path / "token").chmod(0o600)
    assert "61 lessons" in run("backup", "-m", forum.path, "-o", tmp_path / "backups/today").out
    with pusu.Filter(tmp_path / "backups/today", create=False) as copy:
        assert (list(copy), settings(copy)) == (list(forum), settings(forum))
        assert Queue(copy).counts() == Queue(forum).counts()
        assert (copy.path / "token").read_text() == "key"
        assert not any(file.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for file in copy.path.iterdir())


def test_a_backup_of_a_filter_that_is_being_taught_is_sound(forum, tmp_path):
    def teach():
        for number in range(100, 130):
            forum.learn(*lesson(number))

    teacher = threading.Thread(target=teach)
    teacher.start()
    for number in range(3):
        forum.backup(tmp_path / f"copy-{number}")
    teacher.join()
    for number in range(3):
        copy = pusu.Filter(tmp_path / f"copy-{number}", create=False)
        copy.verify()
        assert_model_is_its_lessons(copy)


def test_a_backup_replaces_nothing_and_is_never_of_a_damaged_ledger(forum, tmp_path):
    taught(tmp_path / "other", 3).close()
    with pytest.raises(StorageError, match="there already"):
        forum.backup(tmp_path / "other")
    with pytest.raises(pusu.errors.OptionError, match="inside the filter"):
        forum.backup(forum.path / "copy")
    with closing(sqlite3.connect(forum.path / "ledger.sqlite")) as db, db:
        db.execute("UPDATE lesson SET time = 1 WHERE number = 7")
    with pytest.raises(StorageError, match=r"forum/ledger\.sqlite is damaged"):
        forum.backup(tmp_path / "copy")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["forum", "other"]


def test_a_backup_or_an_export_of_format_1_leaves_it_as_it_is(tmp_path):
    old = released.unpack(tmp_path) / "forum"
    run("backup", "-m", old, "-o", tmp_path / "copy")
    run("learn", "-m", tmp_path / "new", "-", stdin=run("export", "-m", old).stdout)
    for folder in (old, tmp_path / "copy"):
        with closing(sqlite3.connect(folder / "ledger.sqlite")) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (1,)
    options, entries = settings(pusu.Filter(tmp_path / "new"))
    assert (options, sorted(entries)) == (
        pusu.Filter(old).stored_options,
        sorted(settings(pusu.Filter(old))[1]),
    )
    assert len(entries) == 5


@pytest.mark.parametrize("from_folder", [False, True])
def test_a_restored_filter_has_the_flags_options_lists_and_teachers(forum, tmp_path, from_folder):
    with pusu.Filter(tmp_path / "new") as new:
        new.learn_examples(pusu.read(forum.path if from_folder else exported(forum)))
        assert settings(new) == settings(forum)
        assert new.teachers() == {"bob": 1}
        assert new.classify("a casino").action == "block"


def test_every_line_of_an_export_is_a_lesson_and_a_search_has_no_settings(forum):
    assert all("text" in record for record in export(forum.path))
    assert ["filter" in record for record in export(forum.path, search="A MODERATOR")] == [False]


def test_a_filter_with_no_lessons_is_restored_too(tmp_path):
    empty = pusu.Filter(tmp_path / "empty", flag="abusive")
    run("learn", "-m", tmp_path / "new", exported(empty))
    assert pusu.Filter(tmp_path / "new").stored_options == {"flag": ["abusive"]}


def test_given_options_win_and_a_filter_with_lessons_keeps_its_own(forum, tmp_path):
    assert "Restored" in run("learn", "-m", tmp_path / "new", exported(forum), "--flag", "spam").err
    assert pusu.Filter(tmp_path / "new").stored_options == {"flag": ["spam"], "max_missed": 0.2}
    taught(tmp_path / "other", 3).close()
    assert "does not take the source's options" in run("learn", "-m", tmp_path / "other", exported(forum)).err
    assert settings(pusu.Filter(tmp_path / "other")) == ({}, [])


@pytest.mark.parametrize(
    "nonsense", [7, {"options": []}, {"lists": ["x"]}, {"lists": [{"value": 1}]}], ids=str
)
def test_nonsense_for_settings_is_refused_by_its_line(tmp_path, nonsense):
    (tmp_path / "x.jsonl").write_text(json.dumps({"pusu_lesson": 1, "filter": nonsense}))
    with pytest.raises(InputError, match="line 1"):
        pusu.read(tmp_path / "x.jsonl").load()


def test_learn_and_status_lead_with_the_forecast_and_count_the_wrong_lessons(tmp_path):
    texts, labels = lessons(900)
    labels[0:9:3] = ["ham"] * 3
    with pusu.Filter(tmp_path / "inbox") as inbox:
        inbox.learn_many(texts, labels)
    for command in ("learn", "status"):
        shown = run(command, "-m", inbox.path).out
        assert shown.startswith("Of 100 good texts")
        assert "look wrong" in shown
    audited = run("audit", inbox.path, "--top", 3).out
    assert all(f"n{number}x" in audited or inbox.lesson_id(texts[number]) in audited for number in (0, 3, 6))
