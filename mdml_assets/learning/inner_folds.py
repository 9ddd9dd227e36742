"""The inner folds of a training set, on which its models are tuned, compared and calibrated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets.learning.domain import Domain
from mdml_assets.learning.intervals import Calibration, Floor
from mdml_assets.learning.metrics import beats_the_mean, log_errors
from mdml_assets.learning.problem import Problem
from mdml_assets.learning.samples import Samples
from mdml_assets.learning.splits import deal_folds, group_codes

# Numbers of held-out groups, after which further folds are skipped.
ENOUGH_GROUPS = 1500  # for any model. They fix an interval's coverage to ±0.6%
ENOUGH_IF_BEHIND = 100  # for a model that is clearly behind another, and so will not be chosen
FEWEST_GROUPS = 15  # for a point of a grid that is clearly behind another
CLEARLY = 3.0  # standard errors
FREEDOM = 0.5  # of an error, since the folds' models share rows and the luckiest model is kept

Prediction = tuple[np.ndarray, np.ndarray | None]  # means and deviations, (rows, targets)


@dataclass(frozen=True)
class Candidate:
    """One point of a model's grid, with its predictions on the inner folds so far."""

    parameters: dict[str, Any]
    predict: Callable[[np.ndarray, np.ndarray], Prediction]  # from the mask held out, and the rows to test
    fit_all: Callable[[], Any]
    parts: tuple[Prediction, ...] = ()

    @cached_property
    def mean(self) -> np.ndarray:
        return np.concatenate([mean for mean, _ in self.parts])

    @property
    def std(self) -> np.ndarray | None:
        stds = [std for _, std in self.parts if std is not None]
        return np.concatenate(stds) if stds else None


@dataclass
class Search:
    """The points of one model's grid that are still in the race, the best first."""

    candidates: list[Candidate]
    publish: bool
    fault: str = "its predictions are not finite"  # why there is no candidate, if so
    behind: bool = False  # another model, clearly


class InnerFolds:
    """What all models of some targets share. Rows that agree on the columns `by` are held out together."""

    def __init__(self, problem: Problem, targets: Sequence[str], samples: Samples, by: Sequence[str]) -> None:
        self.problem, self.samples = problem, samples
        self.targets = {target: problem.targets[target] for target in targets}
        self.logarithmic = np.array([column.scale == "log" for column in self.targets.values()])
        self.values, testable = samples.values.to_numpy(), samples.testable.to_numpy()
        self.spread = np.maximum(self.values[testable].std(axis=0), 1e-300)
        self.groups = group_codes(samples.states, by)
        settings = problem.settings
        self.folds = deal_folds(self.groups, testable, settings.tuning_folds, settings.seed + 1)
        self.tests = [np.flatnonzero((self.folds == fold) & testable) for fold in range(self.folds.max() + 1)]
        self.order = np.concatenate(self.tests)  # of the rows of a candidate's predictions
        # Repeats of a state have independent noise. The rows of any other group, such as a liquid, do not.
        self.units = self.order if set(by) == set(problem.inputs) else self.groups[self.order]

    def race(self, searches: Sequence[Search], enough: float) -> None:
        """Test the candidates on one fold after another, while that could change the outcome by much."""
        running, held_out = list(searches), 0
        for fold, rows in enumerate(self.tests):
            held_out += len(np.unique(self.groups[rows]))
            for search in running:
                self._advance(search, self.folds == fold, rows, held_out >= FEWEST_GROUPS)
            running = [search for search in running if search.candidates]
            leaders = [self.errors(search.candidates[0]) for search in running if search.publish]
            if leaders and held_out >= ENOUGH_IF_BEHIND:
                for search in running:
                    search.behind = self._behind(self.errors(search.candidates[0]), min(leaders, key=np.mean))
                running = [search for search in running if not search.behind]
            if held_out >= enough:
                break

    def errors(self, candidate: Candidate) -> np.ndarray:
        """One for each row. Joint targets have different units, so each is measured against its spread."""
        predicted, logs = candidate.mean, self.logarithmic
        observed = self.values[self.order[: len(predicted)]]
        errors = np.abs(predicted - observed) / (self.spread if len(self.targets) > 1 else 1)
        errors[:, logs] = log_errors(observed[:, logs], predicted[:, logs])
        return errors.mean(axis=1)

    def mean_errors(self, candidates: Sequence[Candidate]) -> list[float]:
        """One that stopped early is scaled by how much harder all rows were than its own, for the best."""
        errors = [self.errors(one) for one in candidates]
        best = min(errors, key=lambda one: (-len(one), one.mean()))
        same = [best[: len(one)].mean() for one in errors]
        return [
            float(one.mean() * (best.mean() / part if part else 1))
            for one, part in zip(errors, same, strict=True)
        ]

    def calibrations(self, search: Search) -> list[Calibration]:
        """One that fell behind gets no noise profile, whose uncertainty would make its intervals too wide."""
        mean, std = search.candidates[0].mean, search.candidates[0].std
        rows, units = self.order[: len(mean)], len(np.unique(self.units[: len(mean)]))
        states = None if search.behind else self._covariates[: len(rows)]
        stds = [None] * len(self.targets) if std is None else list(std.T)
        return [
            Calibration.of(*target, self.groups[rows], states, units, FREEDOM)
            for target in zip(self.values[rows].T, mean.T, stds, map(bool, self.logarithmic), strict=True)
        ]

    def unskilled(self, candidate: Candidate) -> list[str]:
        mean = candidate.mean
        observed, units = self.values[self.order[: len(mean)]], self.units[: len(mean)]
        return [
            target
            for at, target in enumerate(self.targets)
            if not beats_the_mean(observed[:, at], mean[:, at], self.logarithmic[at], units)
        ]

    @cached_property
    def floors(self) -> dict[str, Floor]:
        floors = {
            name: Floor.of(one, self.samples.values[name].to_numpy()) for name, one in self.targets.items()
        }
        return {name: floor for name, floor in floors.items() if floor}

    @cached_property
    def domain(self) -> Domain:
        samples, origin = self.samples, self.samples.origin
        # A study may declare this column for a target. All runs share that error, so no fit can show it.
        shared = origin.reindex(columns=[f"{target}_force_field_se" for target in self.targets])
        correlated = origin["kind"].to_numpy()[:, None] == "correlation"
        errors = np.where(correlated, samples.errors.to_numpy(float), shared.to_numpy(float))
        with np.errstate(all="ignore"):
            relative = np.nan_to_num(errors / np.abs(self.values), posinf=0)
        return Domain.of(samples.states, self.problem.domain_columns(samples.states), relative)

    @cached_property
    def _covariates(self) -> pd.DataFrame:
        """What the noise may vary with."""
        states = self.samples.states
        columns = {**self.problem.inputs, **self.problem.domain_columns(states)}
        return states[[name for name, column in columns.items() if column.type != "text"]].take(self.order)

    def _advance(self, search: Search, held_out: np.ndarray, rows: np.ndarray, prune: bool) -> None:
        sound = []
        for candidate in search.candidates:
            try:
                mean, std = candidate.predict(held_out, rows)
            except (ValueError, ArithmeticError) as error:  # such as more neighbours than rows
                search.fault = str(error)
                continue
            if np.isfinite(mean).all():
                sound.append(replace(candidate, parts=(*candidate.parts, (mean, std))))
        if len(sound) > 1:
            ranked = sorted(((self.errors(one), one) for one in sound), key=lambda pair: pair[0].mean())
            sound = [one for errors, one in ranked if not (prune and self._behind(errors, ranked[0][0]))]
        search.candidates = sound

    def _behind(self, errors: np.ndarray, best: np.ndarray) -> bool:
        """Whether these errors are clearly the larger, by a paired t-test over the groups."""
        codes = np.unique(self.groups[self.order[: len(best)]], return_inverse=True)[1]
        excess = np.bincount(codes, errors - best)
        return bool(excess.mean() > CLEARLY * excess.std(ddof=1) / np.sqrt(len(excess)))
