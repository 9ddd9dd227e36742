import csv

import pytest

from mdml_assets import read_table
from mdml_assets.api.running import materialise
from mdml_assets.core.errors import UserError
from mdml_assets.data.adding import added_rows
from mdml_assets.data.reading import ReadOptions, read_file
from mdml_assets.home.loading import load_study
from mdml_assets.pipeline.campaign.running import Campaign
from mdml_assets.pipeline.scaffold import new_data_study, new_study
from mdml_assets.reporting.stage import reported_stages
from mdml_assets.simulation.design import make_case

ODD_TEXTS = ["a'; DROP TABLE x; --", 'b"\n<script>alert(1)</script>', "=1+1", "../{{ 7 * 7 }}"]


@pytest.fixture
def start(home, tmp_path):
    def start(rows, inputs, targets, **options):
        with (path := tmp_path / "data.csv").open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows(rows)
        new_data_study(home, "own", path, inputs, targets, ReadOptions(**options))
        return load_study("own")

    return start


def test_the_starter_simulates_a_lennard_jones_fluid(home):
    new_study(home, "own")
    partition = load_study("own").partition()
    [run] = Campaign(partition).run([make_case(partition.setup, {"temperature": 2, "density": 0.5})])
    [row] = run.rows
    # Johnson, Zollweg and Gubbins, Mol. Phys. 78, 591 (1993), give 1.07 and -3.15.
    assert row["pressure"] == pytest.approx(1.07, abs=4 * row["pressure_se"])
    assert row["energy"] == pytest.approx(-3.15, abs=0.05)


@pytest.mark.parametrize("name", ["own", "OWN", "fluids", "../up", "1st"])
def test_a_taken_or_odd_name_is_refused(home, name):
    new_study(home, "own")
    with pytest.raises(UserError, match=r"already exists|cannot name"):
        new_study(home, name)
    assert [folder.name for folder in home.studies.iterdir()] == ["own"]


@pytest.mark.parametrize(
    ("header", "name", "unit"),
    [
        ("T (°C)", "T_degC", "degC"),
        ("t (°c)", "t_degC", "degC"),
        ("Viscosity, mPa·s", "Viscosity_mPa_s", "mPa*s"),
        ("λ [W/m K]", "lambda_W_m_K", "W/(m*K)"),
        ("temperature_K", "temperature_K", "K"),
        ("Yield (%)", "Yield_percent", "%"),
        ("speed_m_s", "speed_m_s", ""),
        ("L/D", "L_D", ""),
        ("particle count", "particle_count", ""),
        ("T (reduced)", "T_reduced", ""),
        ("value", "value_2", ""),
        ("温度", "input", ""),
        ('a"]\\ {{ b }}=', "a_b", ""),
    ],
)
def test_headers_become_names_and_units_that_read_the_file_again(start, tmp_path, header, name, unit):
    study = start([[header, "y"], [1.5, 2], [2.5, 3]], [header], ["Y"])
    assert {name: column.unit for name, column in study.spec.inputs.items()} == {name: unit}
    assert added_rows(study.partition())[0][name].tolist() == [1.5, 2.5]
    assert read_file(tmp_path / "data.csv", study.spec.inputs, [name]).rows[name].tolist() == [1.5, 2.5]


@pytest.mark.parametrize(
    ("inputs", "targets", "message"),
    [("x,z", "y", "no single column 'z'"), ("x", "text", "holds no numbers"), ("x,y", "y", "named twice")],
)
def test_a_mistake_writes_nothing(start, home, inputs, targets, message):
    with pytest.raises(UserError, match=message):
        start([["x", "y", "text"], [1, 2, "a"]], [inputs], [targets])
    assert not home.exists


def test_twelve_rows_with_odd_texts_reach_a_report(start, home):
    rows = [[ODD_TEXTS[n % 4], n, 2 * n + n % 4 + 5] for n in range(12)]  # synthetic
    study = start([["grade", "P/bar", "y"], *rows], ["grade,P"], ["y"], columns=("y=flow_L_min[L/min]",))
    for stage in reported_stages(study).values():
        materialise(study.partition(), stage)
    curated = read_table("own", "curated").sort_values("P_bar")
    assert curated[["grade", "P_bar", "flow_L_min"]].to_numpy().tolist() == rows
    assert "<script>alert" not in (home.reports("own") / "report.html").read_text()


def test_likely_typos_in_the_inputs_are_named(start, caplog):
    rows = [["Water" if at % 2 else "Ethanol", 10 + 3 * at, 1 + at] for at in range(24)]
    rows += [["Watr", 37, 9], ["Water", 345.8, 22]]
    start([["Solvent", "Temp. (°C)", "p (kPa)"], *rows], ["Solvent,Temp"], ["p"])
    assert "only one row has 'Watr'. If it means 'Water'" in caplog.text
    assert "is 345.8 in line 27, which is far from its other values (10 to 79)" in caplog.text
