"""Running the kernel on several cores, and keeping readers and writers of one model apart."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy import ndarray

Job = TypeVar("Job")


def thread_count(n_jobs: int | None) -> int:
    """As scikit-learn reads `n_jobs`, except that None means every core."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores if n_jobs is None else n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs)


def chunk_ranges(lengths: ndarray, length: int, start: int = 0) -> list[tuple[int, int]]:
    """Cut items into consecutive ranges of about `length` in all. The first item's number is `start`."""
    if len(lengths) <= 1:
        return [(start, start + 1)] * len(lengths)
    cuts = np.flatnonzero(np.diff((np.cumsum(lengths) - lengths) // length)) + 1
    return list(pairwise([start, *(cuts + start).tolist(), start + len(lengths)]))


def parallel_for(work: Callable[[int, Job], object], jobs: list[Job], threads: int) -> None:
    """Call `work(thread's number, job)` for every job. The first error stops the rest and is raised."""
    waiting = jobs[::-1]
    errors: list[BaseException] = []

    def take() -> Iterable[Job]:
        while not errors:
            try:
                yield waiting.pop()
            except IndexError:
                return

    def run(number: int) -> None:
        try:
            for job in take():
                work(number, job)
        except BaseException as error:
            errors.append(error)

    others = [threading.Thread(target=run, args=(number,)) for number in range(1, min(threads, len(jobs)))]
    for thread in others:
        thread.start()
    run(0)
    for thread in others:
        thread.join()
    if errors:
        raise errors[0]


class SharedLock:
    """`with lock:` for readers, any number at once; `with lock.alone():` for a writer. Not re-entrant."""

    def __init__(self) -> None:
        self._door = threading.Lock()  # a waiting writer holds it, so that new readers cannot starve it
        self._room = threading.Lock()
        self._counting = threading.Lock()
        self._readers = 0

    def __enter__(self) -> None:
        with self._door, self._counting:
            if not self._readers:
                self._room.acquire()
            self._readers += 1

    def __exit__(self, *_: object) -> None:
        with self._counting:
            self._readers -= 1
            if not self._readers:
                self._room.release()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._door, self._room:
            yield
