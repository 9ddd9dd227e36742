"""Regression trees as arrays. They load at once, and predict with NumPy alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

PATHS = 100_000  # pairs of a row and a tree that descend at once, so that they stay in the cache
STRIDE = 4  # levels between two searches for the paths that have ended


class Nodes(NamedTuple):
    """One tree. Its root comes first, and each node before its children, which are -1 for a leaf."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray  # a value up to this goes left
    missing_left: np.ndarray
    value: np.ndarray  # (nodes, targets)

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """From a fitted tree of scikit-learn."""
        tree = estimator.tree_
        splits = tree.feature, tree.threshold, tree.missing_go_to_left
        return cls(tree.children_left, tree.children_right, *splits, tree.value[:, :, 0])


@dataclass(frozen=True)
class Trees:
    """`base`, plus the weighted sum or the weighted median of some trees.

    The splits of all trees are numbered first, and their leaves after them. The arrays of the splits have
    one more entry, which stands for every leaf.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    children: np.ndarray  # (splits + 1, 2)
    values: np.ndarray  # (leaves, targets)
    weights: np.ndarray
    base: float = 0.0
    vote: Literal["sum", "median"] = "sum"

    @classmethod
    def of(
        cls, trees: Sequence[Nodes], weights: Any, base: float = 0.0, vote: Literal["sum", "median"] = "sum"
    ) -> Self:
        nodes, sizes = Nodes(*map(np.concatenate, zip(*trees, strict=True))), [len(one.left) for one in trees]
        starts, split = np.cumsum([0, *sizes[:-1]]), nodes.left >= 0
        number = np.where(split, split.cumsum() - 1, split.sum() + (~split).cumsum() - 1).astype(np.int32)
        shift = np.repeat(starts, sizes)[split]
        children = np.column_stack([number[side[split] + shift] for side in (nodes.left, nodes.right)])
        # The libraries compare features in single precision, so rounding down sends each row the same way.
        exact = nodes.threshold[split]
        threshold = exact.astype(np.float32)
        threshold = np.where(threshold > exact, np.nextafter(threshold, -np.inf), threshold)
        feature = nodes.feature[split].astype(np.min_scalar_type(max(nodes.feature.max(), 0)))
        return cls(
            number[starts],
            _with_leaf_entry(feature),
            _with_leaf_entry(threshold),
            _with_leaf_entry(nodes.missing_left[split].astype(bool)),
            _with_leaf_entry(children),
            nodes.value[~split],
            np.full(len(trees), weights),
            base,
            vote,
        )

    def predict(self, X: Any) -> np.ndarray:
        rows = np.ascontiguousarray(X, np.float32)
        found, count = np.empty((len(rows), self.values.shape[1])), PATHS // len(self.roots) + 1
        for start in range(0, len(rows), count):
            found[start : start + count] = self._vote(self.values[self._leaves(rows[start : start + count])])
        return self.base + (found[:, 0] if found.shape[1] == 1 else found)

    def _vote(self, values: np.ndarray) -> np.ndarray:
        """From (trees, rows, targets) to (rows, targets)."""
        if self.vote == "sum":
            return (values * self.weights[:, None, None]).sum(axis=0)
        order = values.argsort(axis=0)
        shares = self.weights[order].cumsum(axis=0)
        middle = (shares >= shares[-1] / 2).argmax(axis=0, keepdims=True)
        return np.take_along_axis(values, np.take_along_axis(order, middle, 0), 0)[0]

    def _leaves(self, rows: np.ndarray) -> np.ndarray:
        """(trees, rows)."""
        splits, gaps = len(self.feature) - 1, np.isnan(rows).any()
        node = np.repeat(self.roots.astype(np.intp), len(rows))
        offset = np.tile(np.arange(len(rows)) * rows.shape[1], len(self.roots))
        ends, paths = node.copy(), np.arange(len(node))
        while len(going := np.flatnonzero(node < splits)):
            paths, node, offset = paths[going], node[going], offset[going]
            for _ in range(STRIDE):
                value = rows.take(offset + self.feature.take(node, mode="clip"))
                right = value > self.threshold.take(node, mode="clip")
                if gaps:
                    right |= np.isnan(value) & ~self.missing_left.take(node, mode="clip")
                np.maximum(node, self.children.take(2 * node + right, mode="clip"), out=node)
            ends[paths] = node
        return (ends - splits).reshape(len(self.roots), -1)


def _with_leaf_entry(splits: np.ndarray) -> np.ndarray:
    return np.concatenate([splits, np.zeros((1, *splits.shape[1:]), splits.dtype)])


@dataclass(frozen=True)
class Stack:
    """One model of the predictions of several others."""

    members: list[Any]
    final: Any

    def predict(self, X: Any) -> np.ndarray:
        return self.final.predict(np.column_stack([member.predict(X) for member in self.members]))
