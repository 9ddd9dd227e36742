import html
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mdml_assets import read_table
from mdml_assets.audit.bibliography import address_of
from mdml_assets.home.loading import load_study
from mdml_assets.reporting.labels import concise, metric_cell, with_error
from mdml_assets.reporting.page import render_page
from mdml_assets.reporting.text_tables import PAGE_ROOM, TextTable, frame_table


def test_the_page_has_every_part(study, hostile):
    page = study.home.report_page("toy").read_text(encoding="utf-8").partition("\n<script>")[0]
    assert set(map(html.unescape, re.findall(r'<img [^>]*alt="(.*?)"', page))) == {
        *("Model and data of light", "Sources", "Simulated values", "Trace", "Data map", "Correlations"),
        *("Comparison", "Error curves", "Parity and residuals", "Partial dependence", "Learning curve"),
        "An own <figure> ../",
    }
    text = html.unescape(re.sub("<.*?>", " ", page))
    metrics = read_table("toy", "metrics").query("model == 'selected' and dataset == 'enriched'")
    mape = metrics.set_index("metric").loc["MAPE" if "log₁₀" not in text else "MAE_log10"]
    assert metric_cell(mape.name, mape["value"], mape["value_se"]) in page.partition('id="answer"')[2]
    assert "light: On held-out measurements" in text.partition("Model and data")[0]
    assert all(
        one in text
        for one in ("best model of the paper", "mdml simulated 11", "deviation from the literature")
    )
    assert "12.3%" in text.partition("Accuracy")[0]
    assert hostile in text and "heavy is missing" in text and "The hottest curated state." in text
    assert re.search(r"line 14 +temperature = 2.1 +77 MPa +pressure=77 is outside", text)
    assert "Valid within" not in text and "1 to 3.9" in text and "this study's own runs" in text


def test_relative_errors_are_in_per_cent_and_a_long_table_says_where_the_rest_is(study):
    rows = pd.DataFrame(
        {"metric": "MAPE", "value": 0.0068, "value_se": 0.0013, "MAPE": np.arange(1, 62) / 100}
    )
    table = frame_table(study.spec, "Own", rows, whole="Elsewhere.")
    assert (table.header, table.rows[1]) == (["Value", "MAPE (%)"], ["0.68 ± 0.13", "2"])
    assert table.note == "These are the first 20 of 61 rows. Elsewhere. In every row, Metric: MAPE (%)."


@given(st.lists(st.integers(1, 40), min_size=2, max_size=30))
def test_a_wide_table_goes_on_in_blocks_that_name_their_rows(widths):
    table = TextTable("Wide", [f"c{n}" for n in range(len(widths))], [["1" * width for width in widths]] * 2)
    blocks = list(table.blocks())
    assert [name for block in blocks for name in block.header if name != "Row"] == table.header
    assert all(sum(map(len, block.rows[0])) <= PAGE_ROOM for block in blocks)
    assert len(blocks) == 1 or all([row[0] for row in block.rows] == ["1", "2"] for block in blocks)


def test_shipped_studies_cite_their_papers_and_caption_their_own_figures():
    for name in ("fluids", "ionic_liquids", "boron_nitride", "mixing", "water"):
        report = load_study(name).spec.report
        assert re.match(r"\w+(,| et al)", report.citation) and report.captions
        assert address_of(report.citation) or name == "fluids"
    assert "equation of state" in load_study("fluids").spec.report.note
    assert "tblite" in load_study("water").spec.report.references[0]


def test_metric_tables_stand_beside_the_papers_in_every_format(study):
    folder = study.home.reports("toy") / "metrics"
    rows = pd.read_csv(folder / "light.csv")
    assert rows["value"].tolist() == pytest.approx(read_table("toy", "metrics")["value"].tolist())
    assert rows.dropna(subset="paper_value")[["model", "metric", "paper_value"]].values.tolist() == [
        ["linear", "MAPE", 0.123]
    ]
    markdown, latex = ((folder / name).read_text() for name in ("light.md", "light.tex"))
    assert "| Paper's MAPE (%) |" in markdown and "| 12.3 |" in markdown and "its own data" in markdown
    assert r"Paper's MAPE (\%) \\" in latex and r"& 12.3 \\" in latex and latex.isascii()


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("mdml drop toy -p light lammps --reason no", "rulings changed"),
        ("mdml add toy measured.csv -p light --citation other", "measured.csv is new"),
        ("mdml remove toy measured.csv", "measured.csv is gone"),
    ],
)
def test_a_stale_partition_shows_no_number(study, shell, command, why):
    assert 'id="answer"' in render_page(study)
    shell(command)
    page = study.home.report_page("toy").read_text(encoding="utf-8")
    assert "light is stale" in page and why in page and 'id="answer"' not in page


def test_a_removed_file_is_set_aside(study, shell):
    shell("mdml remove toy measured.csv")
    [kept] = study.home.root.glob("removed/*/added/toy/light/*/measured.csv")
    assert kept.read_bytes() == (study.home.root.parent / "measured.csv").read_bytes()


def test_a_bad_file_of_paper_metrics_names_its_line(study, build):
    with (study.folders[0] / "paper.csv").open("a") as stream:
        stream.write("light,presure,enriched,random,mean,MAE,1\n")
    assert "paper.csv, line 4" in build("toy", "light", until="report")["report"].failure


def test_errors_in_brackets():
    pairs = [(0.00208, 0.00034), (18.24, 6.5), (1234, 120), (5.123, 0.999), (0.5, 0.0999), (100, 0)]
    assert [concise(*pair) for pair in pairs] == [
        "0.00208(34)",
        "18.2(6.5)",
        "1230(120)",
        "5.12(1.00)",
        "0.500(100)",
        "100",
    ]


@given(st.floats(-1e9, 1e9), st.floats(1e-12, 1e6))
def test_rounding_stays_within_the_error(value, error):
    assume(error > 1e-8 * abs(value))
    numbers, _, power = with_error(value, error).partition("×10")
    factor = 10 ** int(unicodedata.normalize("NFKC", power).replace("−", "-") or 0)
    shown, shown_error = (factor * float(one) for one in numbers.strip("()").split(" ± "))
    assert shown_error == pytest.approx(error, rel=0.06)
    assert shown == pytest.approx(value, abs=0.06 * error, rel=1e-5)
