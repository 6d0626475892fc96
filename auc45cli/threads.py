"""This module runs work on several threads, which is faster because NumPy and Arrow release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_DEFAULT_THREADS = 8  # Each thread holds scratch arrays, and more threads would only wait for the GIL.
_PENDING_PER_THREAD = 2  # With one item running and one queued, no thread is idle, and little is held in memory.


def available_cores() -> int:
    """Return how many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, is_ready: Callable[[], bool] = lambda: True
) -> Iterator[Result]:
    """Yield `work(item)` for each item, in order, using `jobs` threads.

    Only a few items are read ahead, so a stream is never held in memory. `is_ready` says whether the next item can be
    read without waiting. If it cannot, all the pending results are yielded first, so a slow pipe delays no output.
    """
    jobs = jobs or min(available_cores(), _MAX_DEFAULT_THREADS)
    items = iter(items)
    first_items = list(islice(items, 1))
    use_threads = jobs != 1 and bool(first_items)
    if use_threads and is_ready():
        first_items += islice(items, 1)
        use_threads = len(first_items) > 1  # Starting threads for a single item would only take time.
    if not use_threads:
        yield from map(work, chain(first_items, items))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(jobs)
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first_items, items):
            pending.append(pool.submit(work, item))
            while len(pending) > (_PENDING_PER_THREAD * jobs if is_ready() else 0):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # After an interruption, running work is not waited for.
