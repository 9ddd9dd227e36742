"""The physical surrogate as it is published: its Gaussian process, tabulated."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from mdml_assets.learning import Posterior
from mdml_assets.studies.fluids.states import bilinear, position

TEMPERATURE, ENTROPY, ENHANCEMENT = "reduced_temperature", "residual_entropy", "critical_enhancement"
COARSE = 2  # the variance costs more than the mean, and is tabulated at every second node
LEAST_W = 1e-12  # keeps the logarithm of w finite
# The last states and their places, by the size of the table. All targets ask for the same states in turn.
_located: dict[int, tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]] = {}


@dataclass(frozen=True)
class PropertyTable:
    """log(property / baseline) = a + b·c, with the variance u + w·(c - v)², for the critical enhancement c.

    The coefficients are tabulated over the logarithm of the reduced temperature and the residual entropy.
    """

    baseline: str
    log_temperatures: np.ndarray
    entropies: np.ndarray
    mean: np.ndarray  # (2, nodes, nodes)
    variance: np.ndarray  # (3, coarse nodes, coarse nodes): log u, v, log w
    exact: Posterior  # for the rare state beyond the table

    @classmethod
    def of(cls, exact: Posterior, baseline: str, nodes: int) -> Self:
        low, high = np.arcsinh(np.log([0.33, 16]) / 0.15)  # nodes crowd around the critical temperature
        log_temperatures = 0.15 * np.sinh(np.linspace(low, high, nodes))
        entropies = 6 * np.linspace(0, 1, nodes) ** 1.7

        @functools.cache
        def on_grid(step: int, enhancement: float, return_std: bool) -> Any:
            t, s = np.meshgrid(np.exp(log_temperatures[::step]), entropies[::step], indexing="ij")
            nodes = pd.DataFrame({TEMPERATURE: t.ravel(), ENTROPY: s.ravel(), ENHANCEMENT: enhancement})
            return exact.predict(nodes, return_std)

        unit = 1 if exact.slopes else 0  # without a slope, one evaluation serves for every enhancement
        a, raised = (np.log(on_grid(1, c, False)) for c in (0, unit))
        spreads = (on_grid(COARSE, c, True) for c in (-unit, 0, unit))
        below, level, above = ((std / mean) ** 2 for mean, std in spreads)
        mean = np.reshape([a, raised - a], (2, nodes, nodes))
        w = np.maximum((above + below) / 2 - level, LEAST_W)
        v = (below - above) / (4 * w)
        u = np.maximum(level - w * v**2, (exact.scale * exact.scatter) ** 2)
        variance = np.reshape([np.log(u), v, np.log(w)], (3, -1, nodes // COARSE + 1))
        return cls(baseline, log_temperatures, entropies, mean, variance, exact)

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        row, column, beyond = self._locate(X[TEMPERATURE].to_numpy(), X[ENTROPY].to_numpy())
        terms = slice(None if self.exact.slopes else 1)  # without a slope, b and v are 0, and w is least
        c, (a, *b) = X[ENHANCEMENT].to_numpy(), bilinear(self.mean[terms], row, column)
        found = [np.exp(a + b[0] * c if b else a)]
        if return_std:
            log_u, *rest = bilinear(self.variance[terms], row / COARSE, column / COARSE)
            critical = np.exp(rest[1]) * (c - rest[0]) ** 2 if b else LEAST_W * c**2
            found.append(found[0] * np.sqrt(np.exp(log_u) + critical))
        if beyond.any():
            for part, exact in zip(found, self.exact.predict(X[beyond], return_std=True), strict=False):
                part[beyond] = exact
        baseline = X[self.baseline].to_numpy()
        for part in found:
            part *= baseline
        return tuple(found) if return_std else found[0]

    def _locate(self, temperature: np.ndarray, entropy: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each state's row and column, and whether it is beyond the table."""
        given = self.log_temperatures, self.entropies, temperature, entropy
        before, found = _located.get(len(self.entropies), ((), ()))
        if not (before and all(map(np.array_equal, before, given))):
            row, column = position(np.log(temperature), given[0]), position(entropy, given[1])
            beyond = ~((row > 0) & (np.maximum(row, column) < len(self.entropies) - 1))
            row[beyond] = column[beyond] = 0
            found = row, column, beyond
            _located[len(self.entropies)] = tuple(map(np.copy, given)), found
        return found
