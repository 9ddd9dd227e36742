"""From matched cells to values, with a reason for each row that cannot be used."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mdml_assets.core.choices import find_choice
from mdml_assets.core.columns import Column
from mdml_assets.core.errors import UserError
from mdml_assets.core.rejections import CATEGORY, Category
from mdml_assets.core.values import with_default
from mdml_assets.data.reading.matching import Matcher
from mdml_assets.data.reading.numbers import NumberReader, Numbers, explain
from mdml_assets.data.reading.table import as_text, fold, listed
from mdml_assets.data.reading.units import PERCENT, PURE, conversions, says_percent

# Columns that show a row to be of another material than a study that does not read them can mean.
PHASE = re.compile(r"(?i)^phase$")
COMPOSITION = re.compile(r"(?i)(?:mole?|molar|mass|weight)[ _]fraction")
_SOLID = r"(?i)(?:metastable )?(?:crystal|solid|glass)"
_IMPURITY = 0.01


class RowParser:
    """Parses each matched column, and keeps the first reason against each row."""

    def __init__(
        self, matcher: Matcher, required: Sequence[str], stand_ins: Callable[[], Mapping[str, str]]
    ) -> None:
        self.stand_ins = stand_ins
        table, columns = matcher.table, matcher.columns
        self.cells, self.matcher, self.required = table.cells, matcher, required
        self.reasons, self.categories = np.full((2, len(self.cells)), None, dtype=object)
        self.unreadable: dict[str, np.ndarray] = {}
        faulty = self.cells.index.isin(list(table.faults))
        faults = [table.faults[line] for line in self.cells.index[faulty]]
        self.reasons[faulty] = [str(one) for one in faults]
        self.categories[faulty] = [one.category.value for one in faults]
        numeric = [m for name, m in matcher.matches.items() if name not in columns or columns[name].numeric]
        self.numbers = NumberReader([self.cells[match.header] for match in numeric], table.delimiter)

    def frame(self, picked: Collection[str | None]) -> pd.DataFrame:
        """`picked` are the headers by which the user has chosen the rows."""
        for header in self.matcher.headers:
            if PHASE.search(header) and header not in picked:
                self._reject_solids(header)
            elif COMPOSITION.search(header) and header not in picked and header in self.matcher.free:
                self._reject_mixtures(header)
        found: dict[str, Any] = {}
        for name, column in self.matcher.columns.items():
            if name in self.matcher.matches:
                found |= self._number(name, column) if column.numeric else {name: self._text(name, column)}
            elif column.default is not None:
                found[name] = pd.Series(None, self.cells.index, float if column.numeric else "str")
        rows = pd.DataFrame(found, index=self.cells.index)
        for name, column in self.matcher.columns.items():
            if column.default is not None:
                unreadable = self.unreadable.get(name, np.zeros(len(rows), bool))
                rows[name] = with_default(column, rows[name], rows).mask(unreadable, rows[name])
            if name in self.required and (empty := rows[name].isna()).any():
                if (other := self.stand_ins().get(name)) in rows:
                    empty &= rows[other].isna()
                self._reject(empty.to_numpy(), Category.MISSING_INPUT, column.lacking(name, "empty"))
        verdicts = pd.DataFrame({"reason": self.reasons, CATEGORY: self.categories}, rows.index, dtype=object)
        return pd.concat([rows.assign(line=rows.index), verdicts], axis=1)

    def _reject(self, which: np.ndarray, category: Category, reason: Any) -> None:
        """`reason` is one text, or one for each of the rows."""
        if which.any():
            first = pd.isna(self.reasons[which])
            self.categories[which] = np.where(first, category.value, self.categories[which])
            self.reasons[which] = np.where(first, np.asarray(reason, dtype=object), self.reasons[which])

    def _reject_solids(self, header: str) -> None:
        phases = as_text(self.cells[header]).str.lower()
        names = [name for name, match in self.matcher.matches.items() if match.header == header]
        readers = [self.matcher.columns[name] for name in names]
        if header in self.matcher.free or any(column.choices for column in readers):
            allowed = [choice.lower() for column in readers for choice in column.choices]
            solid = phases.str.match(_SOLID) & ~phases.isin(allowed)
            remedy = f" (to take it anyway, ignore the column {header!r})"
            self._reject(solid.to_numpy(), Category.SOLID, "a solid phase: " + phases[solid] + remedy)

    def _reject_mixtures(self, header: str) -> None:
        fractions = self.numbers.read(self.cells[header]).values
        reason = f"a mixture, by {header!r} (to take it anyway, ignore that column)"
        self._reject((fractions > _IMPURITY) & (fractions < 1 - _IMPURITY), Category.MIXTURE, reason)

    def _read(self, name: str, cells: pd.Series, percent: float = np.nan) -> Numbers:
        numbers = self.numbers.read(cells, percent)
        bad = as_text(cells[numbers.unreadable])
        for line, text in bad.drop_duplicates().head(50).items():
            if self._starts_table(name, text):
                raise UserError(f"Another table starts on line {line}, at {text!r}. Give each its own file.")
        reasons = bad.map({text: f"{name}: {explain(text)}" for text in bad.unique()})
        self._reject(numbers.unreadable, Category.UNREADABLE, reasons)
        self.unreadable[name] = numbers.unreadable
        return numbers

    def _starts_table(self, name: str, text: str) -> bool:
        """Whether a cell is a header or a unit, below which the numbers may mean something else."""
        if any(claim.unit for claim in self.matcher.vocabulary.claims(text)):
            return True
        unit = self.matcher.columns[name].unit if name in self.matcher.columns else ""
        return bool(unit and conversions(text.strip("[]"), unit))

    def _number(self, name: str, column: Column) -> dict[str, np.ndarray]:
        match = self.matcher.matches[name]
        cells, unit = self.cells[match.header], match.conversion.unit
        in_percent = unit in PERCENT or (unit in PURE and says_percent(match.header))
        percent = 1 if in_percent else 0.01 if unit in PURE else np.nan
        numbers = self._read(name, cells, percent)
        values = match.conversion.values(numbers.values)
        if column.type == "integer":
            self._reject(values % 1 > 0, Category.INVALID, f"{name} is not a whole number")
        errors = None if numbers.errors is None else match.conversion.differences(numbers.errors)
        if f"{name}_se" in self.matcher.matches:
            # Beside a value that is itself in per cent, an error of 2% is two points.
            shares = in_percent or (cells.dtype.kind != "f" and cells.str.endswith("%").to_numpy())
            one_percent = np.where(shares, percent * match.conversion.scale, np.abs(values) / 100)
            stated = self._errors(f"{name}_se", values, one_percent)
            errors = stated if errors is None else np.where(np.isnan(stated), errors, stated)
        return {name: values} if errors is None else {name: values, f"{name}_se": errors}

    def _errors(self, name: str, values: np.ndarray, one_percent: np.ndarray) -> np.ndarray:
        match = self.matcher.matches[name]
        cells, percent = self.cells[match.header], np.zeros(len(values), bool)
        if cells.dtype.kind != "f":
            percent, cells = cells.str.endswith("%").to_numpy(), cells.str.strip("±% ")
        amounts = np.abs(self._read(name, cells).values)
        stated = match.conversion.differences(amounts * np.abs(values) if match.relative else amounts)
        return np.where(percent, amounts * one_percent, stated) / match.coverage

    def _text(self, name: str, column: Column) -> pd.Series:
        cells = as_text(self.cells[self.matcher.matches[name].header])
        filled = cells != ""
        if column.type == "text":
            return (cells if cells.str.isascii().all() else cells.str.normalize("NFC")).where(filled)
        alike: dict[str, list[str]] = {}
        for choice in column.choices:
            alike.setdefault(fold(choice), []).append(choice)
        meanings = {text: find_choice(text, alike.get(fold(text), ())) for text in cells.unique()}
        values = cells.map(meanings).astype("str")
        if name in self.required or column.default is not None:
            unknown = self.unreadable[name] = (values.isna() & filled).to_numpy()
            known = listed(column.choices)
            reasons = [f"{name}: {text[:60]!r} is none of {known}" for text in cells[unknown]]
            self._reject(unknown, Category.INVALID, reasons)
        return values
