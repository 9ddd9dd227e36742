"""The study's own sources and the user's files, in one table."""

import functools

import pandas as pd

from mdml_assets.core.conformance import load_function
from mdml_assets.core.errors import UserError
from mdml_assets.core.rejections import CATEGORY
from mdml_assets.data.adding import added_rows, with_assumed_errors, with_partition_column
from mdml_assets.data.reading import Reading, own_readers, read_file
from mdml_assets.data.row_ids import row_ids
from mdml_assets.data.rows import lay_out, value_types
from mdml_assets.data.shared_files import rows_of
from mdml_assets.home.partition import Partition, StudyConfig
from mdml_assets.home.schema import Source
from mdml_assets.hooks import SourceFunction

BOOKKEEPING = dict.fromkeys(("source", "kind", "citation", "file"), "str") | {
    "line": "Int64",
    "row_id": "str",
}


def literature_rows(partition: Partition) -> pd.DataFrame:
    literature = partition.spec.literature
    sources = literature.sources.items() if literature.builtin else ()
    frames = [_source_rows(partition, name, source) for name, source in sources if source.enabled]
    frames = [frame for frame in (*frames, *added_rows(partition)) if len(frame)]
    rows = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    values = list(value_types(partition.spec))
    rows = lay_out(partition, rows.filter([*values, *BOOKKEEPING, "reason", CATEGORY]), BOOKKEEPING)
    return rows.assign(row_id=row_ids(rows, [*partition.spec.inputs, *partition.spec.targets]))


def read_source(study: StudyConfig, source: Source) -> Reading:
    """Of a source that is a file."""
    spec = study.spec
    columns = with_partition_column(study, spec.all_columns)
    required = [one for one, column in spec.inputs.items() if column.type != "text"]
    required += ["partition"] if len(study.keys) > 1 else []
    path = study.file(str(source.file))
    return read_file(path, columns, required, readers=own_readers(study), targets=list(spec.targets))


def _source_rows(partition: Partition, name: str, source: Source) -> pd.DataFrame:
    study, spec = partition.study, partition.spec
    if source.function:
        rows = load_function(study.resolve, source.function, SourceFunction, source.parameters)(partition)
        if not isinstance(rows, pd.DataFrame):
            raise UserError(f"literature.sources.{name}: {source.function} must return a pandas DataFrame.")
    else:
        rows = rows_of(study, study.file(str(source.file)), "", functools.partial(read_source, study, source))
    if "partition" in rows:
        # A row that names no partition stays, to be rejected with the reader's reason.
        named = rows["partition"].dropna().unique()
        elsewhere = [text for text in named if study.find_key(text) != partition.key]
        rows = rows[~rows["partition"].isin(elsewhere)]
    stated = {"source": name, "kind": source.kind, "citation": source.citation or None, "file": source.file}
    own = {
        name: rows[name].fillna(value) if value else rows[name]
        for name, value in stated.items()
        if name in rows
    }
    rows = rows.assign(**stated | own)
    return with_assumed_errors(rows, spec.targets, source.relative_se)
