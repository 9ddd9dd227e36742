"""A user's files of strain and stress, as the rows that `mdml analyze tensile` prints."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets.analysis.tensile import analyze_tensile
from mdml_assets.core.errors import UserError
from mdml_assets.core.home import log
from mdml_assets.data.reading import read_cells
from mdml_assets.data.reading.headers import splits
from mdml_assets.data.reading.rows import about
from mdml_assets.data.reading.table import fold, listed
from mdml_assets.data.reading.units import conversions, says_percent
from mdml_assets.simulation.averages import read_ave_time
from mdml_assets.simulation.thermo import read_log

_LOG = re.compile(rb"^(?:LAMMPS \(|Per MPI rank memory|Memory usage per processor)", re.MULTILINE)
_AVE_TIME = re.compile(rb"^# TimeStep ", re.MULTILINE)


@dataclass(frozen=True)
class Request:
    """The command's options. What is None is taken from the headers and the values."""

    strain: str | None = None
    stress: str | None = None
    strain_unit: str | None = None  # fraction, percent or length
    stress_unit: str | None = None
    elastic: tuple[float, float] | None = None
    sheet: str | None = None


def tensile_rows(paths: Sequence[Path], request: Request) -> list[dict[str, Any]]:
    """One row for each pull. Several pulls are repeats, and a last row gives their mean and its error."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise UserError("A file is given twice, which would make the error too small. Give each once.")
    rows = []
    for path, strain, stress in _curves({path: _read(path, request.sheet) for path in paths}, request):
        with about(path):
            rows.append({"file": str(path)} | _row(strain, stress, request))
    if len(rows) == 1:
        return rows
    if any(row.keys() != rows[0].keys() for row in rows):
        raise UserError("Only some of the headers give the unit of stress. Give it with --stress-unit.")
    repeats = pd.DataFrame(rows)
    mean: dict[str, Any] = dict.fromkeys(repeats) | {"file": f"mean of {len(rows)}"}
    for name in [name for name in repeats if f"{name}_se" in repeats]:
        # Without the pulls that never broke, a mean strength would be too low.
        mean |= {name: repeats[name].mean(skipna=False), f"{name}_se": repeats[name].sem(skipna=False)}
    return [*rows, mean | {"reason": "; ".join(repeats["reason"].dropna().unique()) or None}]


def _read(path: Path, sheet: str | None) -> pd.DataFrame:
    if path.is_file() and sheet is None:
        with path.open("rb") as stream:
            start = stream.read(100_000)
        if _LOG.search(start):
            return read_log(path).drop(columns="run")
        if _AVE_TIME.search(start):
            return read_ave_time(path)
    return read_cells(path, sheet)


def _curves(tables: dict[Path, pd.DataFrame], request: Request) -> list[tuple[Path, pd.Series, pd.Series]]:
    """Each file's strain and stress or, as two `fix ave/time` write them, one file's of each."""
    wanted = {"strain": request.strain, "stress": request.stress}
    if len(tables) == 2:
        [(first, one), (second, other)] = tables.items()
        if not _matches(one, "strain", request.strain):
            first, one, second, other = second, other, first, one
        if _matches(one, "stress", request.stress) in ([], _matches(one, "strain", request.strain)):
            strain, stress = _column(first, one, "strain", wanted), _column(second, other, "stress", wanted)
            shared = min(len(one), len(other))
            if not np.array_equal(one.iloc[:shared, 0], other.iloc[:shared, 0]):
                raise UserError(
                    f"{first} and {second} differ in their first column. Write both at the same steps."
                )
            return [(second, strain[:shared], stress[:shared])]
    curves = []
    for path, table in tables.items():
        strain, stress = (_column(path, table, quantity, wanted) for quantity in wanted)
        if strain.name == stress.name:
            raise UserError(f"{path}: {strain.name!r} cannot be both strain and stress. Name two columns.")
        curves.append((path, strain, stress))
    return curves


def _matches(table: pd.DataFrame, quantity: str, choice: str | None) -> list[str]:
    names = list(table)
    if choice is None:
        return [name for name in names if quantity in fold(name)]
    if choice.isdecimal() and len(choice) < 9 and 1 <= int(choice) <= len(names):
        return [names[int(choice) - 1]]
    if choice in names:
        return [choice]
    return [name for name in names if any(fold(part) == fold(choice) for part, _, _ in splits(name))]


def _column(path: Path, table: pd.DataFrame, quantity: str, wanted: dict[str, str | None]) -> pd.Series:
    names = _matches(table, quantity, wanted[quantity])
    if len(names) != 1:
        raise UserError(
            f"{path} has {len(names) or 'no'} columns that match {wanted[quantity] or quantity!r}. "
            f"Give --{quantity} the name, or the number from 1, of one of: {listed(table)}."
        )
    if table[names[0]].dtype.kind not in "iuf":
        raise UserError(
            f"{path}: {names[0]!r} does not hold numbers. Choose another column with --{quantity}."
        )
    return table[names[0]]


def _row(strain: pd.Series, stress: pd.Series, request: Request) -> dict[str, Any]:
    both = strain.notna() & stress.notna()
    if not both.any():
        raise UserError("No row has both a strain and a stress. Choose other columns.")
    if gaps := int((~both).sum()):
        log.info("Left out %d rows that have no number for %s or %s.", gaps, strain.name, stress.name)
    strain, stress = strain[both], stress[both]
    if -stress.min() > 2 * stress.max():
        log.info("%r is negative under tension, so it is read as a pressure", stress.name)
        stress = -stress
    to_GPa = _to_GPa(str(stress.name), request.stress_unit)
    found = analyze_tensile(_fractions(strain, request.strain_unit), stress * (to_GPa or 1), request.elastic)
    unit = "_GPa" if to_GPa else ""
    reason = None
    if not found.broke:
        reason = "never broke: the stress does not fall by a fifth from its peak"
    elif found.stiffens_at is not None:
        reason = (
            f"stiffens again near strain {found.stiffens_at:.2f}; "
            "in a simulation, the potential's cut-off then inflates the strength"
        )
    return {
        f"youngs_modulus{unit}": found.modulus,
        f"youngs_modulus{unit}_se": found.modulus_se,
        f"strength{unit}": found.strength,
        f"strength{unit}_se": found.strength_se,
        "failure_strain": found.failure_strain,
        "failure_strain_se": found.failure_strain_se,
        "elastic_from": found.elastic[0],
        "elastic_to": found.elastic[1],
        "reason": reason,
    }


def _to_GPa(header: str, given: str | None) -> float | None:
    """The factor for the unit that is given or that the header states."""
    for unit in [given] if given else [unit for _, unit, _ in splits(header) if unit]:
        if len(found := conversions(unit, "GPa")) == 1:
            return found[0].scale
    if given:
        raise UserError(f"--stress-unit {given!r} is not a unit of stress. Use one such as GPa, MPa or bar.")
    log.info("%r states no unit of stress, so the results are in its units. See --stress-unit.", header)
    return None


def _fractions(strain: pd.Series, unit: str | None) -> pd.Series:
    start, span = strain.iloc[0], strain.max() - strain.iloc[0]
    if unit == "length":
        return strain / start - 1 if start > 0 else strain * math.nan
    if abs(start) > span / 2 > 0:
        raise UserError(
            f"{strain.name!r} starts at {start:g}, and a strain starts near zero. "
            "If it is the specimen's length, add --strain-unit length."
        )
    if unit is None and says_percent(fold(str(strain.name))):
        unit = "percent"
    elif unit is None and strain.max() > 2:
        log.info("%r reaches %g, so it is read as percent. See --strain-unit.", strain.name, strain.max())
        unit = "percent"
    return strain / 100 if unit == "percent" else strain
