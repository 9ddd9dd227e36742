"""Which of a file's columns is which of a study's, and in what unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdml_assets.core.columns import Column
from mdml_assets.core.errors import UserError, unknown
from mdml_assets.core.messages import option, worded
from mdml_assets.data.reading.headers import Claim, Vocabulary, splits, uncertainty, unit_splits
from mdml_assets.data.reading.numbers import NumberReader, holds_numbers
from mdml_assets.data.reading.quantities import is_angular, is_difference, may_be_difference
from mdml_assets.data.reading.table import Table, fold, listed
from mdml_assets.data.reading.units import PERCENT, Conversion, are_unlike_ratios, conversions

_MAPPING = re.compile(r"(.*)=\s*(\w*)\s*(?:\[(.*)\])?\s*", re.DOTALL)


@dataclass(frozen=True)
class Match:
    header: str
    conversion: Conversion = Conversion()  # noqa: RUF009 (it is frozen)
    relative: bool = False  # an uncertainty given as a fraction of the value
    coverage: float = 1.0  # an uncertainty given as this many standard errors


def column_meaning(name: str, unit: str = "") -> str:
    return f"{name}[{unit}]" if unit else name


def column_option(header: str, name: str, unit: str = "") -> str:
    """For a message: how to say what a header means. With no name, how to ignore it."""
    return option("columns", {header: column_meaning(name, unit)})


def names_of(name: str, column: Column, header: str = "") -> str:
    """Every name of a column, from which `conversions` tells its kind of quantity."""
    # An alias such as ω is for other files, and does not mean that this one is in radians.
    aliases = [alias for alias in column.aliases if not is_angular(alias)]
    return "; ".join([name, column.label, *aliases, header])


def parse_mapping(text: str) -> tuple[str, str, str | None]:
    """HEADER=name[unit] as its three parts."""
    if not (match := _MAPPING.fullmatch(text)) or not match[1].strip():
        form = worded("'HEADER=name[unit]'", column_option("HEADER", "name", "unit"))
        raise UserError(f"Cannot read {option('columns')} {text!r}. Write it as {form}.")
    return match[1].strip(), match[2], None if match[3] is None else match[3].strip()


def find_header(text: str, headers: Sequence[str]) -> str | None:
    """The header that a user means: as typed, in any case, or without its unit."""
    for found in (
        [header for header in headers if header == text],
        [header for header in headers if fold(header) == fold(text)],
        [h for h in headers if any(marked and fold(q) == fold(text) for q, _, marked in splits(h))],
        [h for h in headers if any(marked and fold(q) == fold(f"{text}.") for q, _, marked in splits(h))],
    ):
        if len(found) == 1:
            return found[0]
    return None


def _qualifier(header: str) -> str | None:
    """The `l` of `Viscosity (l, uPa*s)`."""
    found = re.search(r"[(\[]([^,;()]+)[,;] ", header)
    return found[1] if found else None


def _require_certain(header: str, name: str, wanted: str, conversion: Conversion, quantity: str) -> None:
    unit = conversion.unit
    if are_unlike_ratios(unit, wanted):
        raise UserError(
            f"{header!r} is in {unit} and {name} in {wanted or 'no unit'}, "
            f"which may not measure the same thing. If they do, add {column_option(header, name, unit)}."
        )
    if conversion.offset and may_be_difference(quantity) and not is_difference(quantity):
        step = "delta_degF" if unit in ("degF", "degR") else "delta_degC"
        raise UserError(
            f"{header!r} may be a temperature, or a difference of two. "
            f"Add {column_option(header, name, unit)} or {column_option(header, name, step)}."
        )
    for word, meanings in (("tons?", ("tonne", "short_ton")), ("gal(?:lon)?s?", ("gal", "imperial_gallon"))):
        if conversion.scale != 1 and (found := re.search(rf"\b{word}\b", unit)):
            options = (column_option(header, name, unit.replace(found[0], one)) for one in meanings)
            raise UserError(f"The size of a {found[0]} depends on the country. Add {' or '.join(options)}.")


class Matcher:
    """Fills `matches`, by column name and by `<name>_se`: first from options, then from headers."""

    def __init__(
        self, table: Table, columns: Mapping[str, Column], essential: Sequence[str], stored: bool = False
    ) -> None:
        self.table, self.columns, self.stored = table, columns, stored
        self.essential = essential  # the columns about which a doubt is an error
        self.vocabulary = Vocabulary(columns)
        self.headers = list(table.cells.columns)
        self.free = list(self.headers)  # not yet matched
        self.matches: dict[str, Match] = {}
        self.unitless: dict[str, str] = {}  # name: header, kept for one message about them all
        self.left_out: dict[str, UserError] = {}  # the columns that were in doubt, but are not essential

    def follow(self, options: Sequence[str]) -> None:
        mappings = [parse_mapping(text) for text in dict.fromkeys(options)]
        names = {fold(name): name for name in self.columns}
        numeric = {name: column for name, column in self.columns.items() if column.numeric}
        # A renamed column keeps its old name as an alias, and a stored file's options use that.
        names = {fold(f"{old}_se"): f"{name}_se" for name, c in numeric.items() for old in c.aliases} | names
        names |= {fold(f"{name}_se"): f"{name}_se" for name in numeric}
        for given, word, unit in sorted(mappings, key=lambda mapping: mapping[1].endswith("_se")):
            if (header := find_header(given, list(self.table.cells.columns))) is None:
                raise UserError(f"It has no column {given!r}. Its columns are {listed(self.table.cells)}.")
            if header not in self.free:
                raise UserError(f"{option('columns')} names {header!r} twice. Give it once.")
            self.free.remove(header)
            if not word:
                continue
            name = names.get(fold(word)) or next(iter(self.vocabulary.meanings.get(fold(word), ())), None)
            if name is None:
                raise unknown("column", word, self.columns)
            if name in self.matches:
                raise UserError(f"{option('columns')} gives {name} twice. Give it once.")
            if name not in self.columns:
                self.matches[name] = self._error_match(header, name.removesuffix("_se"), unit, 1.0)
            elif unit is not None:
                self.matches[name] = Match(header, self.convert(header, name, unit, typed=True))
            else:
                self.matches[name] = Match(header, self.convert(header, name, self._own_unit(header, name)))

    def _own_unit(self, header: str, name: str) -> str | None:
        """The unit in a header that an option has named without one."""
        column = self.columns[name]
        if not column.numeric or fold(header) == fold(name):
            return column.unit
        fitting = [unit for _, unit, _ in unit_splits(header) if conversions(unit, column.unit)]
        if self.stored and not fitting:  # it was accepted, so `Sensor 1 K` is in kelvin
            fitting = [unit for _, unit, _ in splits(header) if unit and conversions(unit, column.unit)]
        return fitting[-1] if fitting else None if column.unit else ""

    def guess(self, targets: Sequence[str]) -> None:
        """Match the headers that no option has named."""
        claimed: dict[str, list[tuple[str, Claim]]] = {}
        for header in self.free:
            for claim in self.vocabulary.claims(header):
                claimed.setdefault(claim.name, []).append((header, claim))
        for name, candidates in claimed.items():
            if name in self.matches:
                continue
            if name in self.essential and len(candidates) == 1 and candidates[0][1].unit is None:
                self.unitless[name] = candidates[0][0]
                continue
            try:
                self.matches[name] = self._choose(name, candidates)
            except UserError as error:
                if name in self.essential:
                    raise
                self.left_out[name] = error
        numbers = [match.header for name, match in self.matches.items() if self._is_number(name)]
        if shared := [header for header in numbers if numbers.count(header) > 1]:
            one, other = [name for name, match in self.matches.items() if match.header == shared[0]][:2]
            remedy = column_option(shared[0], one, self.columns[one].unit)
            raise UserError(f"{shared[0]!r} could be {one} or {other}. Say which, as in {remedy}.")
        taken = {*(match.header for match in self.matches.values()), *self.unitless.values()}
        self.free = [header for header in self.free if header not in taken]
        for header in list(self.free):
            self._match_uncertainty(header, targets)

    def _is_number(self, name: str) -> bool:
        return name in self.columns and self.columns[name].numeric

    def _choose(self, name: str, candidates: list[tuple[str, Claim]]) -> Match:
        column = self.columns[name]
        best = min(claim.rank for _, claim in candidates)
        if best == 0 or not column.numeric:
            candidates = [(header, claim) for header, claim in candidates if claim.rank == best]
        if len(candidates) > 1:
            # t (s) beside T (K) is not a temperature.
            fitting = [
                (h, c) for h, c in candidates if c.unit is not None and conversions(c.unit, column.unit)
            ]
            candidates = fitting or candidates
        # With `Viscosity (l, uPa*s)` picked, take `Density (l, kg/m3)`, and not `Density (v, kg/m3)`.
        picked = {_qualifier(match.header) for match in self.matches.values()} - {None}
        if len(alike := [header for header, _ in candidates if _qualifier(header) in picked]) == 1:
            return Match(alike[0], self.convert(alike[0], name, self._own_unit(alike[0], name)))
        header, claim = candidates[0]
        if len(candidates) > 1:
            remedy = column_option(header, name, self._own_unit(header, name) or column.unit)
            raise UserError(
                f"{listed(h for h, _ in candidates)} could each be {name}. Pick one, as in {remedy}."
            )
        return Match(header, self.convert(header, name, claim.unit))

    def convert(self, header: str, name: str, unit: str | None, *, typed: bool = False) -> Conversion:
        column = self.columns[name]
        if not column.numeric:
            if typed:
                raise UserError(f"{name} is not a number, so it takes no unit. Leave out [{unit}].")
            return Conversion()
        if unit is None:
            remedy = column_option(header, name, column.unit)
            raise UserError(f"{header!r} has no unit. Add {remedy}, with the file's unit in the brackets.")
        quantity = names_of(name, column, header)
        found = conversions(unit, column.unit, quantity=quantity, with_factor=typed)
        if not found and not typed and _qualifier(header) and (own := self._own_unit(header, name)):
            remedy = column_option(header, name, own)
            raise UserError(f"{header!r} may not be the study's {name}. If it is, add {remedy}.")
        if not found:
            raise UserError(
                f"The unit {unit!r} of {header!r} does not convert to {column.unit or 'a pure number'}, as "
                f"{name} needs. Add {column_option(header, name, 'UNIT')} with its true unit, "
                f"or {column_option(header, '')} to skip it."
            )
        if len(found) > 1 and not typed:
            # MPA is MPa or mPa. They lie 10^9 apart, so the valid range may rule one out.
            found = [one for one in found if self._in_range(header, column, one)] or found
        if len(found) > 1:
            raise UserError(
                f"The unit {unit!r} of {header!r} could be {' or '.join(one.unit for one in found)}. "
                f"Say which, as in {column_option(header, name, found[0].unit)}."
            )
        if not (typed or self.stored):
            _require_certain(header, name, column.unit, found[0], quantity)
        return found[0]

    def _in_range(self, header: str, column: Column, conversion: Conversion) -> bool:
        cells = self.table.cells[header].iloc[:1000]
        values = conversion.values(NumberReader([cells], self.table.delimiter).read(cells).values)
        values = values[np.isfinite(values) & (values != 0)]
        return bool(column.range and values.size and column.range[0] <= np.median(values) <= column.range[1])

    def _match_uncertainty(self, header: str, targets: Sequence[str]) -> None:
        if (said := uncertainty(header)) is None or not holds_numbers(self.table.cells[header]):
            return
        name, unit = None, None
        for quantity, stated, _ in splits(f"? {said.of}" if said.of[:1] in "([/,%" else said.of):
            if name := self._owner(header, quantity.strip(), targets):
                unit = stated
                break
        if name is None or f"{name}_se" in self.matches:
            return
        if unit is None and said.relative:
            remedy = column_option(header, f"{name}_se", "%")
            raise UserError(f"{header!r} may be in % or a fraction. Add {remedy}, or [1] for a fraction.")
        if unit is None and fold(said.of) == fold(name):
            unit = self.columns[name].unit
        self.matches[f"{name}_se"] = self._error_match(header, name, unit, said.coverage)
        self.free.remove(header)

    def _owner(self, header: str, quantity: str, targets: Sequence[str]) -> str | None:
        """The column that an uncertainty belongs to."""
        numbers = {match.header: name for name, match in self.matches.items() if self._is_number(name)}
        headers = list(self.table.cells.columns)
        left = headers[headers.index(header) - 1] if header != headers[0] else ""
        if quantity == "?":
            present = [name for name in numbers.values() if name in targets]
            last = all(headers.index(other) < headers.index(header) for other in numbers)
            return present[0] if len(present) == 1 and last else numbers.get(left)
        for other, name in numbers.items():
            own = {fold(words) for words, _, _ in splits(other)}
            if fold(quantity) in own or name in self.vocabulary.meanings.get(fold(quantity), ()):
                return name
        # ILThermo's exports shorten the name: "Delta elec".
        return numbers.get(left) if len(quantity) > 2 and fold(left).startswith(fold(quantity)) else None

    def _error_match(self, header: str, name: str, unit: str | None, coverage: float) -> Match:
        """An uncertainty without a unit is in that of its values."""
        wanted = self.columns[name].unit
        relative = unit in ("1", *PERCENT) and unit != wanted
        if relative and name in self.matches and self.matches[name].conversion.unit == unit:
            relative = False
        if relative:
            found = [Conversion(1.0 if unit == "1" else 0.01, unit=str(unit))]
        elif unit is None:
            found = [self.matches[name].conversion] if name in self.matches else []
        else:
            found = conversions(unit, wanted, quantity=names_of(name, self.columns[name]), with_factor=True)
            if len(found) > 1 and name in self.matches:
                found = [one for one in found if one.scale == self.matches[name].conversion.scale]
        if len(found) != 1:
            raise UserError(
                f"The unit of {header!r} is unclear. Add {column_option(header, f'{name}_se', wanted)} with "
                f"the file's unit, or {column_option(header, '')} to ignore it."
            )
        return Match(header, found[0], relative, coverage)
