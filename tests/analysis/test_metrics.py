import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import package

from pusu.analysis import metrics, splits

pairs = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=40)
scored = st.lists(
    st.tuples(st.sampled_from([0.1, 0.5, 0.55, 0.9, 1.0]), st.booleans()), min_size=1, max_size=40
)


def columns(rows):
    return map(np.array, zip(*rows, strict=True))


@given(pairs)
def test_label_scores_equal_scikit_learns(rows):
    true, predicted = columns(rows)
    reference = package("sklearn.metrics").precision_recall_fscore_support
    precision, recall, f1, support = reference(true, predicted, labels=range(4), zero_division=0)
    scores = metrics.label_scores(metrics.confusion_matrix(true, predicted, 4))
    assert np.allclose([score[:4] for score in scores], np.column_stack([support, precision, recall, f1]))
    wrong = (true != predicted).sum()
    assert sum(s.false_positives for s in scores) == sum(s.false_negatives for s in scores) == wrong


@given(scored.filter(lambda rows: any(hit for _, hit in rows)))
def test_average_precision_equals_scikit_learns(rows):
    probability, positive = columns(rows)
    expected = package("sklearn.metrics").average_precision_score(positive, probability)
    assert metrics.precision_recall(probability, positive).average_precision == pytest.approx(expected)


@given(scored, st.sampled_from([0.5, 0.9]))
def test_the_automation_threshold_is_the_lowest_that_keeps_its_promise(rows, target):
    probability, right = columns(rows)
    workable = [p for p in probability if right[probability >= p].mean() >= target]
    step = metrics.automation(probability, right, target)
    assert step.threshold == min(workable, default=None)
    assert step.share == (probability >= min(workable, default=2)).mean()


def test_calibration_error_weights_each_bin_by_its_size():
    bins = metrics.reliability(np.array([1.0, 0.9, 0.95, 0.6]), np.array([True, False, True, True]))
    assert metrics.calibration_error(bins) == pytest.approx(0.75 * (0.95 - 2 / 3) + 0.25 * 0.4)


@given(st.lists(st.sampled_from(["a", "b", 1]), min_size=5, max_size=60), st.integers(2, 5))
def test_folds_hold_each_row_once_and_share_out_every_label(labels, folds):
    held_out = [
        split.test for split in splits.by_folds(labels, np.arange(len(labels)), folds, splits.generator(0))
    ]
    assert sorted(np.concatenate(held_out)) == list(range(len(labels)))
    for label in set(labels):
        shares = [sum(labels[row] == label for row in rows) for rows in held_out]
        assert max(shares) - min(shares) <= 1
