"""All data here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from mdml_assets.core import Column
from mdml_assets.home.loading import load_study
from mdml_assets.learning import GaussianProcess, Model, Problem
from mdml_assets.learning.samples import Samples
from mdml_assets.learning.tuning import Learner, tune_together

RIDGE = "sklearn.linear_model:Ridge"


def line(count, seed=0):
    random = np.random.default_rng(seed)
    features = pd.DataFrame({"temperature": random.uniform(1, 4, count)})
    values = pd.DataFrame({"pressure": features["temperature"] * random.normal(1, 0.01, count)})
    origin = pd.DataFrame({"kind": "measurement", "source": "line"}, features.index)
    return Samples(features, values, values * np.nan, origin, pd.Series(True, features.index))


def record_fits(monkeypatch):
    fit, alphas = Ridge.fit, []
    monkeypatch.setattr(Ridge, "fit", lambda self, X, y: alphas.append(self.alpha) or fit(self, X, y))
    return alphas


@pytest.mark.parametrize(
    ("rows", "fits"), [(12, [0.001, 1e4] * 3), (300, [0.001, 1e4, 0.001, 0.001]), (6000, [0.001, 1e4])]
)
def test_tuning_stops_once_the_inner_folds_have_settled_the_choice(toy, monkeypatch, rows, fits):
    partition = load_study("toy", overrides={"models.linear.grid.alpha": [0.001, 1e4]}).partition("light")
    learner = Learner(partition.problem, "linear", partition.spec.models["linear"], ["pressure"])
    tried = record_fits(monkeypatch)
    tuned, test = learner.tune(line(rows), ["temperature"]), line(4000, seed=1)
    assert tried == [*fits, 0.001]
    found = tuned.fitted.predict(test.states)
    covered = test.values["pressure"].between(found["pressure_low"], found["pressure_high"]).mean()
    assert covered == pytest.approx(0.95, abs=0.015 + 0.6 / rows**0.5)


def test_the_intervals_of_eight_rows_hold_on_average():
    problem, random = Problem({"a": Column(), "b": Column()}, {"y": Column()}), np.random.default_rng(0)
    learner, covered = (
        Learner(problem, "process", Model(estimator="mdml_assets.learning:GaussianProcess"), ["y"]),
        [],
    )
    for _ in range(100):
        rows = pd.DataFrame(random.random((300, 2)), columns=["a", "b"])
        rows["y"] = np.sin(6 * rows["a"]) + rows["b"] + random.normal(0, 0.05, len(rows))
        found = learner.tune(Samples.of(rows[["a", "b"]][:8], rows[["y"]][:8]), ["a", "b"]).fitted.predict(
            rows[8:]
        )
        covered.append(rows["y"][8:].between(found["y_low"], found["y_high"]))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


def test_a_standardised_gaussian_process_learns_a_logarithmic_target():
    rows = pd.DataFrame({"x": np.linspace(0, 9, 20)}).eval("y = exp(x)")
    model = Model(estimator="mdml_assets.learning:GaussianProcess", standardise=True)
    learner = Learner(Problem({"x": Column()}, {"y": Column(scale="log")}), "process", model, ["y"])
    fitted = learner.fit(Samples.of(rows[["x"]], rows[["y"]]))
    assert fitted.predict(pd.DataFrame({"x": [0.7, 8.2]})) == pytest.approx(np.exp([0.7, 8.2]), rel=0.01)


def test_a_model_that_is_clearly_behind_stops_early_and_keeps_true_intervals(monkeypatch):
    problem, tried = Problem({"temperature": Column()}, {"pressure": Column()}), record_fits(monkeypatch)
    learners = [
        Learner(problem, "ridge", Model(estimator=RIDGE, parameters={"alpha": alpha}), ["pressure"])
        for alpha in (1e4, 0.001)
    ]
    behind, ahead = tune_together(learners, line(1000), ["temperature"])
    assert (tried.count(1e4), tried.count(0.001)) == (2, 6)
    assert ahead.error == learners[1].tune(line(1000), ["temperature"]).error
    assert behind.error == pytest.approx(0.7, rel=0.2)
    test = line(4000, seed=1)
    found = behind.fitted.predict(test.states)
    assert test.values["pressure"].between(found["pressure_low"], found["pressure_high"]).mean() > 0.93


def test_categories_and_scales_are_those_of_a_scikit_learn_pipeline():
    rows = line(40).features.assign(grade=list("abcd") * 10, constant=0.1)
    y = np.exp(rows["temperature"]) * rows["grade"].map({"a": 1, "b": 2, "c": 3, "d": 5})
    problem = Problem(dict.fromkeys(rows, Column()), {"y": Column()})
    learner = Learner(problem, "ridge", Model(estimator=RIDGE, standardise=True, log_target=True), ["y"])
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    steps = make_column_transformer((encoder, ["grade"]), remainder="passthrough"), StandardScaler(), Ridge()
    scale = make_pipeline(FunctionTransformer(np.log, np.exp), StandardScaler())
    expected = TransformedTargetRegressor(make_pipeline(*steps), transformer=scale).fit(rows, y)
    asked = rows.replace("d", "unseen")
    found = learner.fit(Samples.of(rows, y.to_frame("y"))).predict(asked)
    assert found == pytest.approx(expected.predict(asked))


def test_a_subclass_is_calibrated_on_its_own_predictions():
    class Biased(GaussianProcess):
        def predict(self, X):
            return super().predict(X) + 1

    problem = Problem({"temperature": Column()}, {"pressure": Column()}, resolve=lambda _: Biased)
    learner = Learner(problem, "own", Model(estimator="own:Biased"), ["pressure"])
    assert learner.tune(line(20), ["temperature"]).error == pytest.approx(1, rel=0.05)
