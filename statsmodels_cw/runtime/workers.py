"""Run independent tasks through joblib, with one BLAS thread each."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from .progress import Progress

T = TypeVar("T")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class _BlasLimit(AbstractContextManager):
    """The limit holds for the whole process, so the last thread to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(
                    _thread_pools().limit(limits=1, user_api="blas")
                )
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


_BLAS_LIMIT = _BlasLimit()


def one_blas_thread() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread: sums then round alike on every machine size."""
    return _BLAS_LIMIT


def _call(function: Callable[..., T], arguments: tuple) -> T:
    with one_blas_thread():
        return function(*arguments)


def _as_finished(
    function: Callable[..., T], tasks: Sequence[tuple], n_jobs: int | None
) -> Iterator[T]:
    # A joblib context cannot be open unless joblib is loaded; loading it is slow.
    if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules):
        return (_call(function, task) for task in tasks)
    import joblib

    backend, _ = joblib.parallel.get_active_backend()
    parallel = joblib.Parallel(
        n_jobs=n_jobs,
        return_as="generator" if backend.supports_return_generator else "list",
    )
    return iter(parallel(joblib.delayed(_call)(function, task) for task in tasks))


def run_tasks(
    function: Callable[..., T],
    tasks: Sequence[tuple],
    n_jobs: int | None,
    progress: Progress | None = None,
) -> list[T]:
    """Return ``function(*task)`` for each task; each is an even part of `progress`.

    Callers cut their work into tasks by its size alone, never by `n_jobs`, so
    results do not depend on it. ``None`` follows ``joblib.parallel_config``.
    """
    if progress is None:
        return list(_as_finished(function, tasks, n_jobs))
    results = []
    with progress:
        for result in _as_finished(function, tasks, n_jobs):
            results.append(result)
            progress.reach(len(results), len(tasks))
    return results
