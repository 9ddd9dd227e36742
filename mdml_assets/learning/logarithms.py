"""Whether a Gaussian process is to work in the logarithms of its target, and of its inputs."""

import numpy as np
import pandas as pd

from mdml_assets.learning.hyperparameters import Likelihood, Rows, thin
from mdml_assets.learning.posterior import Encoder

LEAST_SPAN = 2.0  # of some values, below which their logarithms are much like themselves
COMPARED_ROWS = 60
LEAST_EVIDENCE = 3.0  # the logarithm of the odds that each choice of logarithms must win by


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
    rows, losses = np.flatnonzero(sound)[thin(given.transform(frame)[sound], COMPARED_ROWS)], []
    for inputs_changed, encoder in enumerate(encoders):
        points = np.column_stack([encoder.transform(frame)[rows], np.ones(len(rows))])
        for target_changed, logged in enumerate(targets):
            loss = _loss(points, encoder.input_index, y[rows], se[rows], logged)
            losses.append((loss + LEAST_EVIDENCE * (inputs_changed + target_changed), encoder, logged))
    return min(losses, key=lambda option: option[0])[1:]


def _spans_enough(values: np.ndarray) -> bool:
    return bool(0 < LEAST_SPAN * values.min() <= values.max())


def _loss(points: np.ndarray, input_index: np.ndarray, y: np.ndarray, se: np.ndarray, logged: bool) -> float:
    """The negative logarithm of the density of y, at the best hyperparameters."""
    values, errors = (np.log(y), se / y) if logged else (y, se)
    scale, zeros = values.std() or 1.0, np.zeros(len(y), int)
    z, variance = (values - values.mean()) / scale, (errors / scale) ** 2
    likelihood = Likelihood(Rows(points, input_index, z, variance, zeros, np.empty((len(y), 0))), len(y))
    of_z = likelihood.optimum(likelihood.start, zeros).fun
    return len(y) * (of_z + np.log(scale)) + logged * values.sum()
