"""A trained model as it is stored and served. Predicting needs only numpy and pandas of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets.core.columns import Column
from mdml_assets.learning.domain import Domain
from mdml_assets.learning.hooks import FeaturesHook, FinishesPredictions, HasDomain, gives_std
from mdml_assets.learning.intervals import Calibration, Floor

CHUNK = 150_000  # rows predicted at once, which bounds the memory of their features


def predict_with_std(estimator: Any, features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | None]:
    """Arrays of shape (rows, targets). The std is None for an estimator that gives none."""
    if not gives_std(estimator):
        return np.asarray(estimator.predict(features), float).reshape(len(features), -1), None
    mean, std = (
        np.asarray(one, float).reshape(len(features), -1)
        for one in estimator.predict(features, return_std=True)
    )
    return mean, np.broadcast_to(std, mean.shape)


@dataclass(frozen=True)
class Fitted:
    """One estimator with its intervals and domain. It has one target, unless they are learned jointly."""

    model: str
    estimator: Any
    features: list[str]
    targets: list[str]
    calibrations: list[Calibration]
    domain: Domain
    floors: dict[str, Floor] = field(default_factory=dict)  # by target
    unskilled: list[str] = field(default_factory=list)  # targets that it predicts no better than their mean
    domain_error: float = 0.0  # see `Learning.domain_error`

    def predict(self, rows: pd.DataFrame) -> dict[str, np.ndarray]:
        """Each target with its `_low` and `_high`, and `in_domain`, for rows that have their features."""
        # `rows[names]` would copy them.
        features = pd.DataFrame({name: rows[name] for name in self.features}, rows.index, copy=False)
        mean, std = predict_with_std(self.estimator, features)
        inside, systematic, beyond = self.domain.locate(rows)
        if std is not None and self.domain_error:
            inside = inside | (std < self.domain_error * np.abs(mean)).all(axis=1)
        if isinstance(self.estimator, HasDomain):
            inside = inside & self.estimator.in_domain(features)
        found: dict[str, np.ndarray] = {}
        possible = np.ones(len(rows), bool)
        for index, (target, calibration) in enumerate(zip(self.targets, self.calibrations, strict=True)):
            value, own_std = mean[:, index], None if std is None else std[:, index]
            noise = calibration.noise.sizes(rows, value) if calibration.noise else np.ones(len(rows))
            # That the nearest rows are quiet says little of an extrapolation.
            noise = np.where(inside, noise, np.maximum(noise, 1))
            low, high = calibration.bounds(value, own_std, systematic[:, index], beyond, noise)
            if floor := self.floors.get(target):
                value, low, high = floor.hold(value, low, high)
                possible &= (value == mean[:, index]) | (floor.value == 0)
            found |= {target: value, f"{target}_low": low, f"{target}_high": high}
        # Where the estimator declines to give a number, the other targets decide.
        return found | {"in_domain": (inside & possible) | np.isnan(mean).all(axis=1)}


def with_features(rows: pd.DataFrame, hook: FeaturesHook | None) -> pd.DataFrame:
    """The rows with the columns of the study's features hook, and a `reason` where it gives none."""
    if hook is None or rows.empty:
        return rows.assign(reason=None)
    derived = hook.transform(rows)
    joined = pd.concat([rows.drop(columns=[name for name in rows if name in derived]), derived], axis=1)
    return joined if "reason" in derived else joined.assign(reason=None)


@dataclass(frozen=True)
class Published:
    """All that a partition's predictions need."""

    inputs: dict[str, dict[str, Any]]  # the columns as they were at training
    targets: list[str]
    hook: FeaturesHook | None
    fits: list[Fitted]

    @property
    def columns(self) -> Mapping[str, Column]:
        return {name: Column(**column) for name, column in self.inputs.items()}

    @property
    def caveat(self) -> str | None:
        """Which targets' models have no skill, if any."""
        names = [target for fitted in self.fits for target in fitted.unskilled]
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        return f"the model of {listed} is no better than the mean of its training values" if names else None

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Predictions for valid rows, on their index. A row that the hook refuses has only its `reason`.

        The others have a `reason` too, beside their numbers, if a model is no better than the mean.
        """
        names = [f"{name}{end}" for name in self.targets for end in ("", "_low", "_high")]
        numbers, inside = np.empty((len(names), len(rows))), np.empty(len(rows), bool)
        reasons: list[pd.Series] = []
        to_finish: list[pd.DataFrame] = []
        for start in range(0, len(rows) or 1, CHUNK):
            chunk = slice(start, start + CHUNK)
            featured = with_features(rows.iloc[chunk], self.hook)
            sound = featured["reason"].isna().to_numpy()
            usable = featured if sound.all() else featured[sound]
            numbers[:, chunk], inside[chunk] = np.nan, sound
            for fitted in self.fits if len(usable) else []:
                columns = fitted.predict(usable)
                inside[chunk][sound] &= columns.pop("in_domain")
                for name, values in columns.items():
                    numbers[names.index(name), chunk][sound] = values
            reasons.append(featured["reason"])
            to_finish += [usable] if isinstance(self.hook, FinishesPredictions) and len(usable) else []
        found, reason = pd.DataFrame(numbers.T, rows.index, names, copy=False), pd.concat(reasons)
        found["in_domain"] = inside & ~np.isnan(numbers[::3]).all(axis=0)
        if isinstance(self.hook, FinishesPredictions) and to_finish:
            found = self.hook.finish(pd.concat(to_finish), found[reason.isna()]).reindex(rows.index)
            found["in_domain"] = found["in_domain"].eq(True)
        return found.assign(reason=reason.fillna(self.caveat) if self.caveat else reason)
