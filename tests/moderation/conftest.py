from contextlib import closing

import pytest
from forums import put_on_list, taught_forum

from pusu.moderation.queue import Queue


@pytest.fixture
def queue(tmp_path):
    with taught_forum(tmp_path / "forum") as forum, closing(Queue(forum)) as queue:
        put_on_list(forum, "block", "casino")
        yield queue
