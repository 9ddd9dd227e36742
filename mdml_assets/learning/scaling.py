"""Coordinates in which distances between states mean something."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mdml_assets.core.columns import Column

MOST_STRAYS = 3  # at each end of a column. More are a series of their own
FEWEST_LEVELS = 8  # of a column, for its span to say what is far


def numbers_of(rows: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """A new array of these columns. For a few, this is several times faster than selecting a DataFrame."""
    values = np.empty((len(rows), len(names)), order="F")
    for at, name in enumerate(names):
        values[:, at] = rows[name].to_numpy(float)
    return values


@dataclass(frozen=True)
class UnitScale:
    """Maps numeric columns, or their logs, so that the rows it was made from span 0 to 1."""

    names: list[str]
    logarithmic: np.ndarray
    low: np.ndarray
    span: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame, columns: Mapping[str, Column]) -> Self:
        names = list(columns)
        logs = np.array(
            [c.scale == "log" and bool((rows[name] > 0).all()) for name, c in columns.items()], bool
        )
        raw = cls(names, logs, np.zeros(len(names)), np.ones(len(names))).transform(rows)
        low, high = raw.min(axis=0), raw.max(axis=0)
        return cls(names, logs, low, np.where(high > low, high - low, np.maximum(np.abs(low), 1.0)))

    def transform(self, rows: pd.DataFrame) -> np.ndarray:
        values = numbers_of(rows, self.names)
        for at in np.flatnonzero(self.logarithmic):
            values[:, at] = np.log(np.maximum(values[:, at], 1e-300))
        return (values - self.low) / self.span


def unit_coordinates(rows: pd.DataFrame, columns: Mapping[str, Column]) -> np.ndarray:
    return UnitScale.of(rows, columns).transform(rows)


def even_coordinates(rows: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """Unit coordinates in each column or in its logarithm, whichever spreads its values more evenly."""
    logs = {name: _evener_in_logarithms(pd.unique(rows[name].to_numpy(float))) for name in names}
    return unit_coordinates(rows, {name: Column(scale="log" if logs[name] else "linear") for name in names})


def strays(values: np.ndarray) -> np.ndarray:
    """The mask of the few values that lie farther from all the others than those span, as a typo may."""
    ordered, few = np.sort(values), min(len(values) // 20 + 1, MOST_STRAYS)
    if len(bulk := np.unique(ordered[few:-few])) < FEWEST_LEVELS:
        return np.zeros(len(values), bool)
    places = ordered
    if _evener_in_logarithms(bulk):  # then a zero is a blank or a control, and has no distance
        places = np.log(np.where(ordered > 0, ordered, np.nan))
    gaps = np.flatnonzero(np.diff(places) > places[-few - 1] - places[few])
    below, above = gaps[gaps < few], gaps[gaps >= few]
    return (values < ordered[below.max(initial=-1) + 1]) | (
        values > ordered[above.min(initial=len(values) - 1)]
    )


def _evener_in_logarithms(values: np.ndarray) -> bool:
    return bool(values.min() > 0 and _skewness(np.log(values)) < _skewness(values) - 0.3)


def _skewness(values: np.ndarray) -> float:
    """Its size, as pandas gives it at many times the cost."""
    count, centred = len(values), values - values.mean()
    if count < 3 or not (variance := np.mean(centred**2)):
        return 0.0
    return float(abs(np.mean(centred**3)) / variance**1.5 * (count * (count - 1)) ** 0.5 / (count - 2))
