"""Questions to a model of a known law, whose rows are synthetic: y = (T/100 − 3)² + P, and a step in z."""

import io
import json
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.collections import PolyCollection
from typer.testing import CliRunner

from mdml_assets import Study, UserError, load_surrogate
from mdml_assets.cli import app
from mdml_assets.core.columns import Column
from mdml_assets.data.reading.assignments import read_assignments

STUDY = """title = "A law"
inputs.temperature_K = { unit = "K", aliases = ["T"], range = [1, 900] }
inputs.pressure_MPa = { unit = "MPa", aliases = ["P"], default = 1.0 }
targets = { y = {}, z = {} }
curation.outliers = false
learning = { features = "terms:hook", tuning_folds = 2 }
literature.sources.s.file = "rows.csv"
models.line.estimator = "sklearn.linear_model:LinearRegression"
models.line.features = ["square", "step", "pressure_MPa"]
"""
CODE = """from dataclasses import dataclass
from pathlib import Path

Path(__file__).with_name(".imported").touch()


@dataclass
class Terms:
    def transform(self, frame):
        T = frame["temperature_K"]
        return frame[[]].assign(square=(T / 100 - 3) ** 2, step=1.0 * (T > 333))


def hook(partition):
    return Terms()
"""


@pytest.fixture(scope="module")
def law(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("source") / "law").mkdir()
    (folder / "study.toml").write_text(STUDY)
    (folder / "terms.py").write_text(CODE)
    T, P = (one.ravel() for one in np.meshgrid(np.linspace(100, 500, 21), [1.0, 2, 3]))
    noise = np.random.default_rng(0).normal(0, 0.01, len(T))
    rows = {
        "temperature_K": T,
        "pressure_MPa": P,
        "y": (T / 100 - 3) ** 2 + P + noise,
        "z": (T > 333) + noise,
    }
    pd.DataFrame(rows).to_csv(folder / "rows.csv", index=False)
    study = Study(folder, home=tmp_path_factory.mktemp("home"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mdml_assets.reporting.stage.stage_figures", lambda *_: {})
        patch.setenv("MDML_CORES", "1")
        study.run()
    return study


def predict(law, *arguments):
    done = CliRunner().invoke(
        app, ["predict", *map(str, arguments)], env={"MDML_HOME": str(law.home), "COLUMNS": "100"}
    )
    if done.exception:
        raise done.exception
    return done.stdout


def test_a_sweep_takes_aliases_and_units(law):
    rows = law.predict({"T": "-73.15:126.85:3 C", "P[bar]": "10|30"})
    assert rows[["pressure_MPa", "temperature_K"]].to_numpy().tolist() == [
        [p, t] for p in (1, 3) for t in (200, 300, 400)
    ]
    assert rows["y"].tolist() == pytest.approx([2, 1, 2, 4, 3, 4], abs=0.02)
    model = law.surrogate()
    pd.testing.assert_frame_equal(model.sweep({"T": np.array([200, 300, 400]), "P": [1, 3]}), rows)
    for single in (
        {"T": 400},
        {"temperature_K": "126.85 °C"},
        pd.DataFrame({"T (°C)": [126.85], "P (bar)": 10}),
    ):
        assert model.predict(single)["y"].item() == rows["y"][2]
    with pytest.raises(UserError, match="P has no unit"):  # the default pressure would be a wrong answer
        model.predict(pd.DataFrame({"temperature_K": [300], "P": [30]}))


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"T": "3 kg"}, "does not convert to K"),
        ({"T": 300, "temperature_K": 300}, "given twice"),
        ({"T": "100:1000:5"}, "outside the valid range"),
        ({"T": "1:2:1"}, "a count of 2"),
        ({"T": "1:2:3:4"}, "must be a number"),
        ({"T": "1,5"}, "must be a number"),
        ({"T": 300, "P": "0:1:5:log"}, "positive ends"),
        ({"T": "1:2:2000", "P": "1:2:2000"}, "4,000,000 points"),
        ({"Q": 1}, "Unknown input 'Q'"),
    ],
)
def test_a_bad_question_names_its_cause(law, inputs, cause):
    with pytest.raises(UserError, match=cause):
        law.predict(inputs)


@given(
    st.floats(-1e30, 1e30), st.sampled_from(["{}", "{} MPa", "{}MPa", "{} [MPa]"]), st.text("01.:|e- Kbar[]")
)
def test_a_typed_number_is_itself_and_other_text_is_read_or_refused(number, form, text):
    columns = {"p": Column(unit="MPa")}
    assert read_assignments(columns, {"p": form.format(number)}) == {"p": [number]}
    try:
        values = read_assignments(columns, {"p": text})["p"]
    except UserError:
        return
    assert values == [text] or all(isinstance(one, float) for one in values)


def test_the_inverse_gives_every_answer_or_says_why_there_is_none(law):
    solve = law.surrogate().solve
    both = solve("T", {"y": 3, "P": "20 bar"})
    assert both["temperature_K"].tolist() == pytest.approx([200, 400], abs=1)
    assert both["y"].tolist() == pytest.approx([3, 3], abs=1e-7) and set(both["reason"]) == {
        "there are 2 answers"
    }
    # The slope is 0.02 a kelvin, which turns the interval of y into one of the temperature.
    widths = (both["temperature_K_high"] - both["temperature_K_low"]) * 0.02
    assert widths.tolist() == pytest.approx((both["y_high"] - both["y_low"]).tolist(), rel=0.05)
    [one] = solve("T", {"y": 3, "P": 2, "T": (300, 500)}).to_dict("records")
    assert one["temperature_K"] == pytest.approx(both["temperature_K"][1]) and pd.isna(one["reason"])
    for given_, why in (
        ({"z": 0.5}, "jumps from .* at temperature_K=333,"),
        ({"y": 0.5}, r"it gives (0\.99|1\.00)"),
    ):
        none = solve("T", given_)
        assert (
            none[["temperature_K", "y", "z"]].isna().all(axis=None)
            and none["reason"].str.contains(why.replace("(", "(?:")).all()
        )
    with pytest.raises(UserError, match="one value of one target"):
        solve("T", {"y": 1, "z": 1})
    with pytest.raises(UserError, match=r"No answer: z jumps"):
        predict(law, "law", "z=0.5", "--solve", "T")


def test_own_columns_pass_through_and_the_best_rows_come_first(law, tmp_path):
    (file := tmp_path / "ask.csv").write_text(
        "ID,T (K),y,source\n007,300,1.5,a\n008,100,,b\n010,950,2,c\n011,400,,d\n"
    )
    rows = json.loads(predict(law, "law", "--input", file, "--top", 2, "--by", "y", "--format", "json"))
    assert [(row["ID"], row["source"]) for row in rows] == [("008", "b"), ("011", "d")]
    assert list(rows[0])[-4:] == ["reason", "ID", "y_given", "source"]
    model = law.surrogate()
    found = model.predict(pd.DataFrame({"ID": ["p", "q"], "temperature_K": [100, 300]}, [5, 6]))
    assert "y_se_given" in model.predict({"temperature_K": [100], "y_se": [0.1]})
    assert model.top(found, 1, "y", lowest=True)["ID"].to_dict() == {6: "q"}
    with pytest.raises(UserError, match="Name the target"):
        model.top(found, 1)


def test_a_plot_has_the_band_and_the_rows_of_each_curve(law, tmp_path):
    model = law.surrogate()
    rows = model.sweep({"T": "100:500:41", "P": [1, 3]})
    axes = model.plot(rows).axes[0]
    curves = {line.get_label(): line.get_ydata() for line in axes.lines}
    assert curves["3 MPa"].tolist() == rows["y"][41:].tolist()
    band = next(one for one in axes.collections if isinstance(one, PolyCollection))
    assert band.get_paths()[0].vertices[:, 1].max() == rows["y_high"][:41].max()
    assert [len(one.get_offsets()) for one in axes.collections if len(one.get_offsets()) > 1] == [21] * 3
    predict(law, "law", "T=100:500:9", "--plot", tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(UserError, match="needs a sweep"):
        model.plot(rows[:1])


def test_a_plot_of_a_coarse_sweep_follows_the_model_between_its_points(law):
    model = law.surrogate()
    axes = model.plot(model.sweep({"T": [100, 500], "P": [1, 3]})).axes[0]
    curves = {line.get_label(): line.get_data() for line in axes.lines}
    for P in (1, 3):
        assert np.interp([200, 300], *curves[f"{P} MPa"]) == pytest.approx([1 + P, P], abs=0.02)


def test_cells_may_state_their_units_and_a_series_is_a_row_or_a_column(law):
    cells = ["126.85 C", "200 K", "3 kg", "1:2:3 K", None]
    for header in ("T", "T (°F)", "temperature_K"):
        rows = law.predict({header: cells})
        assert rows["temperature_K"][:2].tolist() == pytest.approx([400, 200])
        assert rows["reason"][2:].str.removeprefix("temperature_K is ").tolist() == [
            *["not a finite number"] * 2,
            "missing",
        ]
    assert law.predict({"T (°C)": [26.85, "400 K"]})["temperature_K"].tolist() == pytest.approx([300, 400])
    with pytest.raises(UserError, match="T has no unit"):
        law.predict({"T": [26.85, "400 K"]})
    frame = pd.DataFrame({"T (K)": [200, 300], "P (bar)": 30, "note": "x"}, ["a", "b"])
    assert law.predict(frame.loc["b"])["y"].to_dict() == pytest.approx({"b": 3}, abs=0.02)
    assert law.predict(frame["T (K)"])["y"].to_dict() == pytest.approx({"a": 2, "b": 1}, abs=0.02)


def test_an_argument_of_the_wrong_kind_is_named(law):
    model, states = law.surrogate(), pd.DataFrame({"T (K)": [200, 300]})
    for mistake, cause in (
        (lambda: model.top(states, 1, "y"), "not predictions"),
        (lambda: model.plot(states), "not predictions"),
        (lambda: model.plot({"T": "100:200"}), "not predictions"),
        (lambda: model.top(model.predict(states), -1, "y"), "count is -1"),
        (lambda: model.sweep("T=100"), "as a dict"),
        (lambda: model.solve("T", 3), "as a dict"),
        (lambda: law.audit(300), "as a dict"),
        (lambda: law.drop(8, "why"), "no row or source '8'"),
    ):
        with pytest.raises(UserError, match=cause):
            mistake()


def test_an_audit_shows_its_details_on_request(law):
    audit = law.audit()
    for shown in (repr(audit), audit._repr_html_()):
        assert "Checks" in shown and "Column lineage" not in shown and "Not shown" in shown
    assert len(audit["lineage"])


def test_a_model_file_runs_no_code_until_its_folder_is_trusted(law, home, tmp_path):
    file = shutil.copy(law.home / "models" / "law" / "all.zip", tmp_path / "my model.zip")
    folder = shutil.copytree(law.folder, tmp_path / "law")
    with pytest.raises(UserError, match=r"needs the Python code of the study law.*`trust`"):
        load_surrogate(file)
    assert not (folder / ".imported").exists()
    model = load_surrogate(file, trust=folder)
    assert (folder / ".imported").exists() and not home.root.exists()
    pd.testing.assert_frame_equal(model.solve("T", {"y": 2}), law.surrogate().solve("T", {"y": 2}))
    assert "400 K" in predict(law, file, "T=126.85 C", "--trust", folder)


def test_a_file_that_is_no_model_is_refused(tmp_path):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("model.json", '{"format": 1, "model": 5}')
    for content, cause in ((b"text", "BadZipFile"), (stream.getvalue(), "no published model")):
        (tmp_path / "a.zip").write_bytes(content)
        with pytest.raises(UserError, match=cause):
            load_surrogate(tmp_path / "a.zip")
    with pytest.raises(UserError, match="no model file"):
        load_surrogate(tmp_path / "b.zip")


def test_a_bar_separates_texts_but_not_the_lines_of_a_file():
    columns, cluster = {"xyz": Column(type="text")}, "1\nrun 3 | frame 7\nO 0 0 0"
    assert read_assignments(columns, {"xyz": "CCO|CO"}) == {"xyz": ["CCO", "CO"]}
    assert read_assignments(columns, {"xyz": cluster}) == {"xyz": [cluster]}
