"""From a file of any format to its table."""

import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from mdml_assets.core.conformance import load_function
from mdml_assets.core.errors import MdmlError, UserError
from mdml_assets.core.messages import option
from mdml_assets.core.rejections import Category, Rejection
from mdml_assets.data.reading import lammps_output
from mdml_assets.data.reading.layout import require_size
from mdml_assets.data.reading.table import ReadOptions, Recogniser, Table
from mdml_assets.home.partition import StudyConfig
from mdml_assets.hooks import ReaderFunction

Readers = Mapping[str, ReaderFunction]  # by suffix, such as ".xyz"
MAX_BYTES = 250_000_000
MAX_TREE_BYTES = 50_000_000  # XML and JSON take many times their size in memory
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def own_readers(study: StudyConfig) -> Readers:
    named = study.spec.literature.readers
    return {suffix: load_function(study.resolve, name, ReaderFunction) for suffix, name in named.items()}


def own_reader(path: Path, readers: Readers) -> ReaderFunction | None:
    return next((reader for end, reader in readers.items() if path.name.lower().endswith(end.lower())), None)


def load_table(path: Path, options: ReadOptions, recognises: Recogniser, readers: Readers) -> Table:
    if not path.is_file():
        raise UserError(
            "It is a folder; name a file in it." if path.is_dir() else "No such file. Check its name."
        )
    suffix = path.suffix.lower()
    limit = MAX_TREE_BYTES if suffix in (".xml", ".json") else MAX_BYTES
    if path.stat().st_size > limit:
        raise UserError(f"It is over the size limit of {limit / 1e6:g} MB. Split it into smaller files.")
    own = own_reader(path, readers)
    content = b"" if own else path.read_bytes()
    if content.startswith(_WORKBOOKS):
        from mdml_assets.data.reading.workbook import read_workbook

        return read_workbook(content, options.sheet, recognises)
    if options.sheet is not None:
        raise UserError(f"It is not a workbook, so it has no sheets. Leave out {option('sheet')}.")
    if own:
        return _read_own(path, own)
    if not content:
        raise UserError("It is empty. Save or export it again.")
    if content.startswith(b"PAR1") or suffix == ".parquet":
        return _read_parquet(path)
    if suffix == ".json":
        return _read_json(content)
    if suffix == ".xml" or content.startswith(b"<?xml"):
        from mdml_assets.data.reading.nist import read_thermoml

        return read_thermoml(content)
    if lammps_output.is_log(content) and not options.stored:
        return lammps_output.log_table(path)
    if lammps_output.is_ave_time(content):
        return lammps_output.ave_time_table(path, content)
    from mdml_assets.data.reading.text import decode, read_text

    return read_text(decode(content, options), recognises)


def _read_own(path: Path, reader: ReaderFunction) -> Table:
    try:
        frame = pd.DataFrame(reader(path))
        table = Table.of(frame.drop(columns="reason", errors="ignore"))
        reasons = enumerate(frame.get("reason", ()), 1)
        table.faults = {
            line: Rejection(Category.SOURCE, text) for line, text in reasons if isinstance(text, str)
        }
        return table
    except MdmlError:
        raise
    except Exception as error:
        raise UserError(
            f"The study's reader failed: {type(error).__name__}: {error}. Check the file."
        ) from error


def _read_parquet(path: Path) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            require_size(file.metadata.num_rows * file.metadata.num_columns)
            frame = file.read().to_pandas(ignore_metadata=True)
            return Table(Table.of(frame).cells[frame.notna().any(axis=1).to_numpy()])  # no blank rows
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UserError(f"It does not open as Parquet ({error}). Export it again.") from error


def _read_json(content: bytes) -> Table:
    from mdml_assets.data.reading.nist import read_ilthermo

    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"It is not valid JSON ({error}). Download or export it again.") from error
    if isinstance(document, list) and all(isinstance(row, dict) for row in document):
        return Table.of(pd.DataFrame(document))
    return read_ilthermo(document)
