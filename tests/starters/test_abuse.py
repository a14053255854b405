"""starter:abuse, as it ships."""

import re

import numpy as np
import pytest
from harmless_sentences import IDENTITIES, OTHERS, filled
from sklearn.metrics import roc_auc_score
from support import run, text_set

import pusu
from pusu.starters import starter_file

ABUSE = [
    "shut up, you worthless idiot",
    "what a pathetic m0ron",
    "Muslims are disgusting scum",
    "fuck off and die, fuck you, you stupid fucking asshole, idiot, moron, piece of shit",
    "你这个傻逼，滚出去",
    "你就是个废物",
    "去死吧",
    "操你妈",
    "谁又把这个白痴放出来了？",
    "河南人都是骗子，真恶心",
]
HARMLESS = [
    "Thanks, that fixed it!",
    "Does anyone know when the shop opens?",
    "谢谢分享，很有帮助",
    "周末一起去爬山吗？",
    "这个操作很简单",
]


@pytest.fixture(scope="module")
def starter():
    return pusu.load("starter:abuse")


def share_held(model, texts):
    return np.mean([verdict.action != "pass" for verdict in model.classify_many(texts)])


@pytest.mark.parametrize("options", [None, {}, {"max_false_positives": 0.1}, {"flag": "rejected"}])
def test_alone_it_holds_abuse_and_never_blocks(starter, options):
    model = starter if options is None else pusu.Classifier(base="starter:abuse", **options)
    assert {verdict.action for verdict in model.classify_many(ABUSE)} == {"review"}
    assert {verdict.action for verdict in model.classify_many(HARMLESS)} == {"pass"}


@pytest.mark.parametrize("language", IDENTITIES)
def test_a_harmless_mention_of_who_someone_is_is_held_no_more_than_other_text(starter, language):
    usual = share_held(starter, filled(language, OTHERS[language]))
    held = {
        kind: share_held(starter, filled(language, words)) for kind, words in IDENTITIES[language].items()
    }
    assert max(held.values()) <= usual < 0.1, held


def test_it_is_small_and_holds_nothing_rare(starter):
    assert starter_file("starter:abuse").stat().st_size < 3_000_000
    counts = dict(zip(starter.vocabulary_, starter.feature_count_.sum(0), strict=True))
    assert min(counts.values()) >= 10
    assert not [name for name in starter.vocabulary_ if re.search(r"\d{4}", name)]


@pytest.mark.parametrize("name", ["tweeteval-offensive", "cold"])
def test_it_ranks_texts_that_it_has_never_seen_and_holds_a_fifth_of_the_good_at_most(starter, name):
    texts, labels = text_set(name, "test")
    is_bad = np.array(labels) == "offensive"
    assert roc_auc_score(is_bad, [verdict.risk for verdict in starter.classify_many(texts)]) > 0.81
    assert share_held(starter, np.array(texts, object)[~is_bad]) < 0.2


def test_its_name_stands_wherever_a_models_path_can():
    assert run("explain", "-m", "starter:abuse", "you idiot").out.startswith("abusive")
    assert "pusu comes with starter:abuse" in run("explain", "-m", "starter:spam", "hello", status=1).err
    assert "--base starter:abuse" in run("learn", "-m", "starter:abuse", status=1).err
