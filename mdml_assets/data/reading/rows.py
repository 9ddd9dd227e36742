"""A file's rows under a study's names and in its units."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mdml_assets.core.columns import Column
from mdml_assets.core.errors import UnknownName, UnreadableFile, UserError
from mdml_assets.core.messages import log, option
from mdml_assets.core.rejections import Category
from mdml_assets.data.reading.formats import Readers, load_table
from mdml_assets.data.reading.headers import Vocabulary, rivals_of_defaults
from mdml_assets.data.reading.matching import Match, Matcher, column_option, find_header, parse_mapping
from mdml_assets.data.reading.numbers import NumberReader, explain, holds_numbers, looks_numeric
from mdml_assets.data.reading.parsing import COMPOSITION, PHASE, RowParser
from mdml_assets.data.reading.selection import add_constants, keep_where, pairs, require_columns, rows_with
from mdml_assets.data.reading.table import ReadOptions, Table, as_text, fold, listed
from mdml_assets.data.reading.units import says_percent

CITATION = Column(type="text", aliases=["reference", "ref", "doi", "source"])
_NO_OPTIONS = ReadOptions()


@dataclass(frozen=True)
class Reading:
    """The rows, and how they were understood."""

    rows: pd.DataFrame
    matches: dict[str, Match]
    ignored: list[str]  # headers
    sheet: str | None
    title: str
    cells: pd.DataFrame  # of the same rows, as the file has them


@contextlib.contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Name the file in any message about it."""
    try:
        yield
    except UserError as error:
        raise (UnknownName if isinstance(error, UnknownName) else UnreadableFile)(
            f"{path}: {error}"
        ) from error


def read_file(
    path: Path,
    columns: Mapping[str, Column],
    required: Sequence[str],
    options: ReadOptions = _NO_OPTIONS,
    readers: Readers | None = None,
    *,
    targets: Sequence[str] = (),
    stand_ins: Callable[[], Mapping[str, str]] = dict,
    unread: Mapping[str, Column] | None = None,
) -> Reading:
    """One row for each data row, in order. The file must have all of `required`, and one of any `targets`.

    Its columns are those of `columns` that the file has or that have a default, `<name>_se` and `citation`
    where the file has them, `line`, and `reason`: None, or why the row cannot be used, with its
    `rejection_category`.
    `stand_ins` gives, for a required column, another from which the caller can work it out. It is called
    only if the file lacks a required one, or a value of one. `unread` are further columns that it may hold.
    """
    wanted = {**columns, "citation": CITATION}
    named = {fold(parse_mapping(text)[0]) for text in options.columns}
    vocabulary = Vocabulary(wanted)

    def recognises(text: str) -> bool:
        return fold(text) in named or vocabulary.recognises(text)

    with naming_file(path):
        table = load_table(Path(path), options, recognises, readers or {})
        if table.cells.empty:
            raise UserError("It has no data rows. Check that it was saved whole.")
        defaults = [name for name, column in columns.items() if column.default is not None]
        # A stored file was accepted, so a target that is now in doubt is one that the study has gained since.
        needed = () if options.stored and targets else targets or columns
        matcher = Matcher(table, wanted, [*required, *defaults, *needed, "partition"], options.stored)
        matcher.follow(options.columns)
        matcher.guess(targets)
        add_constants(matcher, options.constants)
        _keep_wanted_properties(table, matcher.matches, targets)
        lacking = [name for name in required if name not in (*matcher.matches, *matcher.unitless, *defaults)]
        others = stand_ins() if lacking else {}
        required = [others[n] if n in lacking and others.get(n) in matcher.matches else n for n in required]
        require_columns(matcher, [name for name in required if name not in defaults], targets, others)
        absent = [name for name in defaults if name not in matcher.matches and not options.stored]
        for header, name, unit in rivals_of_defaults({**(unread or {}), **columns}, absent, matcher.free):
            raise UserError(
                f"{header!r} may be {name}, which is otherwise taken as {columns[name].default}. If it is, "
                f"add {column_option(header, name, unit)}. If not, add {column_option(header, '')}."
            )
        for name, doubt in matcher.left_out.items():
            (log.warning if name in targets else log.info)("Leaving out %s. %s", name, doubt)
        picked = {find_header(name, matcher.headers) for name, _ in pairs("where", options.where)}
        later = keep_where(table, options.where, wanted)
        rows = RowParser(matcher, required, stand_ins).frame(picked)
        for name, values in later.items():
            if name not in rows:
                raise UserError(
                    f"It has no column {name!r} for {option('where')}. Its columns are {listed(table.cells)}."
                )
            rows = rows_with(rows, name, values)
    ignored = [header for header in matcher.free if not (PHASE.search(header) or COMPOSITION.search(header))]
    cells = table.cells.loc[rows.index, matcher.headers].reset_index(drop=True)
    return Reading(rows.reset_index(drop=True), matcher.matches, ignored, table.sheet, table.title, cells)


def _keep_wanted_properties(table: Table, matches: Mapping[str, Match], targets: Sequence[str]) -> None:
    """A database's file holds several properties, and the rows of the others are not this study's."""
    used = {match.header for name, match in matches.items() if name in targets or not targets}
    if headers := [header for header in table.properties if header in used and header in table.cells]:
        table.cells = table.cells[(table.cells[headers] != "").any(axis=1)]


def read_cells(path: Path, sheet: str | None = None, encoding: str | None = None) -> pd.DataFrame:
    """The file's table under its own headers. A column that holds mostly numbers is float, NaN for empty."""
    with naming_file(path):
        table = load_table(Path(path), ReadOptions(sheet, encoding=encoding), lambda _: False, {})
        cells = table.cells
        for line, fault in table.faults.items():
            if fault.category != Category.SUMMARY_ROW and not table.properties:
                raise UserError(f"Line {line}: {fault}. Correct that line.")
        cells = cells[~cells.index.isin(list(table.faults))]
        if cells.empty:
            raise UserError("It has no data rows. Check that it was saved whole.")
        numeric = [header for header in cells.columns if holds_numbers(cells[header])]
        reader = NumberReader([cells[header] for header in numeric], table.delimiter)
        parsed = {}
        for header in numeric:
            numbers = reader.read(cells[header], 1 if says_percent(header) else 0.01)
            for row, text in as_text(cells[header][numbers.unreadable]).items():
                if looks_numeric(text):
                    raise UserError(f"Line {row}, {header!r}: {explain(text)}.")
            parsed[header] = numbers.values
    texts = {header: cells[header].where(cells[header] != "") for header in cells if header not in parsed}
    return pd.DataFrame(parsed | texts, index=cells.index)[list(cells)].reset_index(drop=True)
