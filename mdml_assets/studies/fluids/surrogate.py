"""A surrogate that draws on an equation of state and on kinetic theory, which the paper's models do not."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from mdml_assets.learning import Blend, GaussianProcess, Posterior
from mdml_assets.studies.fluids.property_table import ENHANCEMENT, ENTROPY, TEMPERATURE, PropertyTable

NODES, GAP_NODES = 161, 81  # along each side of a table
STATE = ["temperature_K", "pressure_MPa"]


class PhysicalSurrogate(RegressorMixin, BaseEstimator):
    """log(property / dilute-gas baseline), as a Gaussian process over temperature and residual entropy.

    X holds the columns of `fluid_states`, and y is a Series named as the target. Without an equation of
    state, or for another target, the process is over the logarithms of temperature and pressure.

    offset: the relative error expected of a force field.
    rank: the most inducing points of the Gaussian process.
    """

    log_target = True  # `covariance` is that of logarithms

    def __init__(self, offset: float = 0.03, rank: int = 400) -> None:
        self.offset = offset
        self.rank = rank

    def fit(
        self, X: pd.DataFrame, y: pd.Series, y_se: Any = None, kind: Any = None, source: Any = None
    ) -> Self:
        name = f"baseline_{getattr(y, 'name', '')}"
        self.baseline_ = name if name in X else None
        self.enhanced_ = self.baseline_ is not None and "conductivity" in name
        values = np.asarray(y, float)
        se = np.full(len(X), np.nan) if y_se is None else np.asarray(y_se, float)
        if kind is not None and self.enhanced_:
            missed = np.hypot(np.nan_to_num(se), values * self._finite_size(X))
            se = np.where(np.asarray(kind) == "simulation", missed, se)
        self.process_ = GaussianProcess(
            log_target=True,
            log_inputs=[TEMPERATURE] if self.baseline_ else STATE,
            slopes=[ENHANCEMENT] if self.enhanced_ else [],
            offset=self.offset,
            rank=self.rank,
            smooth=self.baseline_ is not None,  # in temperature and pressure, a property jumps
            choose_scale=False,
        ).fit(self._columns(X), values / self._baseline(X), se / self._baseline(X), kind, source)
        self.scaled_: GaussianProcess | Posterior | Blend = self.process_  # predicts y over its baseline
        self.table_: PropertyTable | Blend | None = None
        return self

    def predict(self, X: pd.DataFrame, return_std: bool = False) -> Any:
        check_is_fitted(self)
        scaled = np.asarray(self.scaled_.predict(self._columns(X), return_std)) * self._baseline(X)
        return tuple(scaled) if return_std else scaled

    def without_rows(self, held_out: np.ndarray) -> Self:
        """As `GaussianProcess.without_rows`."""
        other = copy.copy(self)
        other.scaled_ = self.process_.without_rows(held_out)
        return other

    def covariance(self, X: pd.DataFrame, simulated: np.ndarray, source: str) -> np.ndarray:
        """As `GaussianProcess.covariance`."""
        return self.process_.covariance(self._columns(X), simulated, source) + np.diag(
            simulated * self._finite_size(X) ** 2
        )

    @property
    def predictor_(self) -> Any:
        """Tabulated on first use, since that costs more than the fit."""
        exact = self.process_.predictor_
        if self.baseline_ is None:
            return exact
        if self.table_ is None and isinstance(exact, Blend):
            unbiased = PropertyTable.of(exact.unbiased, self.baseline_, NODES)
            self.table_ = replace(
                exact, unbiased=unbiased, joint=PropertyTable.of(exact.joint, self.baseline_, GAP_NODES)
            )
        self.table_ = self.table_ or PropertyTable.of(self.process_.posterior_, self.baseline_, NODES)
        return self.table_

    def _columns(self, X: pd.DataFrame) -> pd.DataFrame:
        return X[[TEMPERATURE, ENTROPY] + [ENHANCEMENT] * self.enhanced_ if self.baseline_ else STATE]

    def _baseline(self, X: pd.DataFrame) -> np.ndarray:
        return X[self.baseline_].to_numpy() if self.baseline_ else np.ones(len(X))

    def _finite_size(self, X: pd.DataFrame) -> np.ndarray:
        """The relative error of a run whose box is too small for the critical fluctuations."""
        return X[ENHANCEMENT].to_numpy() if self.enhanced_ else np.zeros(len(X))
