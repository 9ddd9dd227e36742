"""The `simulations` stage: run the design, and tabulate every stored result."""

import numpy as np
import pandas as pd

from mdml_assets.core.checks import AGREEMENT, FINISHED, Check
from mdml_assets.core.cores import claim_cores
from mdml_assets.core.errors import unknown
from mdml_assets.core.schema import STANDARD_TABLES
from mdml_assets.core.stages import RESULTS, stage_of, stored_results
from mdml_assets.core.study import Partition
from mdml_assets.core.values import describe_inputs
from mdml_assets.data.tables import partition_table
from mdml_assets.pipeline.active import learn_actively
from mdml_assets.pipeline.output import Output
from mdml_assets.pipeline.planning import plan_cases
from mdml_assets.pipeline.simulated import detail_tables, simulated_rows
from mdml_assets.simulation.campaign import Campaign

# A force field is a model: this much bias is expected of it, beyond its statistical error.
TOLERATED_BIAS = 0.1


def run_simulations(partition: Partition) -> Output:
    campaign = Campaign(partition)
    literature = partition_table(partition, "literature")
    with claim_cores(partition.home):
        campaign.latest()  # first, so that cases whose analysis alone has changed count as stored
    plan = plan_cases(partition)
    runs = campaign.run(case for case, _ in plan.cases)
    tables = {}
    overrun = sum(max(run.cost_s - cost, 0) for run, (_, cost) in zip(runs, plan.cases, strict=True))
    if campaign.settings.design.kind == "active" and plan.budget_left_s > overrun:
        tables["acquisitions"] = learn_actively(campaign, literature, runs, plan.budget_left_s - overrun)

    # Hashed before they are read, so that a result which arrives in between leaves the stage stale.
    results = stored_results(partition)
    latest = campaign.latest()
    rows = simulated_rows(partition, latest, campaign.recipe).sort_values([*partition.spec.inputs, "row_id"])
    details = detail_tables(partition, [run for run in latest if run.recipe == campaign.recipe])
    made = ["simulations", "acquisitions", *details]
    for one in partition.spec.expectations if rows["reason"].isna().any() else []:
        if stage_of(partition.spec, one.table) == "simulations" and one.table not in made:
            raise unknown("table in expectations", one.table, [*STANDARD_TABLES, *details])
    crashes = [f"{run.case(partition)}: {run.rows[0]['reason']}" for run in campaign.crashed]
    unfinished = (
        f"{len(crashes)} simulation(s) crashed, and will be tried again. {crashes[0]}" if crashes else None
    )
    checks = [
        FINISHED.result(not crashes, unfinished or "No simulation crashed."),
        _agreement(partition, rows, literature),
    ]
    return Output(
        {"simulations": rows} | details | tables,
        checks=checks,
        inputs={RESULTS: results},
        unfinished=unfinished,
    )


def _agreement(partition: Partition, rows: pd.DataFrame, literature: pd.DataFrame) -> Check:
    """The deviation of each simulated value at a state that has a measured or correlated one."""
    inputs = list(partition.spec.inputs)
    reference = literature[(literature["kind"] != "simulation") & literature["reason"].isna()]
    shared = rows[rows["reason"].isna()].merge(reference, on=inputs, suffixes=("", "_reference"))
    lines, passed = [], True
    for target in partition.spec.targets:
        columns = [target, f"{target}_se", f"{target}_reference"]
        states = shared.dropna(subset=[target, f"{target}_reference"]).groupby(inputs)[columns].median()
        for state, (value, error, known) in zip(
            states.index.to_frame().to_dict("records"), states.to_numpy(), strict=True
        ):
            if known:
                deviation, relative = value / known - 1, np.nan_to_num(error / abs(known))
                passed &= bool(abs(deviation) <= TOLERATED_BIAS + 3 * relative)
                lines.append(f"{target} at {describe_inputs(state)}: {deviation:+.1%} ± {relative:.1%}")
    summary = "; ".join(lines[:20]) or "No simulated state has a literature value to compare with."
    return AGREEMENT.result(passed, summary)
