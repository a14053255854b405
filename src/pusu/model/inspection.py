"""A classifier's insides, under scikit-learn's names."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy import ndarray

from pusu.errors import InputError
from pusu.features.inputs import item_list
from pusu.model.counts.vocabulary import FeatureCounts, feature_counts
from pusu.model.estimator import Estimator
from pusu.model.methods.classic import Classic, classic_scorer
from pusu.model.trained import TrainedModel

MOST_CELLS = 250_000_000  # in a dense array for looking at: 2 GB


class Inspection(Estimator[TrainedModel]):
    """The part of `Classifier` that shows its counts. The arrays are dense, and meant for small models."""

    @property
    def classes_(self) -> ndarray:
        """The labels, sorted: the order of the columns of `predict_proba`."""
        with self.reading() as trained:
            return label_array(trained.classes)

    @property
    def class_count_(self) -> ndarray:
        """How many examples each label has."""
        with self.reading() as trained:
            return trained.with_announced(trained.scorer.examples, 0).copy()

    @property
    def class_log_prior_(self) -> ndarray:
        """The log of each label's share, or of what `priors` gives it."""
        with self.reading() as trained:
            return trained.with_announced(trained.scorer.log_prior, -np.inf).copy()

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each feature's name, and its column in `feature_count_`, `feature_log_prob_` and `transform`."""
        with self.reading() as trained:
            return trained.vocabulary.columns

    def get_feature_names_out(self, input_features: object = None) -> ndarray:
        """The features' names, in the order of their columns."""
        return np.array(list(self.vocabulary_), object)

    @property
    def feature_count_(self) -> ndarray:
        """[classes, features]: how often each feature was counted with each label."""
        with self.reading() as trained:
            keys = _few_enough(trained.vocabulary.keys, len(trained.scorer.examples))
            counts = trained.counts.dense(trained.counts.table.find(keys), trained.scorer.classes)
            return trained.with_announced(counts, 0).T

    @property
    def feature_log_prob_(self) -> ndarray:
        """[classes, features]. The blend has none of its own, and shows the multinomial's."""
        with self.reading() as trained:
            scorer = (
                trained.scorer
                if isinstance(trained.scorer, Classic)
                else classic_scorer(trained.counts, trained.options)
            )
            keys = _few_enough(trained.vocabulary.keys, len(scorer.examples))
            return trained.with_announced(scorer.log_p_feature_given_class(scorer.describe(keys)), -np.inf).T

    def transform(self, items: Any) -> ndarray:
        """[items, features]: each item's set or bag vector."""
        with self.reading() as trained:
            batch, keys = trained.encode(item_list(items)).batch, trained.vocabulary.keys
            vectors = np.zeros((batch.size, len(_few_enough(keys, batch.size))), np.int64)
            rows, found, times, _ = trained.counts.encoder.extractor(trained.counts.words).collect(
                batch, 0, batch.size
            )
            order, known = np.argsort(keys), np.isin(found, keys)
            vectors[rows[known], order[np.searchsorted(keys, found[known], sorter=order)]] = times[known]
            return vectors

    def feature_counts(
        self, min_count: int = 1, kinds: Collection[str] | None = None, limit: int | None = None
    ) -> FeatureCounts:
        """The commonest features and their counts, without the cost of naming all the rest."""
        with self.reading() as trained:
            return feature_counts(trained.counts, min_count, kinds, limit)


def label_array(labels: list[Any]) -> ndarray:
    """Of Python objects, unless all are plain numbers, so that labels come back as they were given."""
    kinds = set(map(type, labels))
    plain = kinds == {bool} or (kinds == {int} and all(abs(label) < 1 << 63 for label in labels))
    return np.array(labels, None if plain else object)


def _few_enough(keys: ndarray, rows: int) -> ndarray:
    if rows * len(keys) > MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {len(keys):,} features are too many for a dense array (the most is "
            f"{MOST_CELLS:,} cells); take fewer texts at a time, or use feature_counts(limit=...)"
        )
    return keys
