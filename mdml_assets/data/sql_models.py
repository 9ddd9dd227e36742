"""SQL models: one SELECT a file, joined by `{{ ref('name') }}`, run in an in-memory DuckDB."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import jinja2
import pandas as pd
import pyarrow as pa

from mdml_assets.core.errors import UserError, unknown
from mdml_assets.core.rejections import OUTDATED, Category
from mdml_assets.core.workers import interruptibly
from mdml_assets.data.query import identifier, literal, require_select, scratch_connection
from mdml_assets.home.partition import Partition, resource_folder

Given: TypeAlias = pd.DataFrame | Callable[["SqlModels"], pd.DataFrame]

_JINJA = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_JINJA.filters |= {
    "id": identifier,
    "literal": literal,
    "ids": lambda names: ", ".join(map(identifier, names)),
    "each": lambda names: " ".join(f"{identifier(name)}," for name in names),  # for a list that may be empty
}
_templates: dict[str, jinja2.Template] = {}


@functools.cache
def _thread(process_id: int) -> ThreadPoolExecutor:
    """Kept, as DuckDB's first statement in a thread costs more than a small model. A fork needs its own."""
    return ThreadPoolExecutor(1)


def render_model(partition: Partition, name: str, ref: Callable[[str], str] = identifier) -> str:
    """A model's SQL. `ref` is called with the name of each model or table that it reads."""
    spec = partition.spec
    path = partition.study.sql_files[name]
    variables: dict[str, Any] = {
        "inputs": spec.inputs,
        "targets": spec.targets,
        "state": spec.state_columns,
        "curation": spec.curation,
        "constants": partition.constants,
        "outdated": OUTDATED,
        "category": {one.name: literal(one) for one in Category},
    }
    try:
        text = path.read_text(encoding="utf-8-sig")
        if text not in _templates:
            _templates[text] = _JINJA.from_string(text)
        return _templates[text].render(variables, ref=ref)
    except (jinja2.TemplateError, UnicodeError) as error:
        raise UserError(f"The SQL model {path} does not render: {error}") from error


def is_shared(model: Path) -> bool:
    """Whether this is the file that all studies use, unless they have their own."""
    return model.parent == resource_folder("dbt_like_sql")


class SqlModels:
    """Builds a model once, after those that it refers to. `given` tables take the place of models."""

    def __init__(self, partition: Partition, given: Mapping[str, Given]) -> None:
        self.partition = partition
        self._given = given
        self._files = partition.study.sql_files
        self._connection = scratch_connection()
        self._built: set[str] = set()
        self._building: set[str] = set()

    def frame(self, name: str, columns: Iterable[str] = ()) -> pd.DataFrame:
        chosen = ", ".join(map(identifier, dict.fromkeys(columns))) or "*"
        sql = f"SELECT {chosen} FROM {self._ref(name)}"
        return self._run(lambda: self._connection.sql(sql).to_arrow_table()).to_pandas()

    def _run(self, statement: Callable[[], Any]) -> Any:
        """In a thread of its own, since in the main one DuckDB turns Ctrl-C into an error of the query."""
        future = _thread(os.getpid()).submit(statement)
        try:
            return interruptibly(future.result)
        finally:
            while not future.done():
                self._connection.interrupt()
                wait([future], timeout=0.05)

    def _ref(self, name: str) -> str:
        if name in self._building:
            raise UserError(f"The SQL model {name} depends on itself. Remove a ref('{name}').")
        if name not in self._built:
            self._building.add(name)
            self._build(name)
            self._building.remove(name)
            self._built.add(name)
        return identifier(name)

    def _create(self, name: str, sql: str) -> None:
        if not is_shared(self._files[name]):
            # Not all that passes for a SELECT can follow `AS`, but a view takes it, at twice the cost.
            require_select(sql)
            self._connection.register(view := f"{name} as written", self._connection.sql(sql))
            sql = f"FROM {identifier(view)}"
        self._connection.execute(f"CREATE TEMP TABLE {identifier(name)} AS {sql}")

    def _build(self, name: str) -> None:
        if (given := self._given.get(name)) is not None:
            frame = given if isinstance(given, pd.DataFrame) else given(self)
            self._connection.register(name, pa.Table.from_pandas(frame, preserve_index=False))
            return
        if name not in self._files:
            raise unknown("SQL model or table", name, [*self._given, *self._files])
        sql = render_model(self.partition, name, self._ref)
        try:
            self._run(lambda: self._create(name, sql))
        except (duckdb.Error, UserError) as error:
            raise UserError(f"The SQL model {self._files[name]} failed. {error}") from error
