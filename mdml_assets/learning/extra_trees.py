"""Extremely randomised trees, at a small part of scikit-learn's fixed cost for each tree."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.tree import ExtraTreeRegressor
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mdml_assets.learning.trees import Nodes, Trees

__all__ = ["ExtraTrees"]


class _Tree(ExtraTreeRegressor):
    """A fit asks four times for the tags, which takes longer than growing a small tree."""

    tags = get_tags(ExtraTreeRegressor())

    def __sklearn_tags__(self) -> Tags:
        return self.tags


@dataclass(eq=False, repr=False)
class ExtraTrees(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """The same forest as scikit-learn's `ExtraTreesRegressor` grows from these parameters.

    That one copies and validates an estimator for each tree, which on a small table is nearly all its cost.

    Args:
        n_estimators: The number of trees.
        max_features: How many features a split chooses from, or what share of them.
        min_samples_leaf: The fewest rows in a leaf.
        max_depth: The most splits above a leaf.
        random_state: The seed.
    """

    n_estimators: int = 100
    max_features: float | str = 1.0
    min_samples_leaf: int = 1
    max_depth: int | None = None
    random_state: int | None = None

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32, ensure_all_finite="allow-nan", multi_output=True)
        if self.n_estimators < 1:
            raise ValueError(f"n_estimators is {self.n_estimators}, and must be 1 or more")
        self.rows_ = X, y
        self.seeds_ = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_estimators)
        self.predictor_ = self.without_rows(np.zeros(len(X), bool))
        return self

    def without_rows(self, held_out: np.ndarray) -> Trees:
        """The forest of the other training rows, for a mask of those to leave out."""
        X, y = (part[~held_out] for part in self.rows_)
        tree = _Tree(
            max_features=self.max_features,
            min_samples_leaf=self.min_samples_leaf,
            max_depth=self.max_depth,
            random_state=(random := np.random.RandomState(0)),
        )
        gaps = bool(np.isnan(X).any())  # which the tree finds as it checks its input

        def grow(seed: int) -> Nodes:
            random.seed(seed)
            return Nodes.of(tree.fit(X, y, check_input=gaps))

        first, *others = self.seeds_.tolist()
        trees = [grow(first)]
        with config_context(skip_parameter_validation=True):
            trees += map(grow, others)
        return Trees.of(trees, 1 / len(trees))

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, ensure_all_finite="allow-nan", reset=False)
        return self.predictor_.predict(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
