"""mdml's published model beside the paper's: rerun on the same rows, and as the paper reports it."""

import statistics
from typing import Any

import pandas as pd

from mdml_assets.home.partition import Partition
from mdml_assets.learning.settings import SELECTED
from mdml_assets.reporting.findings import listed
from mdml_assets.reporting.labels import label, model_label, named, split_label
from mdml_assets.reporting.scores import MANY_TARGETS, error_metric, score_text

Rows = list[dict[str, Any]]
_NAMES = {"MAE": "Mean error", "MAPE": "Mean error", "MAE_log10": "Mean error", "R2": "R²", "R2_log": "R²"}


def _reported(rows: pd.DataFrame, preferred: str) -> pd.DataFrame:
    """The paper's figures for one target, in one metric, best first."""
    rows = rows.dropna(subset="paper_value")
    metric = next((one for one in (preferred, "R2", *rows["metric"]) if one in set(rows["metric"])), "")
    return rows[rows["metric"] == metric].sort_values("paper_value", ascending=not metric.startswith("R2"))


def compare(partition: Partition, metrics: pd.DataFrame, scores: Rows) -> tuple[str, list[dict[str, str]]]:
    """A sentence, and the rows of a table. Of the paper's models, the one that does best here is shown."""
    spec, first = partition.spec, partition.spec.first_split
    metrics = metrics[metrics["partition"] == partition.key]
    theirs = {spec.report.baseline, *metrics.loc[metrics["paper_value"].notna(), "model"]} - {None}
    found: dict[tuple[str, str, str], dict[str, Any]] = {}
    for one in metrics[metrics["dataset"] == "enriched"].dropna(subset="value").to_dict("records"):
        found.setdefault((one["target"], one["split"], one["metric"]), {})[one["model"]] = one
    lines, parts, ratios = [], [], []
    for row in scores if theirs else []:
        target, main = row["target"], error_metric(spec, row["target"], row)
        wanted = {(first, main): ""}
        for claim in _reported(metrics[metrics["target"] == target], main)[:1].to_dict("records"):
            run = (target, claim["split"], claim["metric"]) in found
            text = score_text(spec, target, claim["metric"], claim["paper_value"])
            wanted[claim["split"] if run else first, claim["metric"]] = text + ", on another split" * (
                not run
            )
        for (split, metric), paper in wanted.items():
            models = found.get((target, split, metric), {})
            reruns = [one for name, one in models.items() if name in theirs]
            best: dict[str, Any] = (max if metric.startswith("R2") else min)(
                reruns, key=lambda one: one["value"], default={}
            )
            ours, rerun = (
                score_text(spec, target, metric, one.get("value"), one.get("value_se"))
                for one in (models.get(SELECTED, {}), best)
            )
            if rerun or paper:
                lines.append(
                    {"Target": label(spec, target), "Test rows": split_label(spec, split)}
                    | {"Score": _NAMES.get(metric, metric), "mdml": ours, "Paper's model, rerun": rerun}
                    | {"Which": model_label(spec, best.get("model", "")), "Paper reports": paper}
                )
            if best and (split, metric) == (first, main) and row[main] is not None:
                parts.append(f"{score_text(spec, target, main, best['value'])} for {named(spec, target)}")
                ratios += [row[main] / best["value"]] if best["value"] else []
    return _sentence(parts, ratios), lines


def _sentence(parts: list[str], ratios: list[float]) -> str:
    if len(ratios) > MANY_TARGETS:
        return (
            f"On the same rows, mdml's mean error is lower than that of the paper's model for "
            f"{sum(one < 1 for one in ratios)} of the {len(ratios)}, and the median ratio is "
            f"{statistics.median(ratios):.2g}."
        )
    return (
        f"The best model of the paper that this study follows, rerun on the same rows, has {listed(parts)}."
        if parts
        else ""
    )
