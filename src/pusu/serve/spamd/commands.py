"""What each spamd command does with a model or a filter."""

from pusu.features.items import Document, Label
from pusu.filter.filter import Filter
from pusu.mail.headers import header_end, header_start
from pusu.mail.message import fingerprint, parse_mail, parse_with_fingerprint
from pusu.mail.stamp import REQUIRED_SCORE, Rating, rate, stamp
from pusu.model.classifier import Classifier
from pusu.serve.spamd.protocol import Refusal, Request, Status, reply
from pusu.sources.example import Example
from pusu.terminal import printable

_REPORTED_FEATURES = 10


def answer(request: Request, model: Classifier | Filter, allow_tell: bool) -> bytes:
    if request.command == "PING":
        return b"SPAMD/1.5 0 PONG\r\n"
    if request.command == "SKIP":
        return b""
    if request.command == "TELL":
        if not (allow_tell and isinstance(model, Filter)):
            raise Refusal(Status.EX_NOPERM, "TELL needs a server started with --allow-tell")
        return _tell(request, model)
    return _judge(request, model)


def _judge(request: Request, model: Classifier | Filter) -> bytes:
    command, old_client = request.command, request.version < (1, 3)
    document = parse_mail(request.message)
    rating = rate(model.classify(document))
    spam = f"Spam: {rating.is_spam} ; {rating.score:.1f} / {REQUIRED_SCORE:.1f}"
    if command == "CHECK":
        return reply([spam])

    rewrites = command in ("PROCESS", "HEADERS")
    body = b""
    if rewrites:
        body = stamp(request.message, rating)
        if command == "HEADERS":
            body = body[: header_end(body, header_start(body))[1]]
    elif command == "SYMBOLS":
        body = rating.symbols.encode() + b"\r\n" * old_client
    elif command == "REPORT" or rating.is_spam:
        # Exim, which speaks version 1.2, puts the report in a header.
        body = _report(model, document, rating).encode("ascii" if old_client else "utf-8", "backslashreplace")

    length = f"Content-length: {len(body)}"  # spamc knows it only in this spelling
    if not old_client:
        return reply([length, spam], body)
    # Before version 1.3, clients take one header and no more.
    return reply([length if rewrites else spam], body)


def _report(model: Classifier | Filter, document: Document, rating: Rating) -> str:
    explanation = model.explain(document)
    lines = [f"pusu's action: {rating.action} (score {rating.score:.1f}, {REQUIRED_SCORE:.1f} required)"]
    lines += [rating.reason] if rating.reason else []
    if explanation.evidence:
        lines.append(f"Strongest evidence (+ for {explanation.verdict.label}, - for {explanation.against}):")
    for evidence in explanation.evidence[:_REPORTED_FEATURES]:
        lines.append(f"{evidence.weight:+7.2f}  {evidence.feature[:60]}")
    return "".join(printable(line) + "\n" for line in lines)


def _tell(request: Request, living: Filter) -> bytes:
    """Learn or forget. pusu has no remote database, so only "local" is ever acknowledged."""
    to_set, to_remove = ("local" in request.headers.get(name, "").lower() for name in ("set", "remove"))
    if to_set and to_remove:
        raise Refusal(Status.EX_USAGE, "Set and Remove cannot both be local")
    if to_remove:
        return reply(["DidRemove: local"] if living.forget(fingerprint(request.message)) else [])
    if not to_set:
        return reply([])
    label = _label(living, request.headers.get("message-class", "").lower())
    document, key = parse_with_fingerprint(request.message)
    (taught,) = living.learn_examples([Example(document, label, key=key, source="spamd")])
    return reply([] if taught.outcome == "unchanged" else ["DidSet: local"])


def _label(living: Filter, message_class: str) -> Label:
    """The filter's own name for spam or ham, such as "junk" or "inbox"."""
    if message_class not in ("spam", "ham"):
        raise Refusal(Status.EX_USAGE, "Message-class must be spam or ham")
    summary = living.summary()
    named = [label for label in summary.labels if str(label).casefold() == message_class]
    alike = [label for label in summary.labels if (label in summary.flagged) == (message_class == "spam")]
    if not named and len(alike) > 1:
        raise Refusal(Status.EX_UNAVAILABLE, f"the filter has several labels that could mean {message_class}")
    return [*named, *alike, message_class][0]
