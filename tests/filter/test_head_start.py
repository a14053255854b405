import threading

import pytest
from mails import HAM, SPAM, teach

import pusu
from pusu.filter import teaching
from pusu.filter.upkeep import head_start
from pusu.filter.upkeep.cache import ModelCache
from pusu.mail.message import parse_mail


@pytest.fixture
def for_any_size(monkeypatch):
    monkeypatch.setattr(head_start, "FEWEST_BYTES", 1)


def test_the_model_is_the_one_that_the_ledger_would_give(tmp_path, monkeypatch):
    usual = pusu.Filter(teach(tmp_path / "usual", flag="spam"))
    early = pusu.Filter(tmp_path / "early", flag="spam")
    monkeypatch.setattr(head_start, "FEWEST_BYTES", 1)
    monkeypatch.setattr(ModelCache, "build", lambda *_: pytest.fail("it was trained twice"))
    early.learn_examples(pusu.read(usual.path))
    mails = [parse_mail(HAM), parse_mail(SPAM)]
    assert pusu.Filter(early.path).classify_many(mails) == usual.classify_many(mails)


def test_a_write_that_fails_leaves_no_model_and_no_thread(tmp_path, monkeypatch, for_any_size):
    def fail(*_):
        raise KeyboardInterrupt

    taught, threads = pusu.Filter(tmp_path / "filter"), threading.active_count()
    monkeypatch.setattr(teaching, "carry_out", fail)
    with pytest.raises(KeyboardInterrupt):
        taught.learn_many(["win cash", "see you"], ["spam", "ham"])
    assert threading.active_count() == threads
    assert not pusu.Filter(taught.path).classes_.size


def test_what_another_forgets_meanwhile_is_not_saved(tmp_path, monkeypatch, for_any_size):
    taught, save = pusu.Filter(tmp_path / "filter"), head_start.HeadStart._save

    def forget_and_save(self, head):
        pusu.Filter(taught.path).forget("secret")
        snapshot = (taught.path / "snapshot.pusu").read_bytes()
        save(self, head)
        assert (taught.path / "snapshot.pusu").read_bytes() == snapshot

    monkeypatch.setattr(head_start.HeadStart, "_save", forget_and_save)
    taught.learn_many(["win cash", "see you", "zanzibar"], ["spam", "ham", "ham"], ["a", "b", "secret"])
    assert taught.counts() == {"spam": 1, "ham": 1}
