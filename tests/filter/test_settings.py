"""A filter's stored options, and which labels, rows and other items it lets into its ledger."""

import numpy as np
import pytest
from filter_support import lesson, taught
from support import package

import pusu
from pusu.errors import InputError, OptionError
from pusu.sources.example import Example


@pytest.fixture
def path(tmp_path):
    return tmp_path / "inbox"


def test_options_are_stored_and_each_can_be_changed_later(path):
    taught(path, flag="ham", max_missed=0.2).close()
    assert pusu.Filter(path).summary().flagged == ["ham"]
    pusu.Filter(path, flag="spam", method="multinomial").close()
    reopened = pusu.Filter(path)
    assert (reopened.summary().flagged, reopened.summary().method) == (["spam"], "multinomial")
    assert reopened.options.max_missed == 0.2


@pytest.mark.parametrize(
    "options", [{"min_count": 2}, {"max_features": 9}, {"max_missed": 7}, {"flags": "x"}, {"method": "svm"}]
)
def test_a_bad_option_neither_makes_nor_changes_a_filter(path, options):
    with pytest.raises(OptionError):
        pusu.Filter(path, **options)
    assert not path.exists()
    inbox = taught(path, 10)
    with pytest.raises(OptionError):
        inbox.configure(**options)
    assert pusu.Filter(path).stored_options == {}


def test_a_label_that_the_priors_leave_out_never_reaches_the_ledger(path):
    inbox = taught(path, 10, priors={"ham": 0.9, "spam": 0.1})
    with pytest.raises(OptionError, match="no share to 'other'"):
        inbox.learn("text", "other")
    assert len(list(inbox)) == 10


def test_a_document_with_more_parts_than_a_model_can_have_never_reaches_the_ledger(path):
    inbox = taught(path, 10)
    with pytest.raises(InputError, match="too many"):
        inbox.learn(pusu.Document({f"part {n}": "text" for n in range(50_000)}), "ham")
    assert len(list(inbox)) == 10


def test_true_and_false_are_labels(path):
    pusu.Filter(path, flag=True).learn_many(["fine", "rude"], np.array([False, True]))
    assert pusu.Filter(path).classify("rude").label is True
    assert pusu.Filter(path).summary().flagged == [True]


def test_a_column_is_not_judged_for_ever_by_its_first_cell(path):
    rows = pusu.Filter(path)
    rows.learn({"comment": "hi"}, "ham")
    for text, label in map(lesson, range(10)):
        rows.learn({"comment": text}, label)
    assert rows.summary().columns == {"comment": "text"}


@pytest.mark.parametrize(
    "options", [{"flag": "abusive"}, {"priors": {"ham": 5, "spam": 1, "other": 1, "late": 1}}]
)
def test_options_may_name_labels_that_come_later_or_never(path, options):
    inbox = pusu.Filter(path, **options)
    for text, label in [("one", "ham"), ("two", "other"), ("three", "spam")]:
        inbox.learn(text, label)
    assert pusu.Filter(path).classify("one").label == "ham"


@pytest.mark.parametrize(
    ("item", "label", "id"),
    [
        (b"bytes", "ham", None),
        (["token", 3], "ham", None),
        (3.5, "ham", None),
        ({"a": "row"}, "ham", None),
        ("text", None, None),
        ("text", "", None),
        ("text", 0.5, None),
        ("text", "ham", ""),
        ("text", "ham", 1.5),
    ],
)
def test_one_bad_lesson_stops_its_whole_batch(path, item, label, id):
    inbox = taught(path, 10)
    with pytest.raises(InputError):
        inbox.learn_many(["fine", item], ["ham", label], [None, id])
    assert len(list(pusu.Filter(path))) == 10


def test_lists_of_different_lengths_are_refused_with_both_numbers(path):
    with pytest.raises(InputError, match="2 texts but 1 labels"):
        pusu.Filter(path).learn_many(["a", "b"], ["x"])


def test_integer_labels_come_back_as_integers(path):
    pusu.Filter(path).learn_many(np.array(["good", "bad"]), np.array([0, 1]))
    reopened = pusu.Filter(path)
    assert (reopened.classify("bad").label, reopened.counts()) == (1, {0: 1, 1: 1})


def test_rows_taught_one_by_one_use_every_column(path):
    people = pusu.Filter(path)
    for n in range(40):
        people.learn({"age": 20 + n, "city": "Xian" if n % 2 else "Oslo"}, "odd" if n % 2 else "even")
    assert pusu.Filter(path).classify({"age": 30, "city": "Xian"}).label == "odd"


def test_a_row_that_no_model_could_take_never_reaches_the_ledger(path):
    people = pusu.Filter(path)
    people.learn_many([{"age": 20.5 + n} for n in range(40)], ["a", "b"] * 20)
    with pytest.raises(InputError, match="age"):
        people.learn({"age": "quite old"}, "a")
    (path / "snapshot.pusu").unlink()
    assert pusu.Filter(path).summary().examples == 40


def test_a_column_goes_with_the_only_row_that_had_it(path):
    people = pusu.Filter(path)
    people.learn_many([{"age": 20.5 + n} for n in range(60)], ["a", "b"] * 30)
    people.forget(people.learn({"age": 1, "stray": "cell"}, "a").id)
    assert people.summary().columns == {"age": "number"}


def test_ids_and_stored_bytes_are_pinned_so_that_old_filters_stay_readable(path):
    inbox = pusu.Filter(path)
    items = [("你好 world", "ham"), (["a", "B"], 1), (pusu.Document(text="x\ny", to=["z"]), "ham")]
    inbox.learn_examples(Example(item, label, time=1_900_000_000) for item, label in items)
    with inbox.ledger.reading() as db:
        stored = db.execute(
            "SELECT id, content, label, kind, checksum, data FROM lesson JOIN stored_text USING (number)"
        ).fetchall()
    assert stored == [
        (
            "4625478695c6eb16357afa02",
            2527262400078640523,
            '"ham"',
            "text",
            2786200382469542737,
            b"\xe4\xbd\xa0\xe5\xa5\xbd world",
        ),
        ("c16f624c75bf81bc9699c716", 6969233726133747934, "1", "tokens", 8893438596060564305, b'["a","B"]'),
        (
            "f5cbfcad147b819655ad0957",
            8855763889933893835,
            '"ham"',
            "document",
            1800666663164435939,
            b'{"to":["z"]}\nx\ny',
        ),
    ]
    assert inbox.lesson_id({"b": 1.0, "a": None}) == "276c709bdda0d12f2f98b6e8"


def test_a_data_frame_is_taught_and_judged_by_its_rows(path):
    frame = package("pandas").DataFrame({"size": [1.5, None, 9.5, 8.5] * 5, "kind": list("aabb") * 5})
    rows = pusu.Filter(path)
    rows.learn_many(frame, list("xxyy") * 5, ids=frame.index)
    assert [verdict.label for verdict in rows.classify_many(frame[:4])] == list("xxyy")
