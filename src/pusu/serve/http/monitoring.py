"""What /metrics reports. It names routes and actions, and never a comment, a label or an id."""

from collections.abc import Callable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 5.0)


class Metrics:
    """The service's metrics. `examples` and `trays` are asked for their figures at each scrape."""

    def __init__(self, examples: Callable[[], int], trays: Callable[[], Mapping[str, int]]) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "pusu_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self._verdicts = Counter("pusu_verdicts", "Verdicts given.", ["route", "action"], registry=registry)
        self._seconds = Histogram(
            "pusu_request_seconds", "Time taken to answer.", ["route"], registry=registry, buckets=_SECONDS
        )
        self._trays = trays
        self._comments = Gauge(
            "pusu_queue_comments", "Comments that nobody has decided.", ["tray"], registry=registry
        )
        Gauge("pusu_examples", "Examples or lessons learned.", registry=registry).set_function(examples)
        ProcessCollector(registry=registry)

    def count_request(self, route: str, status: int, seconds: float) -> None:
        """Count an answered request."""
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)

    def count_verdict(self, route: str, action: str | None) -> None:
        """Count a verdict. Its action is None if no label is flagged."""
        self._verdicts.labels(route, action or "none").inc()

    def text(self) -> bytes:
        """All the metrics, in Prometheus's text format."""
        for tray, count in self._trays().items():
            self._comments.labels(tray).set(count)
        return generate_latest(self._registry)
