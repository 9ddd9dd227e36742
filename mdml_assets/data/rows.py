"""Bringing rows from any source into the layout of a study's tables."""

from collections.abc import Mapping

import pandas as pd

from mdml_assets.core.rejections import CATEGORY, Category, categorised
from mdml_assets.core.values import with_default
from mdml_assets.data.features import features_hook
from mdml_assets.home.partition import Partition
from mdml_assets.home.schema import StudySpec
from mdml_assets.learning.published import with_features


def value_types(spec: StudySpec) -> dict[str, str]:
    """The pandas type of each state, target and error column."""
    types = {name: "float64" if column.numeric else "str" for name, column in spec.state_columns.items()}
    return types | {f"{target}{end}": "float64" for target in spec.targets for end in ("", "_se")}


def lay_out(partition: Partition, rows: pd.DataFrame, bookkeeping: Mapping[str, str]) -> pd.DataFrame:
    """The study's columns, with those that its features hook derives, then these columns, then any others."""
    spec = partition.spec
    types = {"partition": "str"} | value_types(spec) | dict(bookkeeping) | {"reason": "str", CATEGORY: "str"}
    rows = rows.reset_index(drop=True).reindex(columns=list(dict.fromkeys([*types, *rows.columns])))
    rows = rows.assign(partition=partition.key).astype(types)
    for name, column in spec.inputs.items():
        if column.default is not None:
            rows[name] = with_default(column, rows[name], rows)
    rows = categorised(rows, Category.SOURCE)

    sound = rows["reason"].isna()
    for name, column in spec.inputs.items():
        if column.numeric:
            sound &= rows[name].between(*column.range) if column.range else rows[name].abs() < float("inf")
    if sound.any() and (hook := features_hook(partition)):
        given = ["partition", *spec.state_columns]
        derived = with_features(rows.loc[sound, given], hook)
        derived = derived.astype({name: types[name] for name in [*spec.state_columns, "reason"]})
        for name in [*spec.state_columns, "reason"]:
            rows[name] = rows[name].mask(sound, derived[name])
    return categorised(rows, Category.REFUSED_STATE)
