from contextlib import ExitStack, closing

import pytest
from forums import SITE_KEY, TOKEN, taught_forum
from support import package

import pusu


@pytest.fixture
def forum(tmp_path):
    with taught_forum(tmp_path / "forum") as forum:
        yield forum


@pytest.fixture
def client_of():
    """A function from a model or filter to a client of its application, with no socket between them."""
    package("httpx2")
    from starlette.testclient import TestClient

    from pusu.moderation.access_keys import Keys
    from pusu.moderation.queue import Queue
    from pusu.serve.http.access import Access
    from pusu.serve.http.app import create_app

    def connect(model, on_loopback=True, **options):
        keys = None
        if isinstance(model, pusu.Filter):
            keys, model = Keys(model.ledger), stack.enter_context(closing(Queue(model, **options)))
        app = create_app(model, Access(TOKEN, SITE_KEY, on_loopback, keys))
        return stack.enter_context(TestClient(app, base_url="http://127.0.0.1:8000"))

    with ExitStack() as stack:
        yield connect


@pytest.fixture
def client(client_of, forum):
    return client_of(forum)
