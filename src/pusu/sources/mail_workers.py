"""Parsing many mails on all cores. The work is Python, so it takes processes rather than threads.

A fresh interpreter takes as long to start as hundreds of mails to parse, so workers are forked, and only
where that is safe: on Linux, while no other Python thread runs. They only ever save time: the share of one
that fails is done again here.
"""

import contextlib
import marshal
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH_JOBS = 4096
BATCH_BYTES = 32 << 20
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
    shares = [batch[start::count] for start in range(count)]
    with contextlib.ExitStack() as stack:
        pipes: list[BinaryIO | None] = [None] * count  # the first share is this process's own
        with contextlib.suppress(OSError):  # no more processes are to be had
            for number in range(1, count):
                pipes[number] = stack.enter_context(_worker(work, shares[number]))
        done = [_received(pipe) or list(map(work, share)) for pipe, share in zip(pipes, shares, strict=True)]
    return [done[place % count][place // count] for place in range(len(batch))]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" and threading.active_count() == 1 else 1


@contextlib.contextmanager
def _worker(work: Callable[[Job], Result], share: list[Job]) -> Iterator[BinaryIO]:
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as incoming:
        with os.fdopen(writer, "wb") as outgoing, warnings.catch_warnings():
            # Python warns of NumPy's idle threads, which hold nothing that the worker needs.
            warnings.simplefilter("ignore", DeprecationWarning)
            if not (process := os.fork()):
                try:
                    incoming.close()  # or a worker whose parent was killed would wait for ever
                    outgoing.write(marshal.dumps(list(map(work, share))))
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


def _received(pipe: BinaryIO | None) -> list[Result]:
    try:
        results: list[Result] = marshal.loads(pipe.read()) if pipe else []
    except EOFError:
        return []
    return results
