"""What mdml adds to the cost of LAMMPS itself, on many tiny runs and on a few long ones.

python benchmarks/campaign.py tiny [COUNT]
python benchmarks/campaign.py long [COUNT]
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from timing import MDML, timed

from mdml_assets.core.cores import allowed_cores
from mdml_assets.simulation.lammps import find_lammps

DECK = """\
lattice fcc {{ density }}
region box block 0 {{ cells }} 0 {{ cells }} 0 {{ cells }}
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create {{ temperature }} {{ seed }}
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix move all nve
thermo {{ steps // 100 }}
run {{ steps }}
"""
STUDY = """\
title = "Benchmark"
inputs = {{ temperature.range = [2, 5], density.range = [0.3, 0.5] }}
targets.pressure = {{}}
models.linear.estimator = "sklearn.linear_model:LinearRegression"
[simulation]
deck = "deck.lammps"
results.pressure.thermo = "Press"
parameters = {{ cells = {cells}, steps = {steps} }}
design = {{ kind = "sobol", count = {count} }}
"""


def main(size: str, count: int) -> None:
    cells, steps = (2, 100) if size == "tiny" else (6, 26_000)
    with tempfile.TemporaryDirectory() as name:
        home = Path(os.environ.setdefault("MDML_HOME", f"{name}/home"))
        (folder := home / "studies" / "benchmark").mkdir(parents=True)
        (folder / "deck.lammps").write_text(DECK)
        (folder / "study.toml").write_text(STUDY.format(cells=cells, steps=steps, count=count))
        first = timed(MDML, "run", "benchmark")
        lammps = sum(json.loads(path.read_text())["cpu_s"] for path in home.glob("runs/*/*/segment.json"))
        print("| | wall s | CPU-s | peak MB |\n| --- | --- | --- | --- |")
        print(f"| `mdml run`, {count} runs of {lammps / count:.3g} s | {first} |")
        for command in (["run", "benchmark"], ["status"], ["audit", "benchmark", "--verify"]):
            print(f"| then `mdml {' '.join(command)}` | {timed(MDML, *command)} |")
        if size == "long":
            decks = [
                shutil.copy(deck, f"{name}/{deck.parent.name}.in") for deck in home.glob("runs/*/*/in.lammps")
            ]
            command = shlex.split(
                f"xargs -P{allowed_cores()} -I DECK {find_lammps().path} -in DECK -log DECK.log"
            )
            plain = timed("env", "OMP_NUM_THREADS=1", *command, stdin="\n".join(decks))
            print(f"| `xargs` on the same decks | {plain} |")
            print(f"Ratio of wall times: {first.wall_s / plain.wall_s:.3f}")
        own_ms = 1e3 * (first.cpu_s - lammps) / count
        print(f"mdml's own cost, start-up and training included: {own_ms:.1f} ms a run")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else {"tiny": 5000, "long": 40}[sys.argv[1]])
