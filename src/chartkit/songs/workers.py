"""Run one job a song on all cores, in order, so that no song's failure stops the others."""

from __future__ import annotations

import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, TypeVar

from chartkit.model.notes import in_bulk

if TYPE_CHECKING:
    from concurrent.futures import Future, ProcessPoolExecutor

_Job = TypeVar("_Job")
_Done = TypeVar("_Done")

_MOST_WORKERS = 61  # Windows allows no more.
_DIED = "the work on this song stopped unexpectedly, perhaps for lack of memory"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(
    work: Callable[[_Job], _Done],
    jobs: Iterator[_Job],
    failed: Callable[[_Job, str], _Done],
    workers: int | None = None,
    on_total: Callable[[int], None] | None = None,
) -> Generator[_Done, None, None]:
    """`work(job)` for each job. Where that crashes or its process dies, `failed(job, cause)`."""
    first = list(islice(jobs, min(workers or cores(), _MOST_WORKERS)))
    if len(first) > 1:
        yield from _in_parallel(work, chain(first, jobs), failed, len(first), on_total)
        return
    listed = [*first, *jobs]
    if on_total:
        on_total(len(listed))
    for job in listed:
        yield _guarded(work, failed, job)


def _guarded(
    work: Callable[[_Job], _Done], failed: Callable[[_Job, str], _Done], job: _Job
) -> _Done:
    try:
        with in_bulk():
            return work(job)
    except MemoryError:
        return failed(job, "there is not enough memory for this song")
    except Exception as error:
        return failed(job, f"chartkit has a fault; please report it with this file ({error!r})")


def _start_worker() -> None:
    """On Ctrl-C a worker finishes its song, so that it is whole. It never outlives its parent."""
    import multiprocessing
    import threading

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=follow_parent, daemon=True).start()


def _pool(workers: int) -> ProcessPoolExecutor:
    from concurrent.futures import ProcessPoolExecutor

    return ProcessPoolExecutor(workers, initializer=_start_worker)


def _in_parallel(
    work: Callable[[_Job], _Done],
    jobs: Iterator[_Job],
    failed: Callable[[_Job, str], _Done],
    workers: int,
    on_total: Callable[[int], None] | None,
) -> Iterator[_Done]:
    from concurrent.futures import BrokenExecutor
    from multiprocessing import active_children

    waiting: deque[_Job] = deque(jobs) if on_total else deque()
    if on_total:
        on_total(len(waiting))
    jobs = chain((waiting.popleft() for _ in range(len(waiting))), jobs)
    running: deque[tuple[_Job, Future[_Done] | None]] = deque()
    others = set(active_children())
    pool = _pool(workers)
    try:
        while True:
            # Enough ahead that one long song does not leave the other cores idle.
            for job in islice(jobs, 32 * workers - len(running)):
                try:
                    running.append((job, pool.submit(_guarded, work, failed, job)))
                except BrokenExecutor:
                    running.append((job, None))
            if not running:
                return
            job, future = running.popleft()
            if future and not isinstance(future.exception(), BrokenExecutor):
                yield future.result()
                continue
            # A death takes down every unfinished job. Each runs again alone, to find the cause.
            pool.shutdown()
            for job, future in [(job, future), *running]:  # noqa: B020
                if not future or future.exception():
                    with _pool(1) as alone:
                        future = alone.submit(_guarded, work, failed, job)
                yield failed(job, _DIED) if future.exception() else future.result()
            running.clear()
            pool = _pool(workers)
    finally:
        try:
            pool.shutdown(cancel_futures=True)
        finally:  # An interrupt while a pool starts or stops can leave workers waiting for ever.
            for stray in set(active_children()) - others:
                stray.terminate()
