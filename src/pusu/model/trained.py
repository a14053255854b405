"""A trained model: the one owner of its counts, its tuning and its options, which it keeps in step.

Every change checks first, so that one that fails leaves no trace. It then renames the tuning, tunes again,
or withdraws the thresholds and figures that are no longer true, with the reason.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from pusu.errors import InputError, OptionError
from pusu.features.encoder import Encoder
from pusu.features.fields import extend_schema
from pusu.features.inputs import label_order
from pusu.features.items import ColumnKind, Label
from pusu.features.labels import as_known
from pusu.model import checks
from pusu.model.base.frozen import BASE, Base
from pusu.model.counts.counts import Counts
from pusu.model.counts.first_rows import FirstRows
from pusu.model.counts.grouping import regroup
from pusu.model.evidence.meaning import MEANING, Meaning
from pusu.model.evidence.members import empty_sources
from pusu.model.model_view import ModelView
from pusu.model.options import Options
from pusu.model.tuning import schedule
from pusu.model.tuning.calibration import Calibration, calibrate
from pusu.model.tuning.carried import CarriedScores, with_default_weights
from pusu.model.tuning.sample import Sample

WITHDRAWN = (
    "Since the model was last tuned, {}, and a model file keeps no texts to tune on. It blocks nothing and "
    "its accuracy is not known, until it is given some (tune() in Python, or --tune for merge) or has been "
    "taught half as many again."
)

Columns = Mapping[str, ColumnKind | None]


class LastTuning(NamedTuple):
    """What the model held when it was last tuned, and how much has happened since."""

    examples: dict[Label, int]
    changes: int = 0  # examples learned or forgotten
    older_weights: int | None = None  # if that tuning kept the weights: how many examples they were tuned on
    carried: CarriedScores | None = None  # of the lessons between then and the last save

    @property
    def weighed_on(self) -> int:
        """How many examples the model had when its weights were tuned."""
        return sum(self.examples.values()) if self.older_weights is None else self.older_weights

    def after(self, changes: int) -> "LastTuning":
        """When so many more examples have been learned or forgotten."""
        return self._replace(changes=self.changes + changes)


class TrainedModel(ModelView):
    """Counts, tuning and options. It takes no lock: `Classifier.reading` and `Classifier.changing` do."""

    def __init__(
        self,
        options: Options,
        counts: Counts | None = None,
        calibration: Calibration | None = None,
        last_tuning: LastTuning | None = None,
    ) -> None:
        if not isinstance(options.base, Base | None):
            raise OptionError("base cannot be used here")
        self.options = options
        self.counts = counts or Counts(Encoder(options.settings))
        self._use_embedder(options)
        self.calibration = calibration or Calibration()
        self.last_tuning = last_tuning or LastTuning(self.examples)
        self.announced = []  # labels that have a column even while they have no examples
        self.sample = Sample()
        # A model file keeps no texts, so the sample of a loaded model has only what it was taught since.
        self.unsampled = Counter(self.examples)
        self.first_rows = FirstRows(complete=not self.unsampled)
        self._has_learned = False  # by `learn`; whoever only counts sees to the tuning

    # Changes

    def learn(
        self,
        items: Sequence[Any],
        labels: Sequence[Label],
        declared: Columns,
        announced: Sequence[Label] = (),
    ) -> None:
        """Learn more examples. `declared` has the kinds that the input gives its own columns."""
        checks.exact_counts(self.counts, "learn more")
        checks.no_pruning(self.options)
        labels = as_known(labels, [*self.examples, *self.announced, *announced])
        announced = sorted({*self.announced, *self.known(announced)}, key=label_order)
        options = self.options.with_priors_named(announced)
        checks.priors_fit(options, {*self.examples, *labels})
        columns = {**declared, **(self.options.columns or {})}
        if self.first_rows.change_a_kind(self.counts.schema, int(self.counts.examples.sum()), items, columns):
            self._count_again(items, labels, columns)
        else:
            self.add_examples(items, labels, declared)
        self.options, self.announced, self._has_learned = options, announced, True
        self.first_rows.add(self.counts.schema, items, labels, declared)
        self._retune_if_due()

    def forget(self, items: Sequence[Any], labels: Sequence[Label]) -> None:
        """Undo the learning of these examples."""
        checks.exact_counts(self.counts, "forget")
        labels = self.known(labels)
        checks.priors_fit(self.options, checks.labels_left(self.examples, labels))
        self.remove_examples(items, labels)
        self.first_rows.remove(items, labels)
        self._retune_if_due()

    def tune(self, items: Sequence[Any], labels: Sequence[Label], held_out: bool) -> None:
        """Tune on these examples, which the model has learned unless they are `held_out`."""
        if not items:
            raise InputError("there are no examples to tune on")
        self.columns_of(labels)
        self.counts.table.index()
        sample = Sample()
        sample.add(items, self.known(labels), self._traits(self.encode(items)))
        regroup(self.counts)
        self._tuned(calibrate(self.counts, self.options, sample, held_out, self.threads))
        if not held_out:
            self.sample, self.unsampled = sample, Counter()

    def prune(self, min_count: int, max_features: int | None) -> None:
        """Drop the rarest features, for good."""
        self.drop_features(min_count, max_features)
        self.retune("it was pruned")

    def set_options(self, options: Options) -> None:
        """Take up other options, as long as they read the examples as they were read."""
        changed = self.options.differences(options)
        checks.unchanged_reading(self.options, options, self.counts.schema)
        checks.priors_fit(options, self.examples)
        checks.embeddings_fit(self.options, options, self.counts)
        self._use_embedder(options)
        before, self.options = self.options, options
        if changed - {"n_jobs"}:
            self._follow_options(before)

    def relabeled(self, names: Mapping[Label, Label]) -> "TrainedModel":
        """The model under other labels. Its flags and priors follow the labels that they named."""
        examples = self.examples
        every_name = checks.new_names({*examples, *self.announced}, names)
        if all(old == new for old, new in every_name.items()):
            return self
        names = {label: every_name[label] for label in examples}
        options = self.options.renamed(names)
        renamed = TrainedModel(options, Counts(self.counts.encoder))
        renamed._absorb(self, names)
        renamed.announced = sorted({every_name[label] for label in self.announced}, key=label_order)
        renamed.first_rows = self.first_rows.renamed(names)
        flagged = {names[label] for label in self.options.flagged(examples)}
        renamed._take_tuning(self, names)
        renamed._has_learned = self._has_learned
        if len(set(names.values())) < len(names):
            renamed.retune("labels were joined")
        elif flagged != set(options.flagged(names.values())):
            renamed.retune("other labels were flagged")
        else:
            regroup(renamed.counts)
        return renamed

    @classmethod
    def merged(cls, parts: Iterable[AbstractContextManager["TrainedModel"]]) -> "TrainedModel":
        """The sum of the parts, with the first one's options. Each is locked only while it is added."""
        total, largest = None, -1
        for locked in parts:
            with locked as part:
                total = total or cls(part.options, Counts(part.counts.encoder))
                checks.exact_counts(part.counts, "be merged")
                checks.mergeable(total.options, total.counts, part.options, part.counts)
                examples = part.examples
                names = dict(zip(examples, total.known(list(examples)), strict=True))
                total._absorb(part, names)
                total.announced = sorted({*total.announced, *part.announced}, key=label_order)
                if sum(examples.values()) > largest:  # its tuning is the best guess, if none can be made
                    largest, tuned_under = sum(examples.values()), part.options
                    total._take_tuning(part, names)
        assert total is not None
        checks.priors_fit(total.options, total.examples)
        total.first_rows.give_up()
        total.last_tuning = total.last_tuning._replace(carried=None)
        if total.unsampled:
            regroup(total.counts)
            total._count_changes(sum(total.examples.values()) - largest)
            total._retune_if_due("models were merged")
            total._follow_options(tuned_under)
        else:
            total.retune()
        return total

    def retune(self, reason: str = "it has changed") -> None:
        """Tune on the sample or, if that cannot stand for the model, withdraw the tuning for this reason."""
        regroup(self.counts)
        if self.options.trust_base and self.options.base is not None and self.scorer.base_leads:
            self._tuned(Calibration())
        elif (share := self._sampled_share()) >= schedule.SAMPLED_FOR_WEIGHTS:
            self._tuned(calibrate(self.counts, self.options, self.sample, False, self.threads))
        else:
            kept = self._with_kept_weights(self._outgrows_weights())
            if share >= schedule.SAMPLED_FOR_THRESHOLDS:
                kept = calibrate(
                    self.counts, self.options, self.sample, False, self.threads, kept.coefficients
                )
            else:
                kept = kept.withdrawn(WITHDRAWN.format(reason))
            self._tuned(kept, self.last_tuning.weighed_on)

    def last_tuning_to_store(self) -> LastTuning:
        """For the model's file, which carries the scores of new lessons that were too few to tune on."""
        if not self._has_learned or self._sampled_share() >= schedule.SAMPLED_FOR_THRESHOLDS:
            return self.last_tuning
        return self.last_tuning._replace(carried=self._carried_scores())

    # Counting alone. Whoever calls these must see to the tuning: training and Spark end with `retune`, and a
    # filter builds a new model from its lessons.

    def add_examples(
        self,
        items: Sequence[Any],
        labels: Sequence[Label],
        declared: Columns | None = None,
        first_row: int = 0,
    ) -> None:
        """Count examples. `first_row` is where they start in the input, for errors."""
        checks.room_for_labels(self.counts, labels)
        schema = self.counts.schema.copy()
        extend_schema(schema, items, {**(declared or {}), **(self.options.columns or {})})
        encoded = self.counts.encoder.encode(schema, items, first_row)
        sources = empty_sources(schema, self.options.embeddings)
        traits = self.counts.learn(encoded, labels, self.threads, schema, sources)
        self._drop_derived()
        self.sample.add(items, labels, traits, 1)
        self._count_changes(len(items))

    def remove_examples(self, items: Sequence[Any], labels: Sequence[Label]) -> None:
        """Subtract examples. If the counts cannot have held them all, nothing changes."""
        encoded = self.counts.encoder.encode(self.counts.schema, items)
        traits = self.counts.forget(encoded, labels, self.threads)
        self._drop_derived()
        self.sample.add(items, labels, traits, -1)
        self._count_changes(len(items))

    def drop_features(self, min_count: int, max_features: int | None) -> None:
        """Keep only the commonest features."""
        snapshot = self.counts.snapshot().pruned(min_count, max_features)
        self.counts = Counts.restored(self.counts.encoder, snapshot)
        self.counts.table.index()
        self._drop_derived()

    # Keeping in step

    def _retune_if_due(self, reason: str = "much was learned or forgotten") -> None:
        tuned_on, changes, _, carried = self.last_tuning
        examples = self.examples
        new_flags = set(self.options.flagged(examples)) != set(self.options.flagged(tuned_on))
        if not (new_flags or schedule.retuning_is_due(tuned_on, examples, changes)):
            return
        is_overdue = new_flags or schedule.retuning_is_due(
            tuned_on, examples, changes, schedule.WITHDRAW_SHARE
        )
        enough = schedule.SAMPLED_IF_OVERDUE if is_overdue else schedule.SAMPLED_FOR_THRESHOLDS
        if new_flags or self._sampled_share() >= schedule.SAMPLED_FOR_THRESHOLDS:
            self.retune(reason)
        elif carried and self._sampled_share(carried) >= enough:
            self._retune_on_carried_scores()
        elif is_overdue:
            self.retune(reason)

    def _sampled_share(self, carried: CarriedScores | None = None) -> float:
        examples, unsampled = self.examples, self.unsampled - carried.taught if carried else self.unsampled
        return schedule.sampled_share(examples, unsampled, set(self.options.flagged(examples)))

    def _outgrows_weights(self, growth: float = 1) -> bool:
        return schedule.are_outgrown(self.last_tuning.weighed_on, growth * sum(self.examples.values()))

    def _with_kept_weights(self, by_defaults: bool) -> Calibration:
        if by_defaults:
            return with_default_weights(self.calibration, self.counts, self.options)
        return self.calibration

    def _carried_scores(self) -> CarriedScores | None:
        """Those from the file and the sample's, by the weights that the next tuning will keep."""
        carried = self.last_tuning.carried
        if carried is None:
            carried = CarriedScores(self._outgrows_weights(1 + schedule.WITHDRAW_SHARE), {}, {})
        scorer = self.scorer_under(self._with_kept_weights(carried.by_defaults))
        if len(self.examples) < 2 or scorer.base_leads:
            return None
        taught = Counter(self.examples) - self.unsampled
        carried = carried.with_sample(scorer, self.sample, taught, self.threads)
        return carried if carried.bins else None

    def _retune_on_carried_scores(self) -> None:
        regroup(self.counts)
        if carried := self._carried_scores():
            kept = self._with_kept_weights(carried.by_defaults)
            if self.options.other is not None:  # the sample alone can say how well texts now fit
                sampled = calibrate(
                    self.counts, self.options, self.sample, False, self.threads, kept.coefficients
                )
                kept = kept._replace(fits=sampled.fits or kept.fits)
            self._tuned(carried.calibration(self.scorer_under(kept), kept), self.last_tuning.weighed_on)
        else:
            self.retune()

    def _follow_options(self, before: Options) -> None:
        """Bring a tuning that was made under other options up to the present ones."""
        self._drop_derived()
        changed = before.differences(self.options)
        if set(before.flagged(self.examples)) == set(self.options.flagged(self.examples)):
            changed.discard("flag")
        changed -= Options.NOT_TUNED
        if "base" in changed and self.unsampled:
            changed -= self._follow_base(before.base)
        if not changed:
            return
        if changed <= Options.BUDGETS and (derived := self.calibration.for_budgets(self.options)):
            self.calibration = derived
        else:
            self.retune(f"the option {min(changed)!r} was changed")

    def _follow_base(self, before: Base | None) -> set[str]:
        """With no texts to weigh it on, a base has a weight only if it is a later state of the last one."""
        base, coefficients = self.options.base, self.calibration.coefficients
        if base is not None and before is not None and base.name == before.name:
            return {"base"}
        weights = coefficients.sources | {BASE: 0.0}
        self.calibration = self.calibration._replace(coefficients=coefficients._replace(sources=weights))
        return set()

    def _use_embedder(self, options: Options) -> None:
        """Hand the sums of vectors to these options' embedder, if it has the encoder that made them."""
        meaning = self.counts.sources.get(MEANING)
        if isinstance(meaning, Meaning) and options.embeddings is not None:
            self.counts.sources[MEANING] = meaning.with_embedder(options.embeddings)
        else:
            self.counts.sources.pop(MEANING, None)

    def _count_again(self, items: Sequence[Any], labels: Sequence[Label], columns: Columns) -> None:
        """Start afresh from the first rows and these, which together show what the columns hold."""
        first = self.first_rows
        fresh = TrainedModel(self.options, Counts(self.counts.encoder))
        fresh.add_examples([*first.rows, *items], [*first.labels, *labels], {**first.declared, **columns})
        self.counts, self.sample, self.last_tuning = fresh.counts, fresh.sample, fresh.last_tuning
        self._drop_derived()

    def _absorb(self, other: "TrainedModel", names: Mapping[Label, Label]) -> None:
        self.counts.absorb(other.counts.snapshot(), names)
        self._use_embedder(self.options)
        self.sample.absorb(other.sample, names)
        for label, size in other.unsampled.items():
            self.unsampled[names.get(label, label)] += size

    def _take_tuning(self, other: "TrainedModel", names: Mapping[Label, Label]) -> None:
        tuned_on, _, _, carried = other.last_tuning
        self.calibration = other.calibration.renamed(names)
        self.last_tuning = other.last_tuning._replace(
            examples={names.get(label, label): tuned_on[label] for label in tuned_on},
            carried=carried.renamed(names) if carried else None,
        )

    def _tuned(self, calibration: Calibration, older_weights: int | None = None) -> None:
        self.calibration = calibration
        self.last_tuning = LastTuning(self.examples, older_weights=older_weights)
        self._drop_derived()

    def _count_changes(self, examples: int) -> None:
        self.last_tuning = self.last_tuning.after(examples)
