"""A Gaussian process's hyperparameters, from the marginal likelihood of a few hundred of its rows."""

import copy
import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from mdml_assets.learning.marginal_likelihood import (
    add_normal_prior,
    negative_log_likelihood,
    sum_squared_differences,
)
from mdml_assets.learning.posterior import Kernel, farthest_points, matern, squared_distances, trend

JITTER = 1e-10  # relative to the kernel's variance
OFFSET_LENGTH = 2.5  # an offset changes over most of an input's range, which is 3
PATCH = 8


@dataclass(frozen=True)
class Rows:
    """Training rows, in units in which the target has a spread of one. All arrays have n rows."""

    points: np.ndarray
    input_index: np.ndarray  # (d,): which length scale each coordinate has
    z: np.ndarray
    variance: np.ndarray  # stated, and independent between rows
    group: np.ndarray  # the rows of a group share one unexplained scatter
    offsets: np.ndarray  # (n, biased sources): the expected size of the source's offset, 0 for others' rows

    @property
    def x(self) -> np.ndarray:
        return self.points[:, : len(self.input_index)]


@dataclass(frozen=True)
class Hyperparameters:
    kernel: Kernel
    scatter: np.ndarray  # (groups,)
    offsets: np.ndarray  # (biased sources, 2): its constant and its varying part, over the expected size


def offset_correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return matern(a / OFFSET_LENGTH, b / OFFSET_LENGTH)


def sample(rows: Rows, size: int) -> np.ndarray:
    """Rows of every group. Biased rows come on top of `size`, so that they displace none of the others."""
    biased, chosen = rows.offsets.any(axis=1), []
    for among, room in ((~biased, size), (biased, size // 3)):
        groups = sorted(
            (np.flatnonzero(among & (rows.group == g)) for g in np.unique(rows.group[among])), key=len
        )
        for done, members in enumerate(groups):
            chosen.append(members[thin(rows.points[members], max(room // (len(groups) - done), 1))])
            room -= len(chosen[-1])
    return np.concatenate(chosen)


def thin(points: np.ndarray, count: int) -> np.ndarray:
    """A mask of `count` points: half far apart, to show the long scales, half in patches, for the noise."""
    taken = np.full(len(points), len(points) <= count)
    if not taken.any():
        points = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
        taken[farthest_points(points, count // 2)] = True
        random = np.random.default_rng(0)
        while (missing := count - taken.sum()) > 0:
            distances = ((points - points[random.integers(len(points))]) ** 2).sum(axis=1)
            taken[np.argsort(np.where(taken, np.inf, distances))[: min(PATCH, missing)]] = True
    return taken


class Likelihood:
    """The posterior density of the hyperparameters' logarithms, under weak normal priors."""

    def __init__(self, rows: Rows, size: int) -> None:
        self.rows = rows
        inputs, amplitudes = len(set(rows.input_index)), rows.points.shape[1] - len(rows.input_index)
        stated = [np.median(rows.variance[rows.group == g]) ** 0.5 for g in range(rows.group.max() + 1)]
        # Each prior: median, width of the logarithm, lowest, highest.
        priors = [(1.5 * inputs**0.5, 1.0, 0.03, 100)] * inputs + [(1, 1.2, 1e-3, 10)] * amplitudes
        priors += [
            (np.clip(0.2 * se, 1e-3, 1), 1.5, 2e-4, 10) if se else (0.03, 2, 2e-4, 10) for se in stated
        ]
        # Agreement in one region does not show that an offset is small elsewhere, so it has a floor.
        priors += [(0.7, 1, 0.7, 1000)] * (2 * rows.offsets.shape[1])
        table = np.array(priors, float)
        self.start, self.widths, self.bounds = np.log(table[:, 0]), table[:, 1], np.log(table[:, 2:])
        ends = np.cumsum([0, inputs, amplitudes, len(stated), 2 * rows.offsets.shape[1]]).tolist()
        self.parts = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self._choose(sample(rows, size))

    def without_rows(self, held_out: np.ndarray) -> Self:
        other = copy.copy(self)
        other._choose(self.chosen[~held_out[self.chosen]])
        return other

    def _choose(self, chosen: np.ndarray) -> None:
        rows, self.chosen = self.rows, chosen
        self.points, self.group = rows.points[chosen], rows.group[chosen]
        self.trend = trend(self.points) @ trend(self.points).T
        self.offset_parts = []  # the rows of a source, and one part of their covariance
        for sizes in rows.offsets[self.chosen].T:
            own = np.flatnonzero(sizes)
            constant, x = np.outer(sizes[own], sizes[own]), rows.x[self.chosen[own]]
            self.offset_parts += [
                (np.ix_(own, own), constant * part) for part in (1, offset_correlation(x, x))
            ]

    def unpack(self, logs: np.ndarray) -> Hyperparameters:
        values = np.exp(logs)
        lengths, amplitudes, scatter, offsets = (values[part] for part in self.parts)
        return Hyperparameters(
            Kernel(lengths[self.rows.input_index], amplitudes), scatter, offsets.reshape(-1, 2)
        )

    def maximise(self, starts: list[np.ndarray], excess: np.ndarray) -> np.ndarray:
        """The best optimum found from these starts. `excess` is the variance added to outlying rows."""
        return min((self.optimum(start, excess) for start in starts), key=lambda found: found.fun).x

    def optimum(self, start: np.ndarray, excess: np.ndarray) -> OptimizeResult:
        noise, options = (self.rows.variance + excess)[self.chosen], {"maxfun": 40, "ftol": 2e-4}
        return minimize(self.loss, start, (noise,), "L-BFGS-B", jac=True, bounds=self.bounds, options=options)

    def loss(self, logs: np.ndarray, noise: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior and its gradient, both per row."""
        found, z = self.unpack(logs), self.rows.z[self.chosen]
        x, h = found.kernel.parts(self.points)
        r = np.sqrt(5 * squared_distances(x, x))
        decay, products = np.exp(-r), h @ h.T
        steepness = (1 + r) * decay
        correlation = steepness + r * r * decay / 3
        covariance = correlation * products + self.trend
        for (own, part), size in zip(self.offset_parts, found.offsets.flat, strict=True):
            covariance[own] += size**2 * part
        scatter = found.scatter[self.group] ** 2
        covariance.flat[:: len(z) + 1] += noise + scatter + JITTER * covariance.diagonal()
        loss, slope = negative_log_likelihood(covariance, z)
        gradient = [
            np.bincount(
                self.rows.input_index, 5 / 3 * sum_squared_differences(slope * steepness * products, x)
            ),
            2 * (h * ((slope * correlation) @ h)).sum(axis=0),
            2 * np.bincount(self.group, slope.diagonal() * scatter, len(found.scatter)),
            2 * found.offsets.ravel() ** 2 * [(slope[own] * part).sum() for own, part in self.offset_parts],
        ]
        loss, total = add_normal_prior(loss, np.concatenate(gradient), logs - self.start, self.widths)
        return loss / len(z), total / len(z)
