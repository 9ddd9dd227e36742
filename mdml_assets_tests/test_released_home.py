"""A home that the released code has built opens whole in this one."""

import json
import os
import re
import subprocess

import pandas as pd
import pytest

from mdml_assets import read_table

STUDY = """title = "A gas"
inputs.T.range = [1, 4]
targets.pressure.range = [0, 10]
models.process.estimator = "mdml_assets.learning.gaussian_process:GaussianProcess"
learning.tuning_folds = 2

[simulation]
deck = "deck.lammps"
files = ["ff/pair.inc"]
results.pressure = { thermo = "Press" }
design = { kind = "grid", grid = { T = [1.5, 1.75, 2, 2.25, 2.5, 2.75, 3, 3.25] } }
"""
DECK = """echo log
lattice fcc 0.1
region box block 0 3 0 3 0 3
create_box 1 box
create_atoms 1 box
mass 1 1
include pair.inc
velocity all create {{ T }} {{ seed }}
fix 1 all nvt temp {{ T }} {{ T }} 0.1
timestep {% if T > 2 %}0.004{% else %}0.005{% endif %}

thermo 10
run 1000
"""


def test_an_own_study_with_a_file_a_ruling_runs_and_a_model(released, home, mdml, tmp_path, wrapped_lammps):
    (folder := home.studies / "gas" / "ff").mkdir(parents=True)
    (folder / "pair.inc").write_text("pair_style lj/cut 2.5\npair_coeff 1 1 1 1\n")
    (folder.parent / "study.toml").write_text(STUDY)
    (folder.parent / "deck.lammps").write_text(DECK)
    (file := tmp_path / "m.csv").write_text("T,pressure\n1.6,0.133\n2.4,0.228\n3.1,0.311\n")
    mdml("add", "gas", file, **released)
    mdml("simulate", "gas", "T=3.9", **released)
    mdml("run", "gas", **released)
    dropped = read_table("gas", "curated").query("T == 2")["row_id"].item()
    mdml("drop", "gas", dropped, "--reason", "a test", **released)
    assert "analysed_by" not in next(home.root.glob("results/gas/all/*.json")).read_text()
    ask = ("predict", "gas", "T=2.1", "--format", "json")
    [prediction] = json.loads(mdml(*ask, **released).stdout)
    before = read_table("gas", "curated").set_index("row_id").sort_index()

    calls = wrapped_lammps()
    assert json.loads(mdml(*ask).stdout)[0].items() >= prediction.items()
    assert "m.csv" in mdml("files", "gas").stdout
    mdml("run", "gas")
    mdml("audit", "gas", "--verify")
    assert not calls.read_text()
    after, columns = (
        read_table("gas", "curated").set_index("row_id").sort_index(),
        ["T", "pressure", "pressure_se"],
    )
    assert len(before) == 12
    pd.testing.assert_frame_equal(after[columns], before.drop(dropped)[columns])
    assert read_table("gas", "rejected")["reason"].tolist() == ["dropped by the user: a test"]


@pytest.mark.long
@pytest.mark.parametrize("pruned", [False, True])
def test_a_run_of_fluids_is_not_simulated_again(released, mdml, wrapped_lammps, pruned):
    ask = (
        "simulate",
        "fluids",
        "-p",
        "Ar",
        "temperature_K=122",
        "pressure_MPa=5",
        "--precision",
        "0.05",
        "--format",
        "json",
    )
    [before] = json.loads(mdml(*ask, **released).stdout)
    if pruned:
        mdml("run", "fluids", "-p", "Ar", "--set", "simulation.budget_cpu_s=0", **released)
        mdml("prune", "fluids", **released)
    calls = wrapped_lammps()
    [after] = json.loads(mdml(*ask).stdout)
    assert not calls.read_text()
    assert after["viscosity_uPa_s"] == pytest.approx(
        before["viscosity_uPa_s"], abs=2 * before["viscosity_uPa_s_se"]
    )
    assert ("analysed_by" in after) == pruned


@pytest.mark.long
def test_fluids_keeps_its_model_and_its_files_when_it_gains_a_target(released, mdml, tmp_path):
    (file := tmp_path / "m.csv").write_text(
        "T (K),P (MPa),viscosity (uPa*s),D,self-diffusion\n301,1.1,22.9,17.6,0.0171\n"
    )
    mdml("add", "fluids", file, "-p", "Kr", **released)
    models = ("svr", "gpr", "adaboost", "stack", "xgboost")
    settings = ["simulation.budget_cpu_s=0", *(f"models.{one}.enabled=false" for one in models)]
    mdml("run", "fluids", "-p", "Kr", *(f"--set={one}" for one in settings), **released)
    dropped = read_table("fluids", "curated").drop_duplicates("source")
    mdml("drop", "fluids", "-p", "Kr", *dropped["row_id"], "--reason", "a test", **released)
    ask = ("predict", "fluids", "-p", "Kr", "temperature_K=300", "pressure_MPa=5", "--format", "json")
    [before] = json.loads(mdml(*ask, **released).stdout)

    asked = mdml(*ask)
    assert json.loads(asked.stdout)[0].items() >= (before | {"diffusion_m2_s": None}).items()
    assert "until it is trained again" in asked.stderr
    mdml("run", "fluids", "-p", "O2")  # its page and its summary read krypton's tables too, which are stale
    assert set(read_table("fluids", "curated")["partition"]) == {"Kr", "O2"}
    assert "Leaving out diffusion_m2_s" in mdml("run", "fluids", "-p", "Kr").stderr
    added = read_table("fluids", "literature").query("temperature_K == 301")
    assert added["viscosity_uPa_s"].tolist() == [22.9]
    assert added["reason"].isna().all()
    assert added["diffusion_m2_s"].isna().all()  # its unit was never given
    ruled = read_table("fluids", "rejected").query("reason == 'dropped by the user: a test'")
    states = ["source", "temperature_K", "pressure_MPa"]
    assert len(dropped) > 1 and set(ruled[states].itertuples(False)) == set(dropped[states].itertuples(False))


@pytest.mark.long
def test_the_released_tutorial_runs_unchanged(released, mdml_script, tmp_path):
    page = (released["PYTHONPATH"] / "docs" / "tutorial.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    [analysis] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "analysis.py").write_text(analysis)
    script += (
        "cp ../../../analysis.py .\n"
        """sed -i.old 's/^results.*/analysis = "analysis:measure"/' study.toml\n"""
        "mdml run thermal_expansion\n"
    )
    path = f"{mdml_script.parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    rows = read_table("thermal_expansion", "curated", home=tmp_path / "mdml_home")
    assert len(rows) == 16
    assert rows["lattice_constant_A"].between(5.15, 5.45).all()
