"""From a trained model's scores to final verdicts: on whole items, and on excerpts where they matter."""

from pusu.features.items import Item
from pusu.model.methods.scorer import Scores
from pusu.model.trained import TrainedModel
from pusu.model.verdicts.excerpts import ExcerptReader, may_be_revised
from pusu.model.verdicts.verdict import Verdict


def final_verdicts(trained: TrainedModel, items: list[Item], scores: Scores) -> list[Verdict]:
    """The verdicts on items that have these scores."""

    def score(excerpts: list[Item]) -> Scores:
        return trained.scorer.score(trained.encode(excerpts), trained.threads, None)

    verdicts = trained.judge.verdicts(scores)
    if not any(map(may_be_revised, items, verdicts)):
        return verdicts
    return ExcerptReader(trained.judge, score).revised(items, verdicts, scores.scripts.tolist())
