"""A trained model's state, and every way in which it changes. The caller holds the lock."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pusu.errors import InputError, OptionError, OutOfMemoryError
from pusu.features.encoder import Encoded, Encoder
from pusu.features.fields import check_columns, extend_schema
from pusu.features.inputs import item_size
from pusu.features.items import ColumnKind, Label
from pusu.model.counts.counting import Traits, traits_of
from pusu.model.counts.counts import Counts
from pusu.model.counts.grouping import regroup
from pusu.model.counts.vocabulary import Vocabulary, vocabulary
from pusu.model.methods.scorer import LeftOut, Scorer
from pusu.model.options import Options
from pusu.model.tuning.calibration import Calibration, calibrate, copies_to_leave_out, scorer_for
from pusu.model.tuning.sample import Sample
from pusu.model.verdicts.verdict import Judge
from pusu.threads import chunk_ranges, thread_count

RETUNE_AFTER = 0.1  # of the examples have come or gone
OVERHEAD = 140_000_000  # bytes of `max_memory` that are not the counts': Python, buffers, the sample, tuning
PEAK_PER_BYTE = 4  # pruning and saving hold the counts in a second form for a moment
MEMORY_STEP = 1_000_000  # characters between looks at the memory


class State:
    def __init__(
        self, options: Options, counts: Counts | None = None, calibration: Calibration | None = None
    ) -> None:
        self.options = options
        self.counts = counts or Counts(Encoder(options.settings))
        self.calibration = calibration or Calibration()
        self.sample = None if calibration else Sample()  # a loaded model has none
        self._changes = 0  # examples learned or forgotten since tuning
        self._largest_part = 0  # examples, among the models that were merged into this one

    @cached_property
    def scorer(self) -> Scorer:
        return scorer_for(self.counts, self.options, self.calibration.coefficients)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.scorer, self.calibration.thresholds)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return vocabulary(self.counts)

    @property
    def threads(self) -> int:
        return thread_count(self.options.n_jobs)

    def _changed(self) -> None:
        for derived in ("scorer", "judge", "vocabulary"):
            self.__dict__.pop(derived, None)

    def use(self, options: Options) -> None:
        """Take up changed options, as long as texts still give the same features."""
        if options is not self.options:
            _check_same_features(
                self.options, options, "cannot be changed once the model has learned; fit it anew"
            )
            self.options = options
            self._changed()

    def encode(self, items: Sequence[Any]) -> Encoded:
        check_columns(self.counts.schema, items)
        return self.counts.encoder.encode(self.counts.schema, items)

    def learn(
        self,
        items: Sequence[Any],
        labels: Sequence[Label],
        columns: Mapping[str, ColumnKind | None],
        first_row: int = 0,
    ) -> None:
        schema = self.counts.schema.copy()  # bad input must leave no trace
        extend_schema(schema, items, {**columns, **(self.options.columns or {})})
        encoded = self.counts.encoder.encode(schema, items, first_row)
        self._changed()
        self.counts.schema = schema
        traits = self.counts.learn(encoded, labels, self.threads)
        self._note(items, labels, traits, 1)

    def learn_all(
        self, chunks: Iterable[tuple[list[Any], list[Label]]], columns: Mapping[str, ColumnKind | None]
    ) -> None:
        """Learn a whole training set, within `max_memory`, and prune it as the options say."""
        limit, done = self.options.max_memory, 0
        try:
            for items, labels in chunks:
                if limit is None:
                    self.learn(items, labels, columns, done)
                else:
                    self._learn_within((limit - OVERHEAD) // PEAK_PER_BYTE, items, labels, columns, done)
                done += len(items)
            self._check_training_set(done)
            # A dropped feature that came back has lost some counts. In a file that is sorted by label it has
            # lost those of one label, so only features that are well past what was dropped can be trusted.
            min_count = max(self.options.min_count, 2 * self.counts.least_count)
            if min_count > 1 or self.options.max_features is not None:
                self.prune(min_count, self.options.max_features)
            self.retune()
        except MemoryError:
            self.counts, self.sample = Counts(self.counts.encoder), None  # make room to report it
            raise OutOfMemoryError(
                f"out of memory after {done:,} examples. Set --max-memory (max_memory= in Python) to what "
                "this machine can spare, and pusu will drop the rarest features as it goes"
            ) from None

    def _check_training_set(self, examples: int) -> None:
        if not examples:
            raise InputError("there are no examples to learn from")
        schema, labels = self.counts.schema, set(map(str, self.counts.numbers))
        for name in self.options.columns or () if schema.of_rows else ():
            if name not in schema.fields:
                raise InputError(f"there is no column {name!r}; the columns are {', '.join(schema.fields)}")
        if isinstance(self.options.priors, dict) and (lacking := labels - set(self.options.priors)):
            raise OptionError(f"priors gives no share to {', '.join(map(repr, sorted(lacking)))}")

    def _learn_within(
        self,
        room: int,
        items: list[Any],
        labels: list[Label],
        columns: Mapping[str, ColumnKind | None],
        done: int,
    ) -> None:
        extend_schema(self.counts.schema, items, {**columns, **(self.options.columns or {})})
        for start, stop in chunk_ranges(np.array([item_size(item) + 10 for item in items]), MEMORY_STEP):
            self.learn(items[start:stop], labels[start:stop], columns, done + start)
            if self.counts.nbytes > room:
                snapshot = self.counts.snapshot()
                self.counts = Counts(self.counts.encoder)
                snapshot = snapshot.pruned(1, len(snapshot.keys) // 3)
                self.counts.absorb(snapshot)

    def forget(self, items: Sequence[Any], labels: Sequence[Label]) -> None:
        traits = self.counts.forget(
            self.counts.encoder.encode(self.counts.schema, items), labels, self.threads
        )
        self._changed()
        self._note(items, labels, traits, -1)

    def _note(self, items: Sequence[Any], labels: Sequence[Label], traits: Traits, copies: int) -> None:
        self._changes += len(items)
        if self.sample:
            self.sample.add(items, labels, traits, copies)

    def prune(self, min_count: int, max_features: int | None) -> None:
        self.counts = Counts.restored(
            self.counts.encoder, self.counts.snapshot().pruned(min_count, max_features)
        )
        self.counts.table.index()
        self._changed()

    def retune(self) -> None:
        regroup(self.counts)
        if self.sample:
            self.calibration = calibrate(self.counts, self.options, self.sample, False, self.threads)
        self._changes = 0
        self._changed()

    def retune_if_due(self) -> None:
        if self._changes >= RETUNE_AFTER * self.counts.examples.sum():
            self.retune()

    def tune(self, items: Sequence[Any], labels: Sequence[Label], held_out: bool) -> None:
        if not items:
            raise InputError("there are no examples to tune on")
        regroup(self.counts)
        self._changed()
        self.columns_of(labels)
        self.counts.table.index()
        sample = Sample()
        sample.add(
            items,
            labels,
            traits_of(self.counts.encoder, self.counts.words, self.encode(items).batch, self.threads),
        )
        self.calibration = calibrate(self.counts, self.options, sample, held_out, self.threads)
        self.sample = None if held_out else sample
        self._changes = 0
        self._changed()

    def columns_of(self, labels: Sequence[Label]) -> np.ndarray:
        column = {label: place for place, label in enumerate(self.scorer.classes.labels)}
        for label in set(labels) - set(column):
            raise InputError(f"the model does not know the label {label!r}")
        return np.array([column[label] for label in labels], np.int64)

    def left_out(self, encoded: Encoded, labels: Sequence[Label]) -> LeftOut:
        """Each of these training examples, with all the copies that stand among them or in the sample."""
        columns, traits = (
            self.columns_of(labels),
            traits_of(self.counts.encoder, self.counts.words, encoded.batch, self.threads),
        )
        _, place, copies = np.unique(
            traits.fingerprints + columns.view(np.uint64), return_inverse=True, return_counts=True
        )
        copies = np.maximum(copies[place], self.sample.copies(labels, traits) if self.sample else 0)
        return LeftOut(columns, copies_to_leave_out(copies, traits.sizes))

    def refuse_if_pruned(self, action: str) -> None:
        if self.counts.least_count:
            raise InputError(f"a pruned model cannot {action}: its counts are no longer exact")

    def absorb(self, other: "State", names: Mapping[Label, Label] | None = None) -> None:
        """Add another model. Without every part's sample, the largest part's coefficients are kept."""
        _check_same_features(
            self.options, other.options, "differs between the models, so they cannot be merged"
        )
        if other.counts.encoder.settings != self.counts.encoder.settings:
            raise InputError(
                "the models were trained by releases of pusu that read text differently, so they cannot be "
                "merged; train the older one again"
            )
        if other.counts.examples.sum() > self._largest_part:
            self._largest_part, self.calibration = int(other.counts.examples.sum()), other.calibration
        self.counts.absorb(other.counts.snapshot(), names)
        if self.sample and other.sample:
            self.sample.absorb(other.sample, names)
        elif other.counts.examples.any():
            self.sample = None
        self._changed()


def _check_same_features(one: Options, other: Options, complaint: str) -> None:
    names = {"rich": "method", "bag": "counts"}
    for name, mine, theirs in zip(one.settings._fields, one.settings, other.settings, strict=True):
        if mine != theirs:
            raise InputError(f"the option {names.get(name, name)!r} {complaint}")
