"""The rows here are synthetic."""

import pandas as pd
import pytest

from mdml_assets import Study
from mdml_assets.data.curation import curation_models
from mdml_assets.data.literature import literature_rows
from mdml_assets.pipeline.campaign.tables import simulated_rows

PURE = [
    ("CCO", 298, 1.08, "a", None),
    ("CCO", 299, 1.07, "b", None),
    ("CCO", 297, 1.10, "c", None),
    ("CCO", 298, 1.60, "d", "3 other publications"),
    ("CCO", 500, 0.10, "a", "a vapour, or above 1 MPa"),
    ("CCCO", 298, 1.9, "a", None),  # two that disagree both stay
    ("CCCO", 298, 2.9, "b", None),
]


@pytest.mark.long
def test_the_rules_reject_what_they_say():
    study, columns = (
        Study("liquids", settings={"literature.builtin": False}),
        ["smiles", "temperature_K", "viscosity (mPa s)"],
    )
    study.add(pd.DataFrame([row[:4] for row in PURE], columns=[*columns, "citation"]))
    study.add(pd.DataFrame([("CO", 298, 1.5), ("CO", 298, 0.55)], columns=columns).assign(smiles_2=["O", ""]))
    study.add(pd.DataFrame([("CCCCO", 280, 2.0), ("CCCCO", 320, 2.5)], columns=columns), kind="correlation")
    study.add(pd.DataFrame([("CCCO", 298, 3.1)], columns=columns), kind="simulation")
    partition = study.config.partition()
    models = curation_models(partition, literature_rows(partition), simulated_rows(partition, []))
    reasons = (
        models.frame("observations").set_index("value")["reason"].rename(lambda value: round(value / 1000, 6))
    )
    expected = {row[2]: row[4] for row in PURE} | {
        1.5: "mole_fraction is empty",
        2.0: "rises",
        2.5: "rises",
        3.1: "a generic force field",
    }
    for value, words in expected.items():
        assert words in reasons[value] if words else pd.isna(reasons[value])
