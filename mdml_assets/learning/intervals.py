"""95% intervals, calibrated on predictions for rows that the model had not seen."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

LEVEL = 0.95
Z = 1.959964
UNIMODAL_Z = 2.98  # holds 95% of any distribution with one peak (Vysochanskij-Petunin)


@dataclass(frozen=True)
class Calibration:
    """Conformal: the half-width is a quantile of |error| / std, times the model's std (1 if it has none).

    The calibration rows say nothing of a gap, where the std exceeds `reach`, as 99% of theirs do not. Errors
    there are a model's bias and need not be normal, so the excess counts at least `UNIMODAL_Z` times.
    """

    multiplier: float
    logarithmic: bool
    reach: float

    @classmethod
    def of(
        cls,
        observed: np.ndarray,
        predicted: np.ndarray,
        std: np.ndarray | None,
        logarithmic: bool,
        groups: np.ndarray | None = None,
    ) -> Self:
        """It holds for a new one of the `groups` too: by rows alone, well-measured and easy ones decide."""
        logarithmic = logarithmic and bool((predicted > 0).all())
        errors = np.abs(np.log(predicted / observed) if logarithmic else predicted - observed)
        units = _unit(predicted, std, logarithmic)
        scores, reach = errors / units, float(np.quantile(units, 0.99))
        rank = math.ceil(LEVEL * (len(scores) + 1))
        if rank <= len(scores):
            weights = None if groups is None else 1 / np.bincount(groups)[groups]
            level = (rank - 0.5) / len(scores)
            by_row, by_group = (
                np.quantile(scores, level, weights=one, method="inverted_cdf") for one in (None, weights)
            )
            return cls(float(max(by_row, by_group)), logarithmic, reach)
        # Too few rows for a quantile: take the errors as normal, with a variance estimated from them.
        from scipy.special import stdtrit

        student = stdtrit(len(scores), (1 + LEVEL) / 2) * np.sqrt(np.mean(scores**2))
        return cls(float(max(student, scores.max())), logarithmic, reach)

    def bounds(
        self,
        predicted: np.ndarray,
        std: np.ndarray | None,
        systematic: np.ndarray | float = 0.0,
        beyond: np.ndarray | float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """`systematic` is a relative standard error that no amount of data lowers.

        Models are too sure of their extrapolations, so the width grows with the distance `beyond` the
        training rows, in spans of their box.
        """
        units, size = _unit(predicted, std, self.logarithmic), np.abs(predicted)
        half = self.multiplier * units + max(UNIMODAL_Z - self.multiplier, 0) * np.maximum(
            units - self.reach, 0
        )
        half = np.sqrt((half * (1 + beyond)) ** 2 + (Z * systematic * (1 if self.logarithmic else size)) ** 2)
        if self.logarithmic:
            factor = np.exp(np.minimum(half, 50))
            return predicted - size * (1 - 1 / factor), predicted + size * (factor - 1)
        return predicted - half, predicted + half


def _unit(predicted: np.ndarray, std: np.ndarray | None, logarithmic: bool) -> np.ndarray:
    if std is None:
        return np.ones_like(predicted)
    return np.maximum(std / np.abs(predicted) if logarithmic else std, 1e-100)
