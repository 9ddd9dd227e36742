"""The ids of literature rows, by which rulings and audits name them."""

from collections.abc import Sequence

import pandas as pd

from mdml_assets.data.query import identifier, scratch_connection


def row_ids(rows: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Hashes of what each row says in these columns, and of where it stands."""
    return content_ids(rows, ["partition", "source", "line", *columns])


def content_ids(rows: pd.DataFrame, columns: Sequence[str]) -> pd.Series:
    """Hashes of what each row says in these columns, and of how many rows before it say the same."""
    rows = rows[list(columns)]
    connection = scratch_connection()
    connection.register(
        "given", rows.assign(repeat=rows.groupby(list(rows), dropna=False, sort=False).cumcount())
    )
    fields = ", ".join(f"coalesce({identifier(name)}::VARCHAR, '')" for name in [*rows, "repeat"])
    ids = connection.sql(f"SELECT left(md5(concat_ws('|', {fields})), 16) AS id FROM given")
    return ids.to_arrow_table().to_pandas()["id"].astype("str")
