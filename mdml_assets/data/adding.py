"""Reading a file for a study, sending its rows to their partitions, and adding it."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from mdml_assets.core.columns import Column
from mdml_assets.core.errors import UserError
from mdml_assets.core.fields import ALL
from mdml_assets.core.hashing import hash_file
from mdml_assets.core.messages import command, log, option
from mdml_assets.core.rejections import CATEGORY, Category, categorised, reject
from mdml_assets.data.added import AddedFile, Addition, added_files, keep, study_files
from mdml_assets.data.features import features_hook
from mdml_assets.data.reading import Reading, ReadOptions, own_readers, read_file
from mdml_assets.data.reading.formats import own_reader
from mdml_assets.data.reading.lammps_output import require_measurements
from mdml_assets.data.reading.matching import column_option
from mdml_assets.data.reading.table import listed
from mdml_assets.data.shared_files import rows_of
from mdml_assets.home.partition import Partition, StudyConfig
from mdml_assets.hooks import HasStandIns
from mdml_assets.learning.scaling import strays

FRAME_NAME = "dataframe.parquet"  # under which any table from memory is kept
_COMPOUND = ("compound", "components", "component", "substance", "fluid", "species")


def with_partition_column(study: StudyConfig, columns: Mapping[str, Column]) -> dict[str, Column]:
    """These columns, and the one in which a file says what partition each row is of."""
    named = Column(type="text", aliases=[study.spec.partition_name, *_COMPOUND])
    return dict(columns) | ({} if study.keys == [ALL] else {"partition": named})


def with_assumed_errors(rows: pd.DataFrame, targets: Iterable[str], relative: float | None) -> pd.DataFrame:
    """Values that state no standard error get this relative one."""
    assumed = {f"{name}_se": relative * rows[name].abs() for name in targets if relative and name in rows}
    return rows.assign(**{name: rows.get(name, errors).fillna(errors) for name, errors in assumed.items()})


def read_for_study(study: StudyConfig, path: Path, options: ReadOptions) -> Reading:
    """The file's rows under the study's names. `partition` holds what the file calls each row's."""
    spec = study.spec
    columns = with_partition_column(study, spec.all_columns)
    # A study's features may work out a text input from another column, such as a SMILES from a name.
    texts = [name for name, c in spec.columns.items() if c.type == "text" and spec.learning.features]
    derivable = [name for name, c in spec.inputs.items() if c.type == "text" and texts]
    required = [name for name in spec.inputs if name not in derivable]

    def stand_ins() -> Mapping[str, str]:
        hooks: Iterable[object] = (features_hook(study.partition(key)) for key in study.keys)
        return next((hook.stand_ins for hook in hooks if isinstance(hook, HasStandIns)), {})

    reading = read_file(
        path, columns, required, options, own_readers(study), targets=list(spec.targets), stand_ins=stand_ins
    )
    rows = reading.rows
    if (absent := [name for name in derivable if name not in rows]) and not any(n in rows for n in texts):
        raise UserError(
            f"{path}: It has no column for {absent[0]} or {texts[0]}. Add "
            f"{column_option('HEADER', absent[0])} with the file's header, "
            f"or {option('constants', {absent[0]: 'VALUE'})}."
        )
    targets = [name for name in spec.targets if name in rows]
    unmeasured = " and ".join(targets) if len(targets) < 4 else "the targets"
    reject(rows, rows[targets].isna().all(axis=1), Category.NO_VALUE, f"{unmeasured}: no value")
    return reading


def _assign_partitions(study: StudyConfig, rows: pd.DataFrame, key: str | None) -> pd.DataFrame:
    """The rows with the key of each one's partition. With a key, rows that name no partition are its own."""
    if "partition" not in rows:
        return rows.assign(partition=key)
    named = rows["partition"].fillna("")
    keys = named.map({text: study.find_key(text) if text else key for text in named.unique()})
    wanted = key or f"one of {', '.join(study.keys)}"
    reasons = named.map(
        {text: f"its {study.spec.partition_name} is {text[:60]!r}, not {wanted}" for text in named.unique()}
    )
    rows = rows.assign(partition=keys if key is None else keys.where(keys == key))
    reject(rows, rows["partition"].isna(), Category.OTHER_PARTITION, reasons)
    return rows


def _with_derived_inputs(study: StudyConfig, rows: pd.DataFrame) -> pd.DataFrame:
    """With the inputs that the features hook works out from other columns, as a pressure from a density."""
    rows = rows.assign(**{n: np.nan for n, c in study.spec.inputs.items() if c.numeric and n not in rows})
    for key, group in rows[rows["reason"].isna()].groupby("partition"):
        hook = features_hook(study.partition(str(key)))
        if isinstance(hook, HasStandIns):
            for name, values in hook.complete(group).items():
                rows.loc[group.index, name] = values
    rows = categorised(rows, Category.REFUSED_STATE)
    for name in [name for name, column in study.spec.inputs.items() if column.numeric]:
        reject(rows, rows[name].isna(), Category.MISSING_INPUT, f"{name} is empty")
    return rows


def _with_origin(rows: pd.DataFrame, study: StudyConfig, addition: Addition) -> pd.DataFrame:
    """With the kind, the citation, and the stated error for values that have none."""
    own = rows.get("citation", pd.Series("", index=rows.index, dtype="str")).fillna("")
    if addition.citation:
        own = (addition.citation + "; " + own).where(own != "", addition.citation)
    rows = rows.assign(kind=addition.kind, citation=own)
    return with_assumed_errors(rows, study.spec.targets, addition.relative_se)


def _options(addition: Addition, *, stored: bool) -> ReadOptions:
    return ReadOptions(
        addition.sheet, addition.columns, addition.constants, addition.where, addition.encoding, stored
    )


def added_rows(partition: Partition) -> list[pd.DataFrame]:
    """For each added file, its rows of this partition with `source`, `kind`, `citation` and `file`."""
    return [_stored_rows(file) for file in added_files(partition)]


def read_stored(file: AddedFile) -> Reading:
    return read_for_study(file.partition.study, file.path, _options(file.addition, stored=True))


def _stored_rows(file: AddedFile) -> pd.DataFrame:
    """The rows of a kept copy that belong to its partition. Those of no partition come with a reason."""
    study, key = file.partition.study, file.partition.key
    try:
        rows = rows_of(study, file.path, file.addition.id, partial(read_stored, file))
    except UserError as error:
        raise UserError(
            f"{error} If you have renamed a column in study.toml, add its old name to its `aliases`. "
            f"To give other options, add this copy again with them. To do without it, "
            f"{command('remove', study.name, None, file.id)} sets it aside."
        ) from error
    if "partition" in rows:
        named = rows["partition"].dropna().unique()
        elsewhere = [text for text in named if study.find_key(text) not in (None, key)]
        rows = rows[~rows["partition"].isin(elsewhere)]
    own = _assign_partitions(study, rows, key if file.addition.chosen else None)
    own = _with_origin(_with_derived_inputs(study, own).drop(columns="partition"), study, file.addition)
    return own.assign(source=file.source, file=study.home.relative(file.path)).reset_index(drop=True)


@dataclass(frozen=True)
class Proposal:
    """A file as it was understood, before anything is stored."""

    study: StudyConfig
    path: Path
    addition: Addition
    reading: Reading
    rows: pd.DataFrame

    @property
    def usable(self) -> pd.DataFrame:
        return self.rows[self.rows["reason"].isna()]

    @property
    def target_headers(self) -> set[str]:
        return _target_headers(self.study, self.reading)


def _target_headers(study: StudyConfig, reading: Reading) -> set[str]:
    return {match.header for name, match in reading.matches.items() if name in study.spec.targets}


def propose(study: StudyConfig, path: Path, key: str | None, addition: Addition) -> Proposal:
    """Read a file as `addition` says, or raise why it is of no use to the study."""
    key = None if key is None else study.partition(key).key
    if own_reader(path, own_readers(study)) is None:
        require_measurements(path, study.name)
    reading = read_for_study(study, path, _options(addition, stored=False))
    if "partition" not in reading.rows or len(study.keys) == 1:
        key = study.partition(key).key
    if "partition" not in reading.rows:
        _require_own_name(study, path, reading, str(key))
    addition = replace(addition, sha256=hash_file(path), sheet=reading.sheet, chosen=key is not None)
    rows = _assign_partitions(study, reading.rows, key)
    # The hook can take seconds to build, so for a file that has every input it waits until the study runs.
    numbers = [name for name, column in study.spec.inputs.items() if column.numeric]
    if rows[rows["reason"].isna()].reindex(columns=numbers).isna().any(axis=None):
        rows = _with_derived_inputs(study, rows)
    rows = _with_origin(rows, study, addition)
    first = ["partition", *(name for name in study.spec.inputs if name in rows)]
    proposal = Proposal(study, path, addition, reading, rows[[*first, *rows.columns.drop(first)]])
    if proposal.usable.empty:
        if (rows[CATEGORY] == Category.MIXTURE).all():
            raise UserError(f"{path}: It holds mixtures only ({rows['reason'].iloc[0]}). Add pure compounds.")
        raise UserError(
            f"{path}: No row can be used. {_first_reasons(rows)} Correct the file or the options."
        )
    return proposal


def _require_own_name(study: StudyConfig, path: Path, reading: Reading, key: str) -> None:
    """A sheet or a title that names another partition, and not this one, is probably a mistake."""
    title = unicodedata.normalize("NFKC", reading.title[:500])
    words = {
        f"sheet {reading.sheet!r}": re.split(r"[\W_]", reading.sheet or "")[:1],
        # A lone letter in a title is a symbol, as in N = 256.
        f"title {reading.title.strip()[:60]!r}": re.findall(r"[^\W_]{2,}", title),
    }
    for where, said in words.items():
        if (named := [one for word in said if (one := study.find_key(word))]) and key not in named:
            raise UserError(
                f"{path}: The {where} is named for {named[0]}, not {key}. "
                f"Use {option('partition', named[0])}, or, if its rows are of {key}, "
                f"add {option('constants', {study.spec.partition_name: key})}."
            )


def _first_reasons(rows: pd.DataFrame) -> str:
    """The first few reasons, each with its first line."""
    firsts = rows[rows["reason"].notna()].drop_duplicates("reason").head(3)
    return " ".join(f"Line {line}: {reason}." for line, reason in firsts[["line", "reason"]].to_numpy())


def explain(proposal: Proposal) -> None:
    """Say how the file was understood, and what will not be used."""
    for name, match in proposal.reading.matches.items():
        unit = f" (from {match.conversion.unit})" if match.conversion.unit else ""
        coverage = f", divided by {match.coverage:g}" if match.coverage != 1 else ""
        log.info("  %s: %r%s%s", name, match.header, unit, coverage)
    for name, column in proposal.study.spec.inputs.items():
        if name in proposal.rows and name not in proposal.reading.rows:
            log.info("  %s: worked out from the other columns", name)
        elif column.default not in (None, "") and name not in proposal.reading.matches:
            log.info("  %s: its default, %s", name, f"{column.default} {column.unit}".strip())
    if proposal.reading.ignored:
        log.info("  not read: %s", listed(proposal.reading.ignored))
    usable = proposal.usable
    if left_out := len(proposal.rows) - len(usable):
        log.warning(
            "%d of %d rows cannot be used. %s", left_out, len(proposal.rows), _first_reasons(proposal.rows)
        )
    for name, column in proposal.study.spec.all_columns.items():
        if column.range and name in proposal.reading.matches and len(values := usable[name].dropna()):
            outside = int((~values.between(*column.range)).sum())
            valid = f"the valid range, {column.range[0]:g} to {column.range[1]:g}"
            if outside == len(values):
                remedy = column_option(proposal.reading.matches[name].header, name, "UNIT")
                log.warning(
                    "Every value of %s (%g to %g) is outside %s, so none will be used. "
                    "If the file states the wrong unit, add it again with %s.",
                    *(name, values.min(), values.max(), valid, remedy),
                )
            elif outside:
                log.warning("%d values of %s are outside %s, and will be rejected.", outside, name, valid)
    for name, column in proposal.study.spec.inputs.items():
        if column.numeric and name in usable:
            _warn_of_strays(name, usable[usable[name].between(*column.range or (-np.inf, np.inf))])


def _warn_of_strays(name: str, rows: pd.DataFrame) -> None:
    if (alone := strays(values := rows[name].to_numpy(float))).any():
        first = zip(values[alone][:3], rows["line"][alone], strict=False)
        log.warning(
            "%s is %s, which is far from its other values (%g to %g). If that is a typo, correct the file.",
            name,
            " and ".join(f"{value:g} in line {line}" for value, line in first),
            *(values[~alone].min(), values[~alone].max()),
        )


def add(proposal: Proposal) -> None:
    """Keep the file in each partition that it has rows for, in place of earlier readings of those rows."""
    study, addition = proposal.study, proposal.addition
    study.home.create()
    with FileLock(study.home.lock(f"added-{study.name}")):
        counts = proposal.usable["partition"].value_counts(sort=False)
        for key, count in counts.items():
            partition = study.partition(str(key))
            earlier = added_files(partition)
            if same := next((file for file in earlier if file.id == addition.id), None):
                log.info("%s already has %s. Nothing changed.", partition, same.source)
            else:
                kept = keep(partition, proposal.path, addition)
                log.info("Added %d rows to %s as %s.", count, partition, kept.source)
            for file in earlier:
                same_content = file.addition.sha256 == addition.sha256
                if same_content and file.id != addition.id and _overlaps(file, proposal):
                    file.remove()
                    log.info("It replaces %s, the same rows read with other options.", file.source)
        for file in study_files(study):
            other, here = file.addition, file.partition.key in counts
            if other.sha256 == addition.sha256:  # perhaps added to the wrong partition before
                suspect = (
                    not here and other.where == addition.where and "partition" not in proposal.reading.rows
                )
            else:  # perhaps an earlier version
                suspect = here and other.name == addition.name
                if suspect and addition.name == FRAME_NAME:  # all DataFrames have this name
                    suspect = _shares_states(file, proposal)
            if suspect and other.sheet == addition.sheet:
                log.warning(
                    "%s also has %s. If this replaces it: %s",
                    *(file.partition, file.source, file.partition.command("remove", file.id).strip("`")),
                )


def _shares_states(file: AddedFile, proposal: Proposal) -> bool:
    try:
        earlier = read_stored(file).rows
    except UserError:
        return True  # the study has changed since, so the new table may well be in its place
    inputs = [name for name in proposal.study.spec.inputs if name in earlier and name in proposal.rows]
    states = pd.concat([rows[inputs].drop_duplicates() for rows in (earlier, proposal.rows)])
    return not inputs or bool(states.duplicated().any())


def _overlaps(file: AddedFile, proposal: Proposal) -> bool:
    """Whether an earlier addition of the same file took some of the same measured cells."""
    if file.addition.sheet != proposal.addition.sheet or hash_file(file.path) != file.addition.sha256:
        return False
    try:
        reading = read_for_study(proposal.study, file.path, _options(file.addition, stored=True))
    except UserError:
        return True  # the study has changed since, and these options no longer read it
    same_lines = reading.rows["line"].isin(proposal.rows["line"]).any()
    return bool(same_lines and _target_headers(proposal.study, reading) & proposal.target_headers)
