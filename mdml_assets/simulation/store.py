"""Running a step into the content-addressed store, where each finished segment is one folder."""

import contextlib
import shutil
import sys
import threading
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock

from mdml_assets.core.cores import claim_cores, first_free
from mdml_assets.core.hashing import hash_file, hash_value, short_id
from mdml_assets.core.home import Home, read_json, write_json
from mdml_assets.simulation.process import Outcome, describe_exit, run_guarded
from mdml_assets.simulation.protocol import DECK, LOG, SCRIPT, AtomsLost, Segment, SegmentFailed, Step

MANIFEST = "segment.json"
SCREEN = "screen.txt"


def segment_folder(home: Home, segment_id: str) -> Path:
    return home.runs / segment_id[:2] / segment_id


def segment_lock(home: Home, segment_id: str) -> BaseFileLock:
    """One of 4,096 locks, so that a long campaign does not leave a file for each segment."""
    return FileLock(home.lock(f"segment-{segment_id[:3]}"))


def segment_id(step: Step, version: str) -> str:
    """The hash of the parent's id, the deck with its seed, the input files and the program's version."""

    def identity(source: Path | str) -> str:
        if isinstance(source, str):
            return hash_value(source)
        return source.name if step.parent and source.parent == step.parent.folder else hash_file(source)

    files = {name: identity(source) for name, source in step.files.items()}
    return short_id([step.parent and step.parent.id, step.text, files, version])


def stored_segment(home: Home, segment_id: str) -> Segment | None:
    """The segment, if it has finished and still has all its files."""
    folder = segment_folder(home, segment_id)
    if not (folder / MANIFEST).exists():
        return None
    manifest = read_json(folder / MANIFEST)
    whole = all((folder / name).exists() for name in manifest["files"])
    return Segment(segment_id, folder, manifest["cpu_s"]) if whole else None


def write_inputs(step: Step, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in {SCRIPT if step.script_version else DECK: step.text, **step.files}.items():
        if isinstance(source, str):
            (folder / name).write_text(source, encoding="utf-8")
        else:
            shutil.copyfile(source, folder / name)


@dataclass(frozen=True)
class Task:
    """All that a worker needs to make one segment, on this machine or another that shares the home."""

    home: Home
    step: Step
    version: str
    lammps: tuple[str, ...]  # the command that starts it
    timeout_s: float


def run_task(task: Task, cores: int = 0, cancelled: threading.Event | None = None) -> Segment:
    """Make the segment, unless it is stored or another process makes it first.

    It first claims `cores` of this machine; none where a scheduler hands them out.
    """
    home, step = task.home, task.step
    identity = segment_id(step, task.version)
    with first_free([segment_lock(home, identity)], cancelled):
        if segment := stored_segment(home, identity):
            return segment
        work = home.unfinished / identity
        shutil.rmtree(work, ignore_errors=True)
        write_inputs(step, work)
        command = [sys.executable, SCRIPT] if step.script_version else [*task.lammps, "-in", DECK, "-nocite"]
        with claim_cores(home, cores, cancelled) if cores else contextlib.nullcontext():
            outcome = run_guarded(command, work, work / SCREEN, task.timeout_s, cancelled)
        if outcome.exit_code:
            cause = _failure(task, outcome, work)
            raise AtomsLost(cause) if "Lost atoms" in cause else SegmentFailed(cause)
        if (work / LOG).exists():
            (work / SCREEN).unlink()
        files = sorted(path for path in work.rglob("*") if path.is_file())
        manifest = {
            "parent": step.parent and step.parent.id,
            "version": task.version,
            "cpu_s": outcome.cpu_s,
            "inputs": [SCRIPT if step.script_version else DECK, *step.files],
            "files": {path.relative_to(work).as_posix(): hash_file(path) for path in files},
        }
        write_json(work / MANIFEST, manifest)
        folder = segment_folder(home, identity)
        folder.parent.mkdir(exist_ok=True)
        shutil.rmtree(folder, ignore_errors=True)  # what is left of a pruned or damaged copy
        work.rename(folder)
    return Segment(identity, folder, outcome.cpu_s)


def _failure(task: Task, outcome: Outcome, work: Path) -> str:
    program = "The script" if task.step.script_version else "LAMMPS"
    lines = (work / SCREEN).read_text(encoding="utf-8", errors="replace").splitlines()
    if outcome.timed_out:
        cause = f"timed out after {task.timeout_s:g} s (simulation.timeout_s)"
    elif errors := [line for line in lines if line.startswith("ERROR")]:
        cause = f"stopped with {errors[0]}"
    else:
        cause = describe_exit(outcome.exit_code) + "".join(f" after printing: {line}" for line in lines[-1:])
    return f"{program} {cause}. Its files are in {task.home.relative(work)} under the home"
