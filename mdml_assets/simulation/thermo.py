"""The thermo output in a LAMMPS or LIGGGHTS log, in the line, multi or yaml style."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mdml_assets.core.errors import UserError

MAX_LOG_BYTES = 1_000_000_000
# https://docs.lammps.org/timestep.html
DEFAULT_TIMESTEP = {
    "lj": 0.005,
    "real": 1.0,
    "metal": 0.001,
    "si": 1e-8,
    "cgs": 1e-8,
    "electron": 0.001,
    "micro": 2.0,
    "nano": 0.00045,
}

_NUMBER = r"[-+]?(?:(?>\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|inf)"
_IS_NUMBER = re.compile(_NUMBER).fullmatch
_BOUNDARY = re.compile(r"\n(Per MPI rank memory|Memory usage per processor|Loop time of)(.*)")
_SETTING = re.compile(r"^[ \t]*(units|Unit style *:|timestep|Time step *:)[ \t]+([^\s#]+)", re.MULTILINE)
_MULTI_STEP = re.compile(r"^-+ Step +(\d+) -+ CPU = *(\S+) \(sec\).*", re.MULTILINE)
_MULTI_PAIR = re.compile(rf"(\S+) *= *({_NUMBER})(?:\s+|$)")
_YAML_PUNCTUATION = re.compile(r"^(?:keywords:| +-) \[(.*?),? *\]$", re.MULTILINE)


@dataclass(frozen=True)
class ThermoRun:
    """One `run` or `minimize`. A setting is None where the log does not show it."""

    rows: pd.DataFrame
    units: str | None
    timestep: float | None
    atoms: int | None  # None also marks a run that did not finish


def read_log(path: Path) -> pd.DataFrame:
    """Every thermo row, with `run` counting from 1. A column that a run did not print is NaN there."""
    runs = [run.rows.assign(run=number) for number, run in enumerate(read_runs(path), 1)]
    rows = pd.concat(runs, ignore_index=True)
    return rows[["run", *rows.columns.drop("run")]]


def read_runs(path: Path) -> list[ThermoRun]:
    """The runs that printed thermo rows, each with the units and the time step then in force."""
    text = _read_text(path)
    # Without its newline, the last line may have been cut in the middle of a number.
    parts = _BOUNDARY.split("\n" + text[: text.rfind("\n") + 1])
    runs: list[ThermoRun] = []
    units, timestep = None, None
    for at in range(0, len(parts), 3):
        piece = parts[at]
        announced = at > 0 and parts[at - 2] != "Loop time of"
        for command, value in [] if announced else _SETTING.findall(piece):
            if command == "units" and value in DEFAULT_TIMESTEP:
                units, timestep = value, DEFAULT_TIMESTEP[value]
            elif command.startswith("Unit style"):
                units = value
            elif command.lower().startswith("time"):
                timestep = float(value) if _IS_NUMBER(value) else None
        rows = _multi_rows(piece) if "- Step " in piece else None
        if rows is None:
            rows = _line_rows(piece, announced, list(runs[-1].rows) if runs else [])
        if rows is not None:
            atoms = re.search(r"with (\d+) atoms", "".join(parts[at + 2 : at + 3]))
            counts = {name: "int64" for name in ("Step", "Atoms") if name in rows and _whole(rows[name])}
            runs.append(ThermoRun(rows.astype(counts), units, timestep, int(atoms[1]) if atoms else None))
    if not runs:
        if error := _last_error(text):
            raise UserError(f"{path} has no thermo rows, since LAMMPS stopped before its first run. {error}")
        raise UserError(f"{path} has no thermo rows. Give the log of a deck that has a run or a minimize.")
    return runs


def joined_run(logs: Sequence[Path]) -> ThermoRun:
    """The last run of each log as one, where each continues from the restart file of the one before."""
    first, *later = (read_runs(path)[-1] for path in logs)
    for path, run in zip(logs[1:], later, strict=True):
        if list(run.rows) != list(first.rows):
            raise UserError(f"{path} has other thermo columns than {logs[0]}. Give both one thermo_style.")
    # A run's first row repeats the state in which the one before ended.
    return replace(first, rows=pd.concat([first.rows, *(run.rows[1:] for run in later)], ignore_index=True))


def log_error(path: Path) -> str | None:
    """The error that stopped LAMMPS, if one did."""
    return _last_error(_read_text(path))


def _last_error(text: str) -> str | None:
    start = f"\n{text}".rfind("\nERROR")
    return None if start < 0 else text[start:].partition("\n")[0].strip()


def _read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check its name.")
    if path.stat().st_size > MAX_LOG_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_LOG_BYTES / 1e9:g} GB for a log. Split it by run.")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _whole(values: pd.Series) -> bool:
    return bool((values.to_numpy() % 1 == 0).all())


def _multi_rows(piece: str) -> pd.DataFrame | None:
    parts = _MULTI_STEP.split(piece)
    records = []
    for step, cpu, block in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        # Only lines made of nothing but pairs: a warning or a `print` may hold an equals sign too.
        lines = [line for line in block.splitlines() if not _MULTI_PAIR.sub("", line).strip()]
        pairs = [("Step", step), ("CPU", cpu), *_MULTI_PAIR.findall("\n".join(lines))]
        records.append({name: float(value) for name, value in pairs})
    if len(records) > 1 and len(records[-1]) < len(records[0]):
        records.pop()
    return pd.DataFrame(records) if records else None


def _line_rows(piece: str, announced: bool, last_header: list[str]) -> pd.DataFrame | None:
    """The table in a piece of log. `run ... pre no` does not announce its table with a line on memory."""
    if "\nkeywords: [" in piece:
        piece = _YAML_PUNCTUATION.sub(lambda row: re.sub("[',]", " ", row[1]), piece.replace("\ndata:", ""))
    lines = piece.splitlines()
    header: list[str] = []
    for at, line in enumerate(lines):
        words = line.split()
        if not words or words[0].startswith(("WARNING", "#")):
            continue
        if not any(map(_IS_NUMBER, words)):
            if announced or "Step" in words or words == last_header:
                header = words
        elif len(words) == len(header) and all(map(_IS_NUMBER, words)):
            frame = pd.DataFrame(_numbers(lines[at:], len(header)), columns=header)
            return frame.loc[:, ~frame.columns.duplicated()]
        elif not announced:
            header = []
    return None


def _numbers(lines: list[str], width: int) -> np.ndarray:
    try:
        return np.loadtxt(lines, ndmin=2, comments=("WARNING",))
    except ValueError:  # other output stands between the rows
        return np.loadtxt(list(_rows_only(lines, width)), ndmin=2)


def _rows_only(lines: list[str], width: int) -> Iterator[str]:
    row = re.compile(rf"\s*{_NUMBER}(?:\s+{_NUMBER}){{{width - 1}}}\s*")
    return filter(row.fullmatch, lines)
