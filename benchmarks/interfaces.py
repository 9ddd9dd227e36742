"""CPU time and peak memory of each command, also from Python, and the time that the UI takes to start.

python benchmarks/interfaces.py [STUDY | oil | analyses | start]...

Each study runs in a new home: as it ships, and then with ten times its first partition's rows added. Those
are synthetic: its curated rows, drawn anew each time and shifted a little. `oil` is a study that `mdml new`
makes of 1,500 synthetic rows. Set MDML_HOME to keep the home.
"""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TextIO
from urllib.request import urlopen

import numpy as np
import pandas as pd
import psutil
from against_release import COLUMNS, synthetic_rows
from timing import MDML, Timing, timed

from mdml_assets import read_table
from mdml_assets.home.layout import Home
from mdml_assets.home.loading import load_study, study_folders

PREAMBLE = "import mdml_assets as mdml; from pathlib import Path; "
random = np.random.default_rng()
timings: dict[str, dict[str, list[Timing]]] = {}  # by command, then study: usual and ten times


def show(what: str, *arguments: object, twin: str = "", study: str = "") -> None:
    """A command with these arguments, if there are any; and the Python of `twin`, with its imports."""
    commands = {what: (MDML, *arguments)} if arguments else {}
    commands |= {f"{what}, in Python": (sys.executable, "-c", PREAMBLE + twin)} if twin else {}
    for title, command in commands.items():
        timing = timed(*command)
        print(f"| {study} {title} | {timing} |", flush=True)
        timings.setdefault(title, {}).setdefault(study, []).append(timing)


def resampled(study: str, key: str, factor: int, path: Path) -> Path:
    spec = load_study(study).spec
    rows = read_table(study, "curated").query("partition == @key")
    grouping = [name for split in spec.splits.values() for name in split.by]
    rows = rows[list(dict.fromkeys([*spec.inputs, *spec.targets, *grouping]))]
    rows = rows.sample(frac=factor, replace=True, random_state=random)
    for name, column in (spec.inputs | spec.targets).items():
        if column.type == "number":
            shifted = rows[name] * (1 + random.normal(0, 1e-3, len(rows)))
            rows[name] = rows[name].where(rows[name] == column.default, shifted.clip(*column.range or ()))
    rows.to_csv(path, index=False)
    print(f"| {study}: {len(rows):,} rows | | | |")
    return path


def bench_study(name: str, scratch: Path) -> None:
    study = load_study(name)
    key = study.keys[0]
    where = [name, "-p", key]

    def time_it(what: str, *arguments: object, method: str = "") -> None:
        show(what, *arguments, twin=method and f"mdml.Study({name!r}).{method}", study=name)

    def first_row(table: str) -> dict:
        return read_table(name, table).query(f"partition == {key!r}").head(1).to_dict("records")[0]

    def first_state(table: str) -> tuple[dict, list[str]]:
        row = first_row(table)
        state = {one: row[one] for one, column in study.spec.inputs.items() if row[one] != column.default}
        return state, [f"{one}={value}" for one, value in state.items()]

    def use(file: str) -> None:
        (state, words), row = first_state("curated"), first_row("curated")["row_id"]
        sql = f"SELECT model, avg(abs(predicted - observed)) FROM {name}.predictions GROUP BY 1"
        time_it("`run` again", "run", name, method="run()")
        time_it("`run --dry-run`", "run", name, "--dry-run", method="dry_run()")
        time_it("`status`", "status", name, method="status()")
        time_it("`predict`, one state", "predict", *where, *words, method=f"predict({state}, {key!r})")
        given = "--input", file, "--format", "csv"
        time_it("`predict --input`", "predict", *where, *given, method=f"predict({file!r}, {key!r})")
        time_it("`table`", method="table('predictions')")
        time_it("`query`", "query", sql, method=f"query({sql!r})")
        time_it("`audit`", "audit", *where, method=f"audit(None, {key!r})")
        time_it("`audit`, one state", "audit", *where, *words, method=f"audit({state}, {key!r})")
        time_it("`audit --verify`", "audit", name, "--verify", method="verify()")
        time_it("`export`", "export", name, f"{file}.crate", method=f"export({file + '.twin'!r})")
        time_it("`files`", "files", name, method="files()")
        time_it("`prune --dry-run`", "prune", name, "--dry-run", method="prune(dry_run=True)")
        time_it(
            "`drop`",
            "drop",
            *where,
            row,
            "--reason",
            "A benchmark",
            method=f"drop({row!r}, 'A twin', {key!r})",
        )
        time_it("`rulings`", "rulings", *where, "--withdraw", row, method="rulings()")

    def add_and_remove(file: str) -> None:
        time_it("`add`", method=f"add({file!r}, {key!r})")
        time_it("`remove`", "remove", name, Path(file).name)
        time_it("`add`", "add", *where, file)

    time_it("`run`", "run", name)
    usual, large = (str(resampled(name, key, factor, scratch / f"{name}_{factor}.csv")) for factor in (1, 10))
    use(usual)
    add_and_remove(usual)
    time_it("`remove`", method=f"remove({Path(usual).name!r})")
    add_and_remove(large)
    time_it("`run`", "run", name)
    use(large)
    if study.spec.simulation and key in set(read_table(name, "simulations")["partition"]):
        state, words = first_state("simulations")
        twin = f"simulate({state}, {key!r}, seed=98)"
        time_it("`simulate`", "simulate", *where, *words, "--seed", 99, method=twin)
    time_it("`remove`", method=f"remove({Path(large).name!r})")


def bench_oil(scratch: Path) -> None:
    synthetic_rows(1_500, 0).to_csv(file := scratch / "table.csv", index=False)
    timed(MDML, "new", "oil", "--from", file, *COLUMNS)
    bench_study("oil", scratch)


def show_by_study(names: list[str]) -> None:
    print(f"\nCPU-seconds: usual; ten times\n\n| | {' | '.join(f'`{name}`' for name in names)} | Peak MB |")
    print("| --- " * (len(names) + 2) + "|")
    for what, by_study in timings.items():
        if found := [one for name in names for one in by_study.get(name, ())]:
            cells = [
                "; ".join(f"{one.cpu_s:.{int(one.cpu_s < 10)}f}" for one in by_study.get(name, ()))
                for name in names
            ]
            print(f"| {what} | {' | '.join(cells)} | {round(max(one.peak_MB for one in found), -1):.0f} |")


def bench_analyses(scratch: Path) -> None:
    """Series of 1,000 and 10,000 points, and files of 100,000 and a million rows."""
    time_it = partial(show, study="analyses")
    for rows in (1_000, 10_000):
        x, noise = np.linspace(0, 1, rows), random.normal(0, 0.005, rows)
        stress = np.where(x < 0.8, x - x**2 / 2, 0) + noise
        file = str(scratch / "series.csv")
        pd.DataFrame({"x": x / 4, "psi": 1 + np.exp(-2 * x) + noise, "stress": stress}).to_csv(
            file, index=False
        )
        time_it("`forecast`", "forecast", file, "--time", "x", "--value", "psi", "--until", 1.1)
        time_it("`analyze tensile`", "analyze", "tensile", file, "--strain", "x", "--stress", "stress")
        twin = f"mdml.Study.new('twin{rows}', {file!r}, 'x', 'psi')"
        time_it(
            "`new --from`",
            "new",
            f"own{rows}",
            "--from",
            file,
            "--inputs",
            "x",
            "--targets",
            "psi",
            twin=twin,
        )

        count = 10 * rows
        spheres = [np.arange(count) + 1, random.integers(1, 3, count), *random.random((3, count))]
        with (dump := scratch / "frames.dump").open("w") as stream:
            radii = np.full(count, 0.5 / count ** (1 / 3))
            write_frame(stream, 0, "ff", "id type x y z radius", np.c_[*spheres, radii])
        time_it("`analyze mixing`", "analyze", "mixing", dump)
        with dump.open("w") as stream:
            for step, places in enumerate(random.normal(0, 0.01, (rows, 100, 3)).cumsum(axis=0)):
                write_frame(stream, step, "pp", "id type xu yu zu", np.c_[1:101, np.ones(100), places])
        time_it("`analyze diffusion`", "analyze", "diffusion", dump, "--units", "real", "--timestep", 100)

        count, log = 100 * rows, str(scratch / "log.lammps")
        shear = pd.DataFrame(random.normal(0, 100, (count, 3))).ewm(span=20).mean()
        thermo = np.c_[np.arange(count), np.full(count, 120), np.full(count, 2e4), shear]
        header = "LAMMPS (22 Jul 2025)\nunits real\ntimestep 5\nPer MPI rank memory allocation\n"
        header += "Step Temp Volume Pxy Pxz Pyz"
        np.savetxt(log, thermo, "%-14.8g", header=header, footer="Loop time of 1 on 1 procs", comments="")
        twin = f"from mdml_assets import analysis, simulation; rows = simulation.read_log(Path({log!r}))"
        time_it("`analyze log`", "analyze", "log", log, "--format", "csv", twin=twin)
        twin += "; analysis.autocorrelation_integral(rows[['Pxy', 'Pxz', 'Pyz']].to_numpy(), 5)"
        time_it("`analyze green-kubo`", "analyze", "green-kubo", log, twin=twin)


def write_frame(stream: TextIO, step: int, boundary: str, columns: str, rows: np.ndarray) -> None:
    header = f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS"
    header += f" {boundary}" * 3 + "\n0 1" * 3 + f"\nITEM: ATOMS {columns}"
    np.savetxt(stream, rows, "%.8g", header=header, comments="")


def bench_start(_: Path) -> None:
    show("`--help`", "--help")
    show("`status`, all studies", "status")
    show("`new`", "new", "with_a_deck")
    load = "from mdml_assets.definitions import defs; defs.get_repository_def().load_all_definitions()"
    show("Loading the Dagster definitions", twin=load)
    bench_ui()


def bench_ui() -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    started = time.perf_counter()
    with subprocess.Popen([MDML, "ui", "--port", str(port)], stderr=subprocess.DEVNULL) as ui:
        while ui.poll() is None:
            with contextlib.suppress(OSError), urlopen(f"http://127.0.0.1:{port}/server_info"):
                wall_s, family = (
                    time.perf_counter() - started,
                    psutil.Process(ui.pid).children(recursive=True),
                )
                memory = sum(one.memory_info().rss for one in (psutil.Process(ui.pid), *family))
                print(f"| `ui`, until it answers; all its processes | {wall_s:.2f} | | {memory / 1e6:.0f} |")
                break
            time.sleep(0.1)
        ui.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("MDML_HOME", f"{folder}/home")
        print("| | wall s | CPU-s | peak MB |\n| --- | --- | --- | --- |")
        parts: dict[str, Callable[[Path], None]] = {
            name: partial(bench_study, name) for name in study_folders(Home.open())
        }
        parts |= {"oil": bench_oil, "analyses": bench_analyses, "start": bench_start}
        if not set(names := sys.argv[1:] or list(parts)) <= set(parts):
            sys.exit(f"Choose from: {', '.join(parts)}")
        for name in names:
            parts[name](Path(folder))
        show_by_study([name for name in names if name != "start"])
