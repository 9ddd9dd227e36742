import contextlib
import io
import logging
import os
import pty
import re
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from typer.testing import CliRunner

from mdml_assets import Study
from mdml_assets.cli import app
from mdml_assets.cli.help import EXAMPLES, GROUPS
from mdml_assets.cli.terminal import print_records
from mdml_assets.core import progress
from mdml_assets.core.progress_display import Board
from mdml_assets.core.workers import side_by_side
from mdml_assets.home.loading import load_study
from mdml_assets.reporting.labels import with_error, with_interval


def printed(records, columns, spec=None):
    with pytest.MonkeyPatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as stream:
        patch.setenv("COLUMNS", str(columns))
        print_records(records, spec)
    return stream.getvalue()


def test_a_single_result_is_vertical_with_its_error_and_unit():
    row = {"temperature_K": 122.0, "viscosity_uPa_s": 172.34, "viscosity_uPa_s_se": 23.1, "reason": None}
    assert (
        printed([row], 100, load_study("fluids").spec) == "Temperature  122 K\nViscosity    172 ± 23 µPa·s\n"
    )
    assert with_error(2.314e-9, 1.23e-10) == "(2.31 ± 0.12)×10⁻⁹"
    assert with_interval(172.34, 150.2, 195.4) == ("172", "150 to 195")
    assert with_interval(172.34, 150.2, np.nan) == ("172", "from 150")


def test_a_users_own_column_is_told_from_the_prediction():
    row = {"Viscosity (µPa·s)": 170.0, "viscosity_uPa_s": 172.0}
    header = printed([row, row], 100, load_study("fluids").spec).splitlines()[0]
    assert header == "Viscosity (µPa·s), as given  Viscosity (µPa·s)"


TEXT = st.text("ab 粘度η[]/\x1b\n", max_size=150)


@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=3), st.integers(0, 30), st.integers(40, 120))
def test_any_table_fits_and_keeps_every_number_whole(texts, count, columns):
    numbers = {f"quantity_{n}": -1234.56 - n for n in range(count)}
    output = printed([{"id": "x", "note": one, "粘度": other} | numbers for one, other in texts], columns)
    assert max(map(cell_len, output.splitlines())) <= columns and "\x1b" not in output
    assert all(output.count(f"{one:g}") == len(texts) for one in numbers.values())
    assert output.count("η") == sum(text.count("η") for pair in texts for text in pair)


@pytest.mark.parametrize("columns", range(60, 101, 8))
def test_an_interval_stays_beside_its_value(columns):
    row = {f"y{n}{end}": 96.5 + step for n in range(9) for end, step in (("", 0), ("_low", -1), ("_high", 1))}
    assert printed([{"x": 1} | row, {"x": 2} | row], columns).count("96.5  95.5 to 97.5") == 18


def test_help_groups_every_command_and_its_examples_use_real_options():
    def help_of(*words):
        return CliRunner().invoke(app, [*words, "--help"]).stdout

    assert all(f"{title}:" in help_of() for title in GROUPS) and "Other commands" not in help_of()
    for example in (one for some in EXAMPLES.values() for one in some):
        text = help_of(*example.split()[: 1 + example.startswith("analyze")]).partition("Examples:")[0]
        assert all(flag in text for flag in re.findall(r" (--?[a-z]+)", example))
    script = "import sys, mdml_assets.cli; print(*sys.modules)"
    assert not {"rich", "pandas"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_scores_say_which_rows_they_include(home, monkeypatch, tmp_path):
    """Synthetic: a line with a tenfold typo, which every split that tests all rows must meet."""
    x = np.linspace(1, 10, 60)
    y = (10 + x + np.random.default_rng(0).normal(0, 0.1, 60)) * np.where(np.arange(60) == 30, 10, 1)
    (folder := home.create().studies / "line").mkdir(parents=True)
    pd.DataFrame({"x": x, "y": y}).to_csv(folder / "rows.csv", index=False)
    (folder / "study.toml").write_text(
        'title = "Line"\ninputs.x = {}\ntargets.y = {}\nliterature.sources.s.file = "rows.csv"\n'
        'models.line.estimator = "sklearn.linear_model:LinearRegression"\nlearning.tuning_folds = 2\n'
        'splits.all = { kind = "kfold", folds = 3 }\n'
    )
    monkeypatch.setattr("mdml_assets.reporting.stage.stage_figures", lambda *_: {})
    summary = (study := Study("line")).run()
    tested = study.table("predictions").query("model == 'selected' and dataset == 'enriched'")
    [scores] = summary.rows
    for ending, rows in (("", tested), ("_kept", tested[tested["observed"] < 100])):
        r2 = 1 - ((rows["predicted"] - rows["observed"]) ** 2).mean() / rows["observed"].var(ddof=0)
        assert (scores[f"R2{ending}"], scores[f"test_rows{ending}"]) == (pytest.approx(r2), len(rows))
    assert scores["R2"] < 0.1 and scores["R2_kept"] > 0.99
    assert [row["Test rows"] for row in summary.table] == ["all 60", "59 kept"]
    told = "The scores include 1 test value that curation rejected"
    assert "The test rows are measurements" in repr(summary) and told in repr(summary)
    assert re.search(r"all 60 .*\n +59 kept .* 0\.99", CliRunner().invoke(app, ["run", "line"]).stdout)


def test_the_time_left_follows_the_rate(monkeypatch):
    clock = [100.0]
    monkeypatch.setattr("time.time", lambda: clock[0])
    monkeypatch.setattr(progress.events, "handlers", [board := Board()])

    def shown():
        return [str(cell) for column in board.table().columns[3:] for cell in column.cells]

    with progress.task("gas", "simulations"):
        progress.advance(0, 10, "cases", expected_s=50)
        assert shown() == ["0/10 cases", "about 50 s left"]
        clock[0] += 60
        progress.advance(2, 10, "cases")
        assert shown() == ["2/10 cases", "about 4 min left"]
    assert not board.tasks


def test_a_workers_progress_and_messages_reach_the_parent(monkeypatch):
    def work(name):
        with progress.task(name, "simulations"):
            logging.getLogger("mdml").warning("from %s", name)

    heard, handler = [], logging.Handler()
    handler.emit = lambda record: heard.append(
        record.getMessage() or (record.task.owner, record.task.activity)
    )
    for logger in (progress.events, logging.getLogger("mdml")):
        monkeypatch.setattr(logger, "handlers", [handler])
    monkeypatch.setenv("MDML_CORES", "2")
    monkeypatch.setattr("mdml_assets.core.workers.IMPORTS_S", 0)
    side_by_side([lambda: (work("a"), time.sleep(1)), partial(work, "b")])
    assert set(heard) == {one for name in "ab" for one in ((name, "simulations"), f"from {name}", (name, ""))}


@pytest.mark.long
def test_a_terminal_has_one_live_display_and_a_pipe_has_none(toy, mdml, mdml_script):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "MDML_CORES": "2"}
    with subprocess.Popen([mdml_script, "run", "toy"], stdout=theirs, stderr=theirs, env=environment) as run:
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # which is how a pseudo-terminal ends
            while chunk := os.read(ours, 1 << 16):
                screen += chunk
    text = screen.decode()
    assert run.returncode == 0 and text.count("\x1b[?25l") == 1  # each live display hides the cursor once
    assert all(
        one in text for one in ("toy light", "toy heavy", "/2 partitions", "/10 cases", "The report is")
    )
    assert "is published" not in text
    for command in (
        "run toy",
        "simulate toy -p light temperature=2.2 --details",
        "audit toy --details",
        "status toy",
    ):
        done = mdml(*command.split(), COLUMNS=100)
        assert "\x1b" not in done.stdout + done.stderr
        assert max(map(cell_len, done.stdout.splitlines())) <= 100
    assert list(re.findall(r"(?m)^(Checks|Column lineage)$", mdml("audit", "toy").stdout)) == ["Checks"]


@pytest.mark.long
def test_a_notebook_has_a_live_display_that_is_gone_at_the_end(toy):
    import nbformat
    from nbclient import NotebookClient

    class Watching(NotebookClient):
        def process_message(self, msg, cell, cell_index):
            if msg["msg_type"] == "update_display_data":
                frames.append(msg["content"]["data"]["text/plain"])
            return super().process_message(msg, cell, cell_index)

    frames, cell = [], nbformat.v4.new_code_cell("from mdml_assets import Study\nStudy('toy').run('light')")
    [cell] = Watching(nbformat.v4.new_notebook(cells=[cell])).execute().cells
    assert any("toy light" in frame and "/10 cases" in frame for frame in frames) and frames[-1] == ""
    assert "is published" not in str(cell.outputs) and "Mean error" in cell.outputs[-1]["data"]["text/html"]


def test_simulate_takes_a_unit_and_keeps_its_diagnostics_until_they_are_asked_for(toy):
    file = toy / "study.toml"
    file.write_text(
        file.read_text().replace("[inputs.temperature]", '[inputs.temperature]\nunit = "K"\naliases = ["T"]')
    )
    short, long = (
        CliRunner().invoke(app, ["simulate", "toy", "-p", "light", "T=2200 mK", *more]).stdout.splitlines()
        for more in ([], ["--details"])
    )
    assert [line.split()[0] for line in short] == ["Gas", "temperature", "pressure"] and "2.2 K" in short[1]
    assert "run_id" in [line.split()[0] for line in long]
