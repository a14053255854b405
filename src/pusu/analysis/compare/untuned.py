"""A model that only counts. With many groups, tuning would take most of a comparison's time."""

from collections.abc import Mapping, Sequence
from typing import Any

from pusu.model.options import Options
from pusu.model.trained import TrainedModel


def untuned_model(texts: Sequence[str], groups: Sequence[int], options: Mapping[str, Any]) -> TrainedModel:
    """The counts of some texts by group, scored with the default weights."""
    model = TrainedModel(Options(**options))
    model.add_examples(texts, groups)
    return model
