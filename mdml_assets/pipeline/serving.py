"""Handing published tables to users, with a warning where one is out of date."""

import re
from pathlib import Path
from typing import Any

from mdml_assets.core.fields import ALL
from mdml_assets.core.messages import command, log
from mdml_assets.data.tables import table_names
from mdml_assets.home.layout import Home
from mdml_assets.home.loading import load_study, study_folders
from mdml_assets.home.partition import Partition, StudyConfig
from mdml_assets.pipeline.graph import partitions_of, stage_of, stages, upstream_of
from mdml_assets.pipeline.records import Inspector
from mdml_assets.pipeline.stage import Stage


def served_files(study: StudyConfig, table: str, key: str | None = None) -> list[Path]:
    """The files of the partitions that the study has now. A removed partition's stay on disk, unread."""
    if (stage := stages(study).get(stage_of(study, table))) is None:
        return []
    files, inspector, missing = [], Inspector(), []
    for partition in [Partition(study, key)] if key and not stage.pooled else partitions_of(study, stage):
        status = inspector.status(partition, stage)
        if (path := study.home.table(study.name, table, partition.key)).exists():
            files.append(path)
            if not status.usable:
                where = f" for {partition.key}" * (study.keys != [ALL])
                log.warning(
                    "%s.%s is out of date%s: %s. Update it with %s.",
                    *(study.name, table, where, status.why, partition.run_command),
                )
        elif not status.usable:
            missing.append(f"{partition.key} ({_why_missing(partition, stage, inspector)})")
    if missing:
        log.warning("%s.%s has no rows for %s.", study.name, table, ", ".join(missing))
    return files


def _why_missing(partition: Partition, stage: Stage, inspector: Inspector) -> str:
    """A stage behind one that failed has never run, and the failure is what the user needs to hear of."""
    steps = [(partition, stage)]
    for member, step in steps:
        if inspector.status(member, step).state == "failed":
            return f"its {step.name} stage failed; {command('status', partition.study.name)} says why"
        steps += upstream_of(member, step)
    return inspector.status(partition, stage).state


def query(home: Home, sql: str, study: StudyConfig | None = None) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns and rows of one SELECT. Tables are named STUDY.TABLE; those of `study` need no prefix."""
    from mdml_assets.data.query import select

    # Only the tables that the text names are opened, and checked for staleness.
    words = set(re.findall(r"\w+", sql.lower()))
    listing = words & {"show", "information_schema"}
    own = {study.name: study} if study else {}
    tables = {
        (name, table): served_files(own.get(name) or load_study(name, home), table)
        if listing or (table.lower() in words and (name in own or name.lower() in words))
        else []
        for name in study_folders(home)
        for table in table_names(home, name)
    }
    if_none = f"none yet in {home.root}; start with {command('run')}"
    return select(sql, tables, study.name if study else None, if_none)
