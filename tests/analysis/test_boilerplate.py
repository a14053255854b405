import random

import pytest
from support import shared, text_set

from pusu.analysis.compare import boilerplate
from pusu.sources.formats.feeds import read_feed


def fillers(count=20):
    rng = random.Random(0)
    return [" ".join(f"w{rng.randrange(10_000)}" for _ in range(12)) for _ in range(count)]


@pytest.mark.parametrize(
    ("template", "phrases"),
    [
        ("{}\nRead more", ["Read more"]),
        ("{} Sent from my phone.", ["Sent from my phone."]),
        ("BREAKING: {}", ["BREAKING:"]),
        ("{0}\nThe post {0} appeared first on Our Blog.", ["appeared first on Our Blog.", "The post"]),
        ("{0} do not contact me with offers {0}", ["do not contact me with offers"]),
        ("{} 本文转载请注明出处。", ["本文转载请注明出处。"]),
    ],
)
def test_a_template_is_found_and_removed_and_the_rest_is_kept(template, phrases):
    texts = [template.format(filler) for filler in fillers()]
    found = boilerplate.find(texts)
    assert [phrase.text for phrase in found] == phrases
    cleaned, held = boilerplate.remove(found, texts)
    assert [set(text.split()) for text in cleaned] == [set(filler.split()) for filler in fillers()]
    assert all(len(rows) == len(texts) for rows in held.values())


def test_a_phrase_is_removed_only_where_the_template_puts_it():
    found = boilerplate.find([f"{filler}\nRead more" for filler in fillers()])
    texts = ["Read more books", "I should Read more"]
    assert boilerplate.remove(found, texts)[0] == texts


def test_the_full_stop_before_a_footer_is_not_part_of_it():
    texts = [f"{filler}{'.' * (number > 2)} Posted with Blaster." for number, filler in enumerate(fillers())]
    assert [phrase.text for phrase in boilerplate.find(texts)] == ["Posted with Blaster."]


def test_a_favourite_word_is_not_boilerplate():
    assert boilerplate.find([f"{filler} new york {filler}" for filler in fillers()]) == []


@pytest.mark.parametrize("name", ["imdb", "chnsenticorp-hotel"])
def test_ordinary_prose_has_none(name):
    assert boilerplate.find([text.replace("<br />", "\n") for text in text_set(name, "train")[0][:100]]) == []


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("guardian.rss", ["Continue reading..."]),
        ("macworld.rss", ["To read this article in full, please click here"]),
        ("bio.rdf", []),
        ("zh-v2ex.atom", []),
    ],
)
def test_real_feeds_give_up_their_boilerplate_and_nothing_else(name, phrases):
    texts = [example.item for example in read_feed(shared(f"feeds/{name}").read_bytes(), name)]
    assert [phrase.text for phrase in boilerplate.find(texts)] == phrases
