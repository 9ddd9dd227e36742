"""Checking the inputs of one case or one prediction, typed by name."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mdml_assets.core.choices import find_choice
from mdml_assets.core.columns import Column
from mdml_assets.core.errors import UserError, unknown
from mdml_assets.core.fields import Value
from mdml_assets.core.messages import worded

if TYPE_CHECKING:
    import pandas as pd


def parse_value(name: str, column: Column, given: Any) -> Value:
    if column.type == "text":
        return str(given)
    if column.type == "category":
        if (choice := find_choice(str(given), column.choices)) is None:
            raise unknown(name, str(given), column.choices)
        return choice
    try:
        number = float(given)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"{name} must be a number, such as 1.5, not {given!r}.")
    if column.type == "integer" and not number.is_integer():
        raise UserError(f"{name} must be a whole number, not {given}.")
    if column.range and not column.range[0] <= number <= column.range[1]:
        raise UserError(f"{out_of_range(name, column, number)}. Give a value inside it.")
    return int(number) if column.type == "integer" else number


def out_of_range(name: str, column: Column, number: float) -> str:
    assert column.range is not None
    low, high = column.range
    fault = "is negative, and so outside" if number < 0 <= low else "is outside"
    return f"{name}={number:g} {fault} the valid range, {low:g} to {high:g}"


def with_default(column: Column, values: "pd.Series", rows: "pd.DataFrame") -> "pd.Series":
    """The values of one column of these rows, with its default wherever that applies."""
    empty = values.isna()
    for other in rows.columns.intersection(column.needed_with):
        empty &= rows[other].isna() | (rows[other] == "")
    return values.mask(empty, column.default)


def parse_values(columns: Mapping[str, Column], given: Mapping[str, Any]) -> dict[str, Value]:
    """Those of the columns that are given or have a default, checked and in the study's order."""
    names = {name.lower(): name for name in columns}
    # An alias such as T carries no unit, so only the name says what a number means.
    names |= {alias.lower(): name for name, c in columns.items() if not c.unit for alias in c.aliases}
    values: dict[str, Any] = {}
    for name, value in given.items():
        if name.lower() not in names:
            raise unknown("input", name, columns)
        values[names[name.lower()]] = value
    for name, column in columns.items():
        if name not in values and column.default is not None:
            if others := [other for other in column.needed_with if values.get(other, "") != ""]:
                raise UserError(f"Missing input: {name}, which is needed with {others[0]}.")
            values[name] = column.default
    return {
        name: parse_value(name, column, values[name]) for name, column in columns.items() if name in values
    }


def parse_inputs(columns: Mapping[str, Column], given: Mapping[str, Any]) -> dict[str, Value]:
    """As `parse_values`, with every column required."""
    values = parse_values(columns, given)
    if missing := [name for name in columns if name not in values]:
        form = worded(f"{missing[0]}=VALUE", f'`{{"{missing[0]}": VALUE}}`')
        raise UserError(f"Missing input: {', '.join(missing)}. Give it as {form}.")
    return values


def describe_inputs(inputs: Mapping[str, Any]) -> str:
    """As they would be typed, but with a long text such as a structure cut short."""
    return " ".join(
        f"{name}={value:.40}" if isinstance(value, str) else f"{name}={value:g}"
        for name, value in inputs.items()
        if value != ""
    )
