"""Finding the stress and the heat flux in a user's own LAMMPS output, with what it says of their run."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets.analysis.green_kubo import BLOCKS, FEWEST_ROWS, Correlation, shear_components
from mdml_assets.core.errors import UserError, unknown
from mdml_assets.simulation.averages import header_lines, read_ave_time, read_blocks
from mdml_assets.simulation.thermo import ThermoRun, read_runs

STRESS, HEAT_FLUX = "stress", "heat-flux"

_TENSOR = [
    rf"([vcf]_)?p{axes}|c_\w*press\w*\[{index}\]"
    for index, axes in enumerate(("xx", "yy", "zz", "xy", "xz", "yz"), 1)
]
_VECTOR = [rf"(v_)?j{axis}|c_\w*flux\w*\[{index}\]" for index, axis in enumerate("xyz", 1)]
_CONDITIONS = {"temperature": r"([vc]_)?(thermo_)?temp(erature)?", "volume": r"(v_)?vol(ume)?"}


@dataclass(frozen=True)
class FluxFile:
    """One file: a series of rows, or the blocks of `fix ave/correlate`."""

    path: Path
    table: pd.DataFrame
    kind: str  # series, log or correlation
    facts: dict[str, Any] = field(default_factory=dict)  # units, timestep, temperature, volume, atoms

    @property
    def names(self) -> list[str]:
        """Of a correlation file, the quantities that are correlated with themselves."""
        if self.kind != "correlation":
            return list(self.table)
        return [found[1] for name in self.table if (found := re.fullmatch(r"(.+)\*\1", name))]

    def columns(self, flux: str, chosen: list[str] | None) -> list[str]:
        """The columns that hold this flux: those chosen, else those with the usual names."""
        if chosen:
            missing = [name for name in chosen if name not in self.names]
            if missing and missing != chosen:
                raise unknown(f"column of {self.path}", missing[0], self.names)
            return [] if missing else chosen
        found = [_first(self.names, pattern) for pattern in (_TENSOR if flux == STRESS else _VECTOR)]
        if flux == STRESS and (None in found or self.kind == "correlation"):
            found = found[3:]
        return [name for name in found if name]

    def series(self, flux: str, columns: list[str]) -> tuple[np.ndarray, float]:
        """(row, component), and the steps from one row to the next."""
        steps, values = self.table.iloc[:, 0].to_numpy(), self._finite(columns)
        if len(steps) < FEWEST_ROWS:
            raise UserError(
                f"{self.path} has only {len(steps)} rows of the {flux}. An integral needs thousands, "
                "sampled every few steps: run longer, and write them more often."
            )
        gaps = np.diff(steps)
        every = float(np.median(gaps))
        # A log also prints the first and the last step of a run, wherever they fall.
        keep = slice(int(gaps[0] < every), len(steps) - int(gaps[-1] < every))
        if len(uneven := np.flatnonzero((np.diff(steps[keep]) != every) | (every <= 0))):
            raise UserError(
                f"The steps of {self.path} are not evenly spaced after step {steps[keep][uneven[0]]:.0f}. "
                "Give each unbroken run as a file of its own."
            )
        return (shear_components(values) if flux == STRESS and len(columns) == 6 else values)[keep], every

    def correlation(self, columns: list[str]) -> Correlation:
        """With its interval in steps. The blocks of `ave running` are undone into what each added."""
        table = self.table
        lags = int(table["Index"].max())
        if lags < 8 or table["Index"].tolist() != list(range(1, lags + 1)) * (len(table) // lags):
            raise UserError(f"The blocks of {self.path} must all have the same length, of at least 8 lags.")
        counts = self._finite(["Ncount"]).reshape(-1, lags)
        sums = counts * self._finite([f"{name}*{name}" for name in columns]).mean(axis=1).reshape(-1, lags)
        if not (np.diff(counts[:, 0]) > 0).all():
            sums, counts = sums.cumsum(axis=0), counts.cumsum(axis=0)
        if not (counts[-1] > 0).all():
            raise UserError(f"{self.path} has lags with no samples yet. Let the run go on.")
        # The block at the first step holds a single product.
        ends = np.unique(np.linspace(min(1, len(sums) - 1), len(sums) - 1, BLOCKS).round().astype(int))
        sums, counts = (np.diff(total[ends], axis=0, prepend=0) for total in (sums, counts))
        return Correlation(sums, counts, np.zeros(len(ends), int), table["TimeDelta"].iloc[1], len(columns))

    def _finite(self, columns: list[str]) -> np.ndarray:
        values = self.table[columns].to_numpy(float)
        if not (np.abs(values) < 1e100).all():
            raise UserError(
                f"{self.path} has values of {', '.join(columns)} that are not finite. Mend the run."
            )
        return values


def read_flux_file(path: Path, run: int | None = None, from_step: int = 0) -> FluxFile:
    """Of a log, the given run or else the last."""
    header = header_lines(path)
    if header and header[-1].startswith("Index TimeDelta Ncount"):
        if from_step:
            raise UserError(f"--from-step cannot apply to {path}, which is correlated already. Leave it out.")
        return FluxFile(path, read_blocks(path), "correlation")
    if header and header[0].startswith("Time-correlated"):
        raise UserError(f"{path} is not in the form that `fix ave/correlate` writes. Use that fix.")
    if header:
        return _series(path, read_ave_time(path), "series", {}, from_step)
    try:
        runs = read_runs(path)
    except UserError as error:
        raise UserError(f"{error} If it is the output of a fix, keep its `#` header lines.") from error
    if not 1 <= (number := run or len(runs)) <= len(runs):
        raise UserError(f"{path} has {len(runs)} runs, and no run {number}. Choose another --run.")
    return log_fluxes(path, runs[number - 1], from_step)


def log_fluxes(path: Path, run: ThermoRun, from_step: int = 0) -> FluxFile:
    facts = {"units": run.units, "timestep": run.timestep, "atoms": run.atoms}
    return _series(path, run.rows, "log", facts, from_step)


def _series(path: Path, table: pd.DataFrame, kind: str, facts: dict[str, Any], from_step: int) -> FluxFile:
    if (step := _first(list(table), "(time)?step")) is None:
        raise UserError(f"{path} has no column of steps. Name its first column TimeStep, or print `step`.")
    table = table.loc[table[step] >= from_step, [step, *table.columns.drop(step)]]
    for fact, pattern in _CONDITIONS.items():
        if (name := _first(list(table), pattern)) and len(table):
            facts[fact] = float(table[name].mean())
    return FluxFile(path, table, kind, {name: value for name, value in facts.items() if value is not None})


def _first(names: list[str], pattern: str) -> str | None:
    return next((name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)), None)
