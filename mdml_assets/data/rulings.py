"""A user's decisions to keep or drop a row or a whole source, whatever the filters say."""

from collections.abc import Collection, Iterator
from datetime import UTC, datetime

import pandas as pd
from filelock import FileLock

from mdml_assets.core.errors import NotRunYet, UnknownName, UserError
from mdml_assets.core.files import read_json, write_json
from mdml_assets.core.messages import option
from mdml_assets.data.reading.table import listed
from mdml_assets.data.row_ids import content_ids, row_ids
from mdml_assets.data.tables import partition_table
from mdml_assets.home.partition import Partition
from mdml_assets.home.schema import StudySpec

COLUMNS = ["subject", "verdict", "why", "made_at", "content"]
SOURCES = ("literature", "simulations", "observations")


def read_rulings(partition: Partition, *tables: pd.DataFrame) -> pd.DataFrame:
    """One row for each ruling. Its subject is a `source`, or the `row_id` that its row has now.

    `tables` are the literature and the simulations, by default as published. A ruling is `in_effect` if
    they have its subject.
    """
    path = partition.home.rulings(partition.study.name, partition.key)
    rulings = pd.DataFrame(read_json(path) if path.exists() else [], columns=COLUMNS, dtype="str")
    if rulings.empty:
        return rulings.assign(in_effect=True)
    tables = tables or tuple(partition_table(partition, name) for name in SOURCES[:2])
    present = pd.concat([table.filter(["row_id", "source"]) for table in tables]).to_numpy().ravel()
    ways = _former_ids(partition.spec, tables[0])
    while (lost := ~rulings["subject"].isin(present)).any() and (way := next(ways, None)):
        followed = rulings[way[0]].map(way[1]).where(lost)
        free = followed.notna() & ~followed.isin(rulings["subject"]) & ~followed.duplicated()
        rulings["subject"] = rulings["subject"].mask(free, followed)
    return rulings.assign(in_effect=~lost)


def _former_ids(spec: StudySpec, rows: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Ways to find a row whose id has changed: a column of the rulings, and the ids by what that may hold.

    A row gets another id when its file is corrected elsewhere, and when the study gains a target.
    """
    columns = [name for name in (*spec.inputs, *spec.targets) if name in rows]
    for count in range(len(columns), len(spec.inputs), -1):
        yield "subject", rows["row_id"].set_axis(row_ids(rows, columns[:count]))
        yield "content", rows["row_id"].set_axis(content_ids(rows, columns[:count]))


def _content(spec: StudySpec, rows: pd.DataFrame, row_id: str, taken: Collection[str]) -> str:
    """Of equal rows it names the last, so that a ruling whose row is deleted does not pass to a repeat."""
    columns = [name for name in (*spec.inputs, *spec.targets) if name in rows]
    if not columns or (row := rows.loc[rows["row_id"] == row_id, columns]).empty:
        return ""
    return next((one for one in content_ids(rows.merge(row), columns)[::-1] if one not in taken), "")


def rule(partition: Partition, subjects: list[str], verdict: str | None, why: str = "") -> None:
    """Record `keep` or `drop` for each subject; with no verdict, withdraw its ruling."""
    if verdict and not why.strip():
        raise UserError(f"A ruling needs its reason, for the audit. Add {option('reason', 'why')}.")
    literature, simulations, observations = (partition_table(partition, name) for name in SOURCES)
    ruled = set(read_rulings(partition, literature, simulations)["subject"])
    # A row that fails a check keeps `observations` from being published, and must still be open to a ruling.
    unjudged = pd.concat(
        [one.filter(["row_id", "source"]) for one in (literature, simulations, observations)]
    )
    for subject in subjects:
        if verdict is None and subject not in ruled:
            raise UnknownName(
                f"{partition} has no ruling on {subject!r}. {partition.command('rulings')} lists them."
            )
        if verdict:
            _require_subject(partition, unjudged if verdict == "drop" else observations, subject, verdict)
    with FileLock(partition.home.lock(f"rulings-{partition.study.name}")):
        earlier = read_rulings(partition, literature, simulations)[COLUMNS].fillna("")
        rulings = earlier[~earlier["subject"].isin(subjects)].to_dict("records")
        now = datetime.now(UTC).isoformat(timespec="seconds")
        for one in dict.fromkeys(subjects) if verdict else ():
            content = _content(partition.spec, literature, one, {other["content"] for other in rulings})
            rulings.append(dict(zip(COLUMNS, (one, verdict, why, now, content), strict=True)))
        path = partition.home.rulings(partition.study.name, partition.key)
        if rulings:
            write_json(path, rulings)
        else:  # as before the first ruling, so that what was current then is current again
            path.unlink(missing_ok=True)


def _require_subject(partition: Partition, observations: pd.DataFrame, subject: str, verdict: str) -> None:
    if observations.empty:
        raise NotRunYet(f"{partition} has no rows to rule on yet. Make them with {partition.run_command}.")
    rows = observations[(observations["row_id"] == subject) | (observations["source"] == subject)]
    if rows.empty:
        raise UnknownName(
            f"{partition} has no row or source {subject!r}. Give a row_id of {partition.study.name}.curated "
            f"or {partition.study.name}.rejected, or a source: {listed(observations['source'].unique())}."
        )
    if verdict == "keep" and rows["invalid"].all():
        raise UserError(
            f"No model can learn from {subject}: {rows['reason'].iloc[0]}. "
            f"Fix the row, or widen the valid range in study.toml or with {option('settings')}."
        )
