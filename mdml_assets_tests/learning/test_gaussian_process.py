"""All data here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import check_grad
from sklearn.model_selection import GridSearchCV

from mdml_assets.core.errors import UserError
from mdml_assets.learning.gaussian_process import GaussianProcess
from mdml_assets.learning.hyperparameters import Likelihood
from mdml_assets.learning.posterior import trend


def truth(frame):
    return 10 + np.sin(4 * frame["a"]) + frame["b"] ** 2


def draw(count, seed=0, noise=0.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((count, 2)), columns=["a", "b"])
    return frame, truth(frame) + noise * random.normal(size=count)


def error(model, expected=truth):
    frame, _ = draw(300, seed=99)
    return np.abs(model.predict(frame) - expected(frame)).mean()


def two_sources(offset):
    """Measurements where a < 0.5, and biased simulations everywhere."""
    measured, _ = draw(120)
    measured = measured[measured["a"] < 0.5]
    simulated, values = draw(60, seed=1, noise=0.02)
    kind = np.repeat(["measurement", "simulation"], [len(measured), 60])
    se = np.where(kind == "simulation", 0.02, np.nan)
    return pd.concat([measured, simulated]), np.r_[truth(measured), values + offset], se, kind


def test_recovers_a_function_and_its_noise():
    model = GaussianProcess().fit(*draw(300, noise=0.05))
    frame, values = draw(1000, seed=1, noise=0.05)
    mean, std = model.predict(frame, return_std=True)
    assert error(model) < 0.015
    assert 0.92 < np.mean(np.abs(mean - values) < 1.96 * std) < 0.98


def test_is_the_exact_process_when_every_row_is_an_inducing_point():
    frame, values = draw(40, noise=0.05)
    model = GaussianProcess().fit(frame, values)
    fit, posterior = model.fit_, model.posterior_
    points = fit.rows.points
    prior = posterior.kernel.between(points, points) + trend(points) @ trend(points).T
    gain = prior @ np.linalg.inv(prior + posterior.scatter**2 * np.eye(40))
    mean, std = model.predict(frame, return_std=True)
    assert mean == pytest.approx(posterior.centre + posterior.scale * gain @ fit.rows.z, abs=1e-5)
    variance = (prior - gain @ prior).diagonal()
    scale = posterior.inflation * posterior.scale
    assert std == pytest.approx(scale * np.sqrt(variance + posterior.scatter**2), rel=1e-3)
    covariance = model.covariance(frame, np.zeros(40, bool), "runs")
    assert covariance == pytest.approx(scale**2 * (prior - gain @ prior), abs=1e-7)


def test_the_likelihood_has_the_right_gradient():
    frame, values, se, kind = two_sources(0.5)
    frame = frame.assign(c=np.cos(7 * frame["a"]), colour=np.resize(["red", "green", "blue"], len(frame)))
    rows = GaussianProcess(slopes=["c"]).fit(frame, values, se, kind).fit_.rows
    likelihood = Likelihood(rows, 60)
    noise = np.full(len(likelihood.chosen), 0.01)
    loss, gradient = (lambda logs, part=part: likelihood.loss(logs, noise)[part] for part in (0, 1))
    assert check_grad(loss, gradient, likelihood.start, epsilon=1e-6) < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_typos_do_not_move_the_fit(seed):
    frame, values = draw(300, seed, noise=0.005)
    values[:24] *= np.resize([10, 0.1, 1.05, 0.97, 1000, 1.02], 24)
    assert error(GaussianProcess().fit(frame, values)) < 0.003


def test_a_regime_keeps_its_weight():
    frame, _ = draw(300)
    onset = 30 * np.maximum(frame["a"] + frame["b"] - 1.7, 0)
    assert GaussianProcess().fit(frame, onset).predict(frame) == pytest.approx(onset.to_numpy(), abs=0.3)


@pytest.mark.parametrize("columns", [1, 3])
def test_other_columns_than_were_fitted_are_refused(columns):
    frame, values = draw(20)
    with pytest.raises(ValueError, match=f"X has {columns} features"):
        GaussianProcess().fit(frame.to_numpy(), values).predict(np.ones((4, columns)))
    model = GaussianProcess().fit(frame, values)
    assert model.predict(frame[["b", "a"]]) == pytest.approx(model.predict(frame))


def test_rows_count_by_their_errors():
    frame, values = draw(120)
    se = np.resize([0.005, 0.5], 120)
    values += se * np.random.default_rng(1).normal(size=120)
    assert error(GaussianProcess().fit(frame, values, se)) < 0.01


def test_a_simulations_offset_is_removed_and_its_uncertainty_stays_in_the_gap():
    model = GaussianProcess(offset=0.01).fit(*two_sources(0.8))
    gap = pd.DataFrame({"a": 0.9, "b": np.linspace(0.1, 0.9, 9)})
    mean, std = model.predict(gap, return_std=True)
    assert np.abs(mean - truth(gap)).max() < 0.08
    assert std.min() > 0.02  # a single run's error, though many lie near
    assert model.predict(gap.assign(a=0.2), return_std=True)[1].max() < 0.01


def test_simulations_change_nothing_where_the_measurements_are_sure():
    measured, (simulated, values) = draw(300)[0].query("a < 0.5"), draw(30, seed=1, noise=0.02)
    kind = np.repeat(["measurement", "simulation"], [len(measured), 30])
    alone = GaussianProcess().fit(measured, truth(measured))
    enriched = GaussianProcess().fit(
        pd.concat([measured, simulated]), np.r_[truth(measured), values + 0.3], kind=kind
    )
    inside = draw(100, seed=2)[0].query("a < 0.45")
    assert enriched.predict(inside) == pytest.approx(alone.predict(inside), rel=1e-9)
    assert error(enriched) < error(alone)


def test_simulations_alone_are_the_truth():
    frame, values = draw(60, noise=0.01)
    model = GaussianProcess().fit(frame, values, np.full(60, 0.01), np.full(60, "simulation"))
    assert error(model) < 0.01
    assert model.predict(frame, return_std=True)[1].max() < 0.03


def test_precise_measurements_correct_a_correlation_however_many_rows_it_has():
    (correlated, values), (measured, exact) = draw(400), draw(15, seed=1)
    kind = np.repeat(["correlation", "measurement"], [400, 15])
    se = np.where(kind == "correlation", 0.2, 0.005)
    model = GaussianProcess().fit(pd.concat([correlated, measured]), np.r_[values + 0.2, exact], se, kind)
    assert error(model) < 0.02


def test_categories_logarithms_and_idle_inputs():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((260, 8)), columns=list("abcdefgh"))
    frame = frame.assign(rate=10 ** random.uniform(-6, 0, 260), edge=random.choice(["zig", "arm"], 260))
    values = truth(frame) * frame["rate"] ** 0.3 * np.where(frame["edge"] == "zig", 1, 2)
    model = GaussianProcess(log_target=True, log_inputs=["rate"]).fit(frame[:200], values[:200])
    assert np.abs(model.predict(frame[200:]) / values[200:] - 1).mean() < 0.005
    unseen = model.predict(frame[200:].assign(edge="chiral"), return_std=True)
    assert (unseen[1] / unseen[0]).min() > 0.05


@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_a_handful_of_rows_gives_honest_errors(count):
    frame, values = draw(200, seed=99)
    inside = []
    for seed in range(8):
        mean, std = GaussianProcess().fit(*draw(count, seed)).predict(frame, return_std=True)
        inside.append(np.abs(mean - values) < 1.96 * std)
    assert np.mean(inside) > 0.75


def test_repeated_states_and_a_constant_target():
    frame = pd.DataFrame({"a": [1.0] * 6, "b": [0.0, 1.0] * 3})
    assert GaussianProcess().fit(frame, np.full(6, 3.0)).predict(frame) == pytest.approx(3)


def test_more_rows_than_inducing_points():
    assert error(GaussianProcess(rank=100).fit(*draw(4000, noise=0.05))) < 0.006


def test_works_in_a_grid_search_on_arrays():
    frame, values = draw(60)
    search = GridSearchCV(GaussianProcess(), {"rank": [2, 50]}, cv=2).fit(frame.to_numpy(), values.to_numpy())
    assert search.best_params_ == {"rank": 50}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"log_inputs": ["c"]}, "Unknown column"), ({"log_inputs": ["a"]}, "positive"), ({"rank": 0}, "rank")],
)
def test_bad_settings_are_named(settings, message):
    frame, values = draw(10)
    with pytest.raises(UserError, match=message):
        GaussianProcess(**settings).fit(frame - 0.5, values)


def test_numbers_held_as_objects_are_not_taken_for_categories():
    frame, values = draw(30)
    expected = GaussianProcess().fit(frame, values).predict(frame + 0.01)
    model = GaussianProcess().fit(frame.to_numpy(object), values)
    assert model.predict((frame + 0.01).to_numpy(object)) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "tolerance"), [(25, 0.25), (400, 0.1)])
def test_leaving_rows_out_gives_what_a_new_fit_would(count, tolerance):
    random = np.random.default_rng(0)
    X, held_out = random.random((count, 2)), np.arange(count) % 5 == 0
    y = np.sin(4 * X[:, 0]) + X[:, 1] + random.normal(0, 0.05, count)
    kind = np.where(np.arange(count) % 7, "measurement", "simulation")
    model = GaussianProcess().fit(X, y, kind=kind)
    before = model.predict(X)
    mean, std = model.without_rows(held_out).predict(X[held_out], return_std=True)
    refitted = GaussianProcess().fit(X[~held_out], y[~held_out], kind=kind[~held_out])
    expected, expected_std = refitted.predict(X[held_out], return_std=True)
    assert (np.abs(mean - expected) < tolerance * expected_std).all()
    assert std == pytest.approx(expected_std, rel=tolerance)
    assert (model.predict(X) == before).all()


def test_an_isotherm_that_is_left_out_has_no_say_in_the_lengths():
    """Only the last of four isotherms shows that temperature matters."""
    random = np.random.default_rng(0)
    X = np.column_stack([np.arange(400) % 4, random.random(400)])
    held_out = X[:, 0] == 3
    y = np.sin(4 * X[:, 1]) + held_out * np.cos(5 * X[:, 1]) + random.normal(0, 0.02, 400)
    model = GaussianProcess().fit(X, y)
    assert model.without_rows(held_out).kernel.lengths[0] > 3 * model.posterior_.kernel.lengths[0]


@pytest.mark.parametrize(("noise", "points"), [(0.1, 101), (1e-4, 300)])
def test_inducing_points_are_spared_only_where_the_noise_hides_the_loss(noise, points):
    random = np.random.default_rng(0)
    X = random.random((500, 2))
    y = np.sin(4 * X[:, 0]) + X[:, 1] ** 2 + random.normal(0, noise, 500)
    model, exact = (GaussianProcess(rank=rank).fit(X, y) for rank in (300, 500))
    assert len(model.posterior_.inducing_points) == points
    assert np.abs(model.predict(X) - exact.predict(X)).mean() < max(noise / 30, 1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_a_few_viscosities_are_learned_to_their_relative_noise(seed):
    """Synthetic: Arrhenius's law over a factor of ten, with 1% of noise. The thin end is known as well."""
    temperature, fresh = np.linspace(283, 358, 14)[:, None], np.linspace(283, 358, 50)[:, None]
    noise = np.random.default_rng(seed).normal(1, 0.01, 14)
    model = GaussianProcess().fit(temperature, np.exp(3000 / temperature[:, 0] - 6) * noise)
    mean, std = model.predict(fresh, return_std=True)
    assert mean == pytest.approx(np.exp(3000 / fresh[:, 0] - 6), rel=0.025)
    assert (std / mean).max() < 2 * (std / mean).min() < 0.04
    # Active learning is told of y itself, as `log_target` says, and without the rows' scatter.
    latent = np.sqrt(model.covariance(fresh, np.zeros(50, bool), "runs").diagonal())
    assert ((0.2 * std < latent) & (latent < std)).all()


@pytest.mark.parametrize(("settings", "law"), [({}, lambda x: 1 + 6 * x), ({"choose_scale": False}, np.exp)])
def test_logarithms_are_not_taken_for_even_noise_or_against_the_setting(settings, law):
    x = np.linspace(0, 3, 40)
    y = law(x) + np.random.default_rng(0).normal(0, 0.05, 40)
    _, std = GaussianProcess(**settings).fit(x[:, None], y).predict([[0.3], [2.7]], return_std=True)
    assert std[0] == pytest.approx(std[1], rel=0.1)


@pytest.mark.parametrize("plateau", [0, 1])
def test_the_choice_of_scale_does_not_harm_an_onset(plateau):
    random = np.random.default_rng(1)
    grid = pd.MultiIndex.from_product([np.linspace(300, 440, 8), np.linspace(1, 10, 19)], names=["T", "P"])
    states, fresh = grid.to_frame(index=False), pd.DataFrame({"T": random.uniform(300, 440, 500)})
    fresh["P"] = random.uniform(1, 10, 500)
    y, true = (plateau + np.maximum((one["T"] - 360) / 8 - 2.5 * one["P"], 0) for one in (states, fresh))
    y *= random.normal(1, 0.005, len(y))
    chosen, given = (GaussianProcess(choose_scale=one).fit(states, y).predict(fresh) for one in (True, False))
    assert np.abs(chosen - true).mean() < 1.05 * np.abs(given - true).mean()


def test_a_power_law_holds_into_a_corner_and_zero_can_be_asked_for():
    """Synthetic: the size of an ideal chain goes as its temperature over its stiffness."""
    random = np.random.default_rng(0)
    states = pd.DataFrame({"T": random.uniform(0.5, 2, 16), "k": random.uniform(1.5, 8, 16)})
    sizes = 3 * states["T"] / states["k"] * random.normal(1, 0.005, 16)
    model = GaussianProcess().fit(states, sizes)
    corner, cold = model.predict(pd.DataFrame({"T": [1.9, 0], "k": [1.25, 4]}))
    assert corner == pytest.approx(3 * 1.9 / 1.25, rel=0.03)
    assert 0 < cold < sizes.min()
