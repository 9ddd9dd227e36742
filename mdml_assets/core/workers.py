"""Python work in further processes, which never outlive the one that started them."""

import contextlib
import importlib
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

from threadpoolctl import threadpool_limits

from mdml_assets.core.cores import POLL_S, allowed_cores, idle_core
from mdml_assets.core.errors import RunError
from mdml_assets.core.home import Home, log
from mdml_assets.core.process import set_up_process

T = TypeVar("T")
Job = Callable[[], Any]
RunAll = Callable[[Sequence[Job]], list[Any]]
# A worker spends about this long on imports, so one more joins each time that the work has lasted as long.
RECRUITING_S = 2.0
WAKING_S = 0.25


def interruptibly(wait: Callable[..., T]) -> T:
    """Call a queue's `get` or a future's `exception` in a way that Ctrl-C can end.

    Any thread may be handed the signal, but only the main one acts on it, and not while it sleeps.
    """
    while True:
        with contextlib.suppress(queue.Empty, TimeoutError):
            return wait(timeout=WAKING_S)


class Worker:
    """A process with a pipe of its own. A standard pool hangs if a worker dies while it sends a result."""

    def __init__(self) -> None:
        # Python frees the semaphores of a killed worker's libraries, and would warn of each.
        if (quiet := "ignore:resource_tracker") not in sys.warnoptions:
            sys.warnoptions.append(quiet)
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, log.level))
        with theirs:
            self.process.start()

    def run(self, job: Job) -> Any:
        try:
            self._pipe.send(job)
            error, outcome = self._pipe.recv()
        except (EOFError, OSError) as lost:
            raise RunError(
                "A worker process was killed, perhaps for lack of memory. Run again to continue."
            ) from lost
        if error:
            raise error
        return outcome

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.join()


def _serve(pipe: Connection, level: int) -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    set_up_process(level)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent ends its workers
    threading.Thread(target=end_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            try:
                pipe.send((None, pipe.recv()()))
            except (Exception, KeyboardInterrupt) as error:
                pipe.send((error, None))


def in_turn(jobs: Sequence[Job]) -> list[Any]:
    return [job() for job in jobs]


def side_by_side(jobs: Sequence[Job]) -> list[Any]:
    """As `in_turn`, with a worker for each core. The jobs claim their cores themselves."""
    if (count := min(len(jobs), allowed_cores())) <= 1:
        return in_turn(jobs)
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def run(job: Job) -> Any:
        worker = idle.get()
        try:
            return worker.run(job)
        finally:
            idle.put(worker)

    with ThreadPoolExecutor(count) as threads, contextlib.ExitStack() as workers:
        for _ in range(count):
            idle.put(workers.enter_context(Worker()))
        futures = [threads.submit(run, job) for job in jobs]
        for future in futures:
            if error := interruptibly(future.exception):
                raise error
        return [future.result() for future in futures]


def _prepare(module: str) -> None:
    importlib.import_module(module)
    threadpool_limits(1)


class _Helpers:
    def __init__(self, home: Home, module: str) -> None:
        self.home, self.module = home, module
        self.waiting: deque[tuple[Job, Future[Any]]] = deque()
        self.workers: list[Worker] = []
        self.closed = threading.Event()

    def run_all(self, jobs: Sequence[Job]) -> list[Any]:
        futures: list[Future[Any]] = [Future() for _ in jobs]
        self.waiting.extend(zip(jobs, futures, strict=True))
        while taken := self._take():
            job, future = taken
            future.set_result(job())
        # A job that failed elsewhere runs again here, as its worker may only have been killed.
        return [
            job() if interruptibly(future.exception) else future.result()
            for job, future in zip(jobs, futures, strict=True)
        ]

    def help(self, delay_s: float) -> None:
        """Do one job whenever a core is idle, until anything goes wrong."""
        self.closed.wait(delay_s)
        worker = None
        with contextlib.suppress(Exception), contextlib.ExitStack() as own:
            while not self.closed.wait(POLL_S):
                if not self.waiting:
                    continue
                with idle_core(self.home) as granted:
                    if not granted:
                        continue
                    if worker is None:
                        self.workers.append(worker := own.enter_context(Worker()))
                        worker.run(partial(_prepare, self.module))
                    self._do_one(worker)

    def _do_one(self, worker: Worker) -> None:
        if taken := self._take():
            job, future = taken
            try:
                future.set_result(worker.run(job))
            except Exception as error:
                future.set_exception(error)
                raise

    def _take(self) -> tuple[Job, Future[Any]] | None:
        with contextlib.suppress(IndexError):
            return self.waiting.popleft()
        return None


@contextlib.contextmanager
def spare_cores(home: Home, module: str) -> Iterator[RunAll]:
    """As `in_turn` for a caller that holds one core, with the help of any others that are idle.

    The jobs must be functions of their arguments alone. `module` is the one that they need.
    """
    helpers, cores = _Helpers(home, module), allowed_cores()
    with ThreadPoolExecutor(cores) as threads:
        try:
            for number in range(1, cores):
                threads.submit(helpers.help, number * RECRUITING_S)
            yield helpers.run_all
        finally:
            helpers.closed.set()
            for worker in helpers.workers:
                worker.process.kill()
