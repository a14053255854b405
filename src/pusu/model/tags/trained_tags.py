"""A trained tagger: the one owner of its counts, tuning and options, which it keeps in step."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy import ndarray

from pusu.errors import InputError
from pusu.features.encoder import Encoded, Encoder
from pusu.features.fields import extend_schema
from pusu.features.items import Label
from pusu.features.labels import as_known
from pusu.model import checks
from pusu.model.counts.counts import NOT_LEARNED, Counts
from pusu.model.counts.grouping import regroup
from pusu.model.model_view import CountsView
from pusu.model.options import Options
from pusu.model.tags.tag_sample import Tags, TagSample, indicators, own_copies
from pusu.model.tags.tag_scorer import EVERY_TEXT, TagScorer, TagScores
from pusu.model.tags.tag_tuning import BY_DEFAULTS, FEWEST_TEXTS, LASTING_FROM, TagTuning, tune_tags
from pusu.model.trained import Columns, LastTuning
from pusu.model.tuning.schedule import RETUNE_SHARE, WITHDRAW_SHARE, are_outgrown, retuning_is_due

MOST_TAGS = 5_000  # every text is scored for every tag
WITHDRAWN = (
    "Since the model was last tuned, {}, and a model file keeps no texts to tune on. Until it is given "
    "some (tune() in Python, or --tune for merge), its F1 is not known."
)


class TrainedTagger(CountsView):
    """Each text is counted under EVERY_TEXT and under each of its tags, all in one table."""

    _derived = ("scorer", "thresholds")

    def __init__(
        self,
        options: Options,
        counts: Counts | None = None,
        calibration: TagTuning | None = None,
        last_tuning: LastTuning | None = None,
    ) -> None:
        self.options = options
        self.counts = counts or Counts(Encoder(options.settings))
        self.calibration = calibration or TagTuning()
        self.last_tuning = last_tuning or LastTuning({EVERY_TEXT: self.texts})
        self.sample = TagSample()
        self.unsampled = self.texts  # a model file keeps no texts

    @cached_property
    def scorer(self) -> TagScorer:
        """Scores items by the present counts and weights."""
        return TagScorer(self.counts, self.calibration.weights)

    @cached_property
    def thresholds(self) -> ndarray:
        """The log-odds from which each tag is given."""
        return self.calibration.thresholds_for(self.scorer)

    @property
    def texts(self) -> int:
        """How many examples the model has."""
        number = self.counts.numbers.get(EVERY_TEXT)
        return 0 if number is None else int(self.counts.examples[number])

    @property
    def examples(self) -> dict[Label, int]:
        """How many examples have each tag."""
        sizes = self.counts.examples.tolist()
        numbers = self.counts.numbers.items()
        return {tag: sizes[number] for tag, number in numbers if sizes[number] and tag != EVERY_TEXT}

    def known(self, tags: Sequence[Tags]) -> list[Tags]:
        """The tags in the model's own spelling, wherever it knows them."""
        given = list(frozenset().union(*tags))
        spelled = dict(zip(given, as_known(given, self.examples), strict=True))
        if all(tag == spelling for tag, spelling in spelled.items()):
            return list(tags)
        return [frozenset(spelled[tag] for tag in some) for some in tags]

    def left_out(self, encoded: Encoded, tags: Sequence[Tags]) -> ndarray:
        """What to leave out with each of these training examples: all its copies that stand among them."""
        tags = self.known(tags)
        if unknown := frozenset().union(*tags).difference(self.scorer.tags):
            raise InputError(f"the model does not know the tag {min(map(repr, unknown))}")
        fingerprints, sizes, _ = self._traits(encoded)
        return own_copies(fingerprints, sizes, indicators(tags, self.scorer.tags), np.ones(len(tags), int))

    def tags_given(self, scores: TagScores) -> list[list[Label]]:
        """Each text's tags that reach their thresholds, likeliest first. An unknown text gets none."""
        texts, columns = np.nonzero((scores.log_odds >= self.thresholds) & (scores.known[:, None] > 0))
        order = np.argsort(-scores.log_odds[texts, columns], kind="stable")
        given: list[list[Label]] = [[] for _ in scores.known]
        for text, column in zip(texts[order].tolist(), columns[order].tolist(), strict=True):
            given[text].append(self.scorer.tags[column])
        return given

    def check_tuning(self) -> None:
        """Raise if the tuning and the options, which came from a file, do not suit the counts."""
        if self.counts.sources or self.options.base is not None or self.options.method != "auto":
            raise InputError("it has options that a tagger cannot have")
        self.thresholds  # noqa: B018 (making them takes up every weight)

    # Changes

    @classmethod
    def fitted(
        cls, options: Options, chunks: Iterable[tuple[list[Any], list[Tags]]], declared: Columns
    ) -> "TrainedTagger":
        """The model of a whole training set. `declared` has the kinds that the input gives its columns."""
        model = cls(options)
        for items, tags in chunks:
            model.add_examples(items, tags, declared, model.texts)
        if not model.texts:
            raise InputError("there are no examples to learn from")
        checks.columns_found(options, model.counts.schema)
        if options.min_count > 1 or options.max_features is not None:
            model.prune(options.min_count, options.max_features)
        else:
            model.retune()
        return model

    def learn(self, items: Sequence[Any], tags: Sequence[Tags], declared: Columns) -> None:
        """Learn more examples."""
        checks.exact_counts(self.counts, "learn more")
        checks.no_pruning(self.options)
        self.add_examples(items, self.known(tags), declared)
        self._retune_if_due()

    def add_examples(
        self, items: Sequence[Any], tags: Sequence[Tags], declared: Columns, first_row: int = 0
    ) -> None:
        """Count examples, and leave the tuning to the caller."""
        labels, per_item = _labels_of(tags)
        if len({*self.examples, *labels}) > MOST_TAGS + 1:
            raise InputError(f"there are more than {MOST_TAGS:,} tags; are they ids or free text?")
        checks.room_for_labels(self.counts, labels)
        schema = self.counts.schema.copy()
        extend_schema(schema, items, {**declared, **(self.options.columns or {})})
        if schema.of_kind("gaussian"):
            raise InputError('a Tagger has no Gaussian columns; make the column a "number"')
        encoded = self.counts.encoder.encode(schema, items, first_row)
        traits = self.counts.learn(encoded, labels, self.threads, schema, [], per_item)
        self._drop_derived()
        self.sample.add(items, tags, traits)
        self._count_changes(len(items))

    def forget(self, items: Sequence[Any], tags: Sequence[Tags]) -> None:
        """Undo the learning of these examples."""
        checks.exact_counts(self.counts, "forget")
        tags = self.known(tags)
        labels, per_item = _labels_of(tags)
        left = Counter(self.examples) - Counter(labels)
        if max(left.values(), default=0) > max(self.texts - len(items), 0):
            raise InputError(NOT_LEARNED.format("these texts with only these tags"))
        encoded = self.counts.encoder.encode(self.counts.schema, items)
        traits = self.counts.forget(encoded, labels, self.threads, per_item)
        self._drop_derived()
        self.sample.add(items, tags, traits, -1)
        self._count_changes(len(items))
        self._retune_if_due()

    def tune(self, items: Sequence[Any], tags: Sequence[Tags], held_out: bool) -> None:
        """Tune on these examples, which the model has learned unless they are `held_out`."""
        if not items:
            raise InputError("there are no examples to tune on")
        self.counts.table.index()
        sample = TagSample()
        sample.add(items, self.known(tags), self._traits(self.encode(items)))
        regroup(self.counts)
        self._tuned(tune_tags(self.counts, sample, held_out, self.threads))
        if not held_out:
            self.sample, self.unsampled = sample, 0

    def prune(self, min_count: int, max_features: int | None) -> None:
        """Drop the features that are in the fewest texts, whatever their tags."""
        snapshot = self.counts.snapshot()
        if self.texts:
            snapshot = snapshot.pruned(min_count, max_features, by_label=EVERY_TEXT)
        self.counts = Counts.restored(self.counts.encoder, snapshot)
        self.counts.table.index()
        self.retune("it was pruned")

    def set_options(self, options: Options) -> None:
        """Take up other options. None that a trained tagger can change bears on its tuning."""
        checks.unchanged_reading(self.options, options, self.counts.schema)
        self.options = options

    def relabeled(self, names: Mapping[Label, Label]) -> "TrainedTagger":
        """The model under other tags."""
        names = checks.new_names(self.examples, names)
        if len(set(names.values())) < len(names):
            raise InputError(
                "two tags cannot be joined, as the counts do not show which texts have both; "
                "join them in the examples, and fit anew"
            )
        renamed = TrainedTagger(self.options, Counts(self.counts.encoder))
        renamed._absorb(self, names)
        renamed.calibration, renamed.last_tuning = self.calibration.renamed(names), self.last_tuning
        regroup(renamed.counts)
        return renamed

    @classmethod
    def merged(cls, parts: Iterable[AbstractContextManager["TrainedTagger"]]) -> "TrainedTagger":
        """The sum of the parts, with the first one's options. Each is locked only while it is added."""
        total, largest = None, -1
        for locked in parts:
            with locked as part:
                total = total or cls(part.options, Counts(part.counts.encoder))
                checks.exact_counts(part.counts, "be merged")
                checks.mergeable(total.options, total.counts, part.options, part.counts)
                tags = list(part.examples)
                names = dict(zip(tags, as_known(tags, total.examples), strict=True))
                total._absorb(part, names)
                if part.texts > largest:  # its tuning is the best guess, if none can be made
                    largest = part.texts
                    total.calibration, total.last_tuning = part.calibration.renamed(names), part.last_tuning
        assert total is not None
        if total.unsampled:
            regroup(total.counts)
            total._count_changes(total.texts - largest)
            total._retune_if_due("models were merged")
        else:
            total.retune()
        return total

    def retune(self, reason: str = "it has changed") -> None:
        """Tune on the sample or, if that cannot stand for the model, withdraw the figures for this reason."""
        regroup(self.counts)
        if self._can_retune():
            self._tuned(tune_tags(self.counts, self.sample, False, self.threads))
            return
        kept, weighed_on = self.calibration, self.last_tuning.weighed_on
        if weighed_on < LASTING_FROM and self.texts >= FEWEST_TEXTS and are_outgrown(weighed_on, self.texts):
            kept = BY_DEFAULTS
        self._tuned(kept.withdrawn(WITHDRAWN.format(reason)), weighed_on)

    def _retune_if_due(self, reason: str = "much was learned or forgotten") -> None:
        tuned_on, changes = self.last_tuning.examples, self.last_tuning.changes
        share = RETUNE_SHARE if self._can_retune() else WITHDRAW_SHARE
        if retuning_is_due(tuned_on, {EVERY_TEXT: self.texts}, changes, share):
            self.retune(reason)

    def _can_retune(self) -> bool:
        return self.unsampled <= self.texts / 2

    def _absorb(self, other: "TrainedTagger", names: Mapping[Label, Label]) -> None:
        self.counts.absorb(other.counts.snapshot(), names)
        self.sample.absorb(other.sample, names)
        self.unsampled += other.unsampled

    def _tuned(self, tuning: TagTuning, older_weights: int | None = None) -> None:
        self.calibration = tuning
        self.last_tuning = LastTuning({EVERY_TEXT: self.texts}, older_weights=older_weights)
        self._drop_derived()

    def _count_changes(self, examples: int) -> None:
        self.last_tuning = self.last_tuning.after(examples)


def _labels_of(tags: Sequence[Tags]) -> tuple[list[Label], ndarray]:
    """The labels that the texts are counted under, end to end, and how many each text has."""
    labels = list(chain.from_iterable((EVERY_TEXT, *some) for some in tags))
    return labels, np.fromiter((1 + len(some) for some in tags), np.int64, len(tags))
