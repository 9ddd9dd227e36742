"""`mdml keep`, `mdml drop` and `mdml rulings`: overriding the filters."""

from typing import Annotated

import typer

import mdml_assets as mdml
from mdml_assets.cli.app import Format, FormatOption, Key, StudyName, app
from mdml_assets.cli.printing import print_rows

Subjects = Annotated[list[str], typer.Argument(metavar="ROW_ID|SOURCE...", help="As in curated or rejected.")]
Reason = Annotated[str, typer.Option(help="Why. The audit shows it.")]


@app.command()
def keep(name: StudyName, subjects: Subjects, reason: Reason, key: Key = None) -> None:
    """Keep a row, or all of a source, that a filter rejects."""
    mdml.Study(name).keep(subjects, reason, key)


@app.command()
def drop(name: StudyName, subjects: Subjects, reason: Reason, key: Key = None) -> None:
    """Reject a row, or all of a source, that the filters keep."""
    mdml.Study(name).drop(subjects, reason, key)


@app.command()
def rulings(
    name: StudyName,
    key: Key = None,
    withdraw: Annotated[
        list[str] | None, typer.Option(metavar="ROW_ID|SOURCE", help="Undo this ruling.")
    ] = None,
    format: FormatOption = Format.table,
) -> None:
    """List what `keep` and `drop` have recorded."""
    study = mdml.Study(name)
    if withdraw:
        study.withdraw(withdraw, key)
    if len(rows := study.rulings(key)) or not withdraw or format is not Format.table:
        print_rows(rows, format)
