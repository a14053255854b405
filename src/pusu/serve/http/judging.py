"""The read-only routes, which a model file serves as well as a filter."""

from collections.abc import Sequence

from msgspec import UNSET
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from pusu.features.items import Item, Label
from pusu.filter.filter import Filter
from pusu.model.classifier import Classifier
from pusu.model.verdicts.explanation import Explanation
from pusu.serve.http import shapes
from pusu.serve.http.access import Role
from pusu.serve.http.batching import Batcher
from pusu.serve.http.endpoints import endpoint
from pusu.serve.http.monitoring import Metrics

_MATCHES_SHOWN = 1000
_SHORT_TEXT = 2000  # characters; a longer text is scored in a thread, where it holds up no other


class Judging:
    def __init__(self, model: Classifier | Filter, metrics: Metrics) -> None:
        self._model, self._metrics = model, metrics
        self._batcher = Batcher(model.classify_many)

    @endpoint("POST", "/v1/classify", Role.LOCAL)
    async def classify(self, body: shapes.ToClassify) -> shapes.Verdict | shapes.Verdicts:
        """Give verdicts, and store nothing."""
        if body.text is not UNSET and len(body.text) <= _SHORT_TEXT:
            verdicts = [await self._batcher.classify(body.text)]
        else:
            verdicts = await run_in_threadpool(self._model.classify_many, _items(body))
        for verdict in verdicts:
            self._metrics.count_verdict("/v1/classify", verdict.action)
        if body.texts is UNSET and body.rows is UNSET:
            return shapes.Verdict.of(verdicts[0])
        return shapes.Verdicts([shapes.Verdict.of(verdict) for verdict in verdicts])

    @endpoint("POST", "/v1/explain", Role.LOCAL)
    def explain(self, body: shapes.ToExplain) -> shapes.Explanation:
        """Give a verdict with its evidence, strongest first."""
        explanation = self._model.explain(_items(body)[0])
        return shapes.Explanation(
            verdict=shapes.Verdict.of(explanation.verdict),
            highlights=highlights(explanation),
            phrases=phrase_matches(self._model, explanation.item),
            against=explanation.against,
            bias=_by_name(explanation.bias),
            scores=_by_name(explanation.scores),
            evidence=[
                shapes.Evidence(e.feature, e.kind, e.field, e.weight, e.spans) for e in explanation.evidence
            ],
            unknown=explanation.unknown,
        )

    @endpoint("GET", "/healthz", Role.ANYONE, 503)
    def health(self) -> shapes.Done:
        """Check that the model or filter can be read."""
        self._model.summary()
        return shapes.Done(True)

    @endpoint("GET", "/metrics", Role.LOCAL, 503)
    def metrics(self) -> Response:
        """Give counters in Prometheus's text format."""
        return Response(self._metrics.text(), media_type=CONTENT_TYPE_LATEST)


def _by_name(scores: dict[Label, float]) -> dict[str, float]:
    return {str(label): score for label, score in scores.items()}


def _items(body: shapes.ToClassify | shapes.ToExplain) -> Sequence[Item]:
    if isinstance(body, shapes.ToClassify) and body.text is UNSET and body.row is UNSET:
        return body.texts or body.rows or []
    return [item for item in (body.text, body.row) if item is not UNSET]


def highlights(explanation: Explanation) -> list[shapes.Highlight]:
    return [
        shapes.Highlight(start, end, weight, explanation.verdict.label if weight > 0 else explanation.against)
        for start, end, weight in explanation.highlights()
    ]


def phrase_matches(model: Classifier | Filter, item: Item) -> list[shapes.PhraseMatch]:
    matches = model.phrases.matches(item) if isinstance(model, Filter) else []
    return [shapes.PhraseMatch(*match) for match in matches[:_MATCHES_SHOWN]]
