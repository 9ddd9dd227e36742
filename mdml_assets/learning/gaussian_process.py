"""The Gaussian process that all studies share. `docs/methods/surrogates.md` gives the model."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from mdml_assets.core.errors import UserError, unknown
from mdml_assets.learning.hyperparameters import Likelihood, Rows, offset_correlation
from mdml_assets.learning.isolation import find_isolated
from mdml_assets.learning.logarithms import choose_logarithms
from mdml_assets.learning.low_rank import OUTLYING, LowRankFit
from mdml_assets.learning.posterior import Blend, Encoder, Posterior, as_frame, locate

__all__ = ["GaussianProcess"]

KINDS = ("measurement", "correlation", "simulation")  # the first that is present defines the truth
FEWEST_SAMPLED = 160  # rows from which the hyperparameters are learned
FEW_ROWS = 60  # up to which the likelihood often has several optima, and further starts are cheap
ROWS_PER_HYPERPARAMETER = 40  # from which no one row has much say in them


@dataclass(eq=False, repr=False)
class GaussianProcess(RegressorMixin, BaseEstimator):
    """A Gaussian process for rows with stated errors, outliers and biased sources.

        y = linear trend + Matérn 5/2 process + the offset of the row's source + noise

    Each input has its own length scale, and columns of text are categories. The hyperparameters maximise the
    marginal likelihood of a sample of the rows. The fit to all rows uses the FITC approximation of Snelson
    and Ghahramani, "Sparse Gaussian Processes using Pseudo-inputs" (2006).

    Args:
        log_target: Model the logarithm of y.
        log_inputs: The columns to take logarithms of.
        slopes: Columns in which y is linear, with a slope that varies with the other columns.
        offset: The relative error expected of a simulation's model. The data can raise it, but not lower it.
        rank: The most inducing points. The fit is exact up to this many distinct rows, and its cost is
            linear in the rows beyond.
        smooth: y has no jump, onset or sharp peak, so outliers lose their weight even in a cluster.
        choose_scale: Take further logarithms, of y or of the inputs, if the rows clearly favour them.

    Example:
        >>> x = np.linspace(0, 3, 20)[:, None]
        >>> model = GaussianProcess().fit(x, np.sin(x[:, 0]), y_se=np.full(20, 0.01))
        >>> mean, std = model.predict([[1.0]], return_std=True)
        >>> round(float(mean[0]), 2)
        0.84
    """

    log_target: bool = False
    log_inputs: Sequence[str] = ()
    slopes: Sequence[str] = ()
    offset: float = 0.1
    rank: int = 600
    smooth: bool = False
    choose_scale: bool = True

    def fit(self, X: Any, y: Any, y_se: Any = None, kind: Any = None, source: Any = None) -> Self:
        """Learn the hyperparameters, and condition on all the rows.

        Args:
            X: A DataFrame, or an array of shape (rows, inputs).
            y: One target.
            y_se: Standard errors in y's units, NaN where unstated. A correlation's is taken as systematic.
            kind: For each row, `"measurement"` (the default), `"correlation"` or `"simulation"`. The first
                of these that is present defines the truth, and sources of the others get an offset.
            source: For each row, a name. Each source has its own scatter.
        """
        if np.asarray(y).ndim == 2 and np.asarray(y).shape[1] > 1:
            raise UserError("The Gaussian process learns one target. Set learning.joint_targets = false.")
        frame, y = (
            _finite_frame(X),
            check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=float, input_name="y"),
        )
        validate_data(self, X if isinstance(X, pd.DataFrame) else frame.to_numpy(), skip_check_array=True)
        check_consistent_length(frame, y)
        self._check(frame, y)
        inputs = frame.drop(columns=list(self.slopes)) if self.slopes else frame
        encoder, logged = Encoder.fit(inputs, list(self.log_inputs)), self.log_target
        slopes = {name: float(frame[name].abs().max()) or 1.0 for name in self.slopes}
        se = np.zeros(len(y)) if y_se is None else np.nan_to_num(np.asarray(y_se, float))
        given = y, se
        points = locate(frame, encoder, slopes)
        if self.smooth:
            suspect, sound = np.ones(len(y), bool), _winsorised(y) == y
        else:
            suspect = find_isolated(points, *given, sigmas=OUTLYING, least_scatter=0).isolated
            sound = ~suspect
        if self.choose_scale:
            encoder, logged = choose_logarithms(encoder, logged, inputs, y, se, sound)
            points = locate(frame, encoder, slopes)
        y, se = (np.log(y), se / y) if logged else (y, se)
        size = 1.0 if logged else float(np.median(np.abs(y))) or 1.0
        centre, scale = _centre_and_scale(_winsorised(y) if self.smooth else y[sound], se, size)
        self.offset_size_ = self.offset * size / scale

        kinds = np.full(len(y), KINDS[0]) if kind is None else np.asarray(kind, str)
        sources = kinds if source is None else np.asarray(source, str)
        self.truth_ = min(set(kinds), key=KINDS.index)
        biased, systematic = kinds != self.truth_, (kinds == "correlation") & (se > 0)
        self.biased_ = sorted(set(sources[biased]))
        members = biased[:, None] & (sources[:, None] == np.array(self.biased_, str))
        offsets = members * np.where(systematic, se / scale, self.offset_size_)[:, None]
        variance = np.where(systematic, 0, se / scale) ** 2
        group = pd.factorize(kinds + "\n" + sources + np.where(variance > 0, "+", "-"))[0]
        rows = Rows(points, encoder.input_index, (y - centre) / scale, variance, group, offsets)

        self.likelihood_, self.logs_, fit, self.excess_ = self._learn(rows, suspect)
        self.fit_, self.unbiased_rows_ = fit, ~biased
        self.scatter_ = dict(zip(sources, fit.found.scatter[group], strict=True))
        self.scatter_ratio_ = 1.0 if self.smooth else _scatter_ratio(fit, self.excess_, ~biased)
        self.posterior_ = Posterior(
            encoder=encoder,
            slopes=slopes,
            inflation=float(stdtrit(max(len(y) - 1, 1), 0.975) / ndtri(0.975)),
            centre=centre,
            scale=scale,
            log_target=logged,
            **self._learned(fit),
        )
        self.predictor_: Posterior | Blend = self.posterior_
        if biased.any() and (~biased).sum() > FEW_ROWS:
            facts = (one[~biased] for one in (*given, kinds, sources))
            self.unbiased_ = clone(self).set_params(log_target=logged).fit(frame[~biased], *facts)
            threshold = min(0.01 * size, 0.03 * scale)
            self.predictor_ = Blend(self.unbiased_.predictor_, self.posterior_, threshold, logged)
        return self

    def without_rows(self, held_out: np.ndarray) -> Posterior | Blend:
        """The model conditioned on the other training rows alone, for a mask of those to leave out.

        Its hyperparameters are learned anew, unless the rows are many and the others still have every level.
        """
        fit, excess = copy.copy(self.fit_), np.where(held_out, np.inf, self.excess_)
        if len(held_out) < ROWS_PER_HYPERPARAMETER * len(self.logs_) or _loses_a_level(fit.rows.x, held_out):
            logs = self.likelihood_.without_rows(held_out).maximise([self.logs_], self.excess_)
            fit = LowRankFit.of(fit.rows, self.likelihood_.unpack(logs), self.rank)
        fit.condition(excess)
        posterior = replace(self.posterior_, **self._learned(fit))
        if isinstance(self.predictor_, Blend):
            unbiased = self.unbiased_.without_rows(held_out[self.unbiased_rows_])
            return replace(self.predictor_, unbiased=unbiased, joint=posterior)
        return posterior

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The truth, free of any source's offset. The deviation includes the rows' unexplained scatter."""
        check_is_fitted(self)
        return self.predictor_.predict(self._as_fitted(X), return_std)

    def covariance(self, X: Any, simulated: np.ndarray, source: str) -> np.ndarray:
        """(n, n), of y (ln y with `log_target`): the truth at each row or, if `simulated`, a run by `source`.

        A run has its source's offset and scatter. Its own standard error is for the caller to add.
        """
        fit, posterior = self.fit_, self.posterior_
        points = locate(self._as_fitted(X), posterior.encoder, posterior.slopes)
        sizes = simulated * self.offset_size_ * (self.truth_ != "simulation")
        features = fit.features(points, np.outer(sizes, [name == source for name in self.biased_]))
        constant, varying = (
            fit.found.offsets[self.biased_.index(source)] if source in self.biased_ else (0.7, 0.7)
        )
        x = points[:, : len(fit.rows.input_index)]
        prior = posterior.kernel.between(points, points)
        prior += np.outer(sizes, sizes) * (constant**2 + varying**2 * offset_correlation(x, x))
        prior += np.diag(simulated * self.scatter_.get(source, 0) ** 2)
        explained, spread = features[:, : -points.shape[1]], features @ fit.root
        units = np.full(len(points), posterior.inflation * posterior.scale)
        if posterior.log_target and not self.log_target:
            units *= posterior.predict(self._as_fitted(X))
        return np.outer(units, units) * (prior - explained @ explained.T + spread @ spread.T)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _learned(self, fit: LowRankFit) -> dict[str, Any]:
        """The fields of a `Posterior` that depend on the fit."""
        scatter = np.median(fit.found.scatter[fit.rows.group[self.unbiased_rows_]])
        return {
            "kernel": fit.found.kernel,
            "inducing_points": fit.inducing_points,
            "whitening": fit.whitening,
            "weights": fit.weights[fit.truth],
            "root": fit.root[fit.truth, fit.truth],
            "scatter": float(scatter) * self.scatter_ratio_,
        }

    def _as_fitted(self, X: Any) -> pd.DataFrame:
        frame, encoder = _finite_frame(X), self.posterior_.encoder
        if sorted(frame.columns) != (
            columns := sorted([*encoder.numbers, *encoder.categories, *self.slopes])
        ):
            raise ValueError(
                f"X has {frame.shape[1]} features, but GaussianProcess is expecting {self.n_features_in_} "
                f"features as input: {columns}, and not {list(frame)}."
            )
        return frame

    def _check(self, frame: pd.DataFrame, y: np.ndarray) -> None:
        for name in (*self.log_inputs, *self.slopes):
            if name not in frame:
                raise unknown("column in log_inputs or slopes", name, frame.columns)
        if self.rank < 1 or self.offset <= 0:
            raise UserError("The Gaussian process needs a positive rank and offset. Fix its parameters.")
        logged = {"the target": y} if self.log_target else {}
        for name, values in (logged | {name: frame[name].to_numpy() for name in self.log_inputs}).items():
            if values.dtype.kind in "iuf" and (values <= 0).any():
                raise UserError(f"Not every value of {name} is positive. Model it on a linear scale.")

    def _learn(
        self, rows: Rows, suspect: np.ndarray
    ) -> tuple[Likelihood, np.ndarray, LowRankFit, np.ndarray]:
        """Downweight outliers and learn hyperparameters in turn, as each misleads the other at first."""
        count, inputs = len(rows.z), len(set(rows.input_index))
        likelihood = Likelihood(rows, min(max(FEWEST_SAMPLED + 40 * (inputs - 1), count // 20), 600))
        logs, excess = likelihood.start, np.where(suspect & (np.abs(rows.z) > 10), rows.z**2, 0)
        starts = [logs]
        if count <= FEW_ROWS:
            starts += [logs + np.log(factor) * (np.arange(len(logs)) < inputs) for factor in (0.25, 3)]
        if suspect.any():
            fit = LowRankFit(rows, likelihood.unpack(logs), min(self.rank, 40 * inputs))
            excess = fit.downweight(excess, suspect, 4, strict=False)
        logs = likelihood.maximise(starts, excess)
        if suspect.any():
            fit = LowRankFit(rows, likelihood.unpack(logs), self.rank // 2 + 1)
            excess = fit.downweight(excess, suspect, 3, strict=True)
        logs = likelihood.maximise([logs], excess)
        fit = LowRankFit.of(rows, likelihood.unpack(logs), self.rank)
        excess = fit.downweight(excess, suspect, 3, strict=False) if suspect.any() else excess
        fit.condition(excess)
        return likelihood, logs, fit, excess


def _finite_frame(X: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        X = check_array(X, dtype=object if isinstance(X, list) else None, ensure_all_finite=False)
    frame = as_frame(X).infer_objects()  # or an array of objects would make every number a category
    for name, column in frame.items():
        if column.dtype.kind in "iuf" and not np.isfinite(column.to_numpy(float)).all():
            raise ValueError(f"{name} is NaN or infinite in some rows, where a number is needed")
    return frame


def _loses_a_level(x: np.ndarray, held_out: np.ndarray) -> bool:
    """An input with few values, as of isotherms or grades, owes its length to each, whatever their rows."""
    return any(len(np.unique(one[~held_out])) < len(np.unique(one)) < ROWS_PER_HYPERPARAMETER for one in x.T)


def _scatter_ratio(fit: LowRankFit, excess: np.ndarray, rows: np.ndarray) -> float:
    """The scatter of all these rows, over that of the sample, which misleads where the noise varies."""
    if len(excess) <= FEWEST_SAMPLED:
        return 1.0
    residual, variance = fit.leave_one_out(excess)
    return float(np.sqrt(np.pi / 2) * np.mean((np.abs(residual) / np.sqrt(variance + excess))[rows]))


def _winsorised(y: np.ndarray) -> np.ndarray:
    """With the few extreme values clipped."""
    low, high = np.quantile(y, [0.1, 0.9])
    return np.clip(y, low - 2 * (high - low), high + 2 * (high - low)) if high > low else y


def _centre_and_scale(y: np.ndarray, se: np.ndarray, size: float) -> tuple[float, float]:
    # A few rows can agree by chance.
    unseen = 0.3 * size / len(y) ** 3
    return float(y.mean()), float(np.sqrt(y.var() + np.median(se) ** 2 + unseen**2))
