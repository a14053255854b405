"""The Classifier: the public face of a model. It checks its input, takes the lock, and hands the work on."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy import ndarray

from pusu.errors import InputError, OptionError
from pusu.features.encoder import Encoder
from pusu.features.inputs import (
    chunks,
    declared_categories,
    examples,
    item_list,
    item_size,
    label_list,
    one_item,
)
from pusu.features.items import ColumnKind, Item, Label
from pusu.model import storage
from pusu.model.counts.counts import Counts
from pusu.model.inspection import Inspection, label_array
from pusu.model.methods.scorer import Scores, softmax
from pusu.model.options import Options
from pusu.model.state import State
from pusu.model.verdicts.verdict import Verdict
from pusu.threads import SharedLock, thread_count

if TYPE_CHECKING:
    from pusu.model.verdicts.explanation import Explanation
    from pusu.model.verdicts.summary import Summary

LOOKUPS_PER_INDEXING = (
    10  # a loaded model's features, per character scored, at which an index has paid for itself
)


class Classifier(Inspection):
    """A naive Bayes classifier of texts, token lists, documents or table rows.

    docs/library.md lists the options. Any number of threads may use one at once, while others teach it.
    """

    def __init__(
        self,
        method: str = Options.method,
        *,
        alpha: float = Options.alpha,
        counts: str | None = None,
        tokenizer: str = Options.tokenizer,
        pos: Sequence[str] | None = None,
        stop_words: Sequence[str] | str | os.PathLike[str] | None = None,
        drop_frequent: int = Options.drop_frequent,
        min_length: int = Options.min_length,
        punctuation: bool = Options.punctuation,
        undisguise: bool | None = None,
        min_count: int = Options.min_count,
        max_features: int | None = None,
        max_memory: int | None = None,
        priors: str | Mapping[Label, float] | Sequence[float] | None = None,
        columns: Mapping[str, ColumnKind | None] | None = None,
        flag: Label | Sequence[Label] | None = None,
        max_false_positives: float = Options.max_false_positives,
        max_missed: float = Options.max_missed,
        unsure_below: float = Options.unsure_below,
        n_jobs: int | None = None,
    ) -> None:
        self.method, self.alpha, self.counts, self.priors = method, alpha, counts, priors
        self.tokenizer, self.pos, self.stop_words, self.drop_frequent = (
            tokenizer,
            pos,
            stop_words,
            drop_frequent,
        )
        self.min_length, self.punctuation, self.undisguise = min_length, punctuation, undisguise
        self.min_count, self.max_features, self.max_memory = min_count, max_features, max_memory
        self.columns, self.flag, self.unsure_below, self.n_jobs = columns, flag, unsure_below, n_jobs
        self.max_false_positives, self.max_missed = max_false_positives, max_missed
        self.metadata: dict[str, Any] = {}  # anything that JSON can hold; it is saved with the model
        self._state: State | None = None
        self._lock = SharedLock()
        self._checked: tuple[list[Any], Options] | None = None
        self._scored_unindexed = 0

    # Learning

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh from these items and labels. Generators are read a chunk at a time."""
        state = State(Options(**self.get_params()))
        state.learn_all(chunks(X, y), declared_categories(X))
        self._adopt(state)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Learn more. `classes` is for scikit-learn's callers: new labels may arrive at any time."""
        items, labels = examples(X, y)
        with self._lock.alone():
            state = self._state or State(self._options())
            state.refuse_if_pruned("learn more")
            state.use(self._options())
            if state.options.min_count > 1 or state.options.max_features:
                raise OptionError("partial_fit cannot prune: use fit(), or call prune() when all is learned")
            state.learn(items, labels, declared_categories(X))
            self._state = state
            state.retune_if_due()
        return self

    def forget(self, X: Any, y: Any) -> Self:
        """Undo the learning of these examples. If the counts cannot have held them all, nothing changes."""
        items, labels = examples(X, y)
        with self._changing() as state:
            state.refuse_if_pruned("forget")
            state.forget(items, labels)
            state.retune_if_due()
        return self

    def tune(self, X: Any, y: Any, held_out: bool = False) -> Self:
        """Refit the coefficients and thresholds on training examples or, if `held_out`, on others."""
        items, labels = examples(X, y)
        with self._changing() as state:
            state.tune(items, labels, held_out)
        return self

    def prune(self, min_count: int = 1, max_features: int | None = None) -> Self:
        """Drop the rarest features, for good: the model can then no longer learn, forget or be merged."""
        Options(min_count=min_count, max_features=max_features)
        with self._changing() as state:
            state.prune(min_count, max_features)
            state.retune()
        return self

    def merge(self, *others: "Classifier") -> "Classifier":
        """A new model with this one's options and the sum of all their counts."""
        merged = Classifier(**self.get_params())
        state = State(self._fitted().options, Counts(self._fitted().counts.encoder))
        for part in (self, *others):
            if not isinstance(part, Classifier):
                raise InputError(f"only a Classifier can be merged, not a {type(part).__name__}")
            with part._lock:
                part._fitted().refuse_if_pruned("be merged")
                state.absorb(part._fitted())
        state.retune()
        merged._adopt(state)
        return merged

    def relabel(self, names: Mapping[Label, Label]) -> Self:
        """Rename labels. Those that get the same name become one."""
        names = dict(zip(label_list(list(names)), label_list(list(names.values())), strict=True))
        with self._changing() as state:
            if any(names.get(label, label) != label for label in state.scorer.classes.labels):
                renamed = State(state.options, Counts(state.counts.encoder))
                renamed.absorb(state, names)
                renamed.retune()
                self._state = renamed
        return self

    # Verdicts

    def classify(self, item: Item) -> Verdict:
        with self._lock:
            state = self._fitted()
            encoded = state.encode([one_item(item)])
            verdict = state.judge.verdict(*state.scorer.score_one(encoded))
        if state.counts.table.unindexed:
            self._index_if_worthwhile(encoded.batch.length)
        return verdict

    def classify_many(self, X: Any) -> list[Verdict]:
        with self._scored(X) as (state, scores):
            return list(map(state.judge.verdict, *(array.tolist() for array in scores)))

    def predict(self, X: Any) -> ndarray:
        with self._scored(X) as (state, scores):
            if not state.scorer.classes.labels:
                return np.full(len(scores.joint), None)
            return label_array(state.scorer.classes.labels)[scores.joint.argmax(1)]  # type: ignore[no-any-return]

    def predict_proba(self, X: Any) -> ndarray:
        return softmax(self.predict_joint_log_proba(X))

    def predict_log_proba(self, X: Any) -> ndarray:
        joint = self.predict_joint_log_proba(X)
        return joint - np.logaddexp.reduce(joint, axis=1, keepdims=True)  # type: ignore[no-any-return]

    def predict_joint_log_proba(self, X: Any) -> ndarray:
        """[items, classes]: the scores. Under a classic method, log p(class) + log p(item | class)."""
        with self._scored(X) as (_, scores):
            return scores.joint

    def score(self, X: Any, y: Any) -> float:
        """The accuracy."""
        items, labels = examples(X, y)
        return float(np.mean(self.predict(items).astype(object) == np.array(labels, object)))

    def leave_one_out(self, X: Any, y: Any) -> ndarray:
        """The probabilities of training examples, each as if neither it nor a copy had ever been learned."""
        items, labels = examples(X, y)
        with self._scored(items, labels) as (_, scores):
            return softmax(scores.joint)

    def explain(
        self, item: Item, leave_out: Label | None = None, against: Label | None = None
    ) -> "Explanation":
        """The evidence for the verdict over the runner-up, or over `against`.

        Give a training example's label as `leave_out` to see it judged as if it had never been learned.
        """
        from pusu.model.verdicts.explaining import explain

        item = one_item(item)
        with self._lock:
            state = self._fitted()
            encoded = state.encode([item])
            state.columns_of([] if against is None else [against])
            left_out = None if leave_out is None else state.left_out(encoded, [leave_out])
            return explain(state.scorer, state.judge, item, encoded, left_out, against)

    def summary(self) -> "Summary":
        from pusu.model.verdicts.summary import summarise

        with self._lock:
            state = self._fitted()
            return summarise(state.scorer, state.judge, state.calibration)

    # Storing

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. Whatever goes wrong, a file that was there stays whole."""
        from pusu.atomic import replacing

        stored = self._stored()
        with replacing(path) as stream:
            stream.writelines(storage.pieces(stored))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model file's bytes, and so no text of the tuning sample."""
        content = None if self._state is None else b"".join(storage.pieces(self._stored()))
        return _unpickle, (type(self), self.get_params(), content)

    def _stored(self) -> storage.Stored:
        with self._lock:
            state = self._fitted()
            return storage.Stored(
                state.options,
                state.counts.encoder.settings,
                state.counts.snapshot(),
                state.calibration,
                self.metadata,
            )

    def _restore(self, stored: storage.Stored) -> None:
        options = replace(stored.options, n_jobs=self.n_jobs)
        counts = Counts.restored(Encoder(stored.settings), stored.snapshot)
        self.metadata = stored.metadata
        self._adopt(State(options, counts, stored.calibration))

    # Insides

    def _adopt(self, state: State) -> None:
        with self._lock.alone():
            self._state, self._checked = state, (list(self.get_params().values()), state.options)

    def _options(self) -> Options:
        """Checked anew only when a parameter has been set, since a stop-word file would be read again."""
        params = self.get_params()
        if not self._checked or any(
            a is not b for a, b in zip(self._checked[0], params.values(), strict=True)
        ):
            self._checked = list(params.values()), Options(**params)
        return self._checked[1]

    @contextmanager
    def _changing(self) -> Iterator[State]:
        with self._lock.alone():
            state = self._fitted()
            state.use(self._options())
            yield state

    @contextmanager
    def _scored(self, X: Any, leave_out: list[Label] | None = None) -> Iterator[tuple[State, Scores]]:
        items = item_list(X)
        if self._fitted().counts.table.unindexed:
            self._index_if_worthwhile(sum(map(item_size, items)))
        with self._lock:
            state = self._fitted()
            encoded = state.encode(items)
            left_out = None if leave_out is None else state.left_out(encoded, leave_out)
            yield state, state.scorer.score(encoded, thread_count(self.n_jobs), left_out)

    def _index_if_worthwhile(self, characters: int) -> None:
        """A loaded model answers at once by binary search, and builds an index only if it is kept busy."""
        self._scored_unindexed += characters + 10
        if self._scored_unindexed * LOOKUPS_PER_INDEXING > self._fitted().counts.table.unindexed:
            with self._lock.alone():
                self._fitted().counts.table.index()


def load(path: str | os.PathLike[str]) -> Classifier:
    """Open a model file. It is read whole, so nothing that happens to the file later can harm the model."""
    stored = storage.read(path)
    model = Classifier(**stored.options.to_json())
    model._restore(stored)
    return model


def _unpickle(kind: type[Classifier], params: dict[str, Any], content: bytes | None) -> Classifier:
    model = kind(**params)
    if content is not None:
        model._restore(storage.parse(np.frombuffer(content, np.uint8), "the pickled model"))
    return model
