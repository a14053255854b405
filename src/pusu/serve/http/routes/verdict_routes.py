"""The read-only routes, which a model file serves as well as a filter."""

from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import asdict
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from pusu.features.items import Item, Label, as_text
from pusu.filter.filter import Filter
from pusu.filter.mail_verdicts import incoming_mail
from pusu.model.classifier import Classifier
from pusu.model.tagger import Tagger
from pusu.model.verdicts.explanation import Explanation
from pusu.moderation.comment_fields import comment_item
from pusu.serve.http import answer_shapes as answers
from pusu.serve.http.access import Role
from pusu.serve.http.batching import Answer, Batcher
from pusu.serve.http.endpoints import endpoint
from pusu.serve.http.monitoring import Metrics
from pusu.serve.http.request_shapes import ToClassify, ToExplain, ToExplainTag
from pusu.serve.http.routes.marking import marks

_SHORT_TEXT = 2000  # characters; a longer text is scored in a thread, where it holds up no other


class HealthRoutes:
    """What monitoring asks for, of any kind of model."""

    _model: Classifier | Tagger | Filter
    _metrics: Metrics

    @endpoint("GET", "/healthz", Role.ANYONE, 503)
    def health(self) -> answers.Done:
        """Check that the model or filter can be read."""
        self._model.summary()
        return answers.Done(True)

    @endpoint("GET", "/metrics", Role.LOCAL, 503)
    def metrics(self) -> Response:
        """Give counters in Prometheus's text format."""
        return Response(self._metrics.text(), media_type=CONTENT_TYPE_LATEST)


class VerdictRoutes(HealthRoutes):
    """Verdicts and explanations, from a model of one label per text or from a filter."""

    _model: Classifier | Filter

    def __init__(self, model: Classifier | Filter, metrics: Metrics) -> None:
        self._model, self._metrics = model, metrics
        self._batcher = Batcher(model.classify_many, is_slow=bool(model.options.embeddings))

    @endpoint("POST", "/v1/classify", Role.LOCAL)
    async def classify(self, body: ToClassify) -> answers.Verdict | answers.Verdicts:
        """Give verdicts, and store nothing."""
        verdicts = await _classified(body, self._batcher)
        for verdict in verdicts:
            self._metrics.count_verdict("/v1/classify", verdict.action)
        shown = [answers.Verdict.of(verdict) for verdict in verdicts]
        return answers.Verdicts(shown) if body.is_batch() else shown[0]

    @endpoint("POST", "/v1/explain", Role.LOCAL)
    def explain(self, body: ToExplain) -> answers.Explained:
        """Give a verdict with its evidence, strongest first."""
        return _explained(self._model, body, self._model.explain(_items(body)[0]))


class TagRoutes(HealthRoutes):
    """The same routes, from a model of several labels per text."""

    _model: Tagger

    def __init__(self, model: Tagger, metrics: Metrics) -> None:
        self._model, self._metrics = model, metrics
        self._batcher = Batcher(model.classify_many)

    @endpoint("POST", "/v1/classify", Role.LOCAL)
    async def classify(self, body: ToClassify) -> answers.Tags | answers.TagsOfMany:
        """Give each text's tags, and store nothing."""
        shown = [answers.Tags.of(tagging) for tagging in await _classified(body, self._batcher)]
        for _ in shown:
            self._metrics.count_verdict("/v1/classify", None)
        return answers.TagsOfMany(shown) if body.is_batch() else shown[0]

    @endpoint("POST", "/v1/explain", Role.LOCAL)
    def explain(self, body: ToExplainTag) -> answers.Explained:
        """Give the evidence for one tag against its absence, strongest first."""
        return _explained(self._model, body, self._model.explain(_items(body)[0], body.tag))


async def _classified(body: ToClassify, batcher: Batcher[Answer]) -> list[Answer]:
    if body.text is not UNSET and len(body.text) <= _SHORT_TEXT and not body.fields():
        return [await batcher.classify(body.text)]
    return await run_in_threadpool(lambda: batcher.classify_many(_items(body)))


def _explained(model: object, body: ToExplain, explanation: Explanation) -> answers.Explained:
    return answers.Explained(
        **asdict(marks(model, explanation.item, explanation.verdict, explanation)),
        bias=_by_name(explanation.bias),
        scores=_by_name(explanation.scores),
        evidence=[
            answers.EvidenceRow(each.feature, each.kind, each.field, each.weight, each.spans, each.source)
            for each in explanation.evidence
        ],
        words=explanation.words(),
        unknown=explanation.unknown,
        text=UNSET if body.mail is UNSET else as_text(explanation.item),
    )


def _by_name(scores: dict[Label, float]) -> dict[str, float]:
    return {str(label): score for label, score in scores.items()}


def _items(body: ToClassify | ToExplain) -> Sequence[Item]:
    if body.mail is not UNSET:
        return [incoming_mail(body.mail.encode())]
    if body.text is not UNSET:
        return [comment_item(body.text, **body.fields()) if body.fields() else body.text]
    if body.row is not UNSET:
        return [body.row]
    return (body.texts or body.rows or []) if isinstance(body, ToClassify) else []
