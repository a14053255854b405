import json
import random
from collections import Counter

import pytest
from forums import GOOD, UNKNOWN, example_comments, held, in_files, told, upcoming
from hypothesis import given
from hypothesis import strategies as st
from support import run, text_set

import pusu
from pusu.errors import InputError
from pusu.moderation.access_keys import Keys
from pusu.moderation.activity import recent_activity
from pusu.moderation.comment_fields import FIELDS, comment_item, given_fields
from pusu.moderation.deciding import decide, teach
from pusu.moderation.refusals import ConflictError, NotFoundError


def test_two_sites_may_use_one_id_and_each_reaches_only_its_own(queue):
    Keys(queue.filter.ledger).make("blog", "site")
    ours, theirs = held(queue, 9001), held(queue, 9001, "жщы", site="blog")
    decide(queue.filter, ours, "pass")
    decide(queue.filter, theirs, "block")
    assert (told(queue), told(queue, site="blog")) == ([(9001, "pass", "ok")], [(9001, "block", "abusive")])
    with pytest.raises(InputError, match="belong to the site blog"):
        queue.withdraw("@blog/9001")
    with pytest.raises(NotFoundError):
        queue.withdraw(9001, site="shop")
    assert queue.filter.lesson("@blog/9001").item == "жщы"


def test_a_site_reports_its_mistakes_and_may_change_its_mind(queue):
    assert queue.moderate(1, GOOD, "blog").action == "pass"
    assert queue.moderate(2, "the casino scene", "blog").action == "block"
    assert queue.report(1, GOOD, "block", "blog") == "abusive"
    assert queue.report(2, "the casino scene", "pass", "blog") == "ok"
    assert queue.moderate(1, GOOD, "blog").action == "block"
    assert (queue.filter.lesson("@blog/1").by, queue.counts().blocked) == ("blog", 0)
    queue.tally.flush()
    recent = recent_activity(queue.filter.ledger)
    assert (recent.passed, recent.blocked, recent.missed, recent.restored) == (1, 1, 1, 1)
    assert queue.report(1, GOOD, "pass", "blog") == "ok"


def test_a_site_overrules_neither_a_moderator_nor_a_lesson_with_its_id(queue):
    decide(queue.filter, held(queue, 1), "block", by="ann")
    queue.filter.learn("a row of a file", "ok", id=2)
    assert queue.report(1, UNKNOWN, "block") == "abusive"
    for id in (1, 2):
        with pytest.raises(ConflictError):
            queue.report(id, UNKNOWN, "pass")
    assert (queue.filter.lesson(1).by, queue.filter.lesson(2).item) == ("ann", "a row of a file")


@given(st.text(), st.dictionaries(st.sampled_from(FIELDS), st.text(max_size=40) | st.just("http://[x")))
def test_any_fields_come_back_as_they_were_given(text, fields):
    stripped = {name: value.strip() for name, value in fields.items() if value.strip()}
    assert given_fields(comment_item(text, **fields)) == stripped


def test_a_spammers_network_domain_and_link_give_away_a_new_name(queue):
    texts, labels = example_comments()
    rng = random.Random(0)

    def sent(text, label):
        number = rng.randrange(250)
        if label == "abusive":
            return comment_item(
                text, f"x{number}", f"x{number}@a{number}.junk.test", ip=f"198.51.100.{number}"
            )
        return comment_item(text, f"y{number}", f"y{number}@example.org", ip=f"10.{number}.{number}.1")

    plain = queue.filter.classify(GOOD).action
    queue.filter.learn_many(list(map(sent, texts[:60], labels[:60])), labels[:60], range(60))
    spammer = {"email": "new@new.junk.test", "ip": "198.51.100.251"}
    for name, value in spammer.items():
        with_field = queue.filter.classify(comment_item("well then", **{name: value}))
        assert with_field.log_odds > queue.filter.classify("well then").log_odds + 0.5
    assert queue.filter.classify(GOOD).action == plain == "pass"


def test_a_new_link_is_an_edit_and_a_new_ip_is_not(queue):
    decide(queue.filter, held(queue, 1, comment_item(UNKNOWN, "Kim", ip="192.0.2.1")), "pass")
    assert queue.moderate(1, comment_item(UNKNOWN, "Kim", ip="192.0.2.2")).reason == "a moderator decided"
    assert queue.moderate(1, comment_item(UNKNOWN, "Kim", url="junk.test")).reason != "a moderator decided"


def test_a_lesson_with_only_the_text_decides_a_comment_with_its_fields(queue):
    held(queue, 1, comment_item(UNKNOWN, author="Щукарь"))
    teach(queue.filter, [UNKNOWN], ["abusive"], ["1"])
    assert (given_fields(queue.filter.lesson(1).item), upcoming(queue)) == ({"author": "Щукарь"}, [])


def test_the_command_makes_lists_and_revokes_keys_and_stores_none(empty):
    key = run("keys", "-m", empty.path, "--moderator", "小王").out.strip()
    keys = Keys(empty.ledger)
    assert keys.holder_of(key)[:2] == ("小王", "moderator")
    assert not in_files(empty, key)
    assert "revoke it first" in run("keys", "-m", empty.path, "--site", "小王", status=1).err
    assert "revoked on" in run("keys", "-m", empty.path, "--revoke", "小王").out
    assert keys.holder_of(key) is None
    listed = json.loads(run("keys", "-m", empty.path, "--json").out)["keys"]
    assert [each["name"] for each in listed] == ["owner", "site", "小王"]


@pytest.mark.parametrize("name", ["", "a/b", "two words", "x" * 65, "OWNER"])
def test_a_name_that_could_be_mistaken_is_refused(empty, name):
    with pytest.raises(InputError):
        Keys(empty.ledger).make(name, "site")


@pytest.mark.parametrize("others_with_fields", [0, 40])
@pytest.mark.parametrize("side", ["offensive", "not-offensive"])
def test_fields_that_mostly_one_side_has_neither_block_the_good_nor_pass_the_bad(side, others_with_fields):
    texts, labels = text_set("tweeteval-offensive", "train")
    assert side in labels
    rng = random.Random(0)

    def with_fields(text):
        number = rng.randrange(10**6)
        ip = f"{rng.randrange(1, 220)}.{number % 250}.0.1"
        return comment_item(text, rng.choice(["Ann", "Bo", "Kim"]), f"u{number}@example.org", ip=ip)

    others = [row for row in range(1000) if labels[row] != side][:others_with_fields]
    taught = [
        with_fields(texts[row]) if labels[row] == side or row in others else texts[row] for row in range(1000)
    ]
    model = pusu.Classifier(flag="offensive").fit(taught, labels[:1000])
    actions = [verdict.action for verdict in model.classify_many(list(map(with_fields, texts[1000:1600])))]
    outcomes = Counter(zip((label == "offensive" for label in labels[1000:1600]), actions, strict=True))
    assert outcomes[False, "block"] <= 8
    assert outcomes[True, "pass"] < outcomes[True, "review"] + outcomes[True, "block"]
