"""Parsing many mails on all cores. The work is Python, so it takes processes rather than threads.

A fresh interpreter takes as long to start as hundreds of mails to parse, so workers are forked, and only
where that is safe: on Linux, while no other Python thread runs. They only ever save time: the work of one
that fails is done again here.
"""

import contextlib
import io
import marshal
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH_JOBS = 4096
BATCH_BYTES = 32 << 20
PART_JOBS = BATCH_JOBS // 256  # that a process takes at a time; a part's number fits in a byte
FEWEST_JOBS_EACH = 100
MOST_WORKERS = 8


def in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], size: Callable[[Job], int] = lambda _: 0
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, in order. `work` must change nothing, and return only built-in types."""
    batch: list[Job] = []
    held = 0
    for job in jobs:
        batch.append(job)
        held += size(job)
        if len(batch) >= BATCH_JOBS or held >= BATCH_BYTES:
            yield from zip(batch, _results(work, batch), strict=True)
            batch, held = [], 0
    yield from zip(batch, _results(work, batch), strict=True)


def _results(work: Callable[[Job], Result], batch: list[Job]) -> Iterable[Result]:
    count = min(len(batch) // FEWEST_JOBS_EACH, MOST_WORKERS)
    if count < 2 or (count := min(count, _usable_cores())) < 2:
        return map(work, batch)
    parts = [batch[start : start + PART_JOBS] for start in range(0, len(batch), PART_JOBS)]
    with _tickets(len(parts)) as tickets, contextlib.ExitStack() as stack:

        def take_parts() -> dict[int, list[Result]]:
            return {number: list(map(work, parts[number])) for number in tickets}

        pipes = []
        with contextlib.suppress(OSError):  # no more processes are to be had
            for _ in range(1, count):
                pipes.append(stack.enter_context(_worker(take_parts)))
        done = take_parts()
        for pipe in pipes:
            with contextlib.suppress(EOFError):
                done |= marshal.loads(pipe.read())
    return chain.from_iterable(done.get(number) or map(work, part) for number, part in enumerate(parts))


@contextlib.contextmanager
def _tickets(count: int) -> Iterator[Iterator[int]]:
    """The numbers below `count`, each of which goes to whichever process asks first."""
    reader, writer = os.pipe()
    with io.FileIO(reader) as box:
        with io.FileIO(writer, "w") as slot:
            slot.write(bytes(range(count)))
        yield map(ord, iter(lambda: box.read(1), b""))


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" and threading.active_count() == 1 else 1


@contextlib.contextmanager
def _worker(work: Callable[[], dict[int, Any]]) -> Iterator[BinaryIO]:
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as incoming:
        with os.fdopen(writer, "wb") as outgoing, warnings.catch_warnings():
            # Python warns of NumPy's idle threads, which hold nothing that the worker needs.
            warnings.simplefilter("ignore", DeprecationWarning)
            if not (process := os.fork()):
                try:
                    incoming.close()  # or a worker whose parent was killed would wait for ever
                    outgoing.write(marshal.dumps(work()))
                    outgoing.close()
                finally:
                    os._exit(0)
        try:
            yield incoming
        except BaseException:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
            raise
        finally:
            with contextlib.suppress(ChildProcessError):  # the caller may have SIGCHLD ignored
                os.waitpid(process, 0)
