"""`pusu lists`."""

import json

import pytest
import released
from support import run

import pusu


@pytest.fixture
def empty(tmp_path):
    with pusu.Filter(tmp_path / "forum", flag="abusive") as forum:
        yield forum


def test_the_command_shows_which_good_lessons_a_file_of_phrases_would_have_blocked(empty, tmp_path):
    texts = ["my casino trip was fun", "casino bonus here", "the casino royale film", "nothing"]
    empty.learn_many(texts, ["ok", "abusive", "ok", "ok"])
    empty.add_to_list("allow", "casino royale")
    file = tmp_path / "words.txt"
    file.write_bytes("# gambling, mostly\r\ncasino\r\n\r\n网上赌博\r\n".encode("utf-16"))

    shown = run("lists", "-m", empty.path, "block", "--file", file, "--dry-run").out
    assert [text in shown for text in texts] == [True, False, False, False]
    assert len(empty.lists) == 1

    report = json.loads(run("lists", "-m", empty.path, "block", "--file", file, "--json").out)
    assert [lesson["text"] for lesson in report["good_lessons"]] == texts[:1]
    assert "网上赌博" in run("lists", "-m", empty.path).out
    assert "Removed" in run("lists", "-m", empty.path, "remove", "CASINO").out
    assert [entry.value for entry in empty.lists.entries] == ["casino royale", "网上赌博"]


def test_the_command_names_the_file_and_each_bad_line(empty, tmp_path):
    file = tmp_path / "words.txt"
    file.write_text("# a comment\nfine\nspam*\n.\n")
    error = run("lists", "-m", empty.path, "block", "--file", file, status=1).err
    assert all(part in error for part in ("words.txt", 'line 3, "spam*"', 'line 4, "."'))
    assert "--file" in run("lists", "-m", empty.path, "block", file, status=2).err


def test_a_released_phrase_that_would_now_be_refused_is_pointed_out_and_can_be_removed(tmp_path):
    path = released.unpack(tmp_path) / "forum"
    assert '"spam*" has a wildcard' in run("lists", "-m", path).err
    assert "Removed" in run("lists", "-m", path, "remove", "spam*").out
