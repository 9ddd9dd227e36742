"""All data here are synthetic."""

import numpy as np
import pandas as pd
import pytest

from mdml_assets.core.columns import Column
from mdml_assets.learning.domain import Domain
from mdml_assets.learning.intervals import Calibration, Floor
from mdml_assets.learning.scaling import strays

COLUMNS = {"a": Column(), "b": Column()}


@pytest.mark.parametrize("logarithmic", [False, True])
@pytest.mark.parametrize("rows", [8, 200])
def test_intervals_cover_95_per_cent_whatever_scale_the_model_claims(rows, logarithmic):
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        predicted, std = np.full(rows + 100, 10.0), random.uniform(0.1, 0.5, rows + 100)
        observed = predicted + std * random.normal(size=rows + 100)
        calibration = Calibration.of(observed[:rows], predicted[:rows], std[:rows] / 7, logarithmic)
        low, high = calibration.bounds(predicted[rows:], std[rows:] / 7)
        covered.append((low < observed[rows:]) & (observed[rows:] < high))
    assert 0.94 < np.mean(covered) < 0.97


def test_easy_calibration_rows_do_not_narrow_a_gap_or_a_floor():
    ones = np.ones(100)
    calibration = Calibration.of(ones + 1e-6, ones, 1e-4 * ones, logarithmic=False)
    assert calibration.bounds(ones[:1], np.array([1e-4]))[1] == pytest.approx(1 + 1e-6, abs=1e-9)
    assert calibration.bounds(ones[:1], np.array([0.1]))[1] == pytest.approx(1.298, abs=1e-3)
    assert calibration.bounds(ones[:1], np.array([1e-4]), 0.01)[1] == pytest.approx(1.0196, abs=1e-4)


def test_intervals_widen_away_from_the_training_rows():
    domain = Domain.of(square(500), COLUMNS, np.zeros((500, 1)))
    beyond = domain.locate(pd.DataFrame({"a": [0.5, 2.1], "b": 0.5}))[2]
    high = Calibration(0.3, False, 1.0).bounds(np.zeros(2), None, beyond=beyond)[1]
    assert high == pytest.approx([0.3, 0.6], rel=0.02)


def square(count, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((count, 2)), columns=["a", "b"])


@pytest.mark.parametrize("repeats", [1, 1000])
def test_the_domain_leaves_out_holes_and_the_outside(repeats):
    rows = square(2000).query("(a - 0.5) ** 2 + (b - 0.5) ** 2 > 0.06")
    domain = Domain.of(rows, COLUMNS, np.zeros((len(rows), 1)))
    asked = pd.DataFrame({"a": [0.1, 0.5, 1.05] * repeats, "b": 0.5})
    assert list(domain.locate(asked)[0]) == [True, False, False] * repeats


def test_an_input_that_never_varied_has_one_value_in_the_domain():
    domain = Domain.of(square(50).assign(b=1.0), COLUMNS, np.zeros((50, 1)))
    assert list(domain.locate(pd.DataFrame({"a": 0.5, "b": [1, 1.05]}))[0]) == [True, False]


def test_only_many_measurements_lift_a_correlations_floor():
    parts = {
        "correlation": square(300),
        "simulation": square(1000, seed=1),
        "measurement": pd.concat([square(100, seed=2) * 0.05, pd.DataFrame({"a": [0.7], "b": [0.7]})]),
    }
    rows = pd.concat(part.assign(kind=kind) for kind, part in parts.items())
    domain = Domain.of(rows, COLUMNS, 0.01 * (rows[["kind"]] == "correlation").to_numpy())
    assert (domain.locate(rows.query("a > 0.2"))[1] == 0.01).all()
    assert np.median(domain.locate(parts["measurement"])[1]) == 0


def test_a_few_well_measured_groups_do_not_narrow_the_interval_of_a_new_one():
    random = np.random.default_rng(0)
    groups = np.concatenate([np.arange(400), np.repeat([400, 401], 2000)])
    errors = random.normal(0, np.where(groups < 400, 1, 0.1))
    assert Calibration.of(errors, 0 * errors, None, False, groups).multiplier == pytest.approx(1.96, abs=0.2)


NOISE = {
    "rising": lambda rows: 10 ** rows["a"],
    "step": lambda rows: np.where(rows["b"] > 0.8, 10, 1),
    "peak": lambda rows: 1 + 9 * np.exp(-(((rows["a"] - 0.5) / 0.15) ** 2)),
    "product": lambda rows: 1 + 9 * rows["a"] * rows["b"],
    "category": lambda rows: np.where(rows["cell"] == "old", 10, 1),
}


@pytest.mark.parametrize("name", NOISE)
def test_intervals_follow_noise_that_varies_tenfold(name):
    random, rows = np.random.default_rng(0), square(11_000, seed=1)
    rows["cell"] = random.choice(["old", "new", "newer"], len(rows))
    size = np.asarray(NOISE[name](rows), float)
    errors, zeros = size * random.normal(size=len(rows)), np.zeros(len(rows))
    calibration = Calibration.of(errors[:1000], zeros[:1000], None, False, states=rows[:1000])
    high = calibration.bounds(zeros, None, noise=calibration.noise.sizes(rows, zeros))[1]
    fifths = (np.abs(errors) < high)[1000:][np.argsort(size[1000:])].reshape(5, -1).mean(axis=1)
    assert fifths.min() > 0.9
    assert np.median(high / size) < 2.6


def test_noise_that_is_the_same_everywhere_gets_one_width():
    errors = np.random.default_rng(0).normal(size=500)
    assert Calibration.of(errors, 0 * errors, None, False, states=square(500, seed=1)).noise is None


def test_exact_predictions_do_not_shrink_the_interval_to_nothing():
    errors = np.r_[np.zeros(400), np.random.default_rng(0).normal(size=10)]
    assert Calibration.of(errors, 0 * errors, None, False).multiplier > 1


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        (Column(range=(0, 100)), [2, 9], [[0.02, 1], [0.02, 0.02], [3.02, 4]]),
        (Column(range=(-100, 100)), [0, 0, 9], [[0, 1], [0, 0], [3, 4]]),
        (Column(), [2, 9], [[-1, 1], [-4, 0.02], [2, 4]]),
        (Column(range=(-100, 100)), [2, 9], None),
        (Column(), [-2, 9], None),
    ],
)
def test_only_a_quantity_that_is_never_negative_has_a_floor(column, values, expected):
    floor, predicted = Floor.of(column, np.array(values, float)), np.array([-1.0, 1])
    if expected is None:
        assert floor is None
    else:
        assert np.array(floor.hold(predicted, predicted - 3, predicted + 3)) == pytest.approx(
            np.array(expected)
        )


@pytest.mark.parametrize(("kind", "trusted"), [("measurement", False), ("simulation", True)])
def test_a_mistyped_input_does_not_stretch_the_domain(kind, trusted):
    rows = pd.DataFrame({"a": [*np.linspace(10, 95, 40), 345.8], "b": 1.0, "kind": kind})
    domain = Domain.of(rows, COLUMNS, np.zeros((41, 1)))
    assert domain.locate(pd.DataFrame({"a": [50, 120, 345], "b": 1.0}))[0].tolist() == [
        True,
        trusted,
        trusted,
    ]


@pytest.mark.parametrize("count", [12, 50, 1000])
def test_ordinary_columns_have_next_to_no_strays(count):
    random = np.random.default_rng(count)
    kinds = [
        lambda: random.uniform(-5, 5, count),
        lambda: 10 ** random.uniform(-3, 3, count),
        lambda: np.append(0, 10 ** random.uniform(-3, 3, count)),
        lambda: np.append(np.full(10 * count, 0.1), random.uniform(1, 200, count)),
        lambda: random.integers(0, 2, count).astype(float),
    ]
    for draw in kinds:
        assert np.mean([strays(draw()).any() for _ in range(100)]) <= 0.05
