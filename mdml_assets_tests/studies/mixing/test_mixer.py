"""Real LAMMPS runs of the smallest bed."""

import numpy as np
import pandas as pd
import pytest

from mdml_assets.core.errors import UserError
from mdml_assets.data.curation import curation_models
from mdml_assets.data.literature import literature_rows
from mdml_assets.home.layout import Home
from mdml_assets.home.loading import load_study
from mdml_assets.pipeline.campaign.running import Campaign
from mdml_assets.pipeline.campaign.tables import detail_tables, simulated_rows
from mdml_assets.simulation.design import estimate_cost, make_case, sobol_points
from mdml_assets.simulation.files.frames import read_frames
from mdml_assets.simulation.lammps import find_lammps
from mdml_assets.simulation.protocol import LOG, Step
from mdml_assets.simulation.tasks import Task, run_task
from mdml_assets.simulation.thermo import read_log
from mdml_assets.studies.mixing.bed import IMPACT_M_S, Bed
from mdml_assets.studies.mixing.forecasts import forecast_table

SMALL = {"radius_mm": 6, "bed_height_mm": 30, "rpm": 120, "youngs_modulus_MPa": 1}


@pytest.fixture(scope="module")
def mixer(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("mixing"))
    return lambda **overrides: load_study("mixing", home, profile="standard", overrides=overrides).partition()


def simulate(partition, precision=0.12, **inputs):
    [run] = Campaign(partition).run([make_case(partition.setup, SMALL | inputs, precision=precision)])
    assert not run.crashed, run.rows
    return run


def test_a_short_run_forecasts_the_crossing_of_a_long_one(mixer):
    short, long = simulate(mixer()), simulate(mixer(**{"simulation.parameters.to_crossing": True}))
    [early], [late] = short.rows, long.rows
    assert short.segments == long.segments[: len(short.segments)] != long.segments
    assert (early["outcome"], late["outcome"]) == ("forecast", "reached")
    assert early["revolutions_low"] < late["revolutions"] < early["revolutions_high"]
    assert early["revolutions_se"] <= 0.12 * early["revolutions"]
    assert late["mixing_time_s"] == pytest.approx(late["revolutions"] / 2)
    assert long.details["segregation"]["psi"][0] > 1.85

    [settled] = read_frames([mixer().home.store.folder(short.segments[0]) / "frames.dump"])
    assert len(settled.ids) == early["particles"]
    assert 2 * settled.positions[:, 2].mean() == pytest.approx(0.030, rel=0.2)
    assert (settled.types == np.where(settled.positions[:, 0] >= 0, "2", "1")).all()


def test_a_precision_that_one_bed_cannot_give_adds_beds(mixer):
    [row] = simulate(mixer(), precision=0.05).rows
    assert row["beds"] > 1
    assert row["revolutions_se"] <= 0.05 * row["revolutions"]


def test_the_forecasts_table_has_each_zone_and_arima(mixer):
    partition = mixer()
    runs = [simulate(partition)]
    table = forecast_table(
        partition, {"simulations": simulated_rows(partition, runs)} | detail_tables(partition, runs)
    )
    assert table["region"].tolist() == ["bed", "inner", "middle", "outer", "bed"]
    assert table["method"].tolist() == ["curves"] * 4 + ["arima"]
    assert table["mixing_time_s"][0] == pytest.approx(runs[0].rows[0]["mixing_time_s"])
    assert forecast_table(
        partition, {"simulations": simulated_rows(partition, []), "segregation": pd.DataFrame()}
    ).empty


@pytest.mark.parametrize(
    ("overrides", "inputs", "reason"),
    [
        ({}, {"youngs_modulus_MPa": 0.05}, "overlap"),
        ({"simulation.parameters.rayleigh_fraction": 5}, {}, "lost particles"),
        ({}, {"friction": 0.01, "cohesion_J_m2": 1}, "censored"),
    ],
)
def test_runs_that_give_no_time(mixer, overrides, inputs, reason):
    [row] = simulate(mixer(**overrides), **inputs).rows
    assert reason in row["reason"]
    assert "mixing_time_s" not in row


@pytest.mark.parametrize(
    ("inputs", "message"), [({"radius_mm": 15}, "coarse"), ({"radius_mm": 0.1}, "cap_cpu_s")]
)
def test_impossible_cases_are_refused(mixer, inputs, message):
    with pytest.raises(UserError, match=message):
        estimate_cost(make_case(mixer().setup, inputs))


@pytest.mark.parametrize("restitution", [0.3, 0.8])
def test_two_spheres_rebound_with_the_restitution(mixer, restitution):
    partition = mixer()
    case = make_case(partition.setup, {"restitution": restitution, "cohesion_J_m2": 0})
    forces = case.step("forces.lammps", bed=Bed.of(case.variables)).text
    deck = f"""units si
        atom_style sphere
        boundary f f f
        region box block -1 1 -1 1 -1 1
        create_box 1 box
        create_atoms 1 single -0.0051 0 0.05
        create_atoms 1 single 0.0051 0 0.05
        set group all diameter 0.01
        set group all density 1400
        set atom 1 vx {IMPACT_M_S / 2}
        set atom 2 vx {-IMPACT_M_S / 2}
        variable angle equal 0
        {forces}
        neighbor 0.01 nsq
        unfix weight
        timestep 1e-5
        run 1000
        """
    lammps = find_lammps()
    segment = run_task(Task(partition.home.create().store, Step(deck), lammps.version, (lammps.path,), 60))
    energy = read_log(segment.folder / LOG)["KinEng"]
    assert np.sqrt(energy.iloc[-1] / energy.iloc[0]) == pytest.approx(restitution, abs=0.01)


def reasons(partition, simulations, column="reason"):
    literature = literature_rows(partition)
    return curation_models(partition, literature, simulations).frame("rejected")[column]


def test_the_shipped_campaign_is_the_standard_design_and_counts_once(mixer):
    partition = mixer()
    shipped = literature_rows(partition)
    design = pd.DataFrame(sobol_points(partition.setup, partition.spec.simulation.design.count))
    assert len(shipped.merge(design)) == len(shipped) >= 65
    none = simulated_rows(partition, [])
    assert reasons(partition, none).empty
    own = shipped[:2].assign(source="lammps", run_id=["a", "b"], row_id=["a", "b"], seed=[1, 2], cpu_s=1.0)
    own = own.reindex(columns=none.columns).astype(none.dtypes)
    assert set(reasons(partition, own)) == {"the same case was simulated here, as run a"}
    assert set(reasons(partition, own, "rejection_category")) == {"duplicate"}  # which raises no warning
    other = mixer(**{"partitions.all.constants.blade_height_mm": 30})
    assert reasons(other, none).str.contains("other constants").sum() >= len(shipped)
