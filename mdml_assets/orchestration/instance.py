"""The home's Dagster instance, and the runs in it that lost their process."""

import contextlib
import time
from collections.abc import Iterator

import dagster as dg
from dagster._core.instance import InstanceRef
from filelock import FileLock, Timeout

from mdml_assets.core.errors import RunError
from mdml_assets.core.home import Home, write_atomically

CONFIGURATION = """\
# Dagster's own settings for this home. mdml writes this file once and leaves your edits alone.
telemetry:
  enabled: false
nux:
  enabled: false
python_logs:
  python_log_level: INFO
concurrency:
  runs:
    max_concurrent_runs: 4
"""
_UNCAPTURED = {
    "compute_logs": {
        "module": "dagster._core.storage.noop_compute_log_manager",
        "class": "NoOpComputeLogManager",
    }
}
STARTING_S = 600  # how long a run may take to claim its lock


def open_instance(home: Home, capture_output: bool = True) -> dg.DagsterInstance:
    """Dagster captures output by helper processes, which can lose the last lines and print on Ctrl-C."""
    # Two processes that create one instance at once both fail.
    with FileLock(home.create().lock("dagster-instance")):
        if not (home.dagster / "dagster.yaml").exists():
            write_atomically(home.dagster / "dagster.yaml", CONFIGURATION)
        try:
            instance = dg.DagsterInstance.from_ref(
                InstanceRef.from_dir(str(home.dagster), overrides=None if capture_output else _UNCAPTURED)
            )
            instance.get_runs(limit=1)  # storage opens on first use
        except Exception as error:  # from YAML, Dagster's schema or a database driver
            raise RunError(
                f"Dagster's storage does not open: {error}. See {home.dagster / 'dagster.yaml'}."
            ) from error
    return instance


@contextlib.contextmanager
def alive(home: Home, run_id: str) -> Iterator[None]:
    """Hold a lock for as long as a run's process lives. A lock file that nobody holds marks a killed run."""
    with FileLock(home.run_lock(run_id)):
        yield
        home.run_lock(run_id).unlink(missing_ok=True)


def fail_abandoned_runs(instance: dg.DagsterInstance, home: Home) -> None:
    def fail(run_id: str) -> None:
        if (run := instance.get_run_by_id(run_id)) and not run.is_finished:
            instance.report_run_failed(run, "The run's process ended without finishing it.")

    for run_id, path in home.run_locks().items():
        with contextlib.suppress(Timeout), FileLock(path, blocking=False):
            fail(run_id)
            path.unlink(missing_ok=True)
    # A run from the UI takes its lock only once it has started.
    statuses = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.STARTING]
    for record in instance.get_run_records(dg.RunsFilter(statuses=statuses)):
        run_id, age_s = record.dagster_run.run_id, time.time() - record.update_timestamp.timestamp()
        if age_s > STARTING_S and not home.run_lock(run_id).exists():
            fail(run_id)
