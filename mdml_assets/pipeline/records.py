"""What each stage last did, and whether that still holds."""

from collections.abc import Container
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from mdml_assets.core import __version__
from mdml_assets.core.files import read_json, write_json
from mdml_assets.core.hashing import MISSING, hash_file, hash_value
from mdml_assets.home.dependencies import SHARED, study_hashes
from mdml_assets.home.layout import Home
from mdml_assets.home.partition import Partition, StudyConfig
from mdml_assets.pipeline.graph import stage_of, upstream_of
from mdml_assets.pipeline.stage import Inputs, Stage

MOST_CHANGES = 5  # that a status names


@dataclass(frozen=True)
class CheckResult:
    name: str
    passed: bool
    summary: str
    blocking: bool
    rows: list[dict[str, Any]] = field(default_factory=list)  # some of those that fail


@dataclass(frozen=True)
class Record:
    inputs: dict[str, str]  # label: hash, with upstream stages as "upstream <stage> <key>"
    outputs: dict[str, str] = field(default_factory=dict)  # path under the home: hash
    figures: dict[str, str] = field(default_factory=dict)  # likewise
    rows: dict[str, int] = field(default_factory=dict)  # by table
    checks: list[CheckResult] = field(default_factory=list)
    failure: str | None = None  # then nothing was published, and `outputs` are those of the last success
    users_mistake: bool = False
    unfinished: str | None = None  # published, but with work left to try again
    dagster_run_id: str | None = None
    finished_at: str = ""
    cpu_s: float = 0.0
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def data_version(self) -> str:
        return hash_value(self.outputs)


def read_record(partition: Partition, stage: str) -> Record | None:
    path = partition.home.record(partition.study.name, stage, partition.key)
    if not path.exists():
        return None
    fields: dict[str, Any] = read_json(path)
    fields["checks"] = [CheckResult(**check) for check in fields["checks"]]
    return Record(**fields)


def write_record(partition: Partition, stage: str, record: Record) -> None:
    write_json(partition.home.record(partition.study.name, stage, partition.key), asdict(record))


def retire_dropped_stages(study: StudyConfig, current: Container[str]) -> None:
    """Delete the tables and figures of any stage that the study no longer has. All can be made again."""
    home = study.home
    for folder in home.record(study.name, "any", "any").parent.parent.glob("*/"):
        if folder.name not in current:
            retire_records(home, home.record(study.name, folder.name, "*"))


def retire_records(home: Home, pattern: Path) -> None:
    """Delete these records, and what they have published."""
    for path in home.root.glob(home.relative(pattern)):
        record = read_json(path)
        for name in record["outputs"] | record["figures"]:
            (home.root / name).unlink(missing_ok=True)
        path.unlink(missing_ok=True)


def stage_inputs(partition: Partition, stage: Stage, files: dict[str, str] | None = None) -> dict[str, str]:
    """`files` are the study's hashes, which are the same for all its stages, if the caller has them."""
    study, reads = partition.study, Inputs(partition)
    reads.hashes |= (files or study_hashes(study)) | {"mdml version": __version__}
    for member, upstream in upstream_of(partition, stage):
        record = read_record(member, upstream.name)
        reads.hashes[f"upstream {upstream.name} {member.key}"] = record.data_version if record else MISSING
    expected = [one for one in study.spec.expectations if stage_of(study, one.table) == stage.name]
    reads.setting("expectations", *expected)
    reads.setting("constants", *(member.constants for member in partition.members))
    stage.inputs(reads)
    return reads.hashes


@dataclass(frozen=True)
class Status:
    state: Literal["current", "unfinished", "stale", "failed", "never run"]
    why: str = ""

    @property
    def usable(self) -> bool:
        """Whether later stages may read its tables."""
        return self.state in ("current", "unfinished")


class Inspector:
    """Works out statuses from content hashes, each once. Make a new one after anything has changed."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, str, str], Status] = {}
        self._files: dict[str, dict[str, str]] = {}

    def status(self, partition: Partition, stage: Stage) -> Status:
        key = (partition.study.name, partition.key, stage.name)
        if key not in self._known:
            self._known[key] = self._inspect(partition, stage)
        return self._known[key]

    def blocker(self, partition: Partition, stage: Stage) -> str | None:
        """Why the stage cannot read its upstream tables, if it cannot."""
        for member, upstream in upstream_of(partition, stage):
            if not (status := self.status(member, upstream)).usable:
                where = f" of {member.key}" if member.key != partition.key else ""
                return f"upstream {upstream.name}{where}: {status.state}"
        return None

    def _inspect(self, partition: Partition, stage: Stage) -> Status:
        if (record := read_record(partition, stage.name)) is None:
            return Status("never run")
        if record.failure:
            return Status("failed", record.failure)
        if (name := partition.study.name) not in self._files:
            self._files[name] = study_hashes(partition.study)
        before, now = record.inputs, stage_inputs(partition, stage, self._files[name])
        changed = [label for label in before | now if before.get(label) != now.get(label)]
        changes = ["mdml's own code changed"] * any(label.startswith(SHARED) for label in changed)
        changes += [
            label.removeprefix("added ")  # whose path starts with that word too
            + (" is new" if label not in before else " is gone" if label not in now else " changed")
            for label in changed
            if not label.startswith(SHARED)
        ]
        if len(changes) > MOST_CHANGES + 1:
            changes[MOST_CHANGES:] = [f"{len(changes) - MOST_CHANGES} more inputs changed"]
        for path, expected in (record.outputs | record.figures).items():
            if (found := hash_file(partition.home.root / path)) != expected:
                changes.append(f"{path} was {'lost' if found == MISSING else 'edited'}")
        if why := "; ".join(changes) or self.blocker(partition, stage):
            return Status("stale", why)
        return Status("unfinished", record.unfinished) if record.unfinished else Status("current")
