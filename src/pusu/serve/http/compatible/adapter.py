"""Running a handler whose service has its own way to send a key and to word an error."""

import time
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from pusu.serve.http.endpoints import read_body, refusal_for
from pusu.serve.http.monitoring import Metrics


def foreign_route(
    method: str,
    path: str,
    handler: Callable[[Request, bytes], Response],
    refuse: Callable[[HTTPException], Response],
    metrics: Metrics,
) -> Route:
    """A route whose handler runs in a thread with the request's body, and whose errors `refuse` words."""

    async def answer(request: Request) -> Response:
        began = time.perf_counter()
        try:
            body = await read_body(request.receive, dict(request.scope["headers"]))
            response = await run_in_threadpool(handler, request, body)
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            refusal = refusal_for(error, path)
            response = refuse(refusal)
            response.headers.update(refusal.headers or {})
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        metrics.count_request(path, response.status_code, time.perf_counter() - began)
        return response

    return Route(path, answer, methods=[method])
