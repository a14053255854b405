"""The ASGI application: which routes a model file or a filter gets."""

from typing import Any

from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from pusu.filter.filter import Filter
from pusu.model.classifier import Classifier
from pusu.moderation.queue import MAX_WAITING, Queue
from pusu.serve.http.access import Access, Role
from pusu.serve.http.endpoints import Endpoint, Resource, endpoint, endpoints_of, send_json
from pusu.serve.http.judging import Judging
from pusu.serve.http.lesson_routes import Teaching
from pusu.serve.http.moderating import Moderating
from pusu.serve.http.monitoring import Metrics
from pusu.serve.http.openapi import describe
from pusu.serve.http.review_page import ReviewPage


def create_app(model: Classifier | Filter, access: Access, max_waiting: int = MAX_WAITING) -> Router:
    queue = Queue(model, max_waiting) if isinstance(model, Filter) else None
    metrics = Metrics(lambda: model.summary().examples, lambda: queue.counts()._asdict() if queue else {})
    endpoints = endpoints_of(Judging(model, metrics))
    if queue:
        endpoints += endpoints_of(Moderating(queue, metrics)) + endpoints_of(Teaching(queue))
    endpoints += endpoints_of(_Description(describe(endpoints, access.on_loopback)))

    by_path: dict[str, list[Endpoint]] = {}
    for each in endpoints:
        by_path.setdefault(each.path.replace("{id}", "{id:path}"), []).append(each)  # an id may hold a slash
    routes = [Route(path, Resource(group, access, metrics)) for path, group in by_path.items()]
    if queue:
        routes.append(Route("/", ReviewPage(access).get))

    async def no_such_route(scope: Scope, receive: Receive, send: Send) -> None:
        why = "" if queue else "; the review page, the queue and lessons need a filter, not a model file"
        await send_json(send, 404, {"error": f"no such route (see /openapi.json){why}"})

    return Router(routes, redirect_slashes=False, default=no_such_route)


class _Description:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document

    @endpoint("GET", "/openapi.json", Role.LOCAL)
    async def openapi(self) -> dict[str, Any]:
        return self._document
