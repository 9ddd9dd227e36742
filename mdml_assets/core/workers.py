"""Python work in further processes, which never outlive the one that started them."""

import contextlib
import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from mdml_assets.core.cores import POLL_S, allowed_cores, claim_cores
from mdml_assets.core.home import Home, log
from mdml_assets.core.process import set_up_process

Outcome = TypeVar("Outcome")
RunAll = Callable[[Sequence[Callable[[], Any]]], list[Any]]
# A worker spends about this long on imports, so one more joins each time that the work has lasted as long.
RECRUITING_S = 2.0


def in_turn(jobs: Sequence[Callable[[], Outcome]]) -> list[Outcome]:
    return [job() for job in jobs]


@contextlib.contextmanager
def worker_pool(count: int, preload: str | None = None) -> Iterator[ProcessPoolExecutor]:
    """Leaving it, in any way, ends the workers at once."""
    # Python frees the semaphores of workers that end so, and would warn of each.
    if (quiet := "ignore:resource_tracker") not in sys.warnoptions:
        sys.warnoptions.append(quiet)
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, ProcessPoolExecutor(count, context, _start, (lifeline, log.level, preload)) as pool, held:
        yield pool


def _start(lifeline: Connection, level: int, preload: str | None) -> None:
    set_up_process(level)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers

    def end_with_pool() -> None:
        lifeline.poll(None)
        os._exit(1)

    threading.Thread(target=end_with_pool, daemon=True).start()
    if preload:
        importlib.import_module(preload)
        threadpool_limits(1)


@contextlib.contextmanager
def spare_cores(home: Home, preload: str) -> Iterator[RunAll]:
    """As `in_turn` for a caller that holds one core, with the help of any others that are free.

    The jobs must be functions of their arguments alone. `preload` is the module that they need.
    """
    waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
    closed, asking = threading.Event(), threading.Lock()

    def lend_a_core(number: int) -> None:
        closed.wait(number * RECRUITING_S)
        started = False
        # The core is given up after each job, for long enough that a simulation or a stage can take it.
        while not closed.wait(1.5 * POLL_S):
            with contextlib.suppress(Exception), contextlib.ExitStack() as held:
                with asking:
                    if not waiting:
                        continue
                    held.enter_context(claim_cores(home, 1, closed))
                started = started or pool.submit(bool, 1).result()
                job, future = waiting.popleft()
                try:
                    future.set_result(pool.submit(job).result())
                except BaseException as error:
                    future.set_exception(error)
                    return

    def run_all(jobs: Sequence[Callable[[], Any]]) -> list[Any]:
        futures: list[Future[Any]] = [Future() for _ in jobs]
        waiting.extend(zip(jobs, futures, strict=True))
        while True:
            try:
                job, future = waiting.popleft()
            except IndexError:
                break
            future.set_result(job())
        # A job that failed elsewhere runs again here, as its worker may only have been killed.
        return [job() if one.exception() else one.result() for job, one in zip(jobs, futures, strict=True)]

    spare = allowed_cores() - 1
    with worker_pool(max(spare, 1), preload) as pool:
        for number in range(1, spare + 1):
            threading.Thread(target=lend_a_core, args=(number,), daemon=True).start()
        try:
            yield run_all
        finally:
            closed.set()
