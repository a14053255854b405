"""What follows from a trained model's counts, tuning and options: all that its readers use."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from pusu.errors import InputError
from pusu.features.encoder import Encoded
from pusu.features.fields import check_columns
from pusu.features.inputs import label_order
from pusu.features.items import Label
from pusu.features.labels import as_known
from pusu.model import checks
from pusu.model.base.handover import scorer_on_base
from pusu.model.base.leading import LedJudge, LedScorer
from pusu.model.counts.counting import Traits, traits_of
from pusu.model.counts.counts import Counts
from pusu.model.counts.vocabulary import Vocabulary, vocabulary
from pusu.model.methods.blend import Blend
from pusu.model.methods.open_set import OpenScorer
from pusu.model.methods.scorer import LeftOut, Scorer
from pusu.model.options import Options
from pusu.model.tuning.calibration import Calibration, scorer_for
from pusu.model.tuning.copies import left_out_of
from pusu.model.tuning.sample import Sample
from pusu.model.verdicts.probabilities import probabilities_by_label
from pusu.model.verdicts.verdict import Judge
from pusu.threads import thread_count


class CountsView:
    """What a trained classifier and a trained tagger share: counts, and the options that read items."""

    options: Options
    counts: Counts
    _derived: ClassVar[tuple[str, ...]]  # the cached properties that any change makes stale

    @property
    def threads(self) -> int:
        """How many threads the options allow."""
        return thread_count(self.options.n_jobs)

    def encode(self, items: Sequence[Any]) -> Encoded:
        """Items to be scored, as the kernel reads them."""
        check_columns(self.counts.schema, items)
        return self.counts.encoder.encode(self.counts.schema, items)

    def _traits(self, encoded: Encoded) -> Traits:
        return traits_of(self.counts.encoder, self.counts.words, encoded.batch, self.threads)

    def _drop_derived(self) -> None:
        for name in self._derived:
            self.__dict__.pop(name, None)


class ModelView(CountsView):
    """The half of `TrainedModel` that changes nothing. Any number of threads may use it at once."""

    _derived = ("scorer", "judge", "vocabulary")

    calibration: Calibration
    announced: list[Label]
    sample: Sample

    @cached_property
    def scorer(self) -> Scorer:
        """Scores items by the present counts and coefficients."""
        return self.scorer_under(self.calibration)

    def scorer_under(self, calibration: Calibration) -> Scorer:
        """Scores items by the present counts, and any tuning's coefficients."""
        if self.options.base is not None:
            scorer = scorer_on_base(self.counts, self.options, calibration)
        else:
            scorer = scorer_for(self.counts, self.options, calibration.coefficients)
        if self.options.other is not None and isinstance(scorer, Blend) and len(scorer.examples):
            return OpenScorer(scorer, calibration.fits)
        return scorer

    @cached_property
    def judge(self) -> Judge:
        """Turns scores into verdicts. There is a new one after every change."""
        if isinstance(self.scorer, LedScorer):
            judge: Judge = LedJudge(self.scorer)
        else:
            judge = Judge(self.scorer, self.calibration.thresholds)
        judge.by_label = probabilities_by_label(judge.labels, self.classes)
        return judge

    @property
    def classes(self) -> list[Label]:
        """The labels that are scored and those that were announced, sorted."""
        scored = self.scorer.classes.labels
        return sorted({*scored, *as_known(self.announced, scored)}, key=label_order)

    def with_announced(self, by_class: ndarray, filler: float) -> ndarray:
        """An array whose last axis is the scored labels, with a place for each of `classes`."""
        if not self.announced:
            return by_class
        column = {label: place for place, label in enumerate(self.classes)}
        widened = np.full((*by_class.shape[:-1], len(column)), filler, by_class.dtype)
        widened[..., [column[label] for label in self.scorer.classes.labels]] = by_class
        return widened

    def check_tuning(self) -> None:
        """Raise if the tuning and the options, which came from a file, do not suit the counts."""
        checks.priors_fit(self.options, self.examples)
        self.judge  # noqa: B018 (making it takes up every weight and threshold)

    @property
    def calibration_in_force(self) -> Calibration:
        """The model's own or, while its base leads, what it inherits."""
        return self.scorer.calibration if isinstance(self.scorer, LedScorer) else self.calibration

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The features by name."""
        return vocabulary(self.counts)

    @property
    def examples(self) -> dict[Label, int]:
        """How many examples each label has."""
        sizes = self.counts.examples.tolist()
        return {label: sizes[number] for label, number in self.counts.numbers.items() if sizes[number]}

    def known(self, labels: Sequence[Label]) -> list[Label]:
        """The labels in the model's own spelling, wherever it knows them."""
        return as_known(labels, self.examples)

    def columns_of(self, labels: Sequence[Label]) -> ndarray:
        """Each label's column in the scores."""
        column = {label: place for place, label in enumerate(self.scorer.classes.labels)}
        labels = self.known(labels)
        for label in labels:
            if label not in column:
                raise InputError(f"the model does not know the label {label!r}")
        return np.array([column[label] for label in labels], np.int64)

    def left_out(self, encoded: Encoded, labels: Sequence[Label]) -> LeftOut:
        """Each of these training examples, with all the copies that stand among them or in the sample."""
        columns, traits = self.columns_of(labels), self._traits(encoded)
        column = {label: place for place, label in enumerate(self.scorer.classes.labels)}
        known = self.sample.copies(traits.fingerprints, column)
        return left_out_of(traits.fingerprints, columns, traits.sizes, known)
