"""The design's promises, as properties."""

import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import any_text, columns, counts_of, examples, methods, wordy_text
from support import text_set

import pusu
from pusu.errors import InputError
from pusu.features import inputs
from pusu.features.labels import label_key
from pusu.model.tuning import sample


@given(examples(), methods, st.randoms(use_true_random=False))
def test_order_batching_and_sharding_give_the_same_counts(pairs, method, chance):
    expected = counts_of(pusu.Classifier(method).fit(*columns(pairs)))
    chance.shuffle(pairs)
    cut = chance.randint(0, len(pairs))
    first, second = columns(pairs[:cut]), columns(pairs[cut:])
    assert counts_of(pusu.Classifier(method).partial_fit(*first).partial_fit(*second)) == expected
    shards = [pusu.Classifier(method).partial_fit(*part) for part in (first, second)]
    assert counts_of(shards[0].merge(shards[1])) == expected
    assert counts_of(pickle.loads(pickle.dumps(shards[1])).partial_fit(*first)) == expected


@given(examples(), examples(), methods, st.booleans())
def test_learning_then_forgetting_leaves_no_trace(kept, forgotten, method, stored):
    model = pusu.Classifier(method).fit(*columns(forgotten + kept))
    if stored:
        model = pickle.loads(pickle.dumps(model))
    model.forget(*columns(forgotten))
    assert counts_of(model) == counts_of(pusu.Classifier(method).fit(*columns(kept)))
    assert model.summary().features == len(model.vocabulary_)


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["free cash", "never seen"], ["spam", "spam"]),
        (["free cash"], ["ham"]),
        (["free cash"], ["other"]),
        (["free cash", "free cash"], ["spam", "spam"]),
        (["hello"], ["ham"]),  # its only example, but not all of it
        (["", ""], ["ham", "ham"]),
    ],
)
def test_forgetting_what_cannot_have_been_learned_changes_nothing(texts, labels):
    model = pusu.Classifier("multinomial").fit(
        ["free cash", "win now", "hello there"], ["spam", "spam", "ham"]
    )
    before = counts_of(model)
    with pytest.raises(InputError, match="nothing was forgotten"):
        model.forget(texts, labels)
    assert counts_of(model) == before


def test_counts_past_sixteen_bits_and_rows_of_many_labels_stay_exact():
    texts, labels = ["spam " * 70_000, *["spam eggs"] * 50], [0, *range(50)]
    model = pusu.Classifier("multinomial").fit(texts, labels)
    assert model.feature_count_.tolist() == [[1, 70_001]] + [[1, 1]] * 49
    assert model.forget(texts[:-1], labels[:-1]).feature_count_.tolist() == [[1, 1]]


@pytest.mark.parametrize("name", ["sms-spam", "thucnews-titles", "chnsenticorp-hotel"])
def test_fit_writes_the_same_file_whatever_the_order_threads_or_streaming(name, tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "KEPT", sample.Budget(2000, 200_000))
    monkeypatch.setattr(inputs, "CHUNK_ITEMS", 700)
    pairs = list(zip(*text_set(name, "train"), strict=True))
    pusu.Classifier(n_jobs=1).fit(*columns(pairs)).save(tmp_path / "one")
    random.Random(0).shuffle(pairs)
    pusu.Classifier(n_jobs=5).fit(*map(iter, columns(pairs))).save(tmp_path / "other")
    first, *others = (pusu.Classifier().fit(*columns(pairs[shard::3])) for shard in range(3))
    first.merge(*others).save(tmp_path / "merged")
    assert (
        (tmp_path / "one").read_bytes()
        == (tmp_path / "other").read_bytes()
        == (tmp_path / "merged").read_bytes()
    )


@given(examples(), st.lists(any_text | wordy_text | st.none(), max_size=8), methods)
def test_one_result_per_input_in_order_and_the_model_is_unchanged(pairs, texts, method):
    model = pusu.Classifier(method).fit(*columns(pairs))
    before = pickle.dumps(model)
    verdicts = model.classify_many(texts)
    assert verdicts == [model.classify(text) for text in texts]
    assert model.predict(texts).tolist() == [verdict.label for verdict in verdicts]
    for row, verdict in zip(model.predict_proba(texts), verdicts, strict=True):
        assert row == pytest.approx(list(verdict.probabilities.values()))
        assert row.sum() == pytest.approx(1)
    assert pickle.dumps(model) == before


@given(examples(1, 30, wordy_text), st.sampled_from(["auto", "multinomial", "textbook"]))
def test_an_empty_or_unknown_text_is_unsure_and_gets_the_base_rates(pairs, method):
    model = pusu.Classifier(method).fit(*columns(pairs))
    for verdict in model.classify_many(["", " ", None, "qqzzx 龘"]):
        assert verdict.unsure
        assert list(verdict.probabilities.values()) == pytest.approx(model.class_count_ / len(pairs))


@given(st.lists(st.text() | st.integers(), min_size=1, max_size=5, unique_by=label_key))
def test_labels_come_back_as_given(labels):
    model, texts = pusu.Classifier("multinomial"), [[f"word{place}"] for place in range(len(labels))]
    for text, label in zip(texts, labels, strict=True):
        model.partial_fit([text], [label])
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert [(type(label), label) for label in copy.predict(texts).tolist()] == [
            (type(x), x) for x in labels
        ]


@given(examples(2, 30), any_text | wordy_text, methods, st.sampled_from(["set", "bag"]))
def test_explanations_add_up_to_the_verdict(pairs, text, method, counts):
    model = pusu.Classifier(method, counts=counts).fit(*columns(pairs))
    explanation = model.explain(text)
    assert explanation.verdict == model.classify(text)
    for label, score in zip(model.classes_.tolist(), model.predict_joint_log_proba([text])[0], strict=True):
        parts = [explanation.bias[label], *(evidence.weights[label] for evidence in explanation.evidence)]
        assert math.fsum(parts) == pytest.approx(score, abs=1e-9)
    marks = explanation.highlights()
    assert all(0 <= start < end <= len(text) for start, end, _ in marks)
    assert sum(weight for *_, weight in marks) == pytest.approx(
        sum(e.weight for e in explanation.evidence), abs=1e-9
    )


def test_explanations_point_into_the_text_as_typed_and_list_unknown_words():
    model = pusu.Classifier().fit(["you idiot 笨蛋", "thank you"], ["abusive", "ok"])
    text = "ß\u200b Ｙou <b>1d10t</b> 笨*蛋 Zebra"
    explanation = model.explain(text)
    typed = {e.feature: [text[start:end] for start, end in e.spans] for e in explanation.evidence}
    assert (typed["you"], typed["idiot"], typed["笨蛋"]) == (["Ｙou"], ["1d10t"], ["笨*蛋"])
    assert {"ß", "Zebra"} <= set(explanation.unknown)
    assert "<b>" not in explanation._repr_html_()
    assert list(explanation.to_pandas()["feature"]) == [evidence.feature for evidence in explanation.evidence]


def test_a_model_file_holds_no_text_and_no_forgotten_word(tmp_path):
    model = pusu.Classifier().fit(["meet me at the harbour", "passphrase xylophone"], ["a", "b"])
    model.forget(["passphrase xylophone"], ["b"]).save(tmp_path / "m")
    for content in ((tmp_path / "m").read_bytes(), pickle.dumps(model)):
        assert b"harbour" in content
        assert b"the harbour" not in content
        assert b"xylophone" not in content


@pytest.mark.parametrize("method", ["auto", "multinomial", "bernoulli"])
def test_a_ten_megabyte_text_gives_finite_probabilities(method):
    texts, labels = text_set("sms-spam", "train")
    probabilities = (
        pusu.Classifier(method).fit(texts, labels).predict_proba([(" ".join(texts) * 40)[:10_000_000]])
    )
    assert np.isfinite(probabilities).all()
    assert probabilities.sum() == pytest.approx(1)


def test_many_threads_classify_while_another_teaches():
    texts, labels = text_set("sms-spam", "train")
    model = pickle.loads(pickle.dumps(pusu.Classifier().fit(texts[:2000], labels[:2000])))
    expected = counts_of(model)

    def teach():
        for start in range(2000, 4000, 100):
            model.partial_fit(texts[start : start + 100], labels[start : start + 100])
        model.forget(texts[2000:4000], labels[2000:4000])

    with ThreadPoolExecutor(8) as pool:
        teacher = pool.submit(teach)
        assert len(list(pool.map(model.classify, texts))) == len(texts)
        teacher.result()
        assert list(pool.map(model.classify, texts[:300])) == model.classify_many(texts[:300])
    assert counts_of(model) == expected
