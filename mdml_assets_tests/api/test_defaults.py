"""An input's default, in a synthetic study of a solvent that may hold a salt."""

import numpy as np
import pandas as pd
import pytest

from mdml_assets import Study, UserError
from mdml_assets.core.values import parse_values

STUDY = """title = "Brine"
inputs.T = {}
inputs.molality = { default = 0.0, needed_with = ["salt"] }
columns.salt.type = "text"
targets.y = {}
learning.tuning_folds = 2
models.line.estimator = "sklearn.linear_model:LinearRegression"
"""


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "brine").mkdir()
    (folder / "study.toml").write_text(STUDY)
    return folder


def test_a_row_that_names_a_salt_must_say_how_much(folder):
    study, T = Study(folder), np.linspace(1, 2, 12)
    study.add(pd.DataFrame({"T": T, "y": T}))
    study.add(pd.DataFrame({"T": T, "salt": "NaCl", "molality": [1] * 11 + [None], "y": T + 3}))
    with pytest.raises(UserError, match="molality is empty"):
        study.add(pd.DataFrame({"T": [1.5], "salt": "KCl", "y": 9}))
    study.run()
    assert study.table("rejected")["reason"].tolist() == ["molality is empty, and is needed with salt"]
    assert study.table("curated")["molality"].value_counts().to_dict() == {0: 12, 1: 11}

    found = study.predict({"T": 1.5, "salt": [None, "", "NaCl", "NaCl"], "molality": [None, None, 1, None]})
    assert found["y"].tolist() == pytest.approx([1.5, 1.5, 4.5, np.nan], nan_ok=True)
    assert found["reason"][3] == "molality is missing, and is needed with salt"
    assert study.surrogate().sweep({"T": 1.5})["y"].item() == pytest.approx(1.5)
    assert "molality is missing" in study.surrogate().sweep({"T": 1.5, "salt": "NaCl"})["reason"].item()


def test_a_case_that_names_a_salt_must_say_how_much(folder):
    columns = Study(folder).config.spec.state_columns
    assert parse_values(columns, {"T": 1}) == {"T": 1, "molality": 0}
    with pytest.raises(UserError, match="molality, which is needed with salt"):
        parse_values(columns, {"T": 1, "salt": "NaCl"})


@pytest.mark.parametrize("slip", [('["salt"]', '["slat"]'), ("0.0", '"0 mol/kg"')])
def test_a_faulty_setting_is_named(folder, slip):
    (folder / "study.toml").write_text(STUDY.replace(*slip))
    with pytest.raises(UserError, match=r"inputs\.molality"):
        Study(folder).run()


def test_a_default_does_not_stand_in_for_a_column_under_another_name(folder, tmp_path):
    settings = 'inputs.P = { unit = "MPa", default = 0.1 }\ntargets.y = { unit = "MPa" }'
    (folder / "study.toml").write_text(STUDY.replace("targets.y = {}", settings))
    study, T = Study(folder), np.linspace(1, 2, 12)
    rows = pd.DataFrame({"T": T, "Load (bar)": 20 * T[::-1] ** 2, "y (MPa)": T})
    rows.to_csv(file := tmp_path / "rows.csv", index=False)
    with pytest.raises(UserError, match=r"'Load \(bar\)' may be P, which is otherwise taken as 0.1"):
        study.add(file)
    study.add(file, columns={"Load (bar)": "P"})
    study.run()
    for asked in (file, rows):
        with pytest.raises(UserError, match="may be P"):
            study.predict(asked)
    rows.drop(columns="Load (bar)").to_csv(file, index=False)  # the target is in that unit too
    assert set(study.predict(file)["P"]) == set(study.predict(pd.read_csv(file))["P"]) == {0.1}
