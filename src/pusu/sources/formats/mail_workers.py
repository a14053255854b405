"""Parsing many mails on all cores. The work is Python, so it takes processes rather than threads.

A fresh interpreter takes as long to start as hundreds of mails to parse, and runs the caller's script again.
So the pool forks, and only where that is safe: on Linux, while no other Python thread runs.
"""

import gc
import itertools
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from pusu.errors import PusuError

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH_JOBS = 128  # that a worker takes at a time
BATCH_BYTES = 4 << 20
FEWEST_BATCHES = 4  # that are worth starting a pool for
MOST_WORKERS = 8
_BATCHES_AHEAD = 8  # for each worker
_OBJECTS_PER_COLLECTION = 50_000


def in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], size: Callable[[Job], int] = lambda _: 0
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, in order. `work` is a module's function, and changes nothing."""
    batches = _batches(jobs, size)
    first = list(itertools.islice(batches, FEWEST_BATCHES))
    workers = min(_usable_cores(), MOST_WORKERS) if len(first) == FEWEST_BATCHES else 1
    batches = itertools.chain(first, batches)
    if workers > 1:
        yield from _in_pool(work, batches, workers)
    else:
        yield from ((job, work(job)) for batch in batches for job in batch)


def _batches(jobs: Iterable[Job], size: Callable[[Job], int]) -> Iterator[list[Job]]:
    batch: list[Job] = []
    held = 0
    for job in jobs:
        batch.append(job)
        held += size(job)
        if len(batch) >= BATCH_JOBS or held >= BATCH_BYTES:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def _in_pool(
    work: Callable[[Job], Result], batches: Iterator[list[Job]], workers: int
) -> Iterator[tuple[Job, Result]]:
    import multiprocessing
    from concurrent.futures import Future
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    try:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker)
    except (OSError, NotImplementedError):  # a sandbox with no shared memory for the pool's locks
        yield from ((job, work(job)) for batch in batches for job in batch)
        return
    waiting: deque[tuple[list[Job], Future[list[Result]]]] = deque()
    try:
        with warnings.catch_warnings():
            # Python warns of NumPy's idle threads, which hold nothing that a worker needs.
            warnings.simplefilter("ignore", DeprecationWarning)
            pool.submit(int)  # the first job forks all the workers
        for batch in batches:
            waiting.append((batch, pool.submit(_work_through, work, batch)))
            if len(waiting) > _BATCHES_AHEAD * workers:
                done, results = waiting.popleft()
                yield from zip(done, results.result(), strict=True)
        for done, results in waiting:
            yield from zip(done, results.result(), strict=True)
    except BrokenProcessPool:
        raise PusuError("a process that was parsing mail was killed; is the machine out of memory?") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _work_through(work: Callable[[Job], Result], batch: list[Job]) -> list[Result]:
    return [work(job) for job in batch]


def _start_worker() -> None:
    """Leave Ctrl-C to the parent, and do not outlive a parent that is killed."""
    import multiprocessing

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.freeze()  # or each collection would copy the pages of all that the parent holds
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()


def _usable_cores() -> int:
    import multiprocessing

    may_fork = sys.platform == "linux" and threading.active_count() == 1
    if not may_fork or multiprocessing.current_process().daemon:  # a pool's worker may have no children
        return 1
    return len(os.sched_getaffinity(0))
