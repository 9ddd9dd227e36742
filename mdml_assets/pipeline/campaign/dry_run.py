"""What a run would simulate, and at what cost, without simulating anything."""

import shutil
from pathlib import Path
from typing import Any

from mdml_assets.core.messages import log
from mdml_assets.data.literature import literature_rows
from mdml_assets.home.partition import Partition, StudyConfig
from mdml_assets.pipeline.campaign.planning import plan_cases, warn_before_simulating
from mdml_assets.pipeline.campaign.running import Campaign
from mdml_assets.simulation.design import example_case
from mdml_assets.simulation.hooks import start_protocol
from mdml_assets.simulation.plain_deck.preflight import check_deck
from mdml_assets.simulation.plain_deck.rehearsal import check_rehearsal, rehearse
from mdml_assets.simulation.tasks import write_inputs


def _dry_run(partition: Partition, folder: Path) -> dict[str, Any]:
    """Check the deck, render each planned case's first decks under `folder`, and estimate what is left."""
    row = {"partition": partition.key, "cases": 0, "decks": 0, "estimated_cpu_s": 0}
    if (settings := partition.spec.simulation) is None:
        return row
    campaign = Campaign(partition, writes=False)
    stored = campaign.latest()
    plan = plan_cases(partition, [run for run in stored if run.recipe == campaign.recipe])
    if settings.plain:
        example = plan.cases[0][0] if plan.cases else example_case(partition.setup)
        check_deck(example)
        if not settings.template:
            check_rehearsal(example, rehearse(example))
        warn_before_simulating(campaign, plan, stored, literature_rows(partition))
    elif outdated := campaign.outdated():
        log.warning("%s: %s", partition, outdated)
    decks = 0
    for case, _ in plan.cases:
        numbers = [f"{value:g}" if isinstance(value, float | int) else "" for value in case.inputs.values()]
        steps = next(start_protocol(case))
        for index, step in enumerate(steps, 1):
            write_inputs(step, folder / partition.key / f"{'_'.join(numbers)}_{case.id[:6]}" / str(index))
        decks += len(steps)
    if settings.design.kind == "active" and plan.budget_left_s:
        log.info(
            "%s: active learning may add up to %d cases, within the budget", partition, settings.design.count
        )
    costs = [cost for case, cost in plan.cases if campaign.stored(case) is None]
    if done := len(plan.cases) - len(costs):
        log.info(
            "%s: %d of the %d cases are stored, and will not run again", partition, done, len(plan.cases)
        )
    return row | {"cases": len(plan.cases), "decks": decks, "estimated_cpu_s": round(sum(costs))}


def check_first_case(partition: Partition) -> None:
    """Plan the campaign and render one case, which is when a protocol reads its parameters."""
    was_disabled, log.disabled = log.disabled, True  # the run itself says what the plan leaves out
    try:
        for case, _ in plan_cases(partition).cases[:1] if partition.spec.simulation else ():
            next(start_protocol(case), None)
    finally:
        log.disabled = was_disabled


def rehearse_all(study: StudyConfig, partitions: list[Partition]) -> list[dict[str, Any]]:
    folder = study.home.root / "dry_run" / study.name
    shutil.rmtree(folder, ignore_errors=True)
    rows = [_dry_run(partition, folder) for partition in partitions]
    if folder.exists():
        study.home.create()
        seconds = sum(row["estimated_cpu_s"] for row in rows)
        cost = f"{seconds} CPU-s" if seconds < 3600 else f"{seconds / 3600:,.1f} CPU-hours"
        log.info("The decks are in %s. Running those that are not stored costs about %s.", folder, cost)
    return rows
