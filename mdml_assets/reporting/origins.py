"""Where a partition's numbers come from: its steps, sources, runs and checks, each as a list of rows."""

from typing import Any

import pandas as pd

from mdml_assets.core.errors import RunError, UserError
from mdml_assets.core.hashing import hash_file
from mdml_assets.core.rejections import CATEGORY
from mdml_assets.core.values import describe_inputs
from mdml_assets.data.rulings import read_rulings
from mdml_assets.data.tables import partition_table
from mdml_assets.home.partition import Partition
from mdml_assets.learning.settings import SELECTED
from mdml_assets.pipeline.campaign.results import Run, run_path
from mdml_assets.pipeline.graph import stages, steps_of
from mdml_assets.pipeline.records import Record, read_record
from mdml_assets.pipeline.stage import Stage
from mdml_assets.reporting.labels import describe_split

Rows = list[dict[str, Any]]


def records_behind(partition: Partition) -> list[tuple[Partition, Stage, Record]]:
    chain = steps_of(partition, stages(partition.study).values())
    found = [(member, stage, read_record(member, stage.name)) for member, stage in chain]
    return [(member, stage, record) for member, stage, record in found if record]


def models(partition: Partition) -> Rows:
    table = partition_table(partition, "surrogates")
    path = partition.home.model(partition.study.name, partition.key)
    stored = {"file": partition.home.relative(path), "sha256": hash_file(path)}
    chosen = table.loc[table["published"], ["target", "model", "parameters", "rows"]] if len(table) else table
    return [row | stored for row in plain_rows(chosen)]


def sources(partition: Partition, observations: pd.DataFrame) -> Rows:
    """For each source and citation: how many of its values were kept."""
    rows = observations.assign(kept=observations["reason"].isna(), rejected=observations["reason"].notna())
    keys = ["source", "kind", "file", "citation"]
    counts = plain_rows(rows.groupby(keys, dropna=False)[["kept", "rejected"]].sum().reset_index())
    hashes = {}
    for member in partition.members:
        for label, digest in (read_record(member, "literature") or Record({})).inputs.items():
            hashes[label.partition(" ")[2]] = digest
    return [
        {name: row[name] for name in ("source", "kind", "kept", "rejected", "file")}
        | {"sha256": hashes.get(row["file"]), "citation": row["citation"] or None}
        for row in counts
    ]


def verdicts(observations: pd.DataFrame) -> Rows:
    """Values by the category of their rejection. A table of 0.2.0 has none, until its study runs again."""
    rejected = observations.reindex(columns=["reason", CATEGORY]).dropna(subset="reason")
    groups = (
        rejected.astype("str")
        .fillna({CATEGORY: "not categorised"})
        .groupby(CATEGORY)["reason"]
        .agg(["size", "nunique", "first"])
    )
    kept = {"verdict": "kept", "values": len(observations) - len(rejected), "reason": None, "example": None}
    return [kept] + [
        {"verdict": "rejected", "values": int(size)}
        | {"reason": first if texts == 1 else category, "example": None if texts == 1 else first}
        for category, size, texts, first in groups.sort_values(
            "size", ascending=False, kind="stable"
        ).itertuples()
    ]


def runs(partition: Partition) -> Rows:
    rows = []
    for member in partition.members:
        for identity in partition_table(member, "simulations").get("run_id", pd.Series()).unique():
            run = stored_run(member, identity)
            rows.append(
                {
                    "partition": member.key,
                    "run_id": identity,
                    "inputs": describe_inputs(run.inputs),
                    "seed": run.seed,
                }
                | {"segments": len(run.segments), "cpu_s": run.cpu_s, "lammps": run.lammps_version}
                | {"file": member.home.relative(run_path(member, identity))}
            )
    return rows


def stored_run(partition: Partition, run_id: str) -> Run:
    try:
        return Run.read(run_path(partition, run_id))
    except (FileNotFoundError, UserError) as error:
        raise RunError(
            f"The result of the run {run_id} is lost or edited. "
            f"{partition.command('verify')} names each fault, and its fix."
        ) from error


def checks(partition: Partition) -> Rows:
    return [
        {
            "partition": member.key,
            "asset": stage.name,
            "check": check.name,
            "passed": check.passed,
            "summary": check.summary,
        }
        for member, stage, record in records_behind(partition)
        for check in record.checks
    ]


def rulings(partition: Partition) -> Rows:
    return [
        {"partition": one.key} | row
        for one in partition.members
        for row in plain_rows(read_rulings(one).drop(columns="content"))
    ]


def splits(partition: Partition) -> Rows:
    spec, rows = partition.spec, partition_table(partition, "predictions")
    if rows.empty:
        return []
    rows = rows[(rows["dataset"] == "enriched") & (rows["model"] == SELECTED)]
    return [
        {"split": name, "test_rows": group["row_id"].nunique(), "folds": group["fold"].nunique()}
        | {"seed": spec.learning.seed, "method": describe_split(spec, str(name))}
        for name, group in rows.groupby("split", sort=False)
    ]


def versions(partition: Partition, lammps: set[str]) -> Rows:
    found = {("LAMMPS", version) for version in lammps}
    for _, _, record in records_behind(partition):
        hashed = {
            key.removesuffix(" version"): one
            for key, one in record.inputs.items()
            if key.endswith(" version")
        }
        found |= set((hashed | record.versions).items())
    return [{"program": name, "version": version} for name, version in sorted(found)]


def plain_rows(frame: pd.DataFrame) -> Rows:
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return [{str(name): value for name, value in row.items()} for row in rows]
