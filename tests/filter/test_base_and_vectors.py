"""A filter names its base and follows it, and embeds each lesson once."""

import json
import shutil
import time
import zlib

import numpy as np
import pytest
from filter_support import SECRET, assert_model_is_its_lessons, lesson, lessons, taught
from support import run

import pusu
from pusu.errors import InputError, OptionError, StorageError


@pytest.fixture
def shared(tmp_path):
    with taught(tmp_path / "shared", 90) as made:
        yield made


def test_a_filter_on_the_starter_works_with_no_lessons(tmp_path):
    run("learn", "-m", tmp_path / "forum", "--base", "starter:abuse")
    texts = ["you are a stupid fucking idiot", "Thanks, the patch works for me"]
    with pusu.Filter(tmp_path / "forum") as forum:
        assert [verdict.action for verdict in forum.classify_many(texts)] == ["review", "pass"]
        assert forum.stored_options == {"base": "starter:abuse"}
        assert (forum.path / "snapshot.pusu").stat().st_size < 100_000
        forum.model.save(tmp_path / "model.pusu")
        assert pusu.load(tmp_path / "model.pusu").classify_many(texts) == forum.classify_many(texts)


@pytest.mark.parametrize("as_object", [True, False])
def test_personal_filters_share_one_base_and_follow_it_without_writing(shared, as_object):
    base = shared if as_object else shared.path
    ann, bob = (
        pusu.Filter(shared.path / "users" / name, base=base, trust_base=True) for name in ("ann", "bob")
    )
    ann.learn(lesson(0)[0], "ham")
    assert [each.classify(lesson(0)[0]).label for each in (ann, bob, shared)] == ["ham", "spam", "spam"]
    written = (ann.path / "snapshot.pusu").stat().st_mtime_ns
    shared.learn_many([f"quokka {n}" for n in range(30)], ["spam"] * 30)
    assert [each.classify("quokka").label for each in (ann, bob)] == ["spam", "spam"]
    assert ann.model.base is bob.model.base
    assert (ann.path / "snapshot.pusu").stat().st_mtime_ns == written


def test_a_filter_inside_its_base_is_backed_up_with_it(shared, tmp_path):
    pusu.Filter(shared.path / "users/ann", base=shared).learn("quokka", "ham")
    shared.backup(tmp_path / "copy")
    with pusu.Filter(tmp_path / "copy/users/ann", create=False) as ann:
        assert ann.stored_options["base"] == str(tmp_path / "copy")
        assert (ann.counts(), ann.classify("cheap watches").label) == ({"ham": 1}, "spam")


@pytest.mark.parametrize("background", [False, True])
def test_a_replaced_model_is_weighed_anew(tmp_path, background):
    texts, labels = lessons(300, start=1000)
    pusu.Classifier().fit(texts, labels).save(tmp_path / "base.pusu")
    with taught(tmp_path / "inbox", 60, base=tmp_path / "base.pusu", background=background) as inbox:
        upside_down = ["ham" if label == "spam" else "spam" for label in labels]
        pusu.Classifier().fit(texts, upside_down).save(tmp_path / "base.pusu")
        expected = pusu.Classifier(base=tmp_path / "base.pusu").fit(*lessons(60)).summary().base
        deadline = time.monotonic() + 60 * background
        while inbox.summary().base != expected and time.monotonic() < deadline:
            time.sleep(0.05)
        assert inbox.summary().base == expected
        assert inbox.classify("cheap watches winner").label == "spam"


def test_without_its_base_a_filter_gives_no_verdict_but_learns_forgets_and_takes_another(shared, tmp_path):
    with taught(tmp_path / "own", 20, base=shared.path) as running:
        shutil.move(shared.path, tmp_path / "moved")
        assert running.classify("cheap watches").label == "spam"
    with pusu.Filter(tmp_path / "own") as own:
        with pytest.raises(StorageError, match=r"cannot open its base.*shared"):
            own.classify("cheap watches")
        assert own.forget(own.learn(SECRET, "ham").id) == 1
        own.configure(base=tmp_path / "moved")
        assert own.summary().base["name"] == str(tmp_path / "moved")
    run("learn", "-m", tmp_path / "own", "--no-base")
    assert pusu.Filter(tmp_path / "own").stored_options == {}


def test_a_base_that_cannot_serve_is_refused_and_nothing_is_made(shared, tmp_path):
    with pytest.raises(StorageError, match="cannot read the base"):
        pusu.Filter(tmp_path / "new", base=tmp_path / "typo")
    with pytest.raises(OptionError, match="names its base"):
        pusu.Filter(tmp_path / "new", base=shared.model)
    assert not (tmp_path / "new").exists()
    child = pusu.Filter(tmp_path / "child", base=shared)
    for base in (shared, child.path):
        with pytest.raises(OptionError, match="its own base"):
            shared.configure(base=base)


class Encoder:
    """Gives each word a random direction, and lists what it was asked."""

    def __init__(self, seed=0):
        self.seed, self.asked = seed, []

    def encode(self, texts):
        self.asked += [text for text in texts if "encoder" not in text]  # not the text that it is known by
        return [sum(map(self._direction, text.split())) for text in texts]

    def _direction(self, word):
        return np.random.default_rng(zlib.crc32(word.encode()) + self.seed).normal(size=32)


@pytest.mark.parametrize("as_rows", [False, True])
def test_each_lesson_is_embedded_once_whatever_is_rebuilt(tmp_path, as_rows):
    texts, labels = lessons(60)
    items = [{"post": text, "size": len(text)} for text in texts] if as_rows else texts
    options = {"columns": {"post": "text", "size": "number"}} if as_rows else {}
    first, second = Encoder(), Encoder()
    with pusu.Filter(tmp_path / "f", **options) as inbox:
        inbox.learn_many(items[:20], labels[:20])
        inbox.configure(embeddings=first)
        inbox.learn_many(items, labels)
    assert sorted(first.asked) == sorted(texts)
    (tmp_path / "f/snapshot.pusu").unlink()
    with pusu.Filter(tmp_path / "f", embeddings=second) as inbox:
        inbox.learn_many(items, labels)
        inbox.configure(max_missed=0.2)
        inbox.learn(items[0], "ham")
        inbox.forget(inbox.lesson_id(items[0]))
        assert second.asked == []
        fresh = pusu.Classifier(embeddings=Encoder(), max_missed=0.2, **options).fit(items[1:], labels[1:])
        assert inbox.classify_many(items[:5]) == fresh.classify_many(items[:5])


def test_a_vector_is_erased_with_its_lesson_or_with_the_option(tmp_path):
    def is_stored(text):
        vector = inbox.options.embeddings.vectors([text]).tobytes()
        inbox.close()
        return vector in (inbox.path / "ledger.sqlite").read_bytes(), vector

    inbox = taught(tmp_path / "f", 30, embeddings=Encoder())
    id = inbox.learn(SECRET, "ham").id
    assert is_stored(SECRET)[0]
    inbox.forget(id)
    assert not is_stored(SECRET)[0]
    _, vector = is_stored(lesson(0)[0])
    inbox.configure(embeddings=None)
    inbox.close()
    assert vector not in (inbox.path / "ledger.sqlite").read_bytes()
    assert_model_is_its_lessons(inbox)


def test_another_encoder_or_a_failing_one_changes_nothing(tmp_path):
    class Broken:
        def encode(self, texts):
            return None

    with taught(tmp_path / "f", 30, embeddings=Encoder()) as inbox:
        with pytest.raises(InputError, match="one vector"):
            inbox.configure(embeddings=Broken())
        assert inbox.stored_options == {"embeddings": "object:Encoder"}
    with pytest.raises(OptionError, match="gives others"):
        pusu.Filter(tmp_path / "f", embeddings=Encoder(seed=1)).learn("new", "ham")
    with pytest.raises(OptionError, match="Give it again"):
        pusu.Filter(tmp_path / "f").learn("new", "ham")
    assert json.loads(run("status", "-m", tmp_path / "f", "--json").out)["examples"] == 30


@pytest.mark.parametrize("column", [None, "body", "post"])
def test_a_base_that_wants_other_columns_does_not_stop_a_filter(tmp_path, column):
    texts, labels = map(list, zip(*map(lesson, range(30)), strict=True))
    rows = [{"post": text, "stars": 3} for text in texts]
    pusu.Classifier(columns={"post": "text"}).fit(rows, labels).save(tmp_path / "base.pusu")
    items = [{column: text} for text in texts] if column else texts
    with pusu.Filter(tmp_path / "site", base=tmp_path / "base.pusu") as site:
        site.learn_many(items, labels)
        assert [verdict.label for verdict in site.classify_many(items)] == labels
        assert site.explain(items[0]).verdict.label == labels[0]
        assert ("it reads the columns 'post'" in str(site.summary())) == (column != "post")
