"""The cases that a partition simulates whatever its results turn out to be."""

import math
from dataclasses import dataclass

from mdml_assets.core.errors import UserError
from mdml_assets.core.home import log
from mdml_assets.core.schema import Column
from mdml_assets.core.study import Partition
from mdml_assets.data.reading import own_readers, read_file
from mdml_assets.simulation.design import (
    estimate_cost,
    feasible,
    grid_points,
    make_case,
    share_spare,
    sobol_points,
)
from mdml_assets.simulation.protocol import Case


@dataclass(frozen=True)
class Plan:
    cases: list[tuple[Case, float]]  # each with its estimated CPU-seconds
    budget_left_s: float


def plan_cases(partition: Partition) -> Plan:
    """The partition's fixed cases, then the design's, as far as the budget goes."""
    settings = partition.spec.simulation
    assert settings is not None
    left = math.inf if settings.budget_cpu_s is None else settings.budget_cpu_s
    if left == 0:
        return Plan([], 0.0)
    design = settings.design
    named = [make_case(partition, inputs) for inputs in partition.spec.partitions[partition.key].cases]
    named += _table_cases(partition, design.table) if design.kind == "table" and design.table else []
    # A case that the user named must be possible; a design may well cover states that are not.
    wanted = {case.id: (case, estimate_cost(case)) for case in named}
    if design.kind in ("grid", "sobol"):
        points = grid_points(partition) if design.kind == "grid" else sobol_points(partition, design.count)
        designed = [make_case(partition, inputs) for inputs in points]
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
    return Plan(share_spare(cases, left), left)


def _table_cases(partition: Partition, name: str) -> list[Case]:
    inputs = partition.spec.inputs
    optional = {"seed": Column(type="integer"), "partition": partition.study.partition_column}
    path = partition.study.file(name)
    cases = []
    for row in read_file(
        path, inputs | optional, list(inputs), readers=own_readers(partition.study)
    ).rows.to_dict("records"):
        try:
            if isinstance(row["reason"], str):
                raise UserError(row["reason"])
            if row.get("partition", partition.key) == partition.key:
                seed = {"seed": row["seed"]} if row.get("seed", 0) > 0 else {}
                cases.append(make_case(partition, {column: row[column] for column in inputs} | seed))
        except UserError as error:
            raise UserError(f"{path}, line {row['line']}: {error}") from error
    return cases
