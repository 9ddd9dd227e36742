"""What a partition has found, in the few sentences that open the report and end `mdml run`."""

import statistics
from collections.abc import Iterable
from typing import Any

import pandas as pd

from mdml_assets.core.rejections import CATEGORY, OUTDATED
from mdml_assets.data.tables import partition_table
from mdml_assets.home.partition import Partition
from mdml_assets.home.schema import StudySpec
from mdml_assets.pipeline.campaign.agreement import deviations
from mdml_assets.pipeline.records import read_record
from mdml_assets.pipeline.stages.metrics import KEPT
from mdml_assets.pipeline.stages.surrogates import SKILL
from mdml_assets.reporting.labels import describe_split, metric_cell, named
from mdml_assets.reporting.scores import MANY_TARGETS, error_metric, r2_metric, rejected_count, score_text

Rows = list[dict[str, Any]]
_TESTED = {
    "measurement": ("measurements", ""),
    "correlation": (
        "values of a reference correlation",
        "The scores say how well the model reproduces that correlation, and not how close it is to "
        "experiment. Its own uncertainty comes on top, and the intervals include what it states.",
    ),
    "simulation": ("simulated values", "The scores leave out any bias of the simulations themselves."),
}


def listed(parts: Iterable[str]) -> str:
    *most, last = parts
    return f"{', '.join(most)} and {last}" if most else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def simulation_deviations(partition: Partition) -> pd.DataFrame:
    """`row_id`, `target`, and the relative `deviation` from the literature with its `error`."""
    found = [
        one
        for member in partition.members
        if len(rows := partition_table(member, "simulations"))
        for one in deviations(member, rows, partition_table(member, "literature"))
    ]
    return pd.DataFrame(
        [(one.row["row_id"], one.target, one.deviation, one.error) for one in found],
        columns=["row_id", "target", "deviation", "error"],
    )


def simulated(spec: StudySpec, rows: pd.DataFrame, compared: pd.DataFrame) -> str:
    if rows.empty:
        return "Nothing was simulated here." if spec.simulation else ""
    cases, cost = rows["run_id"].nunique(), rows["cpu_s"].sum()
    spent = f"{cost:.3g} CPU-seconds" if cost < 999 else f"{cost / 3600:,.2f} CPU-hours"
    text = f"mdml simulated {counted(cases, 'case')} in {spent}"
    text += f", which gave {len(rows):,} rows." if len(rows) != cases else "."
    outdated = rows["reason"].eq(OUTDATED)
    if earlier := rows.loc[outdated, "run_id"].nunique():
        text += f" The results leave out {counted(earlier, 'outdated run')}."
    if failed := rows.loc[rows.filter(regex="^reason").notna().any(axis=1) & ~outdated, "run_id"].nunique():
        text += f" In {counted(failed, 'case')} a result failed its checks."
    if compared.empty:
        return f"{text} No measured or reference value is near enough to compare with."
    parts = [
        f"{group['deviation'].abs().mean():.1%} for {named(spec, str(target))} "
        f"({counted(len(group), 'value')}, standard error {group['error'].mean():.1%})"
        for target, group in compared.groupby("target", sort=False)
    ]
    return f"{text} The mean deviation from the literature is {listed(parts[:MANY_TARGETS])}."


def tested_kinds(partition: Partition, observations: pd.DataFrame) -> pd.Series:
    """The share of each kind of row among the first split's test rows, largest first."""
    tested = partition_table(partition, "predictions")
    tested = tested[tested["split"] == partition.spec.first_split]
    rows = observations.drop_duplicates("row_id").set_index("row_id")
    return rows["kind"].reindex(tested["row_id"].unique()).value_counts(normalize=True)


def _errors(spec: StudySpec, rows: Rows, ending: str = "") -> str:
    if len(rows) > MANY_TARGETS:
        scores = {row["target"]: row["R2" + ending] for row in rows if row["R2" + ending] is not None}
        if scores:
            worst = min(scores, key=scores.__getitem__)
            return (
                f"the {len(scores)} targets have a median R² of "
                f"{metric_cell('R2', statistics.median(scores.values()))}, and the lowest is "
                f"{metric_cell('R2', scores[worst])}, for {named(spec, worst)}"
            )
    parts = []
    for row in rows[:MANY_TARGETS]:
        target = row["target"]
        error, r2 = (
            score_text(spec, target, metric, row[metric + ending])
            for metric in (error_metric(spec, target, row), r2_metric(spec, target, row))
        )
        parts.append(f"{error or 'unknown'} for {named(spec, target)}" + f" (R² {r2})" * bool(r2))
    return f"the mean error is {listed(parts)}"


def accuracy(spec: StudySpec, rows: Rows, kinds: pd.Series) -> str:
    truth = _TESTED[kinds.index[0]][0] if kinds.iloc[0] > 0.9 else "rows"
    return f"On held-out {truth}, {_errors(spec, rows)}."


def _share(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def describe_test_rows(spec: StudySpec, kinds: pd.Series) -> str:
    shares = [f"{_share(share)} {_TESTED[str(kind)][0]}" for kind, share in kinds.items()]
    what = listed(shares) if len(kinds) > 1 else _TESTED[kinds.index[0]][0]
    return f"The test rows are {what} ({describe_split(spec, spec.first_split)})."


def caveat(kinds: pd.Series) -> str:
    return _TESTED[kinds.index[0]][1]


def no_skill(partition: Partition) -> str:
    checks = record.checks if (record := read_record(partition, "surrogates")) else []
    return " ".join(one.summary for one in checks if one.name == SKILL.name and not one.passed)


def rejected(rows: pd.DataFrame, total: int) -> str:
    if rows.empty:
        return ""
    counts = [f"{kind} ({count:,})" for kind, count in rows[CATEGORY].value_counts().items()]
    kinds = listed(counts[:3] + ["others"] * (len(counts) > 3))
    return f"Curation rejected {len(rows):,} of {total:,} values: {kinds}."


def rejected_in_test(spec: StudySpec, rows: Rows) -> str:
    if not (affected := [row for row in rows if rejected_count(row)]):
        return ""
    return (
        f"The scores include {counted(sum(map(rejected_count, affected)), 'test value')} that curation "
        "rejected, so that the filters cannot improve the scores. "
        f"On the kept rows alone, {_errors(spec, affected, KEPT)}."
    )
