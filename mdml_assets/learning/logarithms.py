"""Whether a Gaussian process is to work in the logarithms of its target, and of its inputs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mdml_assets.learning.hyperparameters import Likelihood, Rows, thin
from mdml_assets.learning.posterior import Encoder

LEAST_SPAN = 2.0  # of some values, below which their logarithms are much like themselves
COMPARED_ROWS = 60
LEAST_EVIDENCE = 3.0  # the logarithm of the odds that each choice of logarithms must win by


class _Option(NamedTuple):
    encoder: Encoder
    log_target: bool
    loss: float  # the negative logarithm of the density of y, at the best hyperparameters
    error: float  # the mean absolute error of y, when each row is predicted from the others


def choose_logarithms(
    given: Encoder, log_target: bool, frame: pd.DataFrame, y: np.ndarray, se: np.ndarray, sound: np.ndarray
) -> tuple[Encoder, bool]:
    """The given scales, with further logarithms if those make the `sound` rows clearly more probable.

    The target's logarithm suits noise that is a share of the value, and a law near an exponential. With
    those of the inputs, a power law becomes a plane.
    """
    targets, encoders = [log_target] + [True] * (not log_target and _spans_enough(y)), [given]
    linear = (name for name in given.numbers if name not in given.logged)
    if wide := [name for name in linear if _spans_enough(frame[name].to_numpy(float))]:
        encoders.append(Encoder.fit(frame, given.logged, wide))
    if len(targets) * len(encoders) == 1:
        return given, log_target
    rows, options = np.flatnonzero(sound)[thin(given.transform(frame)[sound], COMPARED_ROWS)], []
    for inputs_changed, encoder in enumerate(encoders):
        points = np.column_stack([encoder.transform(frame)[rows], np.ones(len(rows))])
        for target_changed, logged in enumerate(targets):
            loss, error = _loss_and_error(points, encoder.input_index, y[rows], se[rows], logged)
            loss += LEAST_EVIDENCE * (inputs_changed + target_changed)
            options.append(_Option(encoder, logged, loss, error))
    # A scale can win its odds on a plateau, as before an onset, and yet predict the other rows worse.
    best = min((one for one in options if one.error <= options[0].error), key=lambda one: one.loss)
    return best.encoder, best.log_target


def _spans_enough(values: np.ndarray) -> bool:
    return bool(0 < LEAST_SPAN * values.min() <= values.max())


def _loss_and_error(
    points: np.ndarray, input_index: np.ndarray, y: np.ndarray, se: np.ndarray, logged: bool
) -> tuple[float, float]:
    values, errors = (np.log(y), se / y) if logged else (y, se)
    scale, zeros = values.std() or 1.0, np.zeros(len(y), int)
    z, variance = (values - values.mean()) / scale, (errors / scale) ** 2
    likelihood = Likelihood(Rows(points, input_index, z, variance, zeros, np.empty((len(y), 0))), len(y))
    optimum = likelihood.optimum(likelihood.start, zeros)
    found = likelihood.unpack(optimum.x)
    covariance = found.kernel.between(points, points) + likelihood.trend
    precision = np.linalg.inv(covariance + np.diag(variance + found.scatter**2))
    residuals = scale * (precision @ z) / precision.diagonal()  # Rasmussen and Williams, equation 5.12
    return (
        len(y) * (optimum.fun + np.log(scale)) + logged * values.sum(),
        np.abs(y * np.expm1(-residuals) if logged else residuals).mean(),
    )
