"""`NAME=VALUE` as a user types it: with any alias or unit that a file may have, or as a sweep."""

import contextlib
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets.core.columns import Column
from mdml_assets.core.errors import UserError, unknown
from mdml_assets.core.messages import log
from mdml_assets.data.reading.headers import Claim, Vocabulary, rivals_of_defaults
from mdml_assets.data.reading.matching import names_of
from mdml_assets.data.reading.units import Conversion, are_unlike_ratios, conversions

MAX_POINTS = 1_000_000
SPAN_POINTS = 50  # of FROM:TO with no count
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_TYPED = re.compile(
    rf"(?:(?P<start>{_NUMBER}):(?P<stop>{_NUMBER})(?::(?P<count>\d+))?(?P<log>:log)?"
    rf"|(?P<list>{_NUMBER}(?:\|{_NUMBER})*))"
    r"\s*\[?(?P<unit>(?:(?<=[\s\[])1/|[^\d\s.,:|±+\-\[\]])[^\]:|]*)?\]?"
)


def claim_of(columns: Mapping[str, Column], given: str, what: str = "input") -> Claim:
    """The column that a typed name means."""
    if given in columns:
        return Claim(given, columns[given].unit, 0)
    if not (claims := Vocabulary(columns).claims(given)):
        raise unknown(what, given, columns)
    best = [claim for claim in claims if claim.rank == 0] or claims
    if len(best) > 1:
        raise UserError(f"{given} could be {' or '.join(one.name for one in best)}. Use one of these names.")
    return best[0]


def read_assignments(columns: Mapping[str, Column], given: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The values of each column, under its own name and in its own unit.

    A value is a number, a list, or a text such as `25 C`, `1|5|10`, `100:200:11` or `0.1:100:7:log bar`.
    One that is none of these is left as it is, for the caller to judge.
    """
    found: dict[str, list[Any]] = {}
    assumed = []
    for typed, value in given.items():
        claim = claim_of(columns, str(typed))
        if claim.name in found:
            raise UserError(f"{claim.name} is given twice. Give it once.")
        items = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        found[claim.name] = [
            one for item in items for one in _values(str(typed), claim, columns[claim.name], item)
        ]
        if not found[claim.name]:
            raise UserError(f"{typed} has no values. Give at least one.")
        if claim.unit is None and not any(map(_unit_in, items)):
            assumed.append(f"{typed} in {columns[claim.name].unit}")
    if assumed:
        log.info("No unit is given, so taking %s.", " and ".join(assumed))
    return found


def single_values(columns: Mapping[str, Column], given: Mapping[str, Any]) -> dict[str, Any]:
    """As `read_assignments`, where a sweep makes no sense."""
    found = read_assignments(columns, given)
    for name, values in found.items():
        if len(values) > 1:
            raise UserError(f"{name} takes one value here, and has {len(values)}.")
    return {name: values[0] for name, values in found.items()}


def _typed(value: Any) -> re.Match[str] | None:
    return _TYPED.fullmatch(str(value).strip().replace("−", "-"))


def _unit_in(value: Any) -> str | None:
    match = _TYPED.fullmatch(value.strip()) if isinstance(value, str) else None
    return match["unit"] if match else None


def _values(typed: str, claim: Claim, column: Column, value: Any) -> list[Any]:
    if not column.numeric and isinstance(value, str) and value not in column.choices:
        return [value] if "\n" in value else list(value.split("|"))  # several lines are a file's content
    if not column.numeric or not (match := _typed(value)):
        return [value]
    if match["list"]:
        numbers = np.array(match["list"].split("|"), float)
    else:
        start, stop, count = float(match["start"]), float(match["stop"]), int(match["count"] or SPAN_POINTS)
        if not 2 <= count <= MAX_POINTS or not np.isfinite([start, stop]).all():
            raise UserError(
                f"{typed}={value}: a sweep is FROM:TO:COUNT, with a count of 2 to {MAX_POINTS:,}."
            )
        if match["log"] and min(start, stop) <= 0:
            raise UserError(f"{typed}={value}: a logarithmic sweep needs positive ends.")
        spaced = (np.geomspace if match["log"] else np.linspace)(start, stop, count)
        numbers = np.array([float(f"{one:.12g}") for one in spaced])
        if column.type == "integer" and not match["count"]:
            numbers = pd.unique(numbers.round())
    unit = (match["unit"] or "").strip() or claim.unit
    return list(_conversion(typed, claim.name, column, unit).values(numbers).tolist())


def _conversion(typed: str, name: str, column: Column, unit: str | None) -> Conversion:
    if unit is None:
        return Conversion()
    found = conversions(unit, column.unit, quantity=names_of(name, column, typed))
    if len(found) > 1:
        raise UserError(f"The unit {unit!r} of {typed} could be {' or '.join(one.unit for one in found)}.")
    if not found or (unit != column.unit and are_unlike_ratios(found[0].unit, column.unit)):
        remedy = "" if column.unit else " Give it a `unit` in study.toml, or leave the unit out."
        raise UserError(
            f"The unit {unit!r} of {typed} does not convert to {column.unit or 'a pure number'}, "
            f"as {name} needs.{remedy}"
        )
    return found[0]


def with_own_names(
    rows: pd.DataFrame, columns: Mapping[str, Column], wanted: Collection[str]
) -> pd.DataFrame:
    """The rows, with each wanted column that they hold under an alias or in another unit."""
    vocabulary, missing = Vocabulary(columns), set(wanted) - set(rows)
    found: dict[str, pd.Series] = {}
    for header, values in rows.items():
        if header in columns:
            if header not in wanted or not columns[str(header)].numeric or values.dtype.kind != "O":
                continue
        elif not any(one.name in missing for one in vocabulary.claims(str(header))):
            continue
        claim = claim_of(columns, str(header))
        name, column = claim.name, columns[claim.name]
        if name in found:
            raise UserError(f"More than one column could be {name}. Give the right one that name.")
        found[name] = _converted(str(header), claim, column, values) if column.numeric else values
    for header, name, unit in rivals_of_defaults(columns, sorted(missing - set(found)), map(str, rows)):
        raise UserError(
            f"The column {header} may be {name}, which is otherwise taken as {columns[name].default}. "
            f"If it is, name it '{name} ({unit})'. If not, add a column {name}."
        )
    return rows.assign(**found)


def _converted(header: str, claim: Claim, column: Column, cells: pd.Series) -> pd.Series:
    """A cell may state its own unit. One that is no single quantity stays, for the caller to judge."""

    def quantity(cell: Any) -> Any:
        match = _typed(cell)
        if match and match["unit"] and match["list"] and "|" not in match["list"]:
            with contextlib.suppress(UserError):
                return _values(header, claim, column, cell)[0]
        return cell

    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if claim.unit is None and numbers.notna().any():
        raise UserError(
            f"The column {header} has no unit. Name it {claim.name}, or '{header} ({column.unit})'."
        )
    unit = None if header == claim.name else claim.unit
    converted = pd.Series(
        _conversion(header, claim.name, column, unit).values(numbers.to_numpy()), cells.index
    )
    texts = cells[numbers.isna() & cells.notna()].astype(object)
    return converted.astype(object).fillna(texts.map(quantity)) if len(texts) else converted
