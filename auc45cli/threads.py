"""Work on several threads, with results in order. NumPy and Arrow release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_BY_DEFAULT = 8  # Each thread holds scratch arrays, and past this the GIL is the limit.


def available_cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel_map(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, is_ready: Callable[[], bool] = lambda: True
) -> Iterator[Result]:
    """Like `map`, on threads. It reads only a few items ahead, so a stream stays a stream.

    Unless the next item `is_ready`, all the results so far are given before it is waited for.
    """
    jobs = jobs or min(available_cores(), MOST_BY_DEFAULT)
    items = iter(items)
    first = list(islice(items, 1))
    if jobs == 1 or not first or (is_ready() and len(first := [*first, *islice(items, 1)]) < 2):
        yield from map(work, chain(first, items))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(jobs)
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            while len(pending) > (2 * jobs if is_ready() else 0):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # An interruption does not wait for the work in hand.
