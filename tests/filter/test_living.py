"""Teaching, moving and forgetting, as the library's user sees them."""

import pickle
import tempfile
import time
from pathlib import Path

import pytest
from filter_support import assert_model_is_its_lessons, counts, lesson, lessons, taught
from hypothesis import given, settings
from hypothesis import strategies as st

import pusu
from pusu.errors import StorageError
from pusu.filter.opening import open_model
from pusu.sources.example import Example

PROBES = ["cheap watches now", "thanks for the report", "发票 lunch", "never seen"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "inbox"


def test_an_empty_filter_is_unsure_and_blocks_nothing(path):
    verdict = pusu.Filter(path, flag="abusive").classify("hello")
    assert (verdict.label, verdict.unsure) == (None, True)
    assert verdict.action != "block"


def test_two_lessons_are_enough_for_a_verdict(path):
    inbox = pusu.Filter(path)
    inbox.learn("cheap watches", "spam")
    assert inbox.classify("cheap watches").action != "block"
    inbox.learn("lunch at noon", "ham")
    assert [inbox.classify(text).label for text in ("watches", "lunch")] == ["spam", "ham"]


def test_a_filter_taught_at_once_is_the_model_that_fit_gives(path):
    model = pusu.Classifier().fit(*lessons(200))
    assert taught(path).classify_many(PROBES) == model.classify_many(PROBES)


def test_teaching_again_changes_nothing(path):
    inbox = taught(path)
    before = counts(inbox.model), list(inbox)
    assert {outcome for _, outcome in inbox.learn_many(*lessons(200))} == {"unchanged"}
    assert (counts(inbox.model), list(inbox)) == before


def test_line_ends_and_spacing_do_not_make_another_lesson(path):
    inbox = pusu.Filter(path)
    first = inbox.learn("two\nlines", "ham")
    assert inbox.learn(" two\r\nlines\r\n", "ham") == (first.id, "unchanged")


def test_another_label_moves_the_lesson(path):
    inbox = taught(path)
    assert inbox.learn(lesson(0)[0], "ham").outcome == "moved"
    assert inbox.counts() == {"ham": 134, "spam": 66}
    assert_model_is_its_lessons(inbox)


def test_an_id_with_a_new_text_replaces_the_old(path):
    inbox = taught(path)
    inbox.learn("before the edit", "ham", id=7)
    assert inbox.learn("afterwards", "spam", id="7") == ("7", "replaced")
    assert inbox.lesson(7)[:3] == ("7", "spam", "afterwards")
    assert_model_is_its_lessons(inbox)


def test_a_text_without_an_id_is_the_lesson_that_holds_it(path):
    inbox = pusu.Filter(path)
    inbox.learn("hello", "spam", id="comment-1")
    assert inbox.learn("hello", "ham") == ("comment-1", "moved")
    assert inbox.learn("hello", "ham", id="comment-2").outcome == "added"


def test_a_mail_that_gained_headers_keeps_its_first_text(path):
    inbox = pusu.Filter(path)
    first, later = pusu.Document(text="hi", headers=["a"]), pusu.Document(text="hi", headers=["a", "b"])
    inbox.learn_examples([Example(first, "ham", key="k")])
    assert inbox.learn_examples([Example(later, "ham", key="k")]) == [("k", "unchanged")]
    assert inbox.learn_examples([Example(later, "spam", key="k")]) == [("k", "moved")]
    assert inbox.lesson("k").item == first


def test_two_labels_in_one_batch_are_skipped_and_the_stored_label_stands(path):
    inbox = pusu.Filter(path)
    inbox.learn("known", "ham")
    texts = ["known", "known", "new", "new", "twice", "twice"]
    outcomes = [o for _, o in inbox.learn_many(texts, ["spam", "ham", "ham", "spam", "ham", "ham"])]
    assert outcomes == ["conflict"] * 4 + ["added", "repeated"]
    assert [(lesson.item, lesson.label) for lesson in inbox] == [("known", "ham"), ("twice", "ham")]


def test_forgetting_the_latest_lesson_restores_every_verdict(path):
    inbox = taught(path)
    inbox.learn_many(*lessons(3, start=500))  # these come after the last tuning
    before = inbox.classify_many(PROBES), counts(inbox.model)
    assert inbox.forget(inbox.learn("never seen lunch", "spam").id) == 1
    assert (inbox.classify_many(PROBES), counts(inbox.model)) == before


def test_forgetting_an_old_lesson_gives_the_filter_that_never_had_it(path, tmp_path):
    inbox = taught(path)
    inbox.learn(lesson(199)[0], "spam")
    inbox.forget(inbox.lesson_id(lesson(199)[0]))
    other = taught(tmp_path / "other", 199)
    assert inbox.classify_many(PROBES) == other.classify_many(PROBES)
    assert inbox.summary().to_dict() == other.summary().to_dict()


def test_forgetting_everything_leaves_an_empty_filter_that_learns_again(path):
    inbox = taught(path, 20)
    assert inbox.forget(*(lesson.id for lesson in inbox), "no such id") == 20
    assert (inbox.summary().examples, inbox.summary().features, len(inbox.classes_)) == (0, 0, 0)
    assert inbox.learn("again", 1).outcome == "added"


def test_age_counts_from_when_a_lesson_got_its_label(path):
    inbox = pusu.Filter(path)
    inbox.learn_examples(Example(text, "ham", time=1000.0) for text in ["old", "repeated", "moved"])
    inbox.learn_many(["repeated", "moved"], ["ham", "spam"])
    assert inbox.forget_before(time.time() - 60) == 2
    assert [lesson.item for lesson in inbox] == ["moved"]


def test_it_retunes_as_the_smaller_label_grows(path):
    inbox = pusu.Filter(path)
    inbox.learn_many([lesson(3 * n + 1)[0] for n in range(1000)], ["ham"] * 1000)
    assert inbox.summary().block_above is None
    for n in range(11):
        inbox.learn(*lesson(3 * n))
    held = list(inbox)
    fitted = pusu.Classifier().fit([lesson.item for lesson in held], [lesson.label for lesson in held])
    assert inbox.classify_many(PROBES) == fitted.classify_many(PROBES)


def test_a_few_lessons_do_not_rewrite_a_large_snapshot_and_another_opener_replays_them(path):
    inbox = taught(path, 2000)
    written = (path / "snapshot.pusu").stat().st_mtime_ns
    for number in range(5000, 5020):
        inbox.learn(*lesson(number))
    other = pusu.Filter(path)
    assert (path / "snapshot.pusu").stat().st_mtime_ns == written
    assert other.summary().examples == 2020
    assert other.classify_many(PROBES) == inbox.classify_many(PROBES)


def test_lessons_are_found_by_any_part_of_their_text_in_any_case(path):
    inbox = pusu.Filter(path)
    mail = pusu.Document(subject='Re: "ÉTÉ" 100%', text="body")
    inbox.learn_many(
        ["Привет МИР", "你好，世界", mail, "nul\0 after"], ["a", "a", "b", "b"], [1, 2, 3, "four"]
    )

    def found(*arguments, **options):
        return [lesson.id for lesson in inbox.lessons(*arguments, **options)]

    assert [found(text) for text in ["мир", "好，世", '"été" 100%', "AFTER", "four", "%x", "subject"]] == [
        ["1"], ["2"], ["3"], ["four"], ["four"], [], [],
    ]  # fmt: skip
    assert found(label="a") == ["2", "1"]
    assert found(limit=2, offset=1) == ["3", "2"]


def test_phrase_lists_overrule_the_model_in_every_kind_of_verdict(path):
    inbox = taught(path)
    pusu.Filter(path).add_to_list("block", "lunch")
    text = "thanks, lunch meeting"
    verdicts = [inbox.classify(text), *inbox.classify_many(iter([text])), inbox.explain(text).verdict]
    assert [verdict.action for verdict in verdicts] == ["block"] * 3


def test_a_transaction_that_fails_takes_its_lessons_with_it(path):
    inbox = taught(path, 30)

    def decide():
        with inbox.ledger.writing():
            inbox.forget(inbox.learn("tentative", "ham").id, inbox.lesson_id(lesson(0)[0]))
            inbox.learn("tentative too", "ham")
            inbox.classify("tentative too")
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        decide()
    assert [lesson.item for lesson in inbox] == lessons(30)[0]
    assert_model_is_its_lessons(inbox)


def test_a_pickled_filter_is_the_same_folder(path):
    pickle.loads(pickle.dumps(taught(path, 10))).learn("from a worker", "ham")
    assert pusu.Filter(path).summary().examples == 11


def test_only_a_new_or_empty_folder_becomes_a_filter(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for place, cause in [(tmp_path, "holds other files"), (tmp_path / "notes.txt", "is a file")]:
        with pytest.raises(StorageError, match=cause):
            pusu.Filter(place)
    with pytest.raises(StorageError, match="there is no model or filter"):
        open_model(tmp_path / "mistyped")
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_path_with_the_marks_of_an_address_is_only_a_path(tmp_path):
    odd = tmp_path / "收件 box?mode=memory#1%41"
    taught(odd, 10).close()
    assert open_model(odd).summary().examples == 10


STEPS = st.tuples(
    st.sampled_from(["learn", "learn", "learn by id", "forget", "reopen"]),
    st.integers(0, 1),  # which of two openers does it
    st.integers(0, 5),
    st.sampled_from(["ham", "spam", "other"]),
)


@settings(max_examples=20)
@given(st.sampled_from([0, 150]), st.lists(STEPS, max_size=12))
def test_after_any_history_every_opener_has_counted_just_the_lessons_that_stand(base, steps):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "inbox")
        openers = [pusu.Filter(path), pusu.Filter(path)]
        if base:
            openers[0].learn_many(lessons(base, start=100)[0], ["ham", "spam", "other"] * (base // 3))
        expected = {lesson.id: (lesson.item, lesson.label) for lesson in openers[0]}
        for step, who, number, label in steps:
            if step == "reopen":
                openers[who] = pusu.Filter(path)
            elif step == "forget":
                for id in list(expected)[-1 - number :][:1]:
                    openers[who].forget(id)
                    del expected[id]
            else:
                text = lesson(number)[0]
                id = f"id{number % 2}" if step == "learn by id" else None
                expected[openers[who].learn(text, label, id).id] = (text, label)
        for opener in openers:
            assert {lesson.id: (lesson.item, lesson.label) for lesson in opener} == expected
            assert_model_is_its_lessons(opener)
            opener.close()
