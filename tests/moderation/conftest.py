from contextlib import closing

import pytest
from forums import example_comments, put_on_list

import pusu
from pusu.moderation.queue import Queue


@pytest.fixture
def empty(tmp_path):
    with pusu.Filter(tmp_path / "forum", flag="abusive") as forum:
        yield forum


@pytest.fixture
def queue(empty):
    empty.learn_many(*example_comments())
    put_on_list(empty, "block", "casino")
    with closing(Queue(empty)) as queue:
        yield queue
