"""The published model's curves, worked out beforehand so that the page can show them with no mdml."""

import math
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets.reporting.explanations import Probe
from mdml_assets.reporting.labels import caption, column_of, label, unit_of, with_interval
from mdml_assets.reporting.slices import near_level, readable_names

MAX_TARGETS = 6
MAX_ROWS = 3_000  # of the data under the curves


def _numbers(values: Any) -> list[float | None]:
    return [float(f"{one:.7g}") if math.isfinite(one) else None for one in np.asarray(values, float).tolist()]


def explorer_data(probe: Probe) -> dict[str, Any] | None:
    """What `report.js` needs. The values are those of `mdml predict`, and nothing is interpolated."""
    if (slices := probe.slices) is None:
        return None
    spec, inputs, curated = probe.spec, probe.partition.inputs, probe.curated
    found = probe.predictor.predict_table(slices.rows(slices.curves))
    targets = [name for name in spec.targets if found[name].notna().any()][:MAX_TARGETS]
    rows = curated
    for name in (name for name, column in inputs.items() if not column.numeric):
        rows = rows[rows[name].isin(slices.levels[name])]
    rows = rows if len(rows) <= MAX_ROWS else rows.sample(MAX_ROWS, random_state=0)
    # What a study adds to a prediction, such as the phase, may decide how it is to be read.
    remarks = found["reason"].fillna("")
    for name in found.columns[list(found.columns).index("in_domain") + 1 :].drop("reason"):
        if found[name].dtype.kind not in "fiub":
            remarks += (f"; {name}: " + found[name].astype("str")).fillna("")
    reasons, texts = pd.factorize(remarks.str.removeprefix("; "))

    def described(name: str) -> dict[str, Any]:
        column = column_of(spec, name)
        logarithmic = column.scale == "log" and bool(curated[name].min() > 0)
        names = {"name": name, "label": label(spec, name), "caption": caption(spec, name)}
        data = _numbers(rows[name]) if column.numeric else None
        return names | {"unit": unit_of(spec, name), "log": logarithmic, "data": data}

    def predicted(target: str) -> dict[str, Any]:
        ends = {end or "value": found[target + end].tolist() for end in ("", "_low", "_high")}
        shown = [with_interval(*three) for three in zip(*ends.values(), strict=True)]
        return {end.strip("_"): _numbers(values) for end, values in ends.items()} | {"texts": shown}

    return {
        "inputs": [
            described(name)
            | {"levels": levels, "texts": readable_names(spec, curated, name, levels)}
            | {"start": slices.start[name], "axis": slices.axes.get(name)}
            | {"near": [np.flatnonzero(near_level(spec, rows, name, one)).tolist() for one in levels]}
            for name, levels in slices.levels.items()
        ],
        "targets": [described(target) | predicted(target) for target in targets],
        "curves": slices.curves,  # the predictions follow in this order
        "inside": found["in_domain"].astype(int).tolist(),
        "reason": reasons.tolist(),
        "reasons": list(texts),
        "simulated": (rows["kind"] == "simulation").astype(int).tolist(),
    }
