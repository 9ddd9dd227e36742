"""Judging values against their neighbours, by robust local regression."""

import numpy as np
from scipy.spatial import KDTree

MAD_TO_SIGMA = 1.4826
CHUNK = 10_000
COMPARED_ROWS = 2_000
COVERING_ROWS = 3  # of a source, with fewer of which one typing error would pass for its whole level
CURVED_DIMENSIONS = 3  # up to which a neighbourhood has rows enough for a quadratic
SUSPECT = 4.0  # deviations at which a row stops serving as a neighbour


def robust_spread(residuals: np.ndarray) -> np.ndarray:
    ordered, count = np.sort(np.abs(residuals)), residuals.shape[-1]  # on short rows, faster than np.median
    return MAD_TO_SIGMA * (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def _regress(
    terms: np.ndarray, values: np.ndarray, errors: np.ndarray, residuals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Least squares with Cauchy weights, which start from `residuals`. The row itself is at terms = 0.

    Returns the value there, its variance over that of a neighbour, and the neighbours' residuals.
    """
    design = np.concatenate([np.ones_like(values)[..., None], terms], axis=2)
    ridge = np.diag([1e-12] + [1e-6] * terms.shape[2])
    for _ in range(4):
        weights = 1 / (
            1 + (errors**2 + (residuals / 2) ** 2) / (robust_spread(residuals)[:, None] + 1e-12) ** 2
        )
        weighted = (design * (weights / weights.max(axis=1, keepdims=True))[..., None]).transpose(0, 2, 1)
        normal = weighted @ design + ridge
        coefficients = np.linalg.solve(normal, weighted @ values[..., None])
        residuals = values - (design @ coefficients)[..., 0]
    return coefficients[:, 0, 0], np.linalg.solve(normal, np.eye(len(ridge))[0])[:, 0], residuals


def local_fit(offsets: np.ndarray, values: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What each row's neighbours imply for it, and the standard deviation of a sound row about that.

    `offsets` is (rows, neighbours, dimensions); `values` and `errors` are (rows, neighbours). The fit is a
    quadratic where there are rows enough. Its distance from the plane counts as error, so that a row far
    from its neighbours, or on a peak, has the benefit of the doubt.
    """
    _, count, dimensions = offsets.shape
    linear = offsets / np.maximum(np.abs(offsets).max(axis=1, keepdims=True), 1e-12)
    level = np.median(values, axis=1)
    values = values - level[:, None]
    plane, leverage, residuals = _regress(linear, values, errors, values)
    fitted, terms = plane, linear
    first, second = np.triu_indices(dimensions)
    if dimensions <= CURVED_DIMENSIONS and count >= 2 * (1 + dimensions + len(first)):
        terms = np.concatenate([linear, linear[..., first] * linear[..., second]], axis=2)
        fitted, leverage, residuals = _regress(terms, values, errors, residuals)
    scatter = robust_spread(residuals) * count / max(count - terms.shape[2] - 1, 1)
    return level + fitted, np.hypot(scatter * np.sqrt(1 + np.abs(leverage)), (fitted - plane) / 2)


class _Judge:
    """`local_fit` for some rows, by their neighbours in one pool after another."""

    def __init__(
        self, coordinates: np.ndarray, values: np.ndarray, errors: np.ndarray, rows: np.ndarray, count: int
    ) -> None:
        self.coordinates, self.values, self.errors, self.count = coordinates, values, errors, count
        self.rows = np.flatnonzero(rows)
        self.near: dict[int, np.ndarray] = {}  # by chunk
        self.found = np.full((2, len(values)), np.nan)

    def by(self, pool: np.ndarray) -> np.ndarray:
        """(2, all rows), NaN for those not judged. Only rows whose neighbours have changed are refitted."""
        coordinates, members = self.coordinates, np.flatnonzero(pool)
        if len(members) < 3 * coordinates.shape[1] + 6:
            return self.found
        tree = KDTree(coordinates[members])
        for start in range(0, len(self.rows), CHUNK):
            chunk = self.rows[start : start + CHUNK]
            near = members[tree.query(coordinates[chunk], min(self.count + 1, len(members)))[1]]
            own_last = np.argsort(near == chunk[:, None], axis=1, kind="stable")
            near, before = np.take_along_axis(near, own_last, axis=1)[:, :-1], self.near.get(start)
            self.near[start] = near
            if before is not None and before.shape == near.shape:
                changed = (near != before).any(axis=1)
                chunk, near = chunk[changed], near[changed]
            offsets = coordinates[near] - coordinates[chunk, None]
            self.found[:, chunk] = local_fit(offsets, self.values[near], self.errors[near])
        return self.found


def _among_themselves(
    coordinates: np.ndarray, values: np.ndarray, errors: np.ndarray, rows: np.ndarray, count: int
) -> np.ndarray:
    """Rows judged by each other, and again without the suspects, so that bad ones cannot back each other.

    A cluster of them inflates the scatter around it. So at first a suspect is any row that misses by far
    more than is usual anywhere; sound rows in rough places then return.
    """
    pool, judge = rows, _Judge(coordinates, values, errors, rows, count)
    found = judge.by(pool)
    if np.isnan(found).all():
        return found
    for trimming in (True, True, False, False):
        miss = np.abs(values - found[0])
        usual = 10 * np.nanmedian(miss) if trimming else found[1]
        previous, pool = pool, rows & (miss <= SUSPECT * np.hypot(usual, errors))
        if (pool != previous).any():
            found = judge.by(pool)
    return found


def neighbour_deviations(
    coordinates: np.ndarray, values: np.ndarray, errors: np.ndarray, simulated: np.ndarray, neighbours: int
) -> tuple[np.ndarray, np.ndarray]:
    """What its neighbours imply for each value, and how many standard deviations away it is.

    Both are NaN where there are too few rows to judge. `errors` are standard errors, NaN if unstated.
    Simulated rows never judge the others. They are judged by the others where those are near, and else by
    each other. The offset and the scatter that they show as a whole are not held against any one of them.
    """
    if coordinates.shape[1] == 0:
        return np.full(len(values), np.nan), np.full(len(values), np.nan)
    data = coordinates, values, np.nan_to_num(errors)
    expected, spread = _among_themselves(*data, ~simulated, neighbours)
    own = _among_themselves(*data, simulated, neighbours)
    implied, implied_std = _Judge(*data, simulated, neighbours).by(~simulated)
    # Only where the others are about as sure as among themselves do they show the simulations' offset.
    if (
        np.isfinite(implied_std).any()
        and (near := implied_std <= np.maximum(3 * np.nanmedian(spread), data[2])).sum() >= 4
    ):
        offset = np.median((values - implied)[near])
        implied_std = np.hypot(implied_std, robust_spread((values - implied - offset)[near]))
        own = np.where(near, [implied + offset, implied_std], own)
    expected, spread = np.where(simulated, own, [expected, spread])
    return expected, np.abs(values - expected) / np.maximum(np.hypot(spread, data[2]), 1e-12)


def compare_sources(
    coordinates: np.ndarray, values: np.ndarray, sources: np.ndarray, logarithmic: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compare rows with each other source that covers their state.

    Returns, for each comparison, the row's source, the other source, and the log of their values' ratio.
    """
    fitted = np.log(values) if logarithmic else values
    # Every source is heard, however large the others are.
    members = [np.flatnonzero(sources == source) for source in range(sources.max() + 1)]
    sample = np.concatenate([rows[:: len(rows) // COMPARED_ROWS + 1] for rows in members])
    found = [(sources[:0], sources[:0], np.empty(0))]
    for source, own in enumerate(members):
        if len(own) < COVERING_ROWS:
            continue
        low, high = coordinates[own].min(axis=0) - 0.05, coordinates[own].max(axis=0) + 0.05
        covered = ((coordinates[sample] >= low) & (coordinates[sample] <= high)).all(axis=1)
        rows = sample[covered & (sources[sample] != source)]
        if coordinates.shape[1] and len(rows):
            _, near = KDTree(coordinates[own]).query(coordinates[rows], range(1, min(8, len(own)) + 1))
            theirs = fitted[own[near]]
            implied, _ = local_fit(coordinates[own[near]] - coordinates[rows, None], theirs, 0 * theirs)
            implied = np.clip(implied, theirs.min(axis=1), theirs.max(axis=1))
        else:
            implied = np.full(len(rows), np.median(fitted[own]))
        with np.errstate(all="ignore"):
            ratio = fitted[rows] - implied if logarithmic else np.log(fitted[rows] / implied)
        defined = np.isfinite(ratio)
        found.append((sources[rows[defined]], np.full(defined.sum(), source), ratio[defined]))
    own_source, other_source, log_ratio = map(np.concatenate, zip(*found, strict=True))
    return own_source, other_source, log_ratio
