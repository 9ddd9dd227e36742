"""What a run would simulate, and at what cost, without running anything."""

import shutil
from pathlib import Path
from typing import Any

from mdml_assets.core.home import log
from mdml_assets.core.study import Partition, Study
from mdml_assets.pipeline.planning import plan_cases
from mdml_assets.simulation.store import write_inputs


def rehearse(partition: Partition, folder: Path) -> dict[str, Any]:
    """Render each planned case's first decks under `folder`, and sum the estimated cost."""
    settings = partition.spec.simulation
    plan = plan_cases(partition) if settings else None
    decks = 0
    for case, _ in plan.cases if plan else []:
        name = "_".join(
            f"{value:g}" if isinstance(value, float | int) else "" for value in case.inputs.values()
        )
        steps = next(partition.study.resolve(case.settings.protocol)(case))
        for index, step in enumerate(steps, 1):
            write_inputs(step, folder / partition.key / f"{name}_{case.id[:6]}" / str(index))
        decks += len(steps)
    if settings and plan and settings.design.kind == "active" and plan.budget_left_s:
        log.info(
            "%s: active learning may add up to %d cases, within the budget", partition, settings.design.count
        )
    cases = plan.cases if plan else []
    cost = sum(cost for _, cost in cases)
    return {"partition": partition.key, "cases": len(cases), "decks": decks, "estimated_cpu_s": round(cost)}


def rehearse_all(study: Study, partitions: list[Partition]) -> list[dict[str, Any]]:
    folder = study.home.root / "dry_run" / study.name
    shutil.rmtree(folder, ignore_errors=True)
    rows = [rehearse(partition, folder) for partition in partitions]
    if folder.exists():
        study.home.create()
        seconds = sum(row["estimated_cpu_s"] for row in rows)
        cost = f"{seconds} CPU-s" if seconds < 3600 else f"{seconds / 3600:,.1f} CPU-hours"
        log.info("The decks are in %s. Running them all costs about %s.", folder, cost)
    return rows
