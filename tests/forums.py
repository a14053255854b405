"""A forum's filter and its server, for the tests of the queue and the HTTP service."""

import csv
import functools
import os
import re
import subprocess
import time
from contextlib import contextmanager

from support import PUSU, ROOT, package

TOKEN, SITE_KEY = "moderator-token-for-tests", "site-key-for-tests"
MODERATOR = {"Authorization": f"Bearer {TOKEN}"}
SITE = {"Authorization": f"Bearer {SITE_KEY}"}
KEYS = {"PUSU_TOKEN": TOKEN, "PUSU_SITE_KEY": SITE_KEY}

GOOD = "Thank you for the guide, it works with the new version."
UNKNOWN = "ζξψ ωφθ"  # no example has these letters, so the filter is unsure


@functools.cache
def example_comments():
    with (ROOT / "examples/comments.csv").open(encoding="utf-8") as lines:
        rows = list(csv.DictReader(lines))
    return [row["text"] for row in rows], [row["label"] for row in rows]


def put_on_list(forum, name, *phrases):
    from pusu.filter.phrases import add_phrases

    with forum.ledger.writing() as db:
        add_phrases(db, name, phrases)


@contextmanager
def served(path, *options, keys=KEYS, **popen):
    """A real `pusu serve` on a free loopback port, with `.url`, `.client` and `.log` (a path)."""
    httpx = package("httpx2")
    environment = {name: value for name, value in os.environ.items() if name not in KEYS} | keys
    log = path.with_name("server.log")
    with log.open("wb") as output:
        command = [*PUSU, "serve", "-m", path, "--port", "0", *options]
        server = subprocess.Popen(command, stdout=output, stderr=output, env=environment, **popen)
    try:
        deadline = time.monotonic() + 60
        while not (url := re.search(r"Listening on (\S+)/ ", log.read_text())):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline
            time.sleep(0.02)
        with httpx.Client(base_url=url[1], trust_env=False, timeout=60) as client:
            server.url, server.client, server.log = url[1], client, log
            yield server
    finally:
        server.terminate()
        server.wait(60)
