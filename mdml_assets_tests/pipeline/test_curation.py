"""Synthetic rows on a known curve, with known faults put in."""

import multiprocessing
import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest

from mdml_assets import Studies, read_table
from mdml_assets.api.overview import summarise
from mdml_assets.core.errors import RunError, UserError
from mdml_assets.data import curation
from mdml_assets.data.curation import curation_models, refilter
from mdml_assets.data.literature import literature_rows
from mdml_assets.data.rulings import read_rulings, rule
from mdml_assets.data.sql_models import SqlModels
from mdml_assets.home.loading import load_study, remember_settings
from mdml_assets.pipeline.campaign.tables import simulated_rows
from mdml_assets.pipeline.graph import stages
from mdml_assets.pipeline.runner import materialise
from mdml_assets.pipeline.stages import surrogates

STUDY = """
title = "Synthetic curve"
inputs.x = { range = [0, 10] }
targets.y = { range = [1e-6, 1e6], scale = "log" }
targets.z = {}
models.line = { estimator = "sklearn.linear_model:LinearRegression", log_target = true }
"""


def curve(count=60, factor=1.0, seed=0):
    random = np.random.default_rng(seed)
    x = np.sort(random.uniform(1, 9, count))
    return pd.DataFrame({"x": x, "y": factor * np.exp(0.3 * x + random.normal(0, 0.01, count)), "z": 5 + x})


@pytest.fixture
def study(home):
    def write(extra="", **sources):
        folder = home.create().studies / "curve"
        folder.mkdir(parents=True, exist_ok=True)
        for name, rows in sources.items():
            rows.to_csv(folder / f"{name}.csv", index=False)
        listed = "".join(f'literature.sources.{name}.file = "{name}.csv"\n' for name in sources)
        (folder / "study.toml").write_text(STUDY + listed + extra)
        return folder

    return write


def test_every_fault_is_rejected_with_its_reason_and_rulings_overrule(study, build):
    rows = curve()
    rows.loc[10, "y"] *= 3
    rows.loc[20, ["x", "y"]] = -1, 9.99e99
    rows.loc[30, "x"] = np.nan
    rows.loc[40, ["y", "z"]] = np.nan
    study(lab=rows, review=rows[50:51])
    build("curve", until="curated")
    rejected, curated = read_table("curve", "rejected"), read_table("curve", "curated").set_index("line")
    reasons = rejected.groupby(["source", "line"])["reason"].first()
    assert list(reasons.index) == [("lab", 12), ("lab", 22), ("lab", 32), ("lab", 42), ("review", 2)]
    for reason, start in zip(
        reasons, ["outlier", "x=-1 is outside", "x is empty", "no value", "duplicate"], strict=True
    ):
        assert reason.startswith(start)
    categories = rejected.groupby(["source", "line"])["rejection_category"].first()
    assert list(categories) == ["outlier", "out of range", "missing input", "no value", "duplicate"]
    assert np.isnan(curated.loc[12, "y"])
    assert curated.loc[12, "z"] == pytest.approx(rows.loc[10, "z"])

    partition, ids = load_study("curve").partition(), rejected.groupby("line")["row_id"].first()
    rule(partition, [ids[12]], "keep", "it's real'); DROP TABLE x; --")
    rule(partition, [curated.loc[2, "row_id"]], "drop", "a leak")
    with pytest.raises(UserError, match="outside the valid range"):
        rule(partition, [ids[22]], "keep", "why not")
    build("curve", until="curated")
    assert read_table("curve", "curated").set_index("line").loc[12, "ruling"].endswith("DROP TABLE x; --")
    assert set(read_table("curve", "rejected").query("line == 2 and source == 'lab'")["reason"]) == {
        "dropped by the user: a leak"
    }


def test_a_ruling_follows_its_row_into_a_corrected_file_and_past_a_new_target(study, build, caplog):
    def dropped(rows, extra=""):
        study(extra, lab=rows)
        build("curve", until="curated")
        rejected = read_table("curve", "rejected").reindex(columns=["x", "reason"])
        return set(rejected["x"][rejected["reason"] == "dropped by the user: a leak"].round(9))

    rows = pd.concat([curve(), curve()[7:8]], ignore_index=True)  # with one exact repeat
    dropped(rows)
    partition, ids = (
        load_study("curve").partition(),
        read_table("curve", "curated").set_index("line")["row_id"],
    )
    rule(partition, [ids[5], ids[9]], "drop", "a leak")
    both = set(rows["x"][[3, 7]].round(9))
    assert dropped(rows) == dropped(rows[1:]) == dropped(rows[1:], "targets.w = {}") == both
    assert len(read_table("curve", "curated")) == len(rows) - 3
    assert "gone or changed" not in caplog.text

    assert dropped(rows.drop(index=[0, 7])) == {rows["x"][3].round(9)}  # its repeat is not at fault
    assert f"gone or changed: {ids[9]}." in caplog.text
    rulings = read_rulings(partition).set_index("in_effect")["subject"]
    assert rulings[True] == read_table("curve", "rejected")["row_id"].iloc[0]
    rule(partition, list(rulings), None)
    assert not dropped(rows)


@pytest.mark.parametrize("typos", [[30], [10, 30, 50]])
def test_a_corrected_copy_is_no_unit_slip_and_no_further_test(study, build, typos):
    rows = curve(80)
    study(first=rows.assign(y=rows["y"].mask(rows.index.isin(typos), 10 * rows["y"])), second=rows)
    build("curve")
    rejected = read_table("curve", "rejected").query("rejection_category != 'duplicate'")
    assert list(rejected["source"] + " " + rejected["rejection_category"]) == ["first outlier"] * len(typos)
    tested = read_table("curve", "predictions").query(
        "target == 'z' & model == 'line' & dataset == 'enriched'"
    )
    assert tested["observed"].is_unique


def test_a_run_always_says_what_it_rejected_and_warns_of_much(study, build):
    def said(rows):
        study(lab=rows)
        (check,) = [c for c in build("curve", until="curated")["curated"].checks if c.name == "few_rejected"]
        (line,) = summarise([load_study("curve").partition()]).findings
        return check.passed, line

    rows = curve()
    assert said(rows) == (True, "curve: 0 of 120 values are rejected.")
    rows.loc[10, "y"] *= 10
    passed, line = said(rows)
    assert passed and line.startswith("curve: 1 of 120 values are rejected: outlier (1).")
    rows.loc[20:25, "y"] = -1
    passed, line = said(rows)
    assert not passed and "warning: 7 of 120" in line and "out of range (6)" in line and "12% of y" in line


def test_equal_readings_are_repeats_unless_one_source_copies_another(study, build):
    def specimens(seed):
        loads = np.repeat(np.arange(1.0, 9), 20)
        return pd.DataFrame({"x": loads, "z": np.random.default_rng(seed).poisson(0.1 * loads), "y": np.nan})

    study(first=specimens(0), other=specimens(1), reprint=specimens(0)[:60])
    build("curve", until="curated")
    assert read_table("curve", "curated")["source"].value_counts().to_dict() == {"first": 160, "other": 160}
    assert read_table("curve", "rejected")["reason"].str.startswith("duplicate of").sum() == 60


def test_a_source_with_a_unit_slip_is_held_back_even_if_it_is_the_largest(study, build):
    study(one=curve(20, seed=1), two=curve(20, seed=2), slipped=curve(200, factor=1000))
    build("curve")
    rejected = read_table("curve", "rejected")
    assert (set(rejected["source"]), set(rejected["target"]), len(rejected)) == ({"slipped"}, {"y"}, 200)
    assert "slipped is held back" in rejected["reason"][0]
    assert read_table("curve", "metrics").query("target == 'y' and metric == 'MAPE'")["value"].max() < 0.03


def test_an_outlier_is_tested_on_but_never_trained_on(study, build):
    rows = curve()
    rows.loc[25, "y"] *= 50
    study('splits.all.kind = "kfold"', lab=rows)
    build("curve")
    tested = read_table("curve", "predictions").query(
        "target == 'y' and model == 'line' and dataset == 'enriched'"
    )
    errors = np.sort(np.abs(np.log(tested["predicted"] / tested["observed"])))
    assert len(errors) == len(rows)
    assert errors[-1] == pytest.approx(np.log(50), abs=0.05)
    assert errors[-2] < 0.04


def test_data_that_fails_a_check_is_never_published_or_read_past(study, build):
    limit = """
        [[expectations]]
        table = "curated"
        type = "expect_column_max_to_be_between"
        arguments = { column = "z", max_value = 14.5 }
    """
    study(limit, lab=curve())
    assert not build("curve")["metrics"].failure
    before = read_table("curve", "curated")
    study(limit, lab=curve().assign(z=lambda rows: rows["z"] + 1))
    assert "expect_column_max_to_be_between" in build("curve")["curated"].failure
    pd.testing.assert_frame_equal(read_table("curve", "curated"), before)
    loaded = load_study("curve")
    for later in ("surrogates", "metrics"):
        with pytest.raises(RunError, match="cannot read its upstream"):
            materialise(loaded.partition(), stages(loaded)[later])


def test_a_users_sql_can_add_rules_and_tables_but_not_lose_rows(study, build):
    folder = study('tables.peak.description = "The largest z."', lab=curve())
    (folder / "peak.sql").write_text("SELECT max(x) AS x FROM {{ ref('curated') }}")
    (folder / "row_rules.sql").write_text(
        "SELECT row_id, target, 'too hot' AS reason FROM {{ ref('measurements') }} WHERE x > 8"
    )
    build("curve", until="peak")
    assert 7 < read_table("curve", "peak")["x"].item() <= 8
    assert set(read_table("curve", "rejected")["reason"]) == {"too hot"}
    (folder / "rejected.sql").write_text("SELECT *, 'x' AS reason FROM {{ ref('curated') }} WHERE false")
    assert "lost" in build("curve")["curated"].failure


def test_a_query_reads_and_cannot_write(study, build, home, tmp_path):
    study(lab=curve())
    build("curve", until="literature")
    assert Studies(home.root).query("SELECT count(*) AS n FROM curve.literature") == [{"n": 60}]
    table, secret = home.table("curve", "literature", "all"), tmp_path / "secret.csv"
    secret.write_text("a\n1\n")
    content = table.read_bytes()
    for sql in (
        f"COPY (SELECT 1) TO '{table}'",
        "SELECT 1; DROP VIEW curve.literature",
        f"FROM '{secret}'",
        "FROM curve.nothing",
    ):
        with pytest.raises(UserError):
            Studies(home.root).query(sql)
    assert table.read_bytes() == content


def test_a_ruling_outlives_a_new_analysis_but_never_admits_an_earlier_deck(toy, build):
    build("toy", "light", until="curated")
    partition = load_study("toy").partition("light")
    rule(partition, [read_table("toy", "curated")["row_id"][0]], "drop", "looks odd")
    rule(partition, ["lammps"], "keep", "trusted")
    with (toy / "protocol.py").open("a") as file:
        file.write("# a remark\n")
    assert build("toy", "light", until="curated")["curated"].rows["curated"] == 9
    remember_settings(
        load_study("toy", overrides={"simulation.parameters.density": 0.2, "simulation.budget_cpu_s": 2})
    )
    assert build("toy", "light", until="curated")["curated"].rows["curated"] == 2


def test_rows_of_another_or_a_removed_partition_are_not_served(study, build, caplog):
    rows = pd.concat([curve(10).assign(partition="a"), curve(7).assign(partition="b")])
    study("partitions = { a = {}, b = {} }", lab=rows)
    for key in "ab":
        build("curve", key, until="literature")
    study("partitions = { a = {} }", lab=rows[1:])
    assert len(read_table("curve", "literature")) == 10
    assert "out of date for a: file lab.csv changed" in caplog.text
    build("curve", "a", until="literature")
    assert len(read_table("curve", "literature")) == 9


def test_a_study_without_inputs_is_curated_and_has_nothing_to_learn(toy, build):
    (toy / "study.toml").write_text("""
        title = "One case"
        targets.pressure = {}
        simulation = { protocol = "protocol:simulate", cost_cpu_s = 1 }
    """)
    build("toy", until="literature")
    partition = load_study("toy").partition()
    runs = pd.DataFrame({"pressure": [0.2, 0.2, 0.21], "row_id": list("abc"), "run_id": list("abc")})
    empty = simulated_rows(partition, [])
    runs = runs.assign(partition="all", source="lammps", kind="simulation").reindex(columns=empty.columns)
    models = curation_models(partition, read_table("toy", "literature"), runs.astype(empty.dtypes))
    assert models.frame("curated")["pressure"].tolist() == [0.2, 0.2, 0.21]
    assert models.frame("rejected").empty
    with pytest.raises(RunError, match=r"without inputs has nothing to learn.*toy\.curated"):
        surrogates.compute(partition)


def test_ctrl_c_during_a_sql_model_is_an_interrupt_and_not_the_models_fault(study):
    (study() / "slow.sql").write_text("SELECT sum(hash(i)) FROM range(100_000_000_000) AS numbers(i)")
    models = SqlModels(load_study("curve").partition(), {})
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            models.frame("slow")
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_sql_models_run_in_a_process_that_is_forked_after_they_ran(study):
    (study() / "answer.sql").write_text("SELECT 42 AS answer")

    def answer():
        return SqlModels(load_study("curve").partition(), {}).frame("answer")["answer"].item()

    child = multiprocessing.get_context("fork").Process(target=lambda: os._exit(answer()), daemon=True)
    assert answer() == 42
    child.start()
    child.join(60)
    assert child.exitcode == 42


@pytest.mark.parametrize("slips", [[], [21]])
def test_a_fold_of_one_origin_gets_the_verdicts_of_the_sql_models(study, monkeypatch, slips):
    rows = curve().assign(grade=["a", "b"] * 30).eval("y = y * (1 + 9 * (grade == 'a'))")
    rows.loc[slips, "y"] *= 100
    study('inputs.grade = { type = "category", choices = ["a", "b"] }', own=rows)
    partition = load_study("curve").partition()
    models = curation_models(partition, literature_rows(partition), simulated_rows(partition, []))
    fold = models.frame("observations")[10:]
    found = refilter(partition, fold).dropna(subset="reason")
    monkeypatch.setattr(curation, "_only_outliers_matter", lambda *_: False)
    expected = refilter(partition, fold).dropna(subset="reason")
    assert found["value"].tolist() == expected["value"].tolist() == pytest.approx(rows["y"][slips].tolist())
