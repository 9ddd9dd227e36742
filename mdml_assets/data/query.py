"""Read-only SQL over the published tables."""

import functools
import glob
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb

from mdml_assets.core.errors import UserError


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def sealed_connection(
    readable: list[str] | None = None, threads: int | None = None
) -> duckdb.DuckDBPyConnection:
    """An in-memory database that reaches no network, and no file but these."""
    connection = duckdb.connect(config={"temp_directory": ""})
    if threads:
        connection.execute(f"SET threads = {threads:d}")
    connection.execute(f"SET allowed_paths = [{', '.join(map(literal, readable or []))}]")
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return connection


@functools.cache
def _shared_database() -> duckdb.DuckDBPyConnection:
    return sealed_connection(threads=1)  # one thread keeps sums and row order reproducible


def scratch_connection() -> duckdb.DuckDBPyConnection:
    """One whose temporary tables no other sees. A new database would cost as much as several queries."""
    return _shared_database().cursor()


def require_select(sql: str) -> None:
    types = [statement.type.name for statement in duckdb.extract_statements(sql)]
    # DuckDB expands a PIVOT into several statements, so what holds it is told by its first word.
    pivots = types == ["MULTI"] and re.match(r"\s*(PIVOT|SELECT|FROM)\b", sql, re.IGNORECASE)
    if types != ["SELECT"] and not pivots:
        raise UserError("The SQL must be one SELECT statement: published tables are read-only.")


def select(
    sql: str, tables: Mapping[tuple[str, str], list[Path]], default_schema: str | None, if_none: str
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns and rows of one SELECT over Parquet files, given by schema and table."""
    named = {key: list(map(str, paths)) for key, paths in tables.items() if paths}
    try:
        require_select(sql)
        # DuckDB reads a path as a pattern, and must be allowed both the pattern and the file.
        files = [path for paths in named.values() for path in paths]
        connection = sealed_connection([*files, *map(glob.escape, files)])
        for (study, table), paths in named.items():
            patterns = ", ".join(literal(glob.escape(path)) for path in paths)
            connection.execute(
                f"CREATE SCHEMA IF NOT EXISTS {identifier(study)}; "
                f"CREATE VIEW {identifier(study)}.{identifier(table)} AS "
                f"FROM read_parquet([{patterns}], union_by_name = true)"
            )
        if default_schema in {study for study, _ in named}:
            connection.execute(f"USE {identifier(str(default_schema))}")
        # Selecting from the result renames repeated columns, which a record could not hold.
        rows = connection.sql(sql).select("*")
        return rows.columns, rows.fetchall()
    except duckdb.CatalogException as error:
        names = ", ".join(".".join(key) for key in tables) or if_none
        # DuckDB would blame the schema, which is made only for the tables that the text names.
        cause = re.sub(r" because schema .*", ".", str(error).splitlines()[0])
        raise UserError(f"{cause} Tables: {names}.") from error
    except duckdb.Error as error:
        raise UserError(f"The query failed. {error}") from error
