import json
import random

import pytest
from support import package, run

import pusu
from pusu.errors import InputError, OptionError

WORDS = {
    "billing": ["charged", "invoice"],
    "delivery": ["parcel", "courier"],
    "login": ["password", "locked"],
}


def tickets(count, seed):
    rng = random.Random(seed)
    lists = [rng.sample(sorted(WORDS), rng.choice([0, 1, 1, 2])) for _ in range(count)]
    texts = [
        " ".join([*(rng.choice(WORDS[tag]) for tag in tags), f"hello {rng.random():.5f}"]) for tags in lists
    ]
    return texts, lists


@pytest.fixture(scope="module")
def tagger():
    return pusu.Tagger().fit(*tickets(200, 0))


def test_a_taggers_figures_equal_scikit_learns(tagger):
    texts, lists = tickets(100, 1)
    lists = [["Login"] if row % 7 == 0 else tags for row, tags in enumerate(lists)]
    result = pusu.evaluate(texts, lists, model=tagger)
    reference = package("sklearn.metrics")
    true, given = (
        [[tag in map(str.lower, tags) for tag in WORDS] for tags in each]
        for each in (lists, tagger.predict(texts))
    )
    assert result.micro_f1 == pytest.approx(reference.f1_score(true, given, average="micro"))
    assert result.macro_f1 == pytest.approx(reference.f1_score(true, given, average="macro"))
    assert result.accuracy == pytest.approx(reference.accuracy_score(true, given))
    assert result.micro_f1_interval[0] < result.micro_f1 < result.micro_f1_interval[1] < 1
    assert [result.labels[tag].f1 for tag in result.worst_labels] == pytest.approx(
        sorted(reference.f1_score(true, given, average=None))
    )
    assert '<mark class="for' in result.to_html()


def test_the_commands_cross_validate_and_audit_lists_of_tags(tmp_path):
    texts, lists = tickets(150, 2)
    lines = (f"{text},{'#'.join(tags)}\n" for text, tags in zip(texts, lists, strict=True) if tags)
    (tmp_path / "t.csv").write_text("text,label\n" + "".join(lines) + "parcel charged invoice,delivery\n")
    options = ["t.csv", "--label-separator", "#", "--json", "--report", "r.html"]
    result = json.loads(run("evaluate", *options, "--folds", 2, cwd=tmp_path).out)
    assert min(result["micro_f1"], result["macro_f1"]) > 0.9 > result["baseline_micro_f1"]
    first = json.loads(run("audit", *options, cwd=tmp_path).out)["suspects"][0]
    assert (first["label"], first["predicted"]) == (["delivery"], "billing")
    assert set(first["words"][:2]) == {"charged", "invoice"}


def test_two_taggers_are_compared_text_by_text(tagger):
    texts, lists = tickets(200, 0)
    blind = pusu.Tagger().fit(texts, [[tag for tag in tags if tag != "login"] for tags in lists])
    result = pusu.evaluate(*tickets(80, 3), model=[blind, tagger])
    assert result.changes[0].verdict == "better"
    assert list(result.changes[0].labels)[-1] == "login"
    assert "Fixed by model 2" in result.to_html()


def test_a_tagger_suggests_the_texts_that_it_cannot_place(tagger):
    assert len(pusu.suggest(tagger, tickets(50, 4)[0], 5)) == 5


def test_what_does_not_go_with_tags_is_refused(tagger):
    data, single = tickets(20, 5), pusu.Classifier().fit(["parcel", "invoice"], ["delivery", "billing"])
    with pytest.raises(InputError, match="one label for each text"):
        pusu.evaluate(*data, model=single)
    with pytest.raises(InputError, match="cannot be compared"):
        pusu.evaluate(*data, model=[single, tagger])
    with pytest.raises(OptionError, match="no option method"):
        pusu.audit(*data, method="textbook")
    with pytest.raises(InputError, match="one label for each text"):
        pusu.compare(*data)


def test_a_tagger_reads_and_writes_cells_as_its_training_file_had_them(tmp_path):
    rows = (
        "id,day,text,Tags\n1,mon,late parcel,post\n2,tue,charged,bill\n3,wed,late parcel charged,post;bill\n"
    )
    (tmp_path / "tags.csv").write_text(rows)
    run("train", "tags.csv", "--label-separator", ";", "-o", "m.pusu", cwd=tmp_path)
    result = pusu.evaluate(tmp_path / "tags.csv", model=tmp_path / "m.pusu")
    assert {tag: score.examples for tag, score in result.labels.items()} == {"bill": 2, "post": 2}
    written = run("predict", "-m", "m.pusu", "tags.csv", "--format", "csv", cwd=tmp_path).out
    assert sorted(written.splitlines()[-1].split(",")[4].split(";")) == ["bill", "post"]


@pytest.mark.parametrize("cell", ["['a, b', 'c']", '["a, b", "\\u0063"]', "['a, b' 'c']", "[a, b; c]"])
def test_a_written_list_is_read_whatever_the_separator(cell, tmp_path):
    (tmp_path / "tags.tsv").write_text(f"text\ttags\nhello there\t{cell}\n")
    assert pusu.read(tmp_path / "tags.tsv", label_separator=";").labels == [["a, b", "c"]]
