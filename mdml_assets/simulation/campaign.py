"""Driving the protocols of many cases at once through the run store."""

import functools
import json
import queue
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from mdml_assets.core.dependencies import recipe
from mdml_assets.core.disk import DiskFull
from mdml_assets.core.errors import UserError
from mdml_assets.core.hashing import short_id
from mdml_assets.core.home import log
from mdml_assets.core.study import Partition
from mdml_assets.core.workers import interruptibly
from mdml_assets.simulation.executors import Executor, open_executor
from mdml_assets.simulation.lammps import find_lammps
from mdml_assets.simulation.protocol import Case, Protocol, Result, Segment, SegmentFailed, Step
from mdml_assets.simulation.results import Run, latest_runs, run_id, run_path, save_run, stored_runs
from mdml_assets.simulation.store import Task, segment_id, stored_segment


@dataclass
class _Progress:
    """One case on its way through its protocol."""

    case: Case
    lammps_version: str
    protocol: Protocol = field(init=False)
    finished: dict[str, tuple[float, float]] = field(default_factory=dict)  # id: estimated, measured cost
    steps: list[Step] = field(default_factory=list)
    result: Result | None = None
    crashed: bool = False

    def __post_init__(self) -> None:
        self.protocol = self.case.partition.study.resolve(self.case.settings.protocol)(self.case)

    def advance(self, outcomes: Sequence[Segment | BaseException] | None) -> None:
        """Hand the protocol the outcomes of its last steps, and take its next steps or its result."""
        segments = [outcome for outcome in outcomes or () if isinstance(outcome, Segment)]
        errors = [outcome for outcome in outcomes or () if isinstance(outcome, BaseException)]
        for step, outcome in zip(self.steps, outcomes or (), strict=True):
            if isinstance(outcome, Segment):
                self.finished[outcome.id] = (step.cost_s, outcome.cpu_s)
        try:
            if errors:
                self.steps = self.protocol.throw(errors[0])
            else:
                self.steps = next(self.protocol) if outcomes is None else self.protocol.send(segments)
        except StopIteration as stop:
            self.result = stop.value
        except (UserError, DiskFull):
            raise
        except Exception as error:
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                raise  # a fault of the machine, and not of this case
            cause = str(error) if isinstance(error, SegmentFailed) else f"{type(error).__name__}: {error}"
            self.result, self.crashed = Result([{"reason": f"simulation crashed: {cause}"}]), True

    def version(self, step: Step) -> str:
        return step.script_version or self.lammps_version

    def save(self, recipe: str) -> Run:
        assert self.result is not None
        case = self.case
        rows, details = json.loads(json.dumps([self.result.rows, self.result.details], default=_plain))
        run = Run(
            run_id(case, recipe),
            case.id,
            recipe,
            case.inputs,
            case.seed,
            case.precision,
            case.cap_cpu_s,
            self.lammps_version,
            segments=list(self.finished),
            cost_s=float(sum(estimated for estimated, _ in self.finished.values())),
            cpu_s=float(sum(measured for _, measured in self.finished.values())),
            rows=rows,
            details=details,
            crashed=self.crashed,
        )
        save_run(case.partition, run)
        return run


def _plain(value: object) -> object:
    return np.asarray(value).tolist()


class Campaign:
    """The simulations of one partition under its current recipe."""

    def __init__(self, partition: Partition) -> None:
        if partition.spec.simulation is None:
            raise UserError(f"{partition.study.name} has no simulations. Add [simulation] to its study.toml.")
        self.partition = partition
        self.settings = partition.spec.simulation
        self.recipe = short_id(recipe(partition))
        self.crashed: list[Run] = []

    def run(self, cases: Iterable[Case]) -> list[Run]:
        """The result of each case, in order. Only segments that are not stored are computed."""
        cases = list(cases)
        runs = {case.id: run for case in cases if (run := self._stored(case))}
        if waiting := deque({case.id: case for case in cases if case.id not in runs}.values()):
            lammps = find_lammps(tuple(self.settings.styles))
            with open_executor(self.partition.home, lammps) as executor:
                runs |= self._drive(waiting, executor, lammps.version)
        self.crashed += [run for run in runs.values() if run.crashed]
        return [runs[case.id] for case in cases]

    def latest(self) -> list[Run]:
        """One run for every case ever simulated, analysed anew where the recipe has changed.

        A run that keeps an earlier recipe was made by another deck, or has lost its raw output.
        """
        runs = latest_runs(stored_runs(self.partition), self.recipe)
        return [run if run.recipe == self.recipe else self._reanalyse(run) or run for run in runs]

    def _stored(self, case: Case) -> Run | None:
        path = run_path(self.partition, run_id(case, self.recipe))
        if path.exists() and not (run := Run.read(path)).crashed:
            return run
        # Another budget gives another cap, under which a pruned run cannot be replayed.
        for run in self._earlier.get(case.id, ()):
            if run.answers(case) and not all(
                stored_segment(self.partition.home, one) for one in run.segments
            ):
                return run
        return None

    @functools.cached_property
    def _earlier(self) -> dict[str, list[Run]]:
        """By case: the finished runs of this recipe, the longest first."""
        runs: dict[str, list[Run]] = {}
        for run in sorted(stored_runs(self.partition), key=lambda run: -run.cost_s):
            if run.recipe == self.recipe and not run.crashed:
                runs.setdefault(run.case_id, []).append(run)
        return runs

    def _reanalyse(self, run: Run) -> Run | None:
        try:
            progress = _Progress(run.case(self.partition), run.lammps_version)
            progress.advance(None)
            while progress.result is None:
                ids = [segment_id(step, progress.version(step)) for step in progress.steps]
                stored = [segment for one in ids if (segment := stored_segment(self.partition.home, one))]
                if len(stored) < len(ids):
                    return None
                progress.advance(stored)
        except UserError:
            return None  # the study no longer accepts this case
        return None if progress.crashed else progress.save(self.recipe)

    def _drive(self, waiting: deque[Case], executor: Executor, lammps_version: str) -> dict[str, Run]:
        total = len(waiting)
        runs: dict[str, Run] = {}
        futures: dict[str, list[Future[Segment]]] = {}
        done: queue.SimpleQueue[_Progress] = queue.SimpleQueue()

        def advance(progress: _Progress, outcomes: Sequence[Segment | BaseException] | None) -> None:
            progress.advance(outcomes)
            home, case = self.partition.home.create(), progress.case
            if progress.result is not None:
                run = runs[case.id] = progress.save(self.recipe)
                reason = run.rows[0].get("reason") if len(run.rows) == 1 else None
                log.info(
                    "[%d/%d] %s: %s", len(runs), total, case, reason or f"done; {run.cpu_s:.1f} CPU-s in all"
                )
                return
            tasks = [
                Task(home, step, progress.version(step), executor.command, self.settings.timeout_s)
                for step in progress.steps
            ]
            futures[case.id] = [executor.submit(task) for task in tasks]
            for future in futures[case.id]:
                future.add_done_callback(lambda _: done.put(progress))
            if not tasks:
                done.put(progress)

        log.info("%s: simulating %d case%s", self.partition, total, "s" * (total > 1))
        while waiting or futures:
            # A few spare cases keep every core busy while one is being analysed.
            if waiting and len(futures) < 2 * executor.slots:
                advance(_Progress(waiting.popleft(), lammps_version), None)
                continue
            progress = interruptibly(done.get)
            batch = futures.get(progress.case.id)
            if batch is not None and all(future.done() for future in batch):
                del futures[progress.case.id]
                advance(progress, [future.exception() or future.result() for future in batch])
        return runs
