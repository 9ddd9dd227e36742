"""95% intervals, calibrated on predictions for rows that the model had not seen."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mdml_assets.core.columns import Column
from mdml_assets.learning.noise import NoiseProfile

LEVEL = 0.95
NOISE_CLASSES, CLASS_LEVEL = 4, 0.93  # the least coverage of each quarter of the rows, by their noise
Z = 1.959964
UNIMODAL_Z = 2.98  # holds 95% of any distribution with one peak (Vysochanskij-Petunin)


@dataclass(frozen=True)
class Calibration:
    """Conformal: the half-width is a quantile of |error| / std, times the model's std (1 if it has none).

    Where the errors are larger at some states than at others, `noise` scales the std to follow them.

    The calibration rows say nothing of a gap, where the std exceeds `reach`, as 99% of theirs do not. Errors
    there are a model's bias and need not be normal, so the excess counts at least `UNIMODAL_Z` times.
    """

    multiplier: float
    logarithmic: bool
    reach: float
    noise: NoiseProfile | None = None

    @classmethod
    def of(
        cls,
        observed: np.ndarray,
        predicted: np.ndarray,
        std: np.ndarray | None,
        logarithmic: bool,
        groups: np.ndarray | None = None,
        states: pd.DataFrame | None = None,
        independent: int | None = None,
        freedom: float = 1.0,
    ) -> Self:
        """It holds for a new one of the `groups` too: by rows alone, well-measured and easy ones decide.

        The noise may vary with the columns of `states`. `independent` counts the independent errors.
        Where there are too few for a quantile, each adds `freedom` to the degrees of freedom.
        """
        logarithmic = logarithmic and bool((predicted > 0).all())
        errors = np.abs(np.log(predicted / observed) if logarithmic else predicted - observed)
        units = _unit(predicted, std, logarithmic)
        scores, reach, noise = errors / units, float(np.quantile(units, 0.99)), None
        if states is not None:
            noise = NoiseProfile.of(states, predicted, scores, independent or len(scores))
        sizes = noise.sizes(states, predicted) if noise and states is not None else np.ones(len(scores))
        scores, groups = scores / sizes, np.arange(len(scores)) if groups is None else groups
        # Exact predictions, as of the zeros before an onset, say nothing of the errors elsewhere.
        if (inexact := errors > 1e-9 * (1 if logarithmic else np.abs(observed))).any():
            scores, sizes, groups = scores[inexact], sizes[inexact], groups[inexact]
        multiplier = _multiplier(scores, groups, freedom)
        if noise:
            # Where the profile is too generous, it must not buy a narrow interval elsewhere.
            parts = np.array_split(scores[np.argsort(sizes, kind="stable")], min(NOISE_CLASSES, len(scores)))
            multiplier = noise.inflation * max(
                multiplier, *(np.quantile(part, CLASS_LEVEL) for part in parts)
            )
        return cls(float(multiplier), logarithmic, reach, noise)

    def bounds(
        self,
        predicted: np.ndarray,
        std: np.ndarray | None,
        systematic: np.ndarray | float = 0.0,
        beyond: np.ndarray | float = 0.0,
        noise: np.ndarray | float = 1.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """`systematic` is a relative standard error that no amount of data lowers.

        Models are too sure of their extrapolations, so the width grows with the distance `beyond` the
        training rows, in spans of their box.
        """
        units, size = _unit(predicted, std, self.logarithmic), np.abs(predicted)
        multiplier = self.multiplier * noise
        half = multiplier * units + np.maximum(UNIMODAL_Z - multiplier, 0) * np.maximum(units - self.reach, 0)
        half = np.sqrt((half * (1 + beyond)) ** 2 + (Z * systematic * (1 if self.logarithmic else size)) ** 2)
        if self.logarithmic:
            factor = np.exp(np.minimum(half, 50))
            return predicted - size * (1 - 1 / factor), predicted + size * (factor - 1)
        return predicted - half, predicted + half


@dataclass(frozen=True)
class Floor:
    """The least that a quantity which is never negative can be predicted to be."""

    value: float
    certain: bool  # or else it has only happened to be positive, and a prediction below the floor stands

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> Self | None:
        """Zero if a value is, and else a hundredth of the smallest."""
        declared = column.scale == "log" or bool(column.range and column.range[0] >= 0)
        certain = declared or int((values == 0).sum()) > 1
        if values.min() < 0 or (column.range and not certain):
            return None
        return cls(float(values.min()) / 100, certain)

    def hold(self, predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, ...]:
        if low.min(initial=np.inf) > self.value:
            return predicted, low, high
        held = self.certain | (predicted > self.value)
        lift = held * np.maximum(self.value - predicted, 0)
        mean = np.where(lift > 0, self.value, predicted)
        return mean, np.where(held, np.maximum(low, self.value), low), high + lift


def _multiplier(scores: np.ndarray, groups: np.ndarray, freedom: float) -> float:
    rank = math.ceil(LEVEL * (len(scores) + 1))
    if rank <= len(scores):
        level, weights = (rank - 0.5) / len(scores), 1 / np.bincount(groups)[groups]
        return float(
            max(np.quantile(scores, level, weights=one, method="inverted_cdf") for one in (None, weights))
        )
    # Too few rows for a quantile: take the errors as normal, with a variance estimated from them.
    from scipy.special import stdtrit

    student = stdtrit(freedom * len(scores), (1 + LEVEL) / 2)
    return float(max(student * np.sqrt(np.mean(scores**2)), scores.max()))


def _unit(predicted: np.ndarray, std: np.ndarray | None, logarithmic: bool) -> np.ndarray:
    if std is None:
        return np.ones_like(predicted)
    return np.maximum(std / np.abs(predicted) if logarithmic else std, 1e-100)
