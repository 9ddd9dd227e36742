"""Figures of the `surrogates` and `metrics` stages: accuracy on test rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mdml_assets.home.partition import Partition
from mdml_assets.home.schema import StudySpec
from mdml_assets.learning.settings import SELECTED
from mdml_assets.reporting.charts.elements import (
    Axis,
    Bars,
    Chart,
    Dots,
    Line,
    Panel,
    Scale,
)
from mdml_assets.reporting.charts.palette import (
    BLACK,
    COLOURS,
    GREY,
    MARKERS,
    ORANGE,
    RED,
)
from mdml_assets.reporting.drawing import (
    FEW_TARGETS,
    Plot,
    arranged,
    bars_note,
    dot_size,
    error_bars,
    listing,
    thinned,
    wrapped,
)
from mdml_assets.reporting.labels import describe_split, in_unit, is_swamped, label, model_label, split_label

Tables = dict[str, pd.DataFrame]
ALL_TARGETS = "All targets"


def error_name(spec: StudySpec, target: str, text: str) -> str:
    """An axis label for errors, as `errors` measures them."""
    if target == ALL_TARGETS:
        return f"{text} (standard deviations)"
    return f"{text} (%)" if spec.targets[target].scale == "log" else in_unit(spec, target, text)


def errors(spec: StudySpec, target: str, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Signed: in per cent for a logarithmic target, else in its own unit."""
    relative = target != ALL_TARGETS and spec.targets[target].scale == "log"
    return 100 * (predicted / observed - 1) if relative else predicted - observed


def target_title(spec: StudySpec, target: str) -> str:
    return target if target == ALL_TARGETS else wrapped(label(spec, target))


def _first_split(spec: StudySpec, rows: pd.DataFrame) -> tuple[dict[str, pd.DataFrame], str]:
    """The first split's test rows by target, and a caption. Many targets become one, each standardised."""
    split = spec.first_split
    rows = rows[(rows["split"] == split) & (rows["dataset"] == "enriched")]
    text = f"Test rows: {describe_split(spec, split)}."
    if rows["target"].nunique() <= FEW_TARGETS:
        return {str(target): group for target, group in rows.groupby("target", sort=False)}, text
    observed = rows.groupby("target")["observed"]
    mean, spread = observed.transform("mean"), observed.transform("std")
    scaled = {name: (rows[name] - mean) / spread.where(spread > 0) for name in ("observed", "predicted")}
    return {
        ALL_TARGETS: rows.assign(**scaled).dropna(subset="observed")
    }, f"{text} Each target is standardised."


def parity(partition: Partition, tables: Tables) -> Plot | None:
    spec, rows = partition.spec, tables["predictions"]
    groups, text = _first_split(spec, rows[rows["model"] == SELECTED])
    if not groups:
        return None
    chart = Chart([_parity_and_residuals(spec, target, thinned(group)) for target, group in groups.items()])
    return Plot("Parity and residuals", chart, f"The selected model. {text}")


def _parity_and_residuals(spec: StudySpec, target: str, rows: pd.DataFrame) -> list[Panel]:
    pooled = target == ALL_TARGETS
    observed, predicted, low, high = (
        rows[name].to_numpy() for name in ("observed", "predicted", "predicted_low", "predicted_high")
    )
    residuals, ends = errors(spec, target, observed, predicted), [observed.min(), observed.max()]
    unit = " (standardised)" if pooled else in_unit(spec, target, " ")[1:]
    scale: Scale = "log" if not pooled and spec.targets[target].scale == "log" else "linear"
    x, title = Axis(f"Observed{unit}", scale), target_title(spec, target)
    left = Panel(x, Axis(f"Predicted{unit}", scale), [Line(ends, ends, colour=BLACK, width=0.7)], title)
    y = Axis(error_name(spec, target, "Residual"))
    if scale == "log" and residuals.max() > 500:  # a few large ones would flatten the rest
        y = replace(y, scale="symlog", low=-150, high=2 * residuals.max())
    right = Panel(replace(x), y, [Line(ends, 0, colour=BLACK, width=0.7)], title)
    # Intervals that are far wider, as a source's own uncertainty makes them, would flatten the residuals.
    if (
        not pooled
        and len(rows) <= 400
        and errors(spec, target, predicted, high).max() < 5 * abs(residuals).max()
    ):
        low, high = (errors(spec, target, observed, end) for end in (low, high))
        right.layers.append(
            Bars(observed, low, to_y=high, colour=GREY, width=0.5, opacity=0.35, label="95% interval")
        )
    size, kept, inside = dot_size(len(rows)), rows["kept"].to_numpy(bool), rows["in_domain"].to_numpy(bool)
    kinds = [
        (inside & kept, Dots([], [], area=size, opacity=0.8, label="In domain")),
        (
            ~inside & kept,
            Dots([], [], area=size, opacity=0.8, colour=ORANGE, marker="^", label="Out of domain"),
        ),
        (
            ~kept,
            Dots([], [], area=1.3 * size, colour=RED, marker="x", width=0.9, label="Rejected by curation"),
        ),
    ]
    for panel, values in ((left, predicted), (right, residuals)):
        panel.layers += [replace(look, x=observed[own], y=values[own]) for own, look in kinds if own.any()]
    return [left, right]


def error_curves(partition: Partition, tables: Tables) -> Plot | None:
    spec, rows = partition.spec, tables["predictions"]
    groups, text = _first_split(spec, rows[rows["model"] != SELECTED])
    if not groups:
        return None
    order, panels = [name for name in rows["model"].unique() if name != SELECTED], []
    for target, group in groups.items():
        x, y = (
            Axis(error_name(spec, target, "Absolute error")),
            Axis("Test rows within it (%)", low=0, high=101),
        )
        panel, starts = Panel(x, y, title=target_title(spec, target), grid=True), []
        misses = abs(errors(spec, target, group["observed"].to_numpy(), group["predicted"].to_numpy()))
        for model, own in group.groupby("model", sort=False).indices.items():
            shares = np.linspace(0, 1, min(len(own), 400) + 1)
            sizes = np.quantile(misses[own], shares, method="inverted_cdf")
            starts += [np.quantile(sizes[sizes > 0], 0.05)] if sizes.any() else []
            dashes, colour = divmod(order.index(model), len(COLOURS))
            steps = np.repeat(sizes, 2)[1:], np.repeat(100 * shares, 2)[:-1]
            name, style = model_label(spec, str(model)), ("-", "--", ":")[dashes % 3]
            panel.layers.append(Line(*steps, label=name, colour=COLOURS[colour], style=style))
        if starts:
            x.scale, x.low = "log", max(min(starts), max(starts) / 1e4) / 2
        panels.append(panel)
    text = f"The share of errors below each size; further left is better. {text}"
    return Plot("Error curves", arranged(panels), text)


def comparison(partition: Partition, tables: Tables) -> Plot | None:
    spec, rows = partition.spec, tables["metrics"]
    rows = rows[rows["dataset"] == "enriched"]
    targets = list(rows["target"].unique())
    splits = {name: split_label(spec, name) for name in rows["split"].unique()}
    if len(set(splits.values())) < len(splits):
        splits = {name: f"{text} ({name})" for name, text in splits.items()}
    if len(targets) > FEW_TARGETS:
        rows = rows[(rows["model"] == SELECTED) & (rows["metric"] == "R2")]
        x = Axis("R²", low=-1 if rows["value"].min() < -1 else None, high=1.02)
        panel = _scores(x, rows, "target", {target: label(spec, target) for target in targets}, splits)
        chart = Chart([[panel]], (6.4, 1 + 0.16 * len(targets)))
        text = "The selected model for each target, on the test rows of each split."
    elif targets:
        models = {name: model_label(spec, name) for name in rows["model"].unique()}
        chart = arranged(
            [_models(spec, target, rows[rows["target"] == target], models, splits) for target in targets]
        )
        text = "Each model on the test rows of each split."
        text += " All are trained with any simulated rows." * bool(spec.simulation)
    else:
        return None
    return Plot("Comparison", chart, text + bars_note(rows["value_se"][rows["metric"].isin(["MAE", "R2"])]))


def _models(
    spec: StudySpec, target: str, rows: pd.DataFrame, models: dict[str, str], splits: dict[str, str]
) -> Panel:
    metric, factor = ("MAPE", 100) if spec.targets[target].scale == "log" else ("MAE", 1)
    statistic = "Mean"
    if metric == "MAPE" and is_swamped(rows):
        metric, statistic = "median_APE", "Median"
    rows = rows[rows["metric"] == metric]
    x = Axis(error_name(spec, target, f"{statistic} absolute error"), low=0)
    if 0 < (least := factor * rows["value"].min()) < (most := factor * rows["value"].max()) / 10:
        x = replace(x, scale="log", low=least / 2, high=most * 2)
    return replace(_scores(x, rows, "model", models, splits, factor), title=target_title(spec, target))


def _scores(
    x: Axis, rows: pd.DataFrame, by: str, labels: dict[str, str], splits: dict[str, str], factor: float = 1
) -> Panel:
    panel = Panel(x, listing(map(wrapped, labels.values()), 9 if len(labels) < 20 else 7), grid=True)
    places = np.array([list(labels).index(name) for name in rows[by]])
    values, spreads = (factor * rows[name].to_numpy(float) for name in ("value", "value_se"))
    for index, (split, name) in enumerate(splits.items()):
        if (own := (rows["split"] == split).to_numpy()).any():
            height = places[own] + 0.5 * ((index + 0.5) / len(splits) - 0.5)
            marker, colour = MARKERS[index % len(MARKERS)], COLOURS[index % len(COLOURS)]
            panel.layers += [
                error_bars(values[own], height, x_se=spreads[own], colour=colour, width=1),
                Dots(values[own], height, area=22, marker=marker, colour=colour, label=name),
            ]
    return panel
