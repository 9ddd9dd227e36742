"""The shipped campaign, and the tables that are made from it."""

import numpy as np
import pandas as pd
import pytest

from mdml_assets.data.curation import curation_models
from mdml_assets.data.literature import literature_rows
from mdml_assets.home.loading import load_study
from mdml_assets.pipeline.campaign.running import Campaign
from mdml_assets.pipeline.campaign.tables import simulated_rows
from mdml_assets.reporting.style import to_svg
from mdml_assets.simulation.design import make_case
from mdml_assets.studies.boron_nitride import figures
from mdml_assets.studies.boron_nitride.equations import FORMS, INPUTS, fit_equations, score_equations
from mdml_assets.studies.boron_nitride.importance import forest_importance

CHEAP = {"layers": 1, "temperature_K": 800, "velocity_m_s": 200}


@pytest.fixture
def study():
    return load_study("boron_nitride")


@pytest.fixture
def shipped(study):
    return pd.read_csv(study.file("campaign.csv"))


def curate(partition, cases):
    runs = Campaign(partition).run(cases)
    literature = literature_rows(partition)
    return curation_models(partition, literature, simulated_rows(partition, runs)).frame("observations")


def test_a_shipped_case_that_is_run_again_agrees_and_counts_once(study, shipped):
    partition = study.partition("armchair")
    case = make_case(partition.setup, CHEAP, seed=2)
    rows = curate(partition, [case]).query("target == 'strength_GPa'")
    assert rows["reason"].isna().sum() == (shipped["partition"] == "armchair").sum()
    both = rows[rows["case_id"] == case.id].set_index("source")
    assert "simulated again here" in both["reason"]["campaign"]
    assert both["rejection_category"]["campaign"] == "duplicate"
    assert both["value"]["lammps"] == pytest.approx(both["value"]["campaign"], abs=4 * both["value_se"].max())


def test_the_campaign_is_not_mixed_with_another_specimen():
    partition = load_study("boron_nitride", overrides={"simulation.parameters.size_A": 13}).partition(
        "zigzag"
    )
    rows = curate(partition, [make_case(partition.setup, CHEAP)])
    assert set(rows["source"][rows["reason"].isna()]) == {"lammps"}


def test_the_shipped_errors_match_the_scatter_between_seeds(shipped):
    repeated = shipped.groupby(["partition", *INPUTS]).filter(lambda group: len(group) == 5)
    assert len(repeated) == 30
    groups = repeated.groupby(["partition", *INPUTS])
    for name in ("youngs_modulus_GPa", "strength_GPa", "failure_strain"):
        assert (groups[name].std() / groups[f"{name}_se"].mean()).pow(2).mean() ** 0.5 == pytest.approx(
            1, abs=0.3
        )


def test_the_closed_forms_recover_known_coefficients(study, shipped):
    truth = {"strength_N_m": [32, 0.02, -1, -4e-4], "youngs_modulus_N_m": [96, -3, -1.5e-4, 11]}
    rows = shipped[INPUTS].drop_duplicates()
    noise = np.random.default_rng(0).normal(1, 0.002, len(rows))
    synthetic = rows.assign(
        **{
            name: noise * form.predict(np.array(truth[name]), rows.to_numpy(float))
            for name, form in FORMS.items()
        }
    )
    partition, tables = study.partition("zigzag"), {"curated": synthetic}
    found = tables["equations"] = fit_equations(partition, tables, resamples=60)
    known, widths = np.concatenate(list(truth.values())), found["value_high"] - found["value_low"]
    assert ((found["value"] - known).abs() < widths).all()
    assert (widths < np.abs(known) / 2).all()
    scores = score_equations(partition, tables, **study.spec.tables["equation_metrics"].parameters)
    assert (scores.query("metric == 'R2'")["value"] > 0.9999).all()
    assert scores["paper"].dropna().tolist() == [0.9715, 0.8745]


def test_rows_at_one_speed_get_no_closed_form(study, shipped):
    tables = {"curated": shipped.query("velocity_m_s == 100")}
    assert fit_equations(study.partition("zigzag"), tables, resamples=10).empty


def test_layers_matter_in_N_m_and_hardly_in_GPa(study, shipped):
    rows = forest_importance(study.model_partition(), {"curated": shipped}, paper={})
    shares = rows.set_index(["target", "input"])["importance"]
    assert shares["strength_N_m", "layers"] > 0.9
    assert shares["strength_GPa", "layers"] < 0.05
    assert shares["strength_GPa", "chirality"] + shares["strength_GPa", "temperature_K"] > 0.9


def test_the_figure_shows_every_row(study, shipped, monkeypatch):
    monkeypatch.setattr(figures, "partition_table", lambda *_: shipped)
    [figure] = figures.by_chirality(study.model_partition()).values()
    assert b"</svg>" in to_svg(figure, "A title")
    assert all(sum(len(line.get_xdata()) for line in axes.lines) == len(shipped) for axes in figure.axes)
