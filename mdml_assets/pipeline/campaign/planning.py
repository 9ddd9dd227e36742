"""The cases that are fixed in advance, unlike those that active learning picks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from mdml_assets.core.columns import Column
from mdml_assets.core.errors import UserError
from mdml_assets.core.messages import log
from mdml_assets.data.quality import MIN_ROWS
from mdml_assets.data.reading import own_readers, read_file
from mdml_assets.home.partition import Partition
from mdml_assets.pipeline.campaign.results import Run
from mdml_assets.pipeline.campaign.running import Campaign
from mdml_assets.simulation.design import (
    cap_to_budget,
    designed_points,
    estimate_cost,
    feasible,
    make_case,
)
from mdml_assets.simulation.protocol import Case


@dataclass(frozen=True)
class Plan:
    cases: list[tuple[Case, float]]  # each with its estimated CPU-seconds
    budget_left_s: float


def plan_cases(partition: Partition, stored: Sequence[Run] = ()) -> Plan:
    """The partition's fixed cases, then the design's, as far as the budget goes.

    Each sound run that the user has added, among those `stored`, takes the place of one Sobol point.
    """
    settings = partition.spec.simulation
    assert settings is not None
    left = math.inf if settings.budget_cpu_s is None else settings.budget_cpu_s
    if left == 0:
        return Plan([], 0.0)
    design = settings.design
    named = [make_case(partition.setup, inputs) for inputs in partition.spec.partitions[partition.key].cases]
    named += _table_cases(partition, design.table) if design.kind == "table" and design.table else []
    # A case that the user named must be possible; a design may well cover states that are not.
    wanted = {case.id: (case, estimate_cost(case)) for case in named}
    if design.kind in ("grid", "sobol"):
        points = designed_points(partition.setup)
        if design.kind == "sobol":
            added = {repr(run.inputs) for run in stored if run.log and not run.rows[0].get("reason")}
            points = points[: max(len(points) - len(added), 0)]
        designed = [make_case(partition.setup, inputs) for inputs in points]
        possible = feasible(designed)
        if impossible := len({case.id for case in designed}) - len(possible):
            log.info(
                "%s: %d states of the design cannot be simulated, and are left out", partition, impossible
            )
        wanted |= possible
    cases = []
    for case, cost in wanted.values():
        if cost <= left:
            cases.append((case, cost))
            left -= cost
    if skipped := len(wanted) - len(cases):
        log.info("%s: %d of %d cases do not fit simulation.budget_cpu_s", partition, skipped, len(wanted))
    return Plan(cap_to_budget(cases, left), left)


def warn_before_simulating(
    campaign: Campaign, plan: Plan, stored: Sequence[Run], literature: pd.DataFrame
) -> None:
    """Say what an edit has outdated, and whether the cases will be too few, before any is simulated."""
    partition = campaign.partition
    if outdated := campaign.outdated():
        log.warning("%s: %s", partition, outdated)
    inputs = list(partition.spec.inputs)
    cases = [case.inputs for case, _ in plan.cases]
    cases += [run.inputs for run in stored if run.recipe == campaign.recipe]
    known = pd.concat([pd.DataFrame(cases, columns=inputs), literature[inputs]])
    states = len(known.drop_duplicates())
    # A protocol of a study's own may give many rows for a case.
    counted = inputs and campaign.settings.plain and not partition.spec.learning.pooled
    if counted and campaign.settings.design.kind != "active" and states < MIN_ROWS:
        log.warning(
            "%s: %d states are too few to train on, since a model needs %d. Enlarge simulation.design.",
            *(partition, states, MIN_ROWS),
        )


def _table_cases(partition: Partition, name: str) -> list[Case]:
    inputs = partition.spec.inputs
    optional = {"seed": Column(type="integer"), "partition": partition.study.partition_column}
    path = partition.study.file(name)
    cases = []
    rows = read_file(path, inputs | optional, list(inputs), readers=own_readers(partition.study)).rows
    for row in rows.to_dict("records"):
        try:
            if isinstance(row["reason"], str):
                raise UserError(row["reason"])
            if row.get("partition", partition.key) == partition.key:
                seed = {"seed": row["seed"]} if row.get("seed", 0) > 0 else {}
                cases.append(make_case(partition.setup, {column: row[column] for column in inputs} | seed))
        except UserError as error:
            raise UserError(f"{path}, line {row['line']}: {error}") from error
    return cases
