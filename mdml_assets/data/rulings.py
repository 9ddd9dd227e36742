"""A user's decisions to keep or drop a row or a whole source, whatever the filters say."""

from datetime import UTC, datetime

import pandas as pd
from filelock import FileLock

from mdml_assets.core.errors import NotRunYet, UnknownName, UserError
from mdml_assets.core.files import read_json, write_json
from mdml_assets.core.messages import option
from mdml_assets.data.reading.table import listed
from mdml_assets.data.tables import partition_table
from mdml_assets.home.partition import Partition

COLUMNS = ["subject", "verdict", "why", "made_at"]
SOURCES = ("literature", "simulations", "observations")


def read_rulings(partition: Partition) -> pd.DataFrame:
    """One row for each ruling. Its subject is a `row_id` or a `source`."""
    path = partition.home.rulings(partition.study.name, partition.key)
    return pd.DataFrame(read_json(path) if path.exists() else [], columns=COLUMNS, dtype="str")


def rule(partition: Partition, subjects: list[str], verdict: str | None, why: str = "") -> None:
    """Record `keep` or `drop` for each subject; with no verdict, withdraw its ruling."""
    if verdict and not why.strip():
        raise UserError(f"A ruling needs its reason, for the audit. Add {option('reason', 'why')}.")
    ruled = set(read_rulings(partition)["subject"])
    observations = partition_table(partition, "observations")
    # A row that fails a check keeps `observations` from being published, and must still be open to a ruling.
    given = [partition_table(partition, name).filter(["row_id", "source"]) for name in SOURCES]
    unjudged = pd.concat(given)
    for subject in subjects:
        if verdict is None and subject not in ruled:
            raise UnknownName(
                f"{partition} has no ruling on {subject!r}. {partition.command('rulings')} lists them."
            )
        if verdict:
            _require_subject(partition, unjudged if verdict == "drop" else observations, subject, verdict)
    with FileLock(partition.home.lock(f"rulings-{partition.study.name}")):
        rulings = read_rulings(partition).to_dict("records")
        rulings = [one for one in rulings if one["subject"] not in subjects]
        now = datetime.now(UTC).isoformat(timespec="seconds")
        for one in dict.fromkeys(subjects) if verdict else ():
            rulings.append(dict(zip(COLUMNS, (one, verdict, why, now), strict=True)))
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
