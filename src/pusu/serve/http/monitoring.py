"""What /metrics reports. It names routes and actions, and never a comment, a label or an id."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 5.0)


class Metrics:
    """Plain counters that only the event loop changes, so that a request takes no lock to be counted."""

    def __init__(self, examples: Callable[[], int], trays: Callable[[], Mapping[str, int]]) -> None:
        self.actions: Counter[tuple[str, str | None]] = Counter()
        self._examples, self._trays = examples, trays
        self._requests: Counter[tuple[str, int]] = Counter()
        self._buckets: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (len(_SECONDS) + 1))
        self._seconds: defaultdict[str, float] = defaultdict(float)
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def request(self, route: str, status: int, seconds: float) -> None:
        self._requests[route, status] += 1
        self._seconds[route] += seconds
        self._buckets[route][bisect_left(_SECONDS, seconds)] += 1

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        for name, meaning, labels, counts in (
            ("pusu_requests", "Requests answered.", ["route", "status"], self._requests),
            ("pusu_verdicts", "Verdicts given.", ["route", "action"], self.actions),
        ):
            counter = CounterMetricFamily(name, meaning, labels=labels)
            for (route, outcome), count in list(counts.items()):
                counter.add_metric([route, str(outcome).lower()], count)
            yield counter
        seconds = HistogramMetricFamily("pusu_request_seconds", "Time taken to answer.", labels=["route"])
        for route, buckets in list(self._buckets.items()):
            bounds = [*map(str, _SECONDS), "+Inf"]
            seconds.add_metric(
                [route], list(zip(bounds, accumulate(buckets), strict=True)), self._seconds[route]
            )
        yield seconds
        yield GaugeMetricFamily("pusu_examples", "Examples or lessons learned.", self._examples())
        queue = GaugeMetricFamily("pusu_queue_comments", "Comments that nobody has decided.", labels=["tray"])
        for tray, count in self._trays().items():
            queue.add_metric([tray], count)
        yield queue
