"""Predicting with a study's published models."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from mdml_assets.core.choices import find_choice
from mdml_assets.core.columns import Column
from mdml_assets.core.errors import NotRunYet, UserError, unknown
from mdml_assets.core.fields import ALL
from mdml_assets.core.hashing import hash_file
from mdml_assets.core.messages import log
from mdml_assets.core.values import out_of_range, parse_value, with_default
from mdml_assets.data.tables import partition_table
from mdml_assets.home.partition import Partition, StudyConfig
from mdml_assets.learning.published import Published
from mdml_assets.learning.storage import UnreadableModel, load_model
from mdml_assets.pipeline.graph import stages
from mdml_assets.pipeline.inspection import Inspectable
from mdml_assets.pipeline.model_file import Spans, open_model_file, spans_of
from mdml_assets.pipeline.records import Inspector, read_record

if TYPE_CHECKING:
    from mdml_assets.data.reading import ReadOptions


def load_published(partition: Partition, warn: bool = True) -> Published:
    """A partition's model as it was published. With `warn`, the log says if it is out of date."""
    home, study = partition.home, partition.study
    path, record = home.model(study.name, partition.key), read_record(partition, "surrogates")
    remedy = partition.run_command
    if record is None or not path.exists():
        raise NotRunYet(f"{partition} has no model in {home.root}. Train one with {remedy}.")
    try:
        if hash_file(path) != record.outputs.get(home.relative(path)):
            raise UnreadableModel("the file is not the one that was published")
        model = load_model(path, study.packages())
        if set(model.inputs) != set(partition.inputs) or set(model.targets) - set(study.spec.targets):
            raise UnreadableModel("the study's inputs or targets have changed")
    except UnreadableModel as error:
        raise UserError(
            f"The model of {partition} does not load: {error}. {remedy} rebuilds it from the curated rows."
        ) from error
    added = [target for target in study.spec.targets if target not in model.targets]
    model = replace(model, targets=list(study.spec.targets))
    if not warn:
        return model
    if (status := Inspector().status(partition, stages(study)["surrogates"])).state != "current":
        log.warning("The model of %s is out of date (%s). Update it with %s.", partition, status.why, remedy)
    for target in sorted(set(model.targets) - {one for fitted in model.fits for one in fitted.targets}):
        cause = "until it is trained again" if target in added else "for lack of data"
        log.warning("%s has no model of %s, %s, so that column is empty.", partition, target, cause)
    return model


class Predictor(Inspectable):
    """The published model of one partition. Without a partition, each row names its own."""

    def __init__(
        self, study: StudyConfig, partition: str | None = None, models: Mapping[str, Published] | None = None
    ) -> None:
        self.study = study
        single = partition is not None or len(study.keys) == 1
        self.key = study.partition(partition).key if single else None
        self._models = dict(models or {})
        self._stored_spans: Spans | None = None  # of a model file, which has no tables behind it
        if single or study.spec.learning.pooled:
            self.model(self.key)

    @classmethod
    def _from_file(cls, path: Path, partition: str | None, trusted: Sequence[Path]) -> Self:
        owner, model, spans = open_model_file(path, trusted)
        if not owner.pooled and partition is not None and owner.study.partition(partition) != owner:
            raise UserError(f"{path} is the model of {owner}, and not of {partition}.")
        found = cls(owner.study, partition if owner.pooled else owner.key, {owner.key: model})
        found._stored_spans = spans
        return found

    def curated(self, key: str | None) -> pd.DataFrame:
        """A partition's curated rows. A model file has none."""
        if self._stored_spans is not None:
            return pd.DataFrame()
        return partition_table(self.study.partition(key), "curated")

    def spans(self, key: str | None) -> Spans:
        """The range of each numeric input in the curated rows, where that is known."""
        rows = self.curated(key)
        return spans_of(self.study.partition(key), rows) if len(rows) else self._stored_spans or {}

    def partition_in(self, given: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The partition that these values are for, and the other values."""
        study, rest, keys = self.study, dict(given), {self.key} - {None}
        for name in list(rest):
            if str(name).lower() in ("partition", study.spec.partition_name.lower()):
                keys.add(study.partition(str(rest.pop(name))).key)
        if len(keys) > 1:
            named = " and ".join(sorted(map(str, keys)))
            raise UserError(f"The {study.spec.partition_name} is given as both {named}. Give it once.")
        return study.partition(next(iter(keys), None)).key, rest

    def model(self, key: str | None) -> Published:
        partition = self.study.model_partition(key)
        if partition.key not in self._models:
            self._models[partition.key] = load_published(partition)
        return self._models[partition.key]

    def predict_table(self, frame: Any, faults: pd.Series | None = None) -> pd.DataFrame:
        """One row out for each row in, in order and on the same index. A dict of single values is one row.

        Each target comes with `_low` and `_high`. A row that cannot be predicted has a `reason` instead.
        `faults` are reasons already known, row by row, such as a reader's.
        """
        spec = self.study.spec
        if isinstance(frame, pd.Series) and not self._names_a_column(frame.name):
            frame = frame.to_frame().T.infer_objects()  # one row of a table
        frame = as_table(self._understood(frame) if isinstance(frame, Mapping) else frame)
        rows = frame.reset_index(drop=True)
        if repeated := [
            name for name in rows.columns[rows.columns.duplicated()] if name in spec.state_columns
        ]:
            raise UserError(f"The column {repeated[0]} is there more than once. Keep one.")
        aliased = not set(spec.inputs) <= set(rows) and not set(rows) <= {"partition", *spec.all_columns}
        numeric = [name for name, column in spec.inputs.items() if column.numeric and name in rows]
        if aliased or any(rows[name].dtype.kind == "O" for name in numeric):
            from mdml_assets.data.reading.assignments import with_own_names

            rows = with_own_names(rows, spec.all_columns, spec.inputs)
        derives_inputs = spec.learning.features or any(model.hook for model in self._models.values())
        reason = _repeated(None, rows.index) if faults is None else faults.astype("str").set_axis(rows.index)
        inputs = {"partition": self._keys(rows, reason)}
        for name, column in spec.inputs.items():
            if name in rows or column.default is not None:
                inputs[name] = _checked(name, column, rows, reason)
            elif column.type == "text" and derives_inputs and set(rows) & set(spec.columns):
                inputs[name] = pd.Series(None, rows.index, "str")  # the features hook derives it
            else:
                raise UserError(
                    f"The column {name} is missing. {self.study.name} needs: {', '.join(spec.inputs)}."
                )
        inputs |= {
            name: rows[name]
            for name, column in spec.columns.items()
            if name in rows and column.type == "text"
        }
        given = pd.DataFrame(inputs)

        sound = given[reason.isna()] if reason.count() else given
        groups = sound.groupby("partition", sort=False) if self.key is None else [(self.key, sound)]
        parts = [self.model(str(key)).predict(group) for key, group in groups if len(group)]
        if not parts:
            columns = [f"{target}{end}" for target in spec.targets for end in ("", "_low", "_high")]
            parts = [pd.DataFrame(columns=columns, dtype=float).assign(in_domain=False, reason=None)]
        found = (pd.concat(parts) if parts[1:] else parts[0]).reindex(rows.index)
        own = found["reason"].astype("str")
        found = found.assign(
            in_domain=found["in_domain"].eq(True),
            reason=own if len(sound) == len(rows) else reason.fillna(own),
        )
        found = pd.concat([given.drop(columns=found.columns, errors="ignore"), found], axis=1)
        return with_others(found, rows.drop(columns=given.columns, errors="ignore")).set_axis(frame.index)

    def _names_a_column(self, header: object) -> bool:
        from mdml_assets.data.reading.headers import Vocabulary

        columns = query_columns(self.study)
        return header in columns or bool(Vocabulary(columns).claims(str(header)))

    def _understood(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A dict of single values, with those under an alias or in another unit as the study has them."""
        inputs = self.study.spec.inputs
        plain = all(name in inputs and not isinstance(value, str) for name, value in given.items())
        if plain or not is_one_row(given):
            return given
        from mdml_assets.data.reading.assignments import single_values
        from mdml_assets.data.reading.headers import Vocabulary

        claims = Vocabulary(self.study.spec.all_columns).claims
        free = inputs.keys() - given.keys()
        own = {n: v for n, v in given.items() if n in inputs or free & {one.name for one in claims(str(n))}}
        return single_values(inputs, own) | {name: one for name, one in given.items() if name not in own}

    def _keys(self, rows: pd.DataFrame, reason: pd.Series) -> pd.Series:
        """Each row's partition. Rows that name another than the one asked for get a reason."""
        study, name = self.study, self.study.spec.partition_name
        if not (columns := _partition_columns(study, rows)):
            return _repeated(self.key or study.partition().key, rows.index)
        wanted = shown = pd.Series(self.key, rows.index, "str")
        for column in columns:
            texts = column.astype("str").mask(lambda texts: texts.str.strip() == "")
            keys = texts.map({text: study.find_key(text) for text in texts.dropna().unique()}).astype("str")
            strange, other = keys.isna() & texts.notna(), keys.notna() & wanted.notna() & (keys != wanted)
            reason[strange] = [str(unknown(name, text, study.keys)) for text in texts[strange]]
            reason[other] = [f"the row is for another {name} than {key}" for key in wanted[other]]
            wanted, shown = wanted.fillna(keys), keys.fillna(texts).fillna(shown)
        reason[shown.isna() & reason.isna()] = f"the {name} is missing"
        return shown


def _repeated(text: str | None, index: pd.Index) -> pd.Series:
    """Far faster than a Series from a single value, which converts it for each row."""
    return pd.Series(pd.array([text], "str").take(np.zeros(len(index), int)), index)


def with_others(found: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    """The predictions, followed by the user's own columns."""
    if others.columns.empty:
        return found
    # A measurement's `_se` must not pass for that of the prediction.
    taken = set(found) | {
        f"{name.removesuffix('_low')}_se" for name in map(str, found) if name.endswith("_low")
    }
    names = []
    for name in others.columns:
        while name in taken:
            name = f"{name}_given"
        taken.add(name)
        names.append(name)
    return pd.concat([found, others.set_axis(names, axis=1)], axis=1)


def is_one_row(given: Any) -> bool:
    return isinstance(given, Mapping) and all(map(pd.api.types.is_scalar, given.values()))


def as_table(given: Any) -> pd.DataFrame:
    if is_one_row(given):
        given = [given]
    try:
        return pd.DataFrame(given)
    except (ValueError, TypeError) as error:
        raise UserError(
            f"The inputs are not a table ({error}). Give a DataFrame, or a dict of columns."
        ) from error


def _partition_columns(study: StudyConfig, rows: pd.DataFrame) -> list[pd.Series]:
    """The columns that say what partition each row is of, under any header that a file may use for that."""
    others = [
        (str(header), column) for header, column in rows.items() if header not in study.spec.all_columns
    ]
    if study.keys == [ALL] or not others:
        return []
    from mdml_assets.data.adding import with_partition_column
    from mdml_assets.data.reading.headers import Vocabulary

    vocabulary = Vocabulary(with_partition_column(study, study.spec.all_columns))
    return [
        column
        for header, column in others
        if [claim.name for claim in vocabulary.claims(header)] == ["partition"]
    ]


def _checked(name: str, column: Column, table: pd.DataFrame, reason: pd.Series) -> pd.Series:
    """The column in its proper type. Notes in `reason` why a row's value will not do."""

    def refuse(rows: pd.Series, why: str | pd.Series) -> None:
        if rows.any():
            reason[rows & reason.isna()] = why

    given = table[name] if name in table else pd.Series(np.nan, table.index)
    if column.default is not None:
        given = with_default(column, given, table)
    if column.type == "text":
        return given.astype("str")
    refuse(given.isna(), column.lacking(name, "missing"))
    if column.type == "category":
        texts = given.astype("str")
        values = texts.map({text: find_choice(text, column.choices) for text in texts.dropna().unique()})
        refuse(values.isna(), f"{name} must be one of: {', '.join(column.choices)}")
        return values.where(values.notna(), texts).astype("str")
    values = pd.to_numeric(given, errors="coerce").astype(float)
    refuse(~(values.abs() < np.inf), f"{name} is not a finite number")
    if column.type == "integer":
        refuse(values % 1 != 0, f"{name} is not a whole number")
    if column.range:
        outside = ~values.between(*column.range) & reason.isna()
        refuse(outside, values[outside].map(lambda number: out_of_range(name, column, number)))
    return values


def query_columns(study: StudyConfig) -> dict[str, Column]:
    """The inputs, and the text columns from which a features hook may derive one, such as a name."""
    return study.spec.inputs | {name: c for name, c in study.spec.columns.items() if c.type == "text"}


def predict_grid(predictor: Predictor, given: Mapping[str, Any]) -> pd.DataFrame:
    """Every combination of the values. One that is not valid is an error, since the user typed it."""
    from mdml_assets.data.reading.assignments import MAX_POINTS, read_assignments

    key, given = predictor.partition_in(given)
    columns = query_columns(predictor.study)
    values = read_assignments(columns, given)
    if (count := math.prod(map(len, values.values()))) > MAX_POINTS:
        raise UserError(f"The sweep has {count:,} points, and the most is {MAX_POINTS:,}. Lower its counts.")
    rows = pd.DataFrame({"partition": [key]})
    for name in sorted(values, key=lambda name: len(values[name])):  # so the longest sweep runs fastest
        checked = [parse_value(name, columns[name], one) for one in values[name]]
        rows = rows.merge(pd.DataFrame({name: checked}), "cross")
    return predictor.predict_table(rows)


def predict_file(predictor: Predictor, path: Path, options: "ReadOptions") -> pd.DataFrame:
    from mdml_assets.data.adding import with_partition_column
    from mdml_assets.data.reading import own_readers, read_file

    study = predictor.study
    columns = with_partition_column(study, query_columns(study))
    required = [name for name, column in study.spec.inputs.items() if column.type != "text"]
    reading = read_file(path, columns, required, options, own_readers(study), unread=study.spec.all_columns)
    found = predictor.predict_table(reading.rows.filter(list(columns)), reading.rows["reason"])
    used = {match.header for name, match in reading.matches.items() if name in columns}
    others = reading.cells[[header for header in reading.cells if header not in used]]
    return with_others(found, others.mask(others.eq("")))
