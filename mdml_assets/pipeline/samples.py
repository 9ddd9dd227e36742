"""Observations as samples to learn from."""

import numpy as np
import pandas as pd

from mdml_assets.core.rejections import CATEGORY, Category
from mdml_assets.data.features import features_hook
from mdml_assets.data.quality import MIN_ROWS
from mdml_assets.home.partition import Partition
from mdml_assets.learning.published import with_features
from mdml_assets.learning.samples import Samples


def target_sets(partition: Partition) -> list[list[str]]:
    """The targets that are learned together."""
    targets = list(partition.spec.targets)
    return [targets] if partition.spec.learning.joint_targets else [[target] for target in targets]


def make_samples(partition: Partition, observations: pd.DataFrame, targets: list[str]) -> Samples:
    """The rows that have all these targets and pass the row-by-row rules, before any comparison with others.

    Accuracy is judged on measured and correlated rows. Simulated ones count only where there are too few.
    """
    spec = partition.spec
    rows = observations[observations["target"].isin(targets) & ~observations["screened_out"]]
    states = rows.drop_duplicates("row_id").set_index("row_id")
    cells = (
        states.index.get_indexer(pd.Index(rows["row_id"])),
        pd.Index(targets).get_indexer(pd.Index(rows["target"])),
    )
    numbers = np.full((2, len(states), len(targets)), np.nan)
    numbers[0][cells], numbers[1][cells] = rows["value"], rows["value_se"]
    values, errors = (pd.DataFrame(part, states.index, targets) for part in numbers)
    for target in targets:
        if (correction := f"{target}_correction_se") in states:  # a column that any study may declare
            errors[target] = np.hypot(errors[target], states[correction].fillna(0))
    states = states[~np.isnan(numbers[0]).any(axis=1)]
    featured = with_features(states[list(partition.inputs)], features_hook(partition))
    features = featured[featured["reason"].isna()].drop(columns="reason")
    states = states.loc[features.index]
    reference = states["kind"] != "simulation"
    testable = ~states["held_back"] & (states[CATEGORY] != Category.DUPLICATE)  # a copy is no further test
    testable &= reference if (reference & testable).sum() >= MIN_ROWS else True
    origin = states[["partition", "kind", "source", "citation", *spec.columns]]
    return Samples(features, values.loc[features.index], errors.loc[features.index], origin, testable)


def passed(samples: Samples, observations: pd.DataFrame) -> np.ndarray:
    """The mask of the samples that are `kept`."""
    sound = (
        observations["reason"].isna().to_numpy()
        & observations["target"].isin(samples.values.columns).to_numpy()
    )
    at = samples.values.index.get_indexer(pd.Index(observations["row_id"]))
    return np.bincount(at[sound & (at >= 0)], minlength=len(samples)) == samples.values.shape[1]


def kept(samples: Samples, observations: pd.DataFrame) -> Samples:
    """Those samples all of whose values are among these observations, and have no reason against them."""
    return samples[passed(samples, observations)]
