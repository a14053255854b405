"""A classifier's insides, under scikit-learn's names."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy import ndarray

from pusu.errors import InputError, NotFittedError
from pusu.features.inputs import item_list
from pusu.model.counts.vocabulary import FeatureCounts, feature_counts
from pusu.model.estimator import Estimator
from pusu.model.methods.classic import Classic
from pusu.model.state import State
from pusu.threads import SharedLock

MOST_CELLS = 250_000_000  # in a dense array for looking at: 2 GB


class Inspection(Estimator):
    _state: State | None
    _lock: SharedLock

    def _fitted(self) -> State:
        if self._state is None:
            raise NotFittedError("this Classifier has learned nothing yet: call fit() or partial_fit() first")
        return self._state

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    @property
    def classes_(self) -> ndarray:
        with self._lock:
            return label_array(self._fitted().scorer.classes.labels)

    @property
    def class_count_(self) -> ndarray:
        with self._lock:
            return self._fitted().scorer.examples.copy()

    @property
    def class_log_prior_(self) -> ndarray:
        with self._lock:
            return self._fitted().scorer.log_prior.copy()

    @property
    def vocabulary_(self) -> dict[str, int]:
        """Each feature's name, and its column in `feature_count_`, `feature_log_prob_` and `transform`."""
        with self._lock:
            return self._fitted().vocabulary.columns

    def get_feature_names_out(self, input_features: object = None) -> ndarray:
        return np.array(list(self.vocabulary_), object)

    @property
    def feature_count_(self) -> ndarray:
        """[classes, features]"""
        with self._lock:
            state = self._fitted()
            keys = _few_enough(state.vocabulary.keys, len(state.scorer.examples))
            return state.counts.dense(state.counts.table.find(keys), state.scorer.classes).T

    @property
    def feature_log_prob_(self) -> ndarray:
        """[classes, features]. The blend has none of its own, and shows the multinomial's."""
        with self._lock:
            state = self._fitted()
            scorer = (
                state.scorer if isinstance(state.scorer, Classic) else Classic(state.counts, state.options)
            )
            keys = _few_enough(state.vocabulary.keys, len(scorer.examples))
            return scorer.log_p_feature_given_class(scorer.describe(keys)).T

    def transform(self, items: Any) -> ndarray:
        """[items, features]: each item's set or bag vector."""
        with self._lock:
            state = self._fitted()
            batch, keys = state.encode(item_list(items)).batch, state.vocabulary.keys
            vectors = np.zeros((batch.size, len(_few_enough(keys, batch.size))), np.int64)
            rows, found, times, _ = state.counts.encoder.extractor(state.counts.words).collect(
                batch, 0, batch.size
            )
            order, known = np.argsort(keys), np.isin(found, keys)
            vectors[rows[known], order[np.searchsorted(keys, found[known], sorter=order)]] = times[known]
            return vectors

    def feature_counts(
        self, min_count: int = 1, kinds: Collection[str] | None = None, limit: int | None = None
    ) -> FeatureCounts:
        """The commonest features and their counts, without the cost of naming all the rest."""
        with self._lock:
            return feature_counts(self._fitted().counts, min_count, kinds, limit)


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
