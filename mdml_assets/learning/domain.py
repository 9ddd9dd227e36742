"""Where a model has seen data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from mdml_assets.core.columns import Column
from mdml_assets.learning.scaling import UnitScale, numbers_of, strays

MARGIN = 0.01  # of each coordinate's span
RADIUS = 0.1  # likewise; it is wider where the rows are sparse
MAX_POINTS = 20_000
FLOOR_ROWS = 8  # a correlation's floor holds unless this many measurements are nearer
FEW_PAIRS = 1_000_000  # which are compared in less time than importing SciPy takes
CELLS = 10_000  # of the grid that spares most of a great many rows the search for their nearest one


def _nearest(points: np.ndarray, wanted: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Distances to, and indices of, the nearest points; both (wanted, count)."""
    ranks = np.arange(min(count, len(points)))
    if not points.size:
        return np.zeros((len(wanted), len(ranks))), np.tile(ranks, (len(wanted), 1))
    if len(wanted) * len(points) < FEW_PAIRS and count == 1:
        scores = wanted @ (-2 * points.T)
        scores += (points**2).sum(axis=1)
        nearest = scores.argmin(axis=1)
        squares = sum(
            (own - theirs.take(nearest)) ** 2 for own, theirs in zip(wanted.T, points.T, strict=True)
        )
        return np.sqrt(squares)[:, None], nearest[:, None]
    from scipy.spatial import KDTree

    return KDTree(points).query(wanted, ranks + 1)


def _thinned(coordinates: np.ndarray) -> np.ndarray:
    first = np.unique(coordinates, axis=0, return_index=True)[1]
    return coordinates[first[:: len(first) // MAX_POINTS + 1]]


def _radius(points: np.ndarray) -> float:
    return max(RADIUS, 2 * float(np.quantile(_nearest(points, points, 2)[0][:, -1], 0.95)))


@dataclass(frozen=True)
class Region:
    """Where the rows of one category are."""

    points: np.ndarray
    radius: float
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, coordinates: np.ndarray) -> Self:
        points = _thinned(coordinates)
        return cls(points, _radius(points), coordinates.min(axis=0), coordinates.max(axis=0))

    def beyond(self, wanted: np.ndarray) -> np.ndarray:
        """How far each point is outside the box, or into a hole in it."""
        outside = np.maximum(np.maximum(self.low - wanted, wanted - self.high) - MARGIN, 0)
        distance = _nearest(self.points, wanted, 1)[0][:, 0]
        return np.maximum(np.linalg.norm(outside, axis=1), distance - self.radius)


@dataclass(frozen=True)
class Domain:
    """The box that the training rows span, less the holes in it. Each category has its own within that."""

    scale: UnitScale
    points: np.ndarray  # (rows, coordinates)
    radius: float
    systematic: np.ndarray  # (rows, targets): the relative systematic error around each row
    categories: dict[str, list[str]]
    regions: dict[str, dict[str, Region]] = field(default_factory=dict)  # by column and category

    @classmethod
    def of(cls, rows: pd.DataFrame, columns: Mapping[str, Column], systematic: np.ndarray) -> Self:
        """`systematic` is each row's own. A simulated row with none takes that of the rows around it."""
        numeric = {name: column for name, column in columns.items() if column.numeric}
        # No other row can vouch for a lone measurement, whose input may well be mistyped.
        alone = np.any([np.zeros(len(rows), bool), *map(strays, numbers_of(rows, list(numeric)).T)], axis=0)
        if alone.any() and not (alone := alone & (rows["kind"] == "measurement").to_numpy()).all():
            rows, systematic = rows[~alone], systematic[~alone]
        scale = UnitScale.of(rows, numeric)
        coordinates = scale.transform(rows)
        points = _thinned(coordinates)
        floors = np.zeros((len(points), systematic.shape[1]))
        if systematic.any():
            reference = (rows["kind"] != "simulation").to_numpy() | systematic.any(axis=1)
            floors = systematic[reference][_nearest(coordinates[reference], points, FLOOR_ROWS)[1]].max(
                axis=1
            )
        categories = {name: sorted(set(rows[name])) for name, column in columns.items() if column.choices}
        regions = {
            name: {str(level): Region.of(coordinates[at]) for level, at in rows.groupby(name).indices.items()}
            for name, seen in categories.items()
            if len(seen) > 1 and scale.names
        }
        return cls(scale, points, _radius(points), floors, categories, regions)

    def locate(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whether each row is inside, the systematic errors at its nearest row, and how far out it is."""
        wanted = self.scale.transform(rows)
        # An input that never varied has been seen at one value only.
        top = np.where(np.ptp(self.points, axis=0) > 0, 1, 0) + MARGIN
        inside = np.asarray(((wanted >= -MARGIN) & (wanted <= top)).all(axis=1))
        beyond, nearest = np.zeros(len(rows)), np.zeros(len(rows), int)
        unsettled = self._unsettled(wanted, inside)
        distance, index = _nearest(self.points, wanted[unsettled], 1)
        beyond[unsettled], nearest[unsettled] = np.maximum(distance[:, 0] - self.radius, 0), index[:, 0]
        inside &= beyond == 0
        for name, seen in self.categories.items():
            inside &= rows[name].isin(seen).to_numpy()
        for name, regions in self.regions.items():
            for level, at in rows.groupby(name).indices.items():
                if region := regions.get(str(level)):
                    own = region.beyond(wanted[at])
                    inside[at] &= own == 0
                    beyond[at] = np.maximum(beyond[at], own)
        return inside, self.systematic.take(nearest, axis=0), beyond

    def _unsettled(self, wanted: np.ndarray, boxed: np.ndarray) -> np.ndarray | slice:
        """The rows whose nearest point matters. The others lie in a cell that is near a point as a whole."""
        uniform = np.ptp(self.systematic, axis=0).max(initial=0) < 1e-12
        if len(wanted) < CELLS or not 0 < wanted.shape[1] <= 3 or not uniform:
            return slice(None)
        near = self._near_cells
        cells = np.clip((wanted + MARGIN) * (len(near) / (1 + 2 * MARGIN)), 0, len(near) - 1).astype(int)
        flat = sum(along * len(near) ** power for power, along in enumerate(cells.T[::-1]))
        return np.flatnonzero(~(boxed & near.take(flat, mode="clip")))

    @cached_property
    def _near_cells(self) -> np.ndarray:
        dimensions = self.points.shape[1]
        shape = (int(CELLS ** (1 / dimensions)),) * dimensions
        width = (1 + 2 * MARGIN) / shape[0]
        centres = (np.indices(shape).reshape(dimensions, -1).T + 0.5) * width - MARGIN
        distance = _nearest(self.points, centres, 1)[0].reshape(shape)
        return distance + width * np.sqrt(dimensions) / 2 < self.radius
