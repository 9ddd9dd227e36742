"""What is kept of a fitted Gaussian process. It predicts with NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from mdml_assets.learning.scaling import numbers_of

BLOCK = 1000  # rows of a kernel matrix computed at once, so that they stay in the cache
PANEL = 104  # columns of a triangular matrix that are multiplied at once


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """|aᵢ − bⱼ|² of shape (n, m), for points of shapes (n, d) and (m, d)."""
    squares = a @ (-2 * b.T)
    squares += (a**2).sum(axis=1)[:, None]
    squares += (b**2).sum(axis=1)
    return np.maximum(squares, 0, out=squares)


def matern(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The Matérn 5/2 correlation (1 + r + r²/3)·exp(-r), with r = √5·|a - b|."""
    squares = squared_distances(a * 5**0.5, b * 5**0.5)
    r = np.sqrt(squares)
    squares /= 3
    squares += r
    squares += 1
    squares *= np.exp(np.negative(r, out=r), out=r)
    return squares


def farthest_points(points: np.ndarray, count: int) -> np.ndarray:
    """The indices of up to `count` distinct points, each the farthest from those before it."""
    columns = np.ascontiguousarray(points.T)
    gaps = np.full(len(points), np.inf)
    chosen = [0]
    while len(chosen) < count:
        np.minimum(gaps, ((columns - columns[:, chosen[-1], None]) ** 2).sum(axis=0), out=gaps)
        if gaps[farthest := int(gaps.argmax())] <= 0:
            break
        chosen.append(farthest)
    return np.array(chosen)


@dataclass(frozen=True)
class Encoder:
    """Maps columns to coordinates of about unit spread. Two categories lie √2 apart."""

    numbers: list[str]
    logged: list[str]
    categories: dict[str, list[str]]
    centre: np.ndarray
    scale: np.ndarray
    # Logged columns that may be zero or negative in other rows. Below its knee, each follows its tangent.
    knees: tuple[tuple[str, float], ...] = ()

    @classmethod
    def fit(cls, frame: pd.DataFrame, logged: list[str], logged_here: Sequence[str] = ()) -> Self:
        numbers = [name for name in frame.columns if pd.api.types.is_numeric_dtype(frame[name])]
        categories = {
            name: sorted(set(frame[name].map(str))) for name in frame.columns if name not in numbers
        }
        knees = tuple((name, float(frame[name].min()) / 2) for name in logged_here)
        raw = cls(numbers, logged, {}, np.zeros(len(numbers)), np.ones(len(numbers)), knees)
        values = raw.transform(frame)
        low, high = values.min(axis=0), values.max(axis=0)
        unvaried = np.where(np.isin(numbers, logged) | (high == 0), 1, np.abs(high))
        scale = np.where(high > low, high - low, unvaried) / 3
        return replace(raw, categories=categories, centre=(low + high) / 2, scale=scale)

    @property
    def input_index(self) -> np.ndarray:
        """For each coordinate, the number of the column that it comes from."""
        widths = [1] * len(self.numbers) + [len(levels) for levels in self.categories.values()]
        return np.repeat(np.arange(len(widths)), widths)

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        values = numbers_of(frame, self.numbers)
        logged = [at for at, name in enumerate(self.numbers) if name in self.logged]
        with np.errstate(divide="ignore", invalid="ignore"):
            values[:, logged] = np.log(values[:, logged])
        for name, knee in self.knees:
            column = values[:, self.numbers.index(name)]
            column[:] = np.log(np.maximum(column, knee)) + np.minimum(column / knee - 1, 0)
        levels = [
            frame[name].map(str).to_numpy(object)[:, None] == np.array(known, object)
            for name, known in self.categories.items()
        ]
        return np.hstack([(values - self.centre) / self.scale, *levels])


@dataclass(frozen=True)
class Kernel:
    """k(p, q) = matern(x_p / lengths, x_q / lengths) · Σ_j amplitudes_j² h_pj h_qj, for points p = (x, h).

    h is 1, followed by the columns whose slopes vary with x.
    """

    lengths: np.ndarray
    amplitudes: np.ndarray

    def parts(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return points[:, : len(self.lengths)] / self.lengths, points[:, len(self.lengths) :] * self.amplitudes

    def between(self, p: np.ndarray, q: np.ndarray) -> np.ndarray:
        (x_p, h_p), (x_q, h_q) = self.parts(p), self.parts(q)
        covariance = matern(x_p, x_q)
        covariance *= h_p @ h_q.T
        return covariance

    def variance(self, points: np.ndarray) -> np.ndarray:
        return (self.parts(points)[1] ** 2).sum(axis=1)


def trend(points: np.ndarray) -> np.ndarray:
    """The features of a linear trend, whose weights are standard normal before any data."""
    return points / points.shape[1] ** 0.5


def _times_upper(rows: np.ndarray, triangle: np.ndarray) -> np.ndarray:
    """rows @ triangle, skipping most of the zeros below its diagonal. NumPy has no routine for that."""
    product = np.empty_like(rows)
    for start in range(0, len(triangle), PANEL):
        end = start + PANEL
        np.matmul(rows[:, :end], triangle[:end, start:end], out=product[:, start:end])
    return product


def as_frame(X: Any) -> pd.DataFrame:
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)
    return frame if frame.columns.inferred_type == "string" else frame.rename(columns=str)


@dataclass(frozen=True)
class Posterior:
    """z(p) = φ(p)·w + what the inducing points u leave unexplained, with φ = [k(p, u)·whitening, trend(p)].

    The weights w have the mean `weights` and the covariance root·rootᵀ. The target is centre + scale·z,
    or the exponential of that.
    """

    encoder: Encoder
    slopes: dict[str, float]  # column: its typical size
    kernel: Kernel
    inducing_points: np.ndarray
    whitening: np.ndarray
    weights: np.ndarray
    root: np.ndarray
    scatter: float  # of rows about z, beyond their stated errors
    inflation: float  # widens the errors, as few rows leave the hyperparameters uncertain too
    centre: float
    scale: float
    log_target: bool

    def predict(self, X: Any, return_std: bool = False) -> Any:
        points = locate(as_frame(X), self.encoder, self.slopes)
        rank = len(self.inducing_points)
        mean = trend(points) @ self.weights[rank:]
        variance = self.kernel.variance(points)
        for start in range(0, len(points), BLOCK):
            rows = slice(start, start + BLOCK)
            covariance = self.kernel.between(points[rows], self.inducing_points)
            mean[rows] += covariance @ (self.whitening @ self.weights[:rank])
            if return_std:
                basis = _times_upper(covariance, self.whitening)
                spread = _times_upper(np.hstack([basis, trend(points[rows])]), self.root)
                explained, left = ((one**2).sum(axis=1) for one in (basis, spread))
                variance[rows] = np.maximum(variance[rows] - explained, 0) + left
        mean = self.centre + self.scale * mean
        std = self.inflation * self.scale * np.sqrt(variance + self.scatter**2)
        if self.log_target:
            mean, std = np.exp(mean), np.exp(mean) * std
        return (mean, std) if return_std else mean


def locate(frame: pd.DataFrame, encoder: Encoder, slopes: dict[str, float]) -> np.ndarray:
    """Each row as a point (x, h) of the kernel."""
    sloped = numbers_of(frame, list(slopes)) / np.array(list(slopes.values()))
    return np.hstack([encoder.transform(frame), np.ones((len(frame), 1)), sloped])


@dataclass(frozen=True)
class Blend:
    """The model of the unbiased rows where its error is small, and the model of all rows in its gaps.

    So simulations cannot make a prediction worse where the literature has settled it.
    """

    unbiased: Any
    joint: Any
    threshold: float  # the std (relative for `log_target`) from which the joint model takes over
    log_target: bool

    def predict(self, X: Any, return_std: bool = False) -> Any:
        (mean, std), joint = self.unbiased.predict(X, return_std=True), self.joint.predict(X)
        # A model can be sure of an extrapolation that the simulations show to be wrong.
        unsure = np.maximum(std, np.abs(joint - mean) / 3)
        share = np.clip((unsure / mean if self.log_target else unsure) / self.threshold - 1, 0, 1)
        mean = (1 - share) * mean + share * joint
        if return_std and len(gaps := np.flatnonzero(share)):
            joint_std = self.joint.predict(as_frame(X).take(gaps), return_std=True)[1]
            std[gaps] = (1 - share[gaps]) * std[gaps] + share[gaps] * joint_std
        return (mean, std) if return_std else mean
