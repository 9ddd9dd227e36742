import pytest

from mdml_assets import Study

pytestmark = pytest.mark.long


def test_the_shipped_study_answers_a_chemist():
    study = Study("liquids", settings={"learning.tuning_folds": 2})
    study.run()
    names = ["toluene", "[bmim][BF4]", "naphthalene", "butane", "CCCOCC(C)CC#N", "mercury"]
    found = study.predict(
        {
            "name": [*names[:4], None, names[5]],
            "smiles": [None] * 4 + [names[4], None],
            "temperature_K": 298.15,
        }
    )
    properties = ["density_kg_m3", "viscosity_uPa_s", "thermal_conductivity_mW_m_K"]
    assert list(found.loc[0, properties]) == pytest.approx([862.2, 552, 130], rel=0.03)  # CoolProp
    assert list(found.loc[1, properties[:2]]) == pytest.approx([1201, 105_000], rel=0.08)
    assert "thermal_conductivity" in found["note"][1] and found["in_domain"][:2].all()
    assert list(found["phase"][[0, 2, 3, 4]]) == ["liquid", "solid", "vapour", "likely liquid"]
    assert found["viscosity_uPa_s"][:5].notna().all() and "metals" in found["reason"][5]
    widths = found["density_kg_m3_high"] / found["density_kg_m3_low"]
    assert widths[4] > widths[0]

    mixture = {"name": "ethanol", "name_2": "water", "mole_fraction": 0.25, "temperature_K": 298.15}
    (found,) = study.predict(mixture).to_dict("records")
    assert (
        1500 < found["viscosity_uPa_s_low"] < 2340 < found["viscosity_uPa_s_high"] < 3000
        and found["in_domain"]
    )
    assert "only the viscosity" in found["note"]

    (found,) = study.predict({k: v for k, v in mixture.items() if k != "mole_fraction"}).to_dict("records")
    assert found["reason"].startswith("mole_fraction is missing")

    similar = study.audit({"smiles": names[4], "temperature_K": 298.15})["similar"]
    assert similar["target"].nunique() == 3 and similar["citation"].str.contains("doi:").any()
    assert (similar["smiles_2"].fillna("") == "").all()
    accuracy = study.table("accuracy").query("target == 'viscosity_uPa_s' and kind == 'measurement'")
    assert accuracy.set_index("liquid_class")["MAE_log10"]["molecular"] < 0.1
