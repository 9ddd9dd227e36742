"""Carrying a renamed partition's added files and rulings over to its new name."""

import pandas as pd
from filelock import FileLock

from mdml_assets.core.errors import UserError
from mdml_assets.core.files import read_json, write_json
from mdml_assets.core.messages import log
from mdml_assets.data.row_ids import row_ids
from mdml_assets.home.partition import Partition, StudyConfig
from mdml_assets.pipeline.orphans import Orphan, orphans
from mdml_assets.pipeline.records import retire_records


def follow_renames(study: StudyConfig) -> None:
    """Move what an alias leads to. Raise if a run would leave something behind."""
    home = study.home
    with FileLock(home.lock(f"added-{study.name}")), FileLock(home.lock(f"rulings-{study.name}")):
        found = orphans(study)
        if obstacles := [obstacle for orphan in found if (obstacle := orphan.obstacle)]:
            raise UserError("\n".join(obstacles))
        for orphan in found:
            if successor := orphan.successor:
                _move_rulings(orphan, successor)
                _move_added(orphan, successor)
                retire_records(home, home.record(study.name, "*", orphan.key))
                log.info("%s takes over the %s.", successor, orphan)


def _move_rulings(orphan: Orphan, successor: Partition) -> None:
    if orphan.rulings is None:
        return
    rulings, home, name = read_json(orphan.rulings), successor.home, successor.study.name
    columns = [*successor.spec.inputs, *successor.spec.targets]
    # A row's id holds its partition's name, and only the published rows say what else it holds.
    try:
        rows = pd.read_parquet(home.table(name, "literature", orphan.key))
        sound = row_ids(rows, columns).tolist() == rows["row_id"].tolist()
    except (OSError, ValueError, KeyError):
        sound = False
    if not sound:
        raise UserError(
            f"The rulings on {orphan.key!r} cannot follow it to {successor.key!r}, since its published rows "
            "are gone or have other columns. "
            f"Name it {orphan.key!r} again and run it; then change only its name."
        )
    new_ids = dict(zip(rows["row_id"], row_ids(rows.assign(partition=successor.key), columns), strict=True))
    moved = [ruling | {"subject": new_ids.get(ruling["subject"], ruling["subject"])} for ruling in rulings]
    target = home.rulings(name, successor.key)
    # Where the file system ignores case, the two names may be one file.
    merging = target.exists() and not target.samefile(orphan.rulings)
    later = read_json(target) if merging else []
    write_json(orphan.rulings, list({ruling["subject"]: ruling for ruling in [*moved, *later]}.values()))
    orphan.rulings.replace(target)


def _move_added(orphan: Orphan, successor: Partition) -> None:
    if not orphan.added:
        return
    home, source = successor.home, orphan.added[0].parent
    target = home.added(successor.study.name, successor.key)
    if not target.exists() or target.samefile(source):
        source.rename(target)
        return
    for folder in orphan.added:
        if (target / folder.name).exists():  # the same content and options were added under both names
            home.set_aside(folder)
        else:
            folder.rename(target / folder.name)
