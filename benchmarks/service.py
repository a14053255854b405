"""How much load `pusu serve` takes, measured with wrk on loopback.

First /v1/classify against a bare Starlette app that echoes the same JSON on the same server. Then a minute
in which 64 connections classify while lessons stream in and the filter retunes.

    python benchmarks/service.py [--seconds 3] [--rounds 3] [--soak 60]
"""

import argparse
import http.client
import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from public_data import text_set
from scoring import print_table

import pusu
from pusu.ledger.head import read_head

TOKEN = "benchmark"
FIRST_LESSONS = 10_000
LESSONS_A_SECOND, LESSONS_A_REQUEST = 100, 10
WRK_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary, latency)
  local e = summary.errors
  print(string.format('{"rate": %f, "errors": %d, "p99": %f, "slowest": %f}',
    summary.requests / summary.duration * 1e6, e.connect + e.read + e.write + e.status + e.timeout,
    latency:percentile(99) / 1000, latency.max / 1000))
end
"""


def serve_bare():
    from starlette.applications import Starlette
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    from pusu.serve.http import running

    async def echo(request):
        return JSONResponse(await request.json())

    listener = running.listen("127.0.0.1", 0)
    app = Starlette(routes=[Route("/v1/classify", echo, methods=["POST"])])
    running.run(app, listener, lambda: print(running.url_of(listener), file=sys.stderr, flush=True))


@contextmanager
def server(*arguments):
    """Start a server, and yield its port."""
    environment = {**os.environ, "PUSU_TOKEN": TOKEN}
    with subprocess.Popen([sys.executable, *arguments], stderr=subprocess.PIPE, env=environment) as process:
        try:
            yield int(re.search(rb":(\d+)/", process.stderr.readline())[1])
        finally:
            process.terminate()


def pusu_server(path):
    return server("-m", "pusu", "serve", "-m", path, "--port", "0")


def start_wrk(folder, port, seconds):
    options = ["-t1", "-c64", f"-d{seconds}s", "--timeout", "30s", "-s", folder / "load.lua"]
    command = ["wrk", *options, f"http://127.0.0.1:{port}/v1/classify", "--", folder / "bodies.jsonl"]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def figures(wrk):
    return json.loads(wrk.communicate()[0].splitlines()[-1])


def comments(split):
    """English and Chinese comments, mixed, as (text, label)."""
    rows = [
        (text, "abusive" if label == "offensive" else "ok")
        for name in ("tweeteval-offensive", "cold")
        for text, label in zip(*text_set(name, split), strict=True)
    ]
    random.Random(0).shuffle(rows)
    return list(dict(rows).items())


def throughput(folder, seconds, rounds):
    with ExitStack() as stack:
        ports = {
            "bare echo": stack.enter_context(server(__file__, "--bare")),
            "pusu, a model file": stack.enter_context(pusu_server(folder / "model.pusu")),
            "pusu, a filter": stack.enter_context(pusu_server(folder / "forum")),
            "pusu, a filter with 1,000 phrases": stack.enter_context(pusu_server(folder / "listed")),
        }
        runs = {name: [] for name in ports}
        for _ in range(rounds):  # in turns, so that a noisy moment hits them all alike
            for name, port in ports.items():
                runs[name].append(figures(start_wrk(folder, port, seconds)))
    rates = {name: statistics.median(run["rate"] for run in runs[name]) for name in runs}
    rows = []
    for name, rate in rates.items():
        p99 = statistics.median(run["p99"] for run in runs[name])
        errors = sum(run["errors"] for run in runs[name])
        rows.append([name, f"{rate:,.0f}", f"{rate / rates['bare echo']:.0%}", f"{p99:.1f}", errors])
    print_table(["app", "requests per second", "against bare", "99th percentile, ms", "errors"], rows)


def soak(folder, lessons, seconds):
    def call(method, path, body=None):
        connection.request(method, path, body, {"Authorization": f"Bearer {TOKEN}"})
        response = connection.getresponse()
        return response.status, response.read()

    def snapshots():
        with forum.ledger.reading() as db:
            return read_head(db, forum.path).snapshots

    with pusu.Filter(folder / "forum") as forum, pusu_server(forum.path) as port:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        before, taught, refused, memory = snapshots(), [], 0, []
        stream = enumerate(itertools.cycle(lessons))
        wrk, began = start_wrk(folder, port, seconds), time.monotonic()
        while wrk.poll() is None:
            batch = [
                {"id": f"lesson {number}", "text": text, "label": label}
                for number, (text, label) in itertools.islice(stream, LESSONS_A_REQUEST)
            ]
            status, _ = call("POST", "/v1/lessons", json.dumps({"lessons": batch}))
            taught += [lesson["id"] for lesson in batch if status == 200]
            refused += status != 200
            time.sleep(max(0, began + len(taught) / LESSONS_A_SECOND - time.monotonic()))
            if time.monotonic() - began >= (len(memory) + 1) * seconds / 6:
                resident = re.search(rb"\nprocess_resident_memory_bytes (\S+)", call("GET", "/metrics")[1])
                memory.append(f"{float(resident[1]) / 1e6:.0f}" if resident else "?")
        load = figures(wrk)
        counted = json.loads(call("GET", "/v1/status")[1])["examples"] - FIRST_LESSONS
        lost = max(sum(forum.lesson(id) is None for id in taught), len(taught) - counted)
        rows = {
            "verdicts per second": f"{load['rate']:,.0f}",
            "errors": load["errors"] + refused,
            "lessons taught": f"{len(taught):,}",
            "lessons lost": lost,
            "models rebuilt or saved meanwhile": snapshots() - before,
            "99th percentile and slowest verdict, ms": f"{load['p99']:.0f}, {load['slowest']:.0f}",
            f"memory every {seconds / 6:.0f} s, MB": ", ".join(memory),
        }
    print_table([f"{seconds} s of verdicts and lessons", ""], rows.items())


def prepare(folder, lessons):
    (folder / "load.lua").write_text(WRK_SCRIPT)
    bodies = [json.dumps({"text": text}, ensure_ascii=False) for text, _ in comments("test")]
    (folder / "bodies.jsonl").write_text("\n".join(bodies), encoding="utf-8")
    for name in ("forum", "listed"):
        with pusu.Filter(folder / name, flag="abusive") as forum:
            forum.learn_many(*zip(*lessons, strict=True))
            if name == "forum":
                forum.model.save(folder / "model.pusu")
            else:
                openings = (" ".join(filter(str.isalpha, text.split()[:3])) for text, _ in lessons)
                forum.add_to_list("review", [opening for opening in openings if len(opening) > 5][:1000])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3, help="of each throughput run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--soak", type=int, default=60, help="seconds of verdicts and lessons together")
    parser.add_argument("--bare", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.bare:
        serve_bare()
        return
    lessons = comments("train")
    with tempfile.TemporaryDirectory() as scratch:
        prepare(Path(scratch), lessons[:FIRST_LESSONS])
        if args.rounds:
            throughput(Path(scratch), args.seconds, args.rounds)
        if args.soak:
            soak(Path(scratch), lessons[FIRST_LESSONS:], args.soak)


if __name__ == "__main__":
    main()
